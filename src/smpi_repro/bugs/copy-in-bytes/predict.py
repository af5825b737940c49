from smpi_repro.bugs import collectives
from smpi_repro.evidence.replay import Replay
from smpi_repro.mpi.actions import integer
from smpi_repro.mpi.calls import read_calls
from smpi_repro.simgrid import dialect


def gathers_wide_elements(replay: Replay) -> bool:
    if replay.case.manifest.verbatim:
        return False
    if "gather" not in collectives.called(replay):  # most deadlocks, which need not read every call
        return False
    calls = read_calls(replay.case.traces, dialect.datatype_sizes(replay.build))
    return any(
        call.accepted > integer(action.fields(), "recv_count")
        for action, call in calls.items()
        if action.name == "gather"
    )
