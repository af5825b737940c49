"""Slurm's `srun`, from its manual. srun_request.py and slurm_layout.py tell where the ranks go."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from smpi_repro.base.errors import SmpiReproError, counted, excerpt
from smpi_repro.intake.launchers.hosts import (
    as_slots,
    read_nodelist,
)
from smpi_repro.intake.launchers.launcher import (
    COMMON_OPTIONS,
    CommandLine,
    Deployment,
    Environment,
    Launcher,
    Meaning,
    Option,
    Spread,
    flags,
    valued,
)
from smpi_repro.intake.launchers.placement import dealt, even, packed
from smpi_repro.intake.launchers.srun_request import Own, Request

_OPTIONS = {
    **COMMON_OPTIONS,
    **valued(Meaning.NODEFILE, "F"),
    **valued(Own.EXCLUDE, "x exclude"),
    **valued(Own.DISTRIBUTION, "m distribution"),
    **valued(Own.WIDTH, "c cpus-per-task"),
    **valued(Own.WHOLE_CORES, "hint threads-per-core ntasks-per-core ntasks-per-socket"),
    **flags(Own.EXCLUSIVE, "exclusive"),
    **valued(Meaning.UNSUPPORTED, "r relative ntasks-per-gpu het-group"),
    **flags(Meaning.UNSUPPORTED, "multi-prog Z no-allocate"),
    **valued(Own.EXPORT, "export"),
    **valued(Meaning.INPUT_FILE, "i input"),
    **valued(Meaning.DIRECTORY, "D chdir"),
    **valued(Meaning.UNHEEDED, "task-prolog container"),
    # Some of these choose among a cluster's nodes, or place ranks within one. A case has neither.
    **valued(
        Meaning.IGNORED,
        """
        A account accel-bind acctg-freq bb bbf bcast-exclude b begin cluster-constraint M clusters
        comment C constraint S core-spec cores-per-socket cpu-bind cpu_bind cpu-freq cpus-per-gpu
        deadline delay-boot d dependency epilog e error B extra-node-info gid
        gpu-bind gpu-freq G gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags
        J job-name jobid L licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu
        mem-per-gpu mincpus mpi msg-timeout network open-mode
        o output p partition power prefer priority profile prolog q qos reservation signal
        slurmd-debug sockets-per-node switches task-epilog thread-spec T threads
        t time time-min tmp uid W wait wckey
        """,
    ),
    **flags(
        Meaning.IGNORED,
        """
        bcast compress contiguous X disable-status exact H hold immediate
        kill-on-bad-exit label nice no-kill O overcommit overlap s E preserve-env propagate pty
        Q quit-on-interrupt reboot resv-ports send-libs spread-job u unbuffered use-min-nodes x11
        """,
    ),
    **dict.fromkeys(["I", "K", "k"], Option(Meaning.IGNORED, implied="", may_have_value=True)),
}

# A comma within quotes is part of a value of --export.
_EXPORTED = re.compile(r"""(?:'[^']*'|"[^"]*"|[^,])+""")


def _read(line: CommandLine, environment: Environment, deployment: Deployment) -> None:
    """Lists each rank's node, unless neither the command nor an allocation tells of nodes."""
    deployment.excluded = frozenset(read_nodelist(line.last(Own.EXCLUDE)))
    if both := deployment.excluded.intersection(deployment.hosts):
        raise SmpiReproError(f"the host {excerpt(min(both))} is both asked for and excluded")
    request = Request(line, environment, deployment)
    nodes = request.nodes_by_rank()
    if not nodes:
        deployment.spread, deployment.turn = Spread.EVEN if request.method else None, request.turn
        return
    deployment.ranks, deployment.spread = len(nodes), Spread.AS_LISTED
    if deployment.slots or environment.get("SLURM_HOSTFILE"):
        deployment.slots = as_slots(nodes)
    else:
        deployment.allotted = as_slots(nodes)


def _exports(line: CommandLine, environment: Environment) -> Iterator[str]:
    exported = _EXPORTED.findall(line.last(Own.EXPORT) or "ALL")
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
        return deployment.hosts

    # No Slurm runs this: it is another launcher's command with a node list, or one with no nodes.
    listed = deployment.named_nodes
    nodes = min(deployment.nodes or len(listed), ranks)
    if not min(len(listed), ranks) <= nodes <= len(listed):
        raise SmpiReproError(
            f"the command asks for {counted(nodes, 'node')} and names {len(listed)}; "
            "name just those to use"
        )
    shares = even(listed[:nodes], ranks)
    if per_node := deployment.per_node:
        in_fewest = packed(listed[:nodes], per_node, ranks)
        if not deployment.nodes and nodes == math.ceil(ranks / per_node):
            shares = in_fewest
    return list(dealt(shares, deployment.turn))


SRUN = Launcher("srun", ("srun",), _OPTIONS, _place, read=_read, exports=_exports, uses_getopt=True)
