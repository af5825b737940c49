"""Each rank's steps, joined by their requests, messages and collectives.

A step is stored once for each distinct line. The edges, of which a long run has millions, are
worked out as they are read.
"""

from __future__ import annotations

from array import array
from bisect import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, MutableSequence, Sequence
from functools import cache
from itertools import chain, compress, count, islice, zip_longest
from operator import attrgetter
from typing import NamedTuple

from smpi_repro.base.lazy import lazy
from smpi_repro.base.processes import check_not_stopped
from smpi_repro.base.records import record
from smpi_repro.mpi.actions import ANY_SOURCE, Action, RankTrace
from smpi_repro.mpi.datatypes import DefaultDatatypes
from smpi_repro.mpi.messages import Channel, End, Inbox
from smpi_repro.mpi.requests import Requests
from smpi_repro.mpi.rules import ReplayRules
from smpi_repro.mpi.steps import ANY_RELEASE, Call, Kind, Step, read_step


class Message(NamedTuple):
    """A send and the receive that takes it, each as an index into its rank's actions."""

    sent: End  # its channel is never a wildcard
    send: int
    receive: int


class Collective(NamedTuple):
    """The n-th of a rank meets the n-th of every other. A rank that makes fewer is left out."""

    indices: dict[int, int]  # by rank
    calls: tuple[Call, ...]  # in the same order
    is_in_step: bool  # every rank makes it, with one name and one root


@record
class Program:
    """One rank's steps, in order: one for each action."""

    rank: int
    trace: RankTrace
    step_of: Mapping[Action, Step]  # in the order in which they first appear
    rules: ReplayRules

    def __iter__(self) -> Iterator[Step]:
        return map(self.step_of.__getitem__, self.trace.actions)

    def __getitem__(self, index: int) -> Step:
        return self.step_of[self.trace.actions[index]]

    def __len__(self) -> int:
        return len(self.trace.actions)

    @lazy
    def flops(self) -> float:
        repeats = Counter(self.trace.actions)
        return sum((times * self.step_of[action].flops for action, times in repeats.items()), 0.0)

    @lazy
    def distinct_ends(self) -> Sequence[End]:
        return [end for step in self.step_of.values() for end in step.ends]

    @lazy
    def wildcards(self) -> frozenset[Channel]:
        """Those that it receives with."""
        receives = (end.channel for end in self.distinct_ends if not end.is_send)
        return frozenset(channel for channel in receives if channel.is_wildcard)

    @lazy
    def tested(self) -> frozenset[Channel | None]:
        return frozenset(step.request for step in self.step_of.values() if step.kind is Kind.TEST)

    @lazy
    def tests_before_a_wait(self) -> set[int]:
        """The indices of the tests whose channel is next named by a wait, if at all."""
        found = set()
        next_use: dict[Channel | None, Kind] = {}
        for index in reversed(range(len(self))):
            step = self[index]
            if step.kind is Kind.TEST and next_use.get(step.request, Kind.WAIT) is Kind.WAIT:
                found.add(index)
            if step.kind is Kind.WAITALL:
                next_use.clear()
            next_use[step.request] = step.kind
        return found

    def ends(self, start: int = 0) -> Iterator[End]:
        """Those of its sends and receives, from this action on."""
        return (end for step in islice(self, start, None) for end in step.ends)

    def collective_indices(self) -> Sequence[int]:
        has_a_call = map(attrgetter("call"), self)
        return array("I", compress(count(), has_a_call))

    def steps_with_requests(self) -> Iterator[tuple[int, Step, Sequence[int]]]:
        """Each step's index, the step, and the requests that it tests or waits for, oldest first.

        A request is known by the index of its `isend` or `irecv`. Every `test` is taken to fail.
        """
        return self._follow(Requests(self.rules))

    def left_pending(self, steps: int | None = None) -> list[Channel]:
        """The channel of each request that is pending after so many steps, or all. Oldest first."""
        requests = Requests[int](self.rules)
        deque(islice(self._follow(requests), steps), maxlen=0)
        return self.channels_of(sorted(requests.take_all()))

    def channels_of(self, requests: Sequence[int]) -> list[Channel]:
        return [channel for index in requests if (channel := self[index].request)]

    def _follow(self, requests: Requests[int]) -> Iterator[tuple[int, Step, Sequence[int]]]:
        start, test, waitall = Kind.START, Kind.TEST, Kind.WAITALL  # an enum is slow to look up
        for index, step in enumerate(self):
            found: Sequence[int] = ()
            if step.request is None:
                found = sorted(requests.take_all()) if step.kind is waitall else ()
            elif step.kind is start:
                requests.put(step.request, index)
            elif isinstance(request := requests.take(step.request), int):
                found = (request,)
                if step.kind is test:
                    requests.put(step.request, request)
            yield index, step, found


