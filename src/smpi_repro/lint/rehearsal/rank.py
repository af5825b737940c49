"""One rank in a rehearsal. It keeps its requests as SimGrid's replayer does, quirks and all."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from smpi_repro.lint.rehearsal.outcome import AbortedWait, Misfit, Place, Request, SwallowedWait
from smpi_repro.lint.rehearsal.steps import End, Kind, Round, Step
from smpi_repro.mpi.channels import Channel
from smpi_repro.mpi.datatypes import BYTE
from smpi_repro.mpi.requests import RequestStore

if TYPE_CHECKING:
    from smpi_repro.lint.rehearsal.stage import Stage

# A rank's course. It yields whenever it cannot go on by itself.
Course = Iterator[None]
# What is kept under a key: a request; None for one that needs no wait, such as a small send; or
# the place of the `test` that completed one.
_Entry = Request | Place | None

_NO_RANK = -2  # where a successful `test` files a request that had no real peer


class Rank:
    def __init__(self, number: int, stage: Stage) -> None:
        self.number = number
        self.stage = stage
        self.script = stage.script
        self.rules = stage.script.rules
        self.outcome = stage.outcome
        self.index = 0  # of the action at hand
        self.started = 0  # requests
        # How many it had started when it last spent time. None until it has spent any.
        self.started_at_last_pause: int | None = None
        self.follows = 0  # as in a request
        self.awaited: Request | None = None
        self.awaiting: Sequence[Request] = ()  # that one, and those that it waits for with it
        self._store: RequestStore[_Entry] = RequestStore()
        self._passed_tests: dict[Channel, Place] = {}
        self._swallowed: dict[Channel, SwallowedWait] = {}
        self.course = self._play()

    @property
    def place(self) -> Place:
        return Place(self.number, self.index)

    @property
    def is_late(self) -> bool:
        return self.started_at_last_pause is not None

    def _play(self) -> Course:
        steps, actions = self.script.steps[self.number], self.script.traces[self.number].actions
        for index, action in enumerate(actions):
            self.index = index
            step = steps[action]
            match step.kind:
                case Kind.PAUSE:
                    self._spend_time()
                case Kind.START:
                    yield from self._start(step)
                case Kind.WAIT if step.key:
                    yield from self._wait(step.key)
                case Kind.EXCHANGE:
                    yield from self._exchange(step.rounds)
                    if step.computes:
                        self._spend_time()
                case Kind.WAITALL:
                    yield from self._wait_for_all()
                case Kind.TEST if step.key:
                    yield from self._test(step.key)
        self.index = len(actions)
        # At the end, SimGrid waits only for the last request under each key.
        for entries in self._store.queues.values():
            while len(entries) > 1:
                self._abandon(entries.popleft())
        yield from self._wait_for_all()
        yield from self._exchange(self.script.last_rounds[self.number])

    def _spend_time(self) -> None:
        self.started_at_last_pause = self.started

    def _exchange(self, rounds: Iterable[Round]) -> Course:
        for ends in rounds:
            requests = yield from self._post(ends)
            yield from self._finish(requests)

    def _post(self, ends: Round) -> Generator[None, None, list[Request]]:
        """Start these ends. Returns the requests of those that need a wait."""
        requests = []
        for end in ends:
            if end.is_send and end.channel in self.script.racing:
                self.stage.ask_for_turn(self)
                yield
            if self.stage.watched:
                self.follows |= self.stage.watched.get((self.number, self.started), 0)
            request = Request(
                end, self.number, self.index, self.started, self.is_late, self.follows
            )
            self.started += 1
            self.stage.post(request)
            if not (end.is_send and self.rules.detaches(end.size)):
                requests.append(request)
        return requests

    def _finish(self, requests: Sequence[Request]) -> Course:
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
        is_truncated = receive.end.size < send.end.size and not receive.end.probes
        if is_truncated or self._is_mistyped(send.end, receive.end):
            is_fatal = self.rules.misfits_are_fatal
            self.outcome.misfits.append(Misfit(send, receive, is_truncated, is_fatal))

    def _is_mistyped(self, send: End, receive: End) -> bool:
        replayer = self.rules.replayer
        if send.datatype == receive.datatype or not send.size or not replayer.checks_datatypes:
            return False
        return {send.datatype, receive.datatype}.isdisjoint({BYTE, replayer.packed})

    def _start(self, step: Step) -> Course:
        requests = yield from self._post(step.rounds[0])
        request = requests[0] if requests else None
        if request and request.end.probes:
            self._spend_time()
            if request.other_end is None:
                self.awaited, self.awaiting = request, requests
                yield
        if step.key:
            self._passed_tests.pop(step.key, None)
            self._keep(step.key, request)

    def _wait(self, key: Channel) -> Course:
        if not self._store.queues:
            self.outcome.aborted_waits.append(AbortedWait(self.place, self._passed_tests.get(key)))
            return
        if key not in self._store.queues:
            if key not in self._passed_tests:
                self.outcome.skipped_waits.append(self.place)
            return
        entry = self._take(key)
        if key not in self._store.queues:  # the waits have caught up with the requests
            self._swallowed.pop(key, None)
        elif isinstance(entry, Place):
            self._swallowed.setdefault(key, SwallowedWait(self.place, entry))
        if isinstance(entry, Request):
            yield from self._finish([entry])

    def _wait_for_all(self) -> Course:
        for key, swallowed in self._swallowed.items():
            if any(isinstance(entry, Request) for entry in self._store.queues.get(key, ())):
                self.outcome.swallowed_waits.append(swallowed)
        self._swallowed.clear()
        self._passed_tests.clear()
        entries = self._store.take_all()
        yield from self._finish([entry for entry in entries if isinstance(entry, Request)])

    def _test(self, key: Channel) -> Course:
        """One that fails puts its request back, last. One that succeeds leaves a null there."""
        if key not in self._store.queues:
            return
        entry = self._take(key)
        if isinstance(entry, Place):
            return
        self._spend_time()
        source, destination = (peer if peer >= 0 else _NO_RANK for peer in key[:2])
        spent_key = Channel(source, destination, key.tag)
        if entry:
            if key == spent_key and self._is_idle(key):
                self._keep(key, entry)
                return
            if entry.other_end is None:
                self.stage.ask_for_turn(self)
                yield
            if entry.other_end is None or not self.stage.test_succeeds():
                self._keep(key, entry)
                return
            yield from self._finish([entry])
        self._passed_tests[key] = self.place
        self._keep(spent_key, self.place)

    def _is_idle(self, key: Channel) -> bool:
        """Whether it makes no difference if this test succeeds, so that one order will do."""
        if key in self._store.queues or not self.rules.replayer.queues_requests:
            return False
        return self.index in self.script.idle_tests[self.number]

    def _keep(self, key: Channel, entry: _Entry) -> None:
        if self.rules.replayer.queues_requests or key not in self._store.queues:
            self._store.keep(key, entry)
        else:
            self._abandon(entry)

    def _take(self, key: Channel) -> _Entry:
        oldest = self._store.queues[key][0]
        if isinstance(oldest, Place) and not self.rules.replayer.queues_requests:
            return oldest  # such a release never removes it
        return self._store.take(key)

    def _abandon(self, entry: _Entry) -> None:
        if isinstance(entry, Request):
            self.outcome.abandoned.append(entry)
