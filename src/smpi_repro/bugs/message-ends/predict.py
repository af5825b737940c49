from smpi_repro.evidence.replay import Replay
from smpi_repro.mpi.actions import integer


def some_message_has_a_tag(replay: Replay) -> bool:
    """One other than 0."""
    actions = (action for trace in replay.case.traces for action in trace.distinct)
    sends = (action for action in actions if action.name in ("send", "isend"))
    return any(integer(send.fields(), "tag") for send in sends)
