"""What each launcher's options mean to a case.

From smpirun's script and the manuals of Open MPI 4.1, Hydra (MPICH 4.0, Intel MPI) and Slurm 22.05.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto


class Family(Enum):
    SMPIRUN = "smpirun"
    OPEN_MPI = "Open MPI"
    HYDRA = "Hydra"
    SLURM = "srun"
    MPIRUN = "mpirun"  # Open MPI's or Hydra's, and the command does not show which


class Meaning(Enum):
    RANKS = auto()
    NODES = auto()
    PER_NODE = auto()
    HOSTS = auto()
    HOSTFILE = auto()
    NODELIST = auto()
    NODEFILE = auto()
    EXCLUDE = auto()
    DISTRIBUTION = auto()
    MAP_BY = auto()
    RANK_BY = auto()
    UNSUPPORTED = auto()  # places ranks in a way that we cannot follow
    PLATFORM = auto()
    REPLAY = auto()
    CFG = auto()
    VARIABLE = auto()  # NAME=VALUE, or NAME to pass one on
    GLOBAL_VARIABLE = auto()  # NAME=VALUE or NAME VALUE
    LOCAL_VARIABLE = auto()  # likewise, and it beats a global one
    EXPORT = auto()
    MCA = auto()
    INPUT = auto()  # who gets standard input, or for srun a file to take it from
    UNHEEDED = auto()  # changes what the program sees, and is left out with a warning
    IGNORED = auto()


@dataclass(frozen=True)
class Option:
    meaning: Meaning
    family: Family | None = None  # if the option gives away whose mpirun this is
    implied: str | None = None  # the value of an option that takes none


def _valued(meaning: Meaning, names: str, family: Family | None = None) -> dict[str, Option]:
    return dict.fromkeys(names.split(), Option(meaning, family))


def _flags(
    meaning: Meaning, names: str, family: Family | None = None, implied: str = ""
) -> dict[str, Option]:
    return dict.fromkeys(names.split(), Option(meaning, family, implied))


# Names are without their dashes, since mpirun takes one or two.
_COMMON = {
    **_valued(Meaning.RANKS, "n np ntasks"),
    **_valued(Meaning.NODES, "N nodes"),
    **_valued(Meaning.PER_NODE, "ntasks-per-node tasks-per-node npernode ppn perhost"),
    **_valued(Meaning.HOSTS, "host hosts"),
    **_valued(Meaning.HOSTFILE, "hostfile machinefile"),
    **_valued(Meaning.NODELIST, "w nodelist"),
    **_valued(Meaning.NODEFILE, "nodefile"),
    **_flags(Meaning.IGNORED, "v verbose quiet l oversubscribe"),
}

_OF_SMPIRUN = {
    **_valued(Meaning.PLATFORM, "platform"),
    **_valued(Meaning.REPLAY, "replay", Family.SMPIRUN),
    **_valued(Meaning.CFG, "cfg"),
    **_flags(Meaning.CFG, "trace-grouped", implied="tracing/smpi/group:yes"),
    **_flags(
        Meaning.CFG, "trace-resource", implied="tracing/categorized:yes tracing/uncategorized:yes"
    ),
    **_valued(Meaning.UNHEEDED, "bandwidth latency"),
    **_valued(Meaning.IGNORED, "log trace-file trace-comment trace-comment-file wrapper tmpdir"),
    **_flags(
        Meaning.IGNORED,
        "trace trace-ti keep-temps no-privatize map analyze foreground gdb vgdb lldb",
    ),
}

_OF_EITHER_MPIRUN = {
    **_valued(Meaning.UNHEEDED, "wdir"),
    **_valued(Meaning.IGNORED, "bind-to path"),
    **_valued(Meaning.UNSUPPORTED, "tune arch soft file"),
    **_flags(Meaning.UNSUPPORTED, "nolocal"),
}

_OF_OPEN_MPI = {
    **_valued(Meaning.RANKS, "c", Family.OPEN_MPI),
    **_valued(Meaning.NODES, "N", Family.OPEN_MPI),
    **_valued(Meaning.PER_NODE, "npernode", Family.OPEN_MPI),
    **_flags(Meaning.PER_NODE, "pernode", Family.OPEN_MPI, implied="1"),
    **_valued(Meaning.HOSTS, "H", Family.OPEN_MPI),
    **_valued(Meaning.MAP_BY, "map-by", Family.OPEN_MPI),
    **_flags(Meaning.MAP_BY, "bynode", Family.OPEN_MPI, implied="node"),
    **_flags(Meaning.MAP_BY, "byslot bycore", Family.OPEN_MPI, implied="slot"),
    **_valued(Meaning.RANK_BY, "rank-by", Family.OPEN_MPI),
    **_valued(
        Meaning.UNSUPPORTED,
        "rankfile rf npersocket ppr app default-hostfile max-vm-size am cf cartofile",
    ),
    **_valued(Meaning.VARIABLE, "x", Family.OPEN_MPI),
    **_valued(Meaning.MCA, "mca gmca omca prtemca pmixmca", Family.OPEN_MPI),
    **_valued(Meaning.INPUT, "stdin", Family.OPEN_MPI),
    **_valued(Meaning.UNHEEDED, "wd", Family.OPEN_MPI),
    **_valued(
        Meaning.IGNORED,
        """
        prefix output-filename timeout cpus-per-proc cpus-per-rank cpu-set cpu-list xml-file xterm
        preload-files launch-agent report-pid report-uri report-events max-restarts personality
        ompi-server display output
        """,
        Family.OPEN_MPI,
    ),
    **_flags(
        Meaning.IGNORED,
        """
        q d s oversubscribe nooversubscribe allow-run-as-root use-hwthread-cpus bind-to-core
        bind-to-socket report-bindings display-map display-allocation display-devel-map
        display-devel-allocation display-diffable-map display-topo tag-output timestamp-output xml
        merge-stderr-to-stdout noprefix preload-binary novm get-stack-traces report-state-on-timeout
        show-progress do-not-resolve enable-recovery disable-recovery leave-session-attached
        debug-devel debug-daemons debug-daemons-file output-proctable
        """,
        Family.OPEN_MPI,
    ),
}

_OF_HYDRA = {
    **_valued(Meaning.PER_NODE, "ppn perhost grr", Family.HYDRA),
    **_flags(Meaning.PER_NODE, "rr", Family.HYDRA, implied="1"),
    **_valued(Meaning.HOSTS, "hosts", Family.HYDRA),
    **_valued(Meaning.HOSTFILE, "f machine", Family.HYDRA),
    **_valued(Meaning.UNSUPPORTED, "configfile order-nodes"),
    **_flags(Meaning.UNSUPPORTED, "skip-launch-node"),
    **_valued(Meaning.GLOBAL_VARIABLE, "genv", Family.HYDRA),
    **_valued(Meaning.LOCAL_VARIABLE, "env", Family.HYDRA),
    **_valued(Meaning.UNHEEDED, "genvlist envlist", Family.HYDRA),
    **_flags(Meaning.UNHEEDED, "genvnone envnone", Family.HYDRA),
    **_valued(
        Meaning.IGNORED,
        """
        launcher launcher-exec bootstrap rmk topolib membind demux iface prepend-pattern
        outfile-pattern errfile-pattern nameserver localhost usize gpus-per-proc
        """,
        Family.HYDRA,
    ),
    **_flags(
        Meaning.IGNORED,
        """
        genvall envall prepend-rank enable-x disable-x print-all-exitcodes profile pmi-port
        disable-auto-cleanup disable-hostname-propagation
        """,
        Family.HYDRA,
    ),
}

_OF_SLURM = {
    **_valued(Meaning.NODEFILE, "F"),
    **_valued(Meaning.EXCLUDE, "x exclude"),
    **_valued(Meaning.DISTRIBUTION, "m distribution"),
    **_valued(Meaning.UNSUPPORTED, "r relative ntasks-per-gpu het-group"),
    **_flags(Meaning.UNSUPPORTED, "multi-prog Z no-allocate"),
    **_valued(Meaning.EXPORT, "export"),
    **_valued(Meaning.INPUT, "i input"),
    **_valued(Meaning.UNHEEDED, "D chdir task-prolog container"),
    # Some of these choose among a cluster's nodes, or place ranks within one. A case has neither.
    **_valued(
        Meaning.IGNORED,
        """
        A account accel-bind acctg-freq bb bbf bcast-exclude b begin cluster-constraint M clusters
        comment C constraint S core-spec cores-per-socket cpu-bind cpu_bind cpu-freq cpus-per-gpu
        c cpus-per-task deadline delay-boot d dependency epilog e error B extra-node-info gid
        gpu-bind gpu-freq G gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags hint
        J job-name jobid L licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu
        mem-per-gpu mincpus mpi msg-timeout network ntasks-per-core ntasks-per-socket open-mode
        o output p partition power prefer priority profile prolog q qos reservation signal
        slurmd-debug sockets-per-node switches task-epilog thread-spec T threads threads-per-core
        t time time-min tmp uid W wait wckey
        """,
    ),
    **_flags(
        Meaning.IGNORED,
        """
        bcast compress contiguous X disable-status exact exclusive H hold I immediate
        K kill-on-bad-exit label nice k no-kill O overcommit overlap s E preserve-env propagate pty
        Q quit-on-interrupt reboot resv-ports send-libs spread-job u unbuffered use-min-nodes x11
        """,
    ),
}

# People write mpirun for smpirun and smpirun for mpirun, so each takes the other's options.
OF_MPIRUN = _COMMON | _OF_SMPIRUN | _OF_EITHER_MPIRUN | _OF_OPEN_MPI | _OF_HYDRA
OF_SRUN = _COMMON | _OF_SMPIRUN | _OF_SLURM
