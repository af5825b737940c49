"""Slurm's `srun`, from the manual of 22.05."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from enum import Enum, auto

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.intake.launchers.hosts import as_slots, read_nodefile, read_nodelist
from smpi_repro.intake.launchers.launcher import (
    COMMON_OPTIONS,
    COUNT,
    CommandLine,
    Deployment,
    Environment,
    Launcher,
    Meaning,
    Option,
    Spread,
    cannot_follow,
    count,
    count_in,
    flags,
    valued,
)
from smpi_repro.intake.launchers.placement import dealt, even, packed


class _Own(Enum):
    EXCLUDE = auto()
    DISTRIBUTION = auto()
    EXPORT = auto()


_OPTIONS = {
    **COMMON_OPTIONS,
    **valued(Meaning.NODEFILE, "F"),
    **valued(_Own.EXCLUDE, "x exclude"),
    **valued(_Own.DISTRIBUTION, "m distribution"),
    **valued(Meaning.UNSUPPORTED, "r relative ntasks-per-gpu het-group"),
    **flags(Meaning.UNSUPPORTED, "multi-prog Z no-allocate"),
    **valued(_Own.EXPORT, "export"),
    **valued(Meaning.INPUT_FILE, "i input"),
    **valued(Meaning.UNHEEDED, "D chdir task-prolog container"),
    # Some of these choose among a cluster's nodes, or place ranks within one. A case has neither.
    **valued(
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
    **flags(
        Meaning.IGNORED,
        """
        bcast compress contiguous X disable-status exact exclusive H hold immediate
        kill-on-bad-exit label nice no-kill O overcommit overlap s E preserve-env propagate pty
        Q quit-on-interrupt reboot resv-ports send-libs spread-job u unbuffered use-min-nodes x11
        """,
    ),
    **dict.fromkeys(["I", "K", "k"], Option(Meaning.IGNORED, implied="", may_have_value=True)),
}

# What follows a colon is about sockets and cores.
_DISTRIBUTION = re.compile(
    rf"(?P<method>\*|block|cyclic|arbitrary|plane=(?P<size>{COUNT})|)"
    r"(?::(?:\*|block|f?cyclic)){0,2}(?:,?nopack)?"
)
# A comma within quotes is part of a value of --export.
_EXPORTED = re.compile(r"""(?:'[^']*'|"[^"]*"|[^,])+""")


def _read(line: CommandLine, environment: Environment, deployment: Deployment) -> None:
    """srun takes from its variables what its options leave unsaid."""
    if not deployment.per_node:
        deployment.per_node = count_in(environment, "SLURM_NTASKS_PER_NODE")
        deployment.inherits_per_node = True
    distribution = line.last(_Own.DISTRIBUTION) or environment.get("SLURM_DISTRIBUTION")
    if not deployment.slots and (path := environment.get("SLURM_HOSTFILE")):
        deployment.slots, distribution = as_slots(read_nodefile(path)), "arbitrary"
    if not deployment.slots and not deployment.nodes:
        deployment.nodes = count_in(environment, "SLURM_JOB_NUM_NODES", "SLURM_NNODES")
    if distribution:
        found = _DISTRIBUTION.fullmatch(distribution.lower())
        if not found:
            raise cannot_follow(f"the distribution {excerpt(distribution)}")
        deployment.spread = Spread.AS_LISTED if found["method"] == "arbitrary" else Spread.EVEN
        deployment.turn = 1 if found["method"] == "cyclic" else count(found["size"], "plane")
    deployment.excluded = frozenset(read_nodelist(line.last(_Own.EXCLUDE)))


def _exports(line: CommandLine, environment: Environment) -> Iterator[str]:
    exported = _EXPORTED.findall(line.last(_Own.EXPORT) or "ALL")
    has_all = "ALL" in map(str.upper, exported)
    if not has_all:
        line.notes.append(
            "--export has no ALL, but the program gets the rest of the environment too"
        )
    for setting in exported:
        name, is_set, _ = setting.partition("=")
        if has_all and is_set and name in environment:
            line.notes.append(f"{name} keeps the caller's value, as it does under --export=ALL")
        else:
            yield setting


def _place(deployment: Deployment, ranks: int) -> list[str]:
    if deployment.spread is Spread.AS_LISTED:
        if ranks > len(deployment.slots):
            raise SmpiReproError(
                f"the distribution `arbitrary` needs a host for each of {ranks} ranks, "
                f"and {len(deployment.slots)} are listed"
            )
        return deployment.hosts[:ranks]

    listed = deployment.named_nodes
    nodes = min(deployment.nodes or len(listed), ranks)
    if nodes > len(listed):
        raise SmpiReproError(
            f"the command asks for {nodes} nodes and names {len(listed)}; name them all"
        )
    if nodes < min(len(listed), ranks):
        deployment.notes.append(
            f"of the {len(listed)} nodes that are named, the case takes the first {nodes}"
        )
    shares = even(listed[:nodes], ranks)
    if per_node := deployment.per_node:
        in_fewest = packed(listed[:nodes], per_node, ranks)
        if not deployment.nodes and nodes == math.ceil(ranks / per_node):
            shares = in_fewest
    if ranks % nodes:
        deployment.notes.append(
            f"{ranks} ranks do not divide among {nodes} nodes: the first nodes get more, "
            "where Slurm would go by their free CPUs"
        )
    return dealt(shares, deployment.turn)


SRUN = Launcher("srun", ("srun",), _OPTIONS, _place, read=_read, exports=_exports, uses_getopt=True)