@record
class Graph:
    programs: Sequence[Program]  # by rank
    rules: ReplayRules
    defaults: DefaultDatatypes

    @staticmethod
    def of(traces: Sequence[RankTrace], rules: ReplayRules = ANY_RELEASE) -> Graph:
        programs, ranks, defaults = [], len(traces), DefaultDatatypes(traces)
        for rank, trace in enumerate(traces):
            check_not_stopped()
            first = trace.first_indices()
            step_of = {
                action: read_step(rank, action, ranks, defaults.at(rank, first[action]), rules)
                for action in trace.distinct
            }
            programs.append(Program(rank, trace, step_of, rules))
        return Graph(programs, rules, defaults)

    @lazy
    def racing(self) -> frozenset[Channel]:
        """The channels whose messages compete with another rank's for a receive from any source."""
        wildcards = {channel for program in self.programs for channel in program.wildcards}
        rivals: dict[Channel, set[Channel]] = defaultdict(set)
        for end in (end for program in self.programs for end in program.distinct_ends):
            for pattern in end.channel.patterns() & wildcards if end.is_send and wildcards else ():
                rivals[pattern].add(end.channel)
        return frozenset(
            channel
            for channels in rivals.values()
            if len({channel.source for channel in channels}) > 1
            for channel in channels
        )

    def collectives(self) -> Iterator[Collective]:
        @cache
        def calls_of(actions: tuple[Action | None, ...]) -> tuple[tuple[Call, ...], bool]:
            steps = (self.programs[rank].step_of[it] for rank, it in enumerate(actions) if it)
            calls = tuple(step.call for step in steps if step.call)
            return calls, all(actions) and len({(call.name, call.root) for call in calls}) == 1

        traces = [program.trace.actions for program in self.programs]
        for turn in zip_longest(*(program.collective_indices() for program in self.programs)):
            indices = {rank: index for rank, index in enumerate(turn) if index is not None}
            actions = (
                None if at is None else trace[at] for trace, at in zip(traces, turn, strict=True)
            )
            yield Collective(indices, *calls_of(tuple(actions)))

    def messages(self) -> Iterator[Message]:
        """The n-th send of a channel meets its n-th receive. Those left over are in no message.

        Timing decides among those that are `racing`, and this is one matching that it may give.
        """
        sends_to: dict[int, dict[End, MutableSequence[int]]] = defaultdict(dict)
        for program in self.programs:
            indices_of = {
                end: sends_to[end.peer].setdefault(end, array("I"))
                for end in program.distinct_ends
                if end.is_send
            }
            for index, step in enumerate(program):
                if step.ends and step.ends[0].is_send:
                    indices_of[step.ends[0]].append(index)
        collectives = [program.collective_indices() for program in self.programs]
        for program in self.programs:
            sends = (
                _Send(bisect(collectives[end.channel.source], index), index, end)
                for end, indices in sends_to[program.rank].items()
                for index in indices
            )
            yield from _messages_to(program, sorted(sends))


class _Send(NamedTuple):
    """Sorts in about the order of the run."""

    collectives_before: int
    position: int
    end: End


def _messages_to(program: Program, sends: Sequence[_Send]) -> Iterator[Message]:
    """As if every message were there before the first receive."""
    inbox: Inbox[_Send | None] = Inbox(program.wildcards)
    for send in sends:
        inbox.send(send.end.channel, send)
    has_a_choice = any(channel.source == ANY_SOURCE for channel in program.wildcards)
    spares = _Spares(sends, program) if has_a_choice else None
    for index, step in enumerate(program):
        if step.ends and not step.ends[-1].is_send:
            pattern = step.ends[-1].channel
            channel = spares.choose(pattern, inbox.channels_fitting(pattern)) if spares else pattern
            if taken := inbox.receive(channel, None):
                yield Message(taken.end, taken.position, index)


class _Spares:
    """How many more messages fit each pattern than the receives still to come need of them."""

    def __init__(self, sends: Sequence[_Send], receiver: Program) -> None:
        self._counts = Counter(pattern for send in sends for pattern in send.end.channel.patterns())
        receives = (end.channel for end in receiver.ends() if not end.is_send)
        self._counts.subtract(pattern for channel in receives for pattern in channel.patterns())

    def choose(self, pattern: Channel, fitting: Iterator[Channel]) -> Channel:
        """For the next receive. If it has a choice, it takes what no later receive needs."""
        self._counts.update(pattern.patterns())
        chosen = next(fitting, None)
        if chosen is None:
            return pattern
        if pattern.source == ANY_SOURCE:
            chosen = next(filter(self._is_spare, chain([chosen], fitting)), chosen)
        self._counts.subtract(chosen.patterns())
        return chosen

    def _is_spare(self, channel: Channel) -> bool:
        return all(self._counts[pattern] > 0 for pattern in channel.patterns())
