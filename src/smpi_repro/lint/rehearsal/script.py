"""All that the rehearsals of a case have in common."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from smpi_repro.lint.rehearsal.algorithms import Algorithms
from smpi_repro.lint.rehearsal.rules import Rules
from smpi_repro.lint.rehearsal.steps import End, Kind, Round, Step, step_of
from smpi_repro.mpi.actions import ANY_SOURCE, COLLECTIVES, Action, RankTrace
from smpi_repro.mpi.calls import Call, Calls
from smpi_repro.mpi.channels import Channel

Steps = Mapping[Action, Step]  # of one rank


@dataclass(frozen=True)
class Script:
    traces: Sequence[RankTrace]
    rules: Rules
    steps: Sequence[Steps]
    last_rounds: Sequence[Sequence[Round]]  # what each rank does after its trace

    @classmethod
    def of(
        cls, traces: Sequence[RankTrace], calls: Calls, rules: Rules, datatype_sizes: Sequence[int]
    ) -> Script:
        rounds = Algorithms(len(traces), datatype_sizes, rules).rounds
        steps = [
            {
                action: step_of(rank, action, calls[action], rules, rounds)
                for action in trace.distinct
            }
            for rank, trace in enumerate(traces)
        ]
        last_rounds = [
            tuple(rounds(rank, "barrier", Call())) if rules.final_barrier else ()
            for rank in range(len(traces))
        ]
        return cls(traces, rules, steps, last_rounds)

    def ends(self, rank: int, start: int = 0) -> Iterator[End]:
        """Those of a rank's sends and receives, from this action on."""
        steps = self.steps[rank]
        for action in self.traces[rank].actions[start:]:
            yield from _point_to_point_ends(action, steps[action])

    @cached_property
    def wildcards(self) -> Mapping[int, set[Channel]]:
        """By rank, for those that receive with any."""
        found = defaultdict(set)
        for end in self._distinct_ends():
            if not end.is_send and end.channel.is_wildcard:
                found[end.channel.destination].add(end.channel)
        return dict(found)

    @cached_property
    def racing(self) -> frozenset[Channel]:
        """The channels whose messages compete with another rank's for a receive from any source."""
        rivals: dict[Channel, set[Channel]] = defaultdict(set)
        for end in self._distinct_ends():
            if end.is_send and (wildcards := self.wildcards.get(end.channel.destination)):
                for pattern in end.channel.patterns() & wildcards:
                    if pattern.source == ANY_SOURCE:
                        rivals[pattern].add(end.channel)
        return frozenset(
            channel
            for channels in rivals.values()
            if len({channel.source for channel in channels}) > 1
            for channel in channels
        )

    @cached_property
    def idle_tests(self) -> Sequence[set[int]]:
        """By rank, the indices of the tests whose request is next named by a wait, if at all."""
        return [set(self._idle_tests(rank)) for rank in range(len(self.traces))]

    @cached_property
    def knows_what_takes_time(self) -> bool:
        if not self.rules.usual_timing:
            return False
        names = (action.name for trace in self.traces for action in trace.distinct)
        return self.rules.follows_every_message or COLLECTIVES.isdisjoint(names)

    def tested(self, rank: int) -> set[Channel | None]:
        return {step.key for step in self.steps[rank].values() if step.kind is Kind.TEST}

    def lenient(self) -> Script:
        """Without all that timing decides. Where this blocks, so does every order of the whole."""
        receivers = {channel.destination for channel in self.racing}
        contested = {pattern for rank in receivers for pattern in self.wildcards[rank]}

        def is_settled(end: End) -> bool:
            return contested.isdisjoint(end.channel.patterns())

        def relaxed(step: Step, tested: set[Channel | None]) -> Step:
            if step.key in tested and step.kind is not Kind.START:
                return Step(Kind.PAUSE)
            rounds = [list(filter(is_settled, ends)) for ends in step.rounds]
            # Nothing waits for a request with no key.
            return step._replace(rounds=rounds, key=None if step.key in tested else step.key)

        steps = []
        for rank, of_rank in enumerate(self.steps):
            tested = self.tested(rank)
            steps.append({action: relaxed(step, tested) for action, step in of_rank.items()})
        return replace(self, steps=steps)

    def _distinct_ends(self) -> Iterator[End]:
        for steps in self.steps:
            for action, step in steps.items():
                yield from _point_to_point_ends(action, step)

    def _idle_tests(self, rank: int) -> Iterator[int]:
        if not self.tested(rank):
            return
        steps, actions = self.steps[rank], self.traces[rank].actions
        next_use: dict[Channel | None, Kind] = {}
        for index in reversed(range(len(actions))):
            step = steps[actions[index]]
            if step.kind is Kind.TEST and next_use.get(step.key, Kind.WAIT) is Kind.WAIT:
                yield index
            if step.kind is Kind.WAITALL:
                next_use.clear()
            elif step.key:
                next_use[step.key] = step.kind


def _point_to_point_ends(action: Action, step: Step) -> Round:
    return step.rounds[0] if step.rounds and action.name not in COLLECTIVES else ()
