"""Whether a rank is still there when it is sent a message that it never takes.

If it is not, SimGrid aborts with "Actor is gone".
"""

from __future__ import annotations

from collections import defaultdict

from smpi_repro.lint.rehearsal.outcome import Receiver, Request
from smpi_repro.lint.rehearsal.stage import Choices, Stage
from smpi_repro.mpi.datatypes import first_step

_WATCHED_SENDS = 500  # each takes two bits in every request


def receivers_of_unreceived(played: Stage) -> dict[Request, Receiver]:
    found = {send: _at_first_sight(played, send) for send in played.unreceived()}
    doubtful = [send for send, receiver in found.items() if receiver is Receiver.EITHER]
    if doubtful:
        found |= _by_cause_and_effect(played, doubtful[:_WATCHED_SENDS])
    return found


def _at_first_sight(played: Stage, send: Request) -> Receiver:
    script = played.script
    receiver = played.ranks[send.end.channel.destination]
    if receiver.number == send.rank or not script.rules.replayer.needs_its_receiver:
        return Receiver.RUNNING
    if script.knows_what_takes_time and send.started_late != receiver.is_late:
        return Receiver.ENDED if send.started_late else Receiver.RUNNING
    # The ranks start in turn, and none ends before all have made their first step.
    if send.serial == 0 and send.index == first_step(send.rank, script.traces[send.rank]):
        return Receiver.RUNNING
    return Receiver.EITHER


def _by_cause_and_effect(played: Stage, sends: list[Request]) -> dict[Request, Receiver]:
    """Play the same order again, and see what each send is sure to precede, or to follow."""
    watched: dict[tuple[int, int], int] = defaultdict(int)
    bits = {}
    for position, send in enumerate(sends):
        sent, ending = bits[send] = 1 << 2 * position, 2 << 2 * position
        watched[send.rank, send.serial] |= sent
        # After its last pause a rank ends in no time, so before any message of then arrives.
        receiver = played.ranks[send.end.channel.destination]
        if played.script.knows_what_takes_time and receiver.started_at_last_pause is not None:
            watched[receiver.number, receiver.started_at_last_pause] |= ending
    again = Stage(played.script, Choices(played.choices.picks), watched)
    again.play()
    follows = {(send.rank, send.serial): send.follows for send in again.unreceived()}
    found = {}
    for send, (sent, ending) in bits.items():
        if again.ranks[send.end.channel.destination].follows & sent:
            found[send] = Receiver.RUNNING
        elif follows[send.rank, send.serial] & ending:
            found[send] = Receiver.ENDED
    return found
