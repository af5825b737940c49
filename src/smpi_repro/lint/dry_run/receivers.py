"""Whether a rank is still there when it is sent a message that it never takes.

If it is not, SimGrid aborts.
"""

from __future__ import annotations

from collections import defaultdict

from smpi_repro.lint.dry_run.algorithms import follows_every_message
from smpi_repro.lint.dry_run.outcome import Receiver, Request
from smpi_repro.lint.dry_run.run import DryRun
from smpi_repro.mpi.datatypes import first_step

_WATCHED_SENDS = 500  # each takes two bits in every request


def receivers_of_unreceived(run: DryRun) -> dict[Request, Receiver]:
    graph, sends = run.graph, list(run.unreceived())
    if not sends:
        return {}
    calls = (step.call for program in graph.programs for step in program.step_of.values())
    knows_what_takes_time = graph.rules.usual_timing and (
        follows_every_message(graph) or not any(calls)
    )
    found = {send: _at_first_sight(run, send, knows_what_takes_time) for send in sends}
    doubtful = [send for send, receiver in found.items() if receiver is Receiver.EITHER]
    if doubtful:
        found |= _by_cause_and_effect(run, doubtful[:_WATCHED_SENDS], knows_what_takes_time)
    return found


def _at_first_sight(run: DryRun, send: Request, knows_what_takes_time: bool) -> Receiver:
    receiver = run.ranks[send.end.peer]
    if receiver.number == send.rank or not run.graph.rules.needs_its_receiver:
        return Receiver.RUNNING
    if knows_what_takes_time and send.started_late != receiver.is_late:
        return Receiver.ENDED if send.started_late else Receiver.RUNNING
    # The ranks start in turn, and none ends before all have made their first step.
    if not send.serial and send.index == first_step(send.rank, run.graph.programs[send.rank].trace):
        return Receiver.RUNNING
    return Receiver.EITHER


def _by_cause_and_effect(
    run: DryRun, sends: list[Request], knows_what_takes_time: bool
) -> dict[Request, Receiver]:
    """Run the same order again, and see what each send is sure to precede, or to follow."""
    watched: dict[tuple[int, int], int] = defaultdict(int)
    bits = {}
    for position, send in enumerate(sends):
        sent, ending = bits[send] = 1 << 2 * position, 2 << 2 * position
        watched[send.rank, send.serial] |= sent
        # After its last pause a rank ends in no time, so before any message of then arrives.
        receiver = run.ranks[send.end.peer]
        if knows_what_takes_time and receiver.started_at_last_pause is not None:
            watched[receiver.number, receiver.started_at_last_pause] |= ending
    again = DryRun(run.graph, run.algorithms, run.picks, watched)
    follows = {(send.rank, send.serial): send.follows for send in again.unreceived()}
    found = {}
    for send, (sent, ending) in bits.items():
        if again.ranks[send.end.peer].follows & sent:
            found[send] = Receiver.RUNNING
        elif follows[send.rank, send.serial] & ending:
            found[send] = Receiver.ENDED
    return found
