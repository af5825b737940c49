"""What each tick of a rank's main thread counts as."""

from __future__ import annotations

from smpi_repro.intake.events.writer import RankWriter


class Timeline:
    """Computation and pauses gather until they are written, so that polling adds no lines."""

    def __init__(self, ticks_per_second: int, start: int) -> None:
        self.is_measured, self.is_in_a_call = True, False
        # Ticks so far. The total has the flushes, since the other ranks waited for those.
        self.total = self.in_calls = self.unmeasured = self.flushing = self.tied = 0
        self._work = self._pause = 0
        self._now, self._ticks_per_second = start, ticks_per_second

    def seconds(self, ticks: int) -> float:
        return ticks / self._ticks_per_second

    def advance(self, time: int) -> None:
        ticks = self._move_to(time)
        if not self.is_measured:
            self.unmeasured += ticks
            return
        self.total += ticks
        if self.is_in_a_call:
            self.in_calls += ticks
        else:
            self._work += ticks

    def skip_flush(self, end: int) -> None:
        """The event that filled the buffer comes next, with the time at which the flush began."""
        ticks = self._move_to(end)
        self.flushing += ticks
        self.total += ticks

    def pause(self, ticks: int, *, is_tied: bool) -> None:
        """One that is tied would be shorter or longer on another network."""
        self._pause += ticks
        self.tied += ticks * is_tied

    def write(self, writer: RankWriter) -> None:
        writer.compute(self.seconds(self._work))
        writer.sleep(self.seconds(self._pause))
        self._work = self._pause = 0

    def _move_to(self, time: int) -> int:
        ticks = max(0, time - self._now)
        self._now += ticks
        return ticks
