"""One rehearsal: the ranks go as far as they can, and then one thing left to timing is decided.

Timing decides two things: in which order the messages that race for a receive are sent, and whether
a `test` succeeds.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from smpi_repro.lint.rehearsal.outcome import Blocked, Outcome, Request
from smpi_repro.lint.rehearsal.rank import Rank
from smpi_repro.lint.rehearsal.script import Script
from smpi_repro.mpi.inbox import Inbox

# For a request, known by its rank and its serial, the bits that mark all that follows it.
Watched = Mapping[tuple[int, int], int]


class Choices:
    """Follows the given picks, and after them takes each first option."""

    def __init__(self, given: Sequence[int] = ()) -> None:
        self._given = given
        self.picks: list[int] = []
        self._last_with_more: int | None = None

    def pick(self, options: int) -> int:
        if options == 1:
            return 0
        turn = len(self.picks)
        position = self._given[turn] if turn < len(self._given) else 0
        self.picks.append(position)
        if position + 1 < options:
            self._last_with_more = turn
        return position

    def following(self) -> Choices | None:
        """Those of the next order to try, depth first. None after the last."""
        if self._last_with_more is None:
            return None
        *kept, changed = self.picks[: self._last_with_more + 1]
        return Choices([*kept, changed + 1])


class Stage:
    def __init__(self, script: Script, choices: Choices, watched: Watched | None = None) -> None:
        self.script = script
        self.choices = choices
        self.watched = watched
        self.outcome = Outcome()
        self.ranks = [Rank(number, self) for number in range(len(script.traces))]
        self._inboxes = [
            Inbox[Request](script.wildcards.get(rank.number, ())) for rank in self.ranks
        ]
        self._ready = deque(self.ranks)
        self._asking_for_turn: deque[Rank] = deque()

    def play(self) -> Outcome:
        self._run_ready()
        while asking := self._asking_for_turn:
            position = self.choices.pick(len(asking))
            self._ready.append(asking[position])
            del asking[position]
            self._run_ready()
        for rank in self.ranks:
            if rank.awaited:
                unmatched = [request for request in rank.awaiting if request.other_end is None]
                self.outcome.blocked.append(Blocked(rank.place, unmatched))
        return self.outcome

    def unreceived(self) -> Iterator[Request]:
        for inbox in self._inboxes:
            yield from inbox.unreceived()

    def post(self, request: Request) -> None:
        end = request.end
        inbox = self._inboxes[end.channel.destination]
        post = inbox.send if end.is_send else inbox.receive
        if other := post(end.channel, request):
            request.other_end, other.other_end = other, request
            rank = self.ranks[other.rank]
            if rank.awaited is other:
                rank.awaited = None
                self._ready.append(rank)

    def ask_for_turn(self, rank: Rank) -> None:
        """For a rank that is about to do something whose moment matters."""
        self._asking_for_turn.append(rank)

    def test_succeeds(self) -> bool:
        """For a request whose message is on its way."""
        return self.choices.pick(2) == 0

    def _run_ready(self) -> None:
        while self._ready:
            next(self._ready.popleft().course, None)
