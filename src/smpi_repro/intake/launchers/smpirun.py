"""SimGrid's `smpirun`, from its script. Any launcher's command may have its options."""

from __future__ import annotations

from enum import Enum, auto

from smpi_repro.intake.launchers.launcher import Deployment, Launcher, Meaning, flags, valued
from smpi_repro.intake.launchers.placement import overflow, round_the_slots


class Own(Enum):
    EXTENSION = auto()  # `-ext smpi_replay PROGRAM LIST` was how to replay before -replay


_OPTIONS = {
    **valued(Own.EXTENSION, "ext"),
    **valued(Meaning.PLATFORM, "platform"),
    **valued(Meaning.REPLAY, "replay"),
    **valued(Meaning.CFG, "cfg"),
    **flags(Meaning.CFG, "trace-grouped", implied="tracing/smpi/group:yes"),
    **flags(
        Meaning.CFG, "trace-resource", implied="tracing/categorized:yes tracing/uncategorized:yes"
    ),
    **valued(Meaning.UNHEEDED, "bandwidth latency"),
    **valued(Meaning.IGNORED, "log trace-file trace-comment trace-comment-file wrapper tmpdir"),
    **flags(
        Meaning.IGNORED,
        "trace trace-ti trace-viva keep-temps no-privatize map analyze foreground gdb vgdb lldb",
    ),
}


def _place(deployment: Deployment, ranks: int) -> list[str]:
    nodes = len(deployment.named_nodes[: deployment.nodes])
    if deployment.per_node and (fault := overflow(nodes, deployment.per_node, ranks)):
        deployment.notes.append(
            f"{fault}, so they go round again as under MPICH; Open MPI would refuse"
        )
    return round_the_slots(deployment, ranks)


SMPIRUN = Launcher("smpirun", ("smpirun",), _OPTIONS, _place, is_an_mpirun=True, is_simulated=True)
