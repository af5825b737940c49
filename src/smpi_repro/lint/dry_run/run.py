"""One dry run: the ranks go as far as they can, and then one thing left to timing is decided.

Timing decides two things: in which order the messages that race for a receive are sent, and whether
a `test` succeeds.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence

from smpi_repro.base.processes import check_not_stopped
from smpi_repro.lint.dry_run.algorithms import Algorithms, Round
from smpi_repro.lint.dry_run.outcome import Misfit, Outcome, Request, StrayWait
from smpi_repro.mpi.actions import Place
from smpi_repro.mpi.graph import Graph, Program
from smpi_repro.mpi.messages import Channel, Inbox
from smpi_repro.mpi.requests import Null, Requests
from smpi_repro.mpi.steps import Call, Kind, Step

# For a request, known by its rank and its serial, the bits that mark all that follows it.
Watched = Mapping[tuple[int, int], int]
# What a rank does. It yields whenever it cannot go on by itself.
_Walk = Iterator[None]

_FINAL_BARRIER = Call("barrier")


class DryRun:
    """It runs as it is made. It follows the given picks, and after them takes each first option."""

    def __init__(
        self,
        graph: Graph,
        algorithms: Algorithms,
        picks: Sequence[int] = (),
        watched: Watched | None = None,
    ) -> None:
        self.graph, self.algorithms, self.watched = graph, algorithms, watched
        self.picks = list(picks)
        self.outcome = Outcome()
        self.ranks = [_Rank(program, self) for program in graph.programs]
        self.asking_for_turn: deque[_Rank] = deque()  # to do something whose moment matters
        self._inboxes = [Inbox[Request](program.wildcards) for program in graph.programs]
        self._ready = deque(self.ranks)
        self._turn = 0
        self._last_with_more: int | None = None  # a turn that has an option left to try
        self._run()

    def next_picks(self) -> list[int] | None:
        """Those of the next order to try, depth first. None after the last."""
        if self._last_with_more is None:
            return None
        return [*self.picks[: self._last_with_more], self.picks[self._last_with_more] + 1]

    def unreceived(self) -> Iterator[Request]:
        return (send for inbox in self._inboxes for send in inbox.unreceived())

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

    def pick(self, options: int) -> int:
        if options == 1:
            return 0
        if self._turn == len(self.picks):
            self.picks.append(0)
        position = self.picks[self._turn]
        if position + 1 < options:
            self._last_with_more = self._turn
        self._turn += 1
        return position

    def _run(self) -> None:
        asking = self.asking_for_turn
        while self._ready or asking:
            check_not_stopped()
            if not self._ready:
                position = self.pick(len(asking))
                self._ready.append(asking[position])
                del asking[position]
            next(self._ready.popleft().walk, None)
        self.outcome.blocked = {
            rank.place: [request for request in rank.awaiting if request.other_end is None]
            for rank in self.ranks
            if rank.awaited
        }


class _Rank:
    def __init__(self, program: Program, run: DryRun) -> None:
        self.number = program.rank
        self.index = 0  # of the action at hand
        self.started = 0  # requests
        # How many it had started when it last spent time. None until it has spent any.
        self.started_at_last_pause: int | None = None
        self.follows = 0  # as in a request
        self.awaited: Request | None = None
        self.awaiting: Sequence[Request] = ()  # that one, and those that it waits for with it
        self._program, self._run = program, run
        self._rules, self._outcome = program.rules, run.outcome
        # Each is the list of what it must wait for, which for a small send is nothing.
        self._pending = Requests[list[Request]](program.rules, run.outcome.abandoned.extend)
        self._passed_tests: dict[Channel, Place] = {}
        self._swallowed: dict[Channel, StrayWait] = {}
        self.walk = self._walk()

    @property
    def place(self) -> Place:
        return Place(self.number, self.index)

    @property
    def is_late(self) -> bool:
        return self.started_at_last_pause is not None

    def _walk(self) -> _Walk:
        for index, step in enumerate(self._program):
            self.index = index
            match step.kind:
                case Kind.START:
                    yield from self._start(step)
                case Kind.PAUSE:
                    self._spend_time()
                case Kind.WAITALL:
                    yield from self._wait_for_all()
                case Kind.COLLECTIVE if step.call:
                    yield from self._exchange(self._run.algorithms(self.number, step.call))
                    if step.flops:
                        self._spend_time()
                case Kind.EXCHANGE:
                    yield from self._exchange([step.ends])
                case Kind.WAIT if step.request:
                    yield from self._wait(step.request)
                case Kind.TEST if step.request:
                    yield from self._test(step.request)
        self.index = len(self._program)
        self._pending.end_trace()
        yield from self._wait_for_all()
        if self._rules.final_barrier:
            yield from self._exchange(self._run.algorithms(self.number, _FINAL_BARRIER))

    def _spend_time(self) -> None:
        self.started_at_last_pause = self.started

    def _take_turn(self) -> _Walk:
        self._run.asking_for_turn.append(self)
        yield

    def _exchange(self, rounds: Iterable[Round]) -> _Walk:
        for ends in rounds:
            requests = yield from self._post(ends)
            yield from self._finish(requests)

    def _post(self, ends: Round) -> Generator[None, None, list[Request]]:
        """Start these ends. Returns the requests of those that need a wait."""
        requests, run = [], self._run
        for end in ends:
            if end.is_send and end.channel in run.graph.racing:
                yield from self._take_turn()
            if run.watched:
                self.follows |= run.watched.get((self.number, self.started), 0)
            request = Request(
                end, self.number, self.index, self.started, self.is_late, self.follows
            )
            self.started += 1
            run.post(request)
            if not (end.is_send and self._rules.is_detached(end.size)):
                requests.append(request)
        return requests

    def _finish(self, requests: Sequence[Request]) -> _Walk:
        self.awaiting = requests
        for request in requests:
            if request.other_end is None:
                self.awaited = request
                yield
            other = request.other_end
            assert other
            self._spend_time()
            self.follows |= other.follows
            if not request.end.is_send:
                self._check_fit(other, request)

    def _check_fit(self, send: Request, receive: Request) -> None:
        sent, accepted, rules = send.end, receive.end, self._rules
        is_truncated = accepted.size < sent.size and not accepted.probes
        if is_truncated or (sent.size and rules.datatypes_clash(sent.datatype, accepted.datatype)):
            misfit = Misfit(send, receive, is_truncated, rules.misfits_are_fatal)
            self._outcome.misfits.append(misfit)

    def _start(self, step: Step) -> _Walk:
        requests = yield from self._post(step.ends)
        if requests and requests[0].end.probes:
            self._spend_time()
            if requests[0].other_end is None:
                self.awaited, self.awaiting = requests[0], requests
                yield
        if step.request:
            self._passed_tests.pop(step.request, None)
            self._pending.put(step.request, requests)

    def _wait(self, channel: Channel) -> _Walk:
        if not self._pending.queues:
            wait = StrayWait(self.place, self._passed_tests.get(channel))
            self._outcome.aborted_waits.append(wait)
            return
        found = self._pending.take(channel)
        if found is None:
            if channel not in self._passed_tests:
                self._outcome.skipped_waits.append(self.place)
            return
        if channel not in self._pending.queues:  # the waits have caught up with the requests
            self._swallowed.pop(channel, None)
        elif isinstance(found, Null):
            wait = StrayWait(self.place, Place(self.number, found.test))
            self._swallowed.setdefault(channel, wait)
        if isinstance(found, list):
            yield from self._finish(found)

    def _wait_for_all(self) -> _Walk:
        for channel, wait in self._swallowed.items():
            if any(it and isinstance(it, list) for it in self._pending.queues.get(channel, ())):
                self._outcome.swallowed_waits.append(wait)
        self._swallowed.clear()
        self._passed_tests.clear()
        yield from self._finish([it for requests in self._pending.take_all() for it in requests])

    def _test(self, channel: Channel) -> _Walk:
        found = self._pending.take(channel)
        if not isinstance(found, list):
            return
        self._spend_time()
        for request in found:
            matters = self._test_matters(channel)
            if matters and request.other_end is None:
                yield from self._take_turn()
            # Only one whose message is on its way can succeed.
            if not (matters and request.other_end and self._run.pick(2) == 0):
                self._pending.put(channel, found)
                return
        yield from self._finish(found)
        self._passed_tests[channel] = self.place
        self._pending.put_null(channel, self.index)

    def _test_matters(self, channel: Channel) -> bool:
        """Not if the next wait takes whatever it leaves, so that one order will do."""
        is_alone = self._rules.queues_requests and channel not in self._pending.queues
        has_real_peers = channel.source >= 0 and channel.destination >= 0
        return not (is_alone and has_real_peers and self.index in self._program.tests_before_a_wait)
