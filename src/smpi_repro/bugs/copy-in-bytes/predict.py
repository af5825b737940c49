from smpi_repro.bugs import collectives
from smpi_repro.evidence.replay import Replay
from smpi_repro.mpi.actions import integer


def gathers_wide_elements(replay: Replay) -> bool:
    if replay.case.manifest.verbatim:
        return False
    if "gather" not in collectives.called(replay):  # most deadlocks, which need not read every call
        return False
    return any(
        step.call and step.call.accepted > integer(action.fields(), "recv_count")
        for program in replay.graph.programs
        for action, step in program.step_of.items()
        if action.name == "gather"
    )
