"""Profiles, read as SimGrid reads them (ProfileBuilder.cpp, and Profile.cpp before 3.31)."""

from __future__ import annotations

import math
import re
from collections import deque
from dataclasses import dataclass, field

from smpi_repro.base.errors import Severity, excerpt
from smpi_repro.base.numbers import leading_number
from smpi_repro.base.records import record
from smpi_repro.case.misreadings import HOW_TO_WRITE
from smpi_repro.case.profile_targets import FILE_PERIODICITY, ProfileSource
from smpi_repro.case.reading import Problems
from smpi_repro.simgrid import behaviour
from smpi_repro.simgrid.build.installed import Build

_BLANKS = " \t\v\f"  # C's, so not a no-break space
_WORD = re.compile(f"[^{_BLANKS}]+")
_LOOP = re.compile(rf"(PERIODICITY|LOOPAFTER)[{_BLANKS}]*(.+)")
# What may follow a number, unread, without a change of meaning.
_HARMLESS = re.compile(r"s?[,;]?|#.*")
PARAMETERS_OF_LAW = {
    **dict.fromkeys(["EXP", "EXPONENTIAL"], 1),
    **dict.fromkeys(["NORM", "NORMAL", "GAUSS", "GAUSSIAN", "UNIF", "UNIFORM"], 2),
}

_STOCHASTIC = "its profile is stochastic"
_NEGATIVE = "its profile has a negative value"
_UNREADABLE = "its profile has a fault"


@record
class CapacityProfile:
    times: tuple[float, ...]  # of the first round
    values: tuple[float, ...]
    period: float | None


@record
class Unknowable:
    reason: str


def parse_profile(
    source: ProfileSource, build: Build, problems: Problems
) -> CapacityProfile | Unknowable:
    return _ProfileReader(source, build, problems).read()


@dataclass
class _ProfileReader:
    source: ProfileSource
    build: Build
    problems: Problems
    times: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    loops: dict[str, tuple[float, int]] = field(default_factory=dict)  # each keyword's figure, line
    line: int = 0
    times_are_delays: bool = False  # after STOCHASTIC
    loops_at_once: bool = False  # STOCHASTIC LOOP
    unknowable: str | None = None

    def read(self) -> CapacityProfile | Unknowable:
        self.is_old = behaviour.periodicity_is_a_pause(self.build)
        stated = self.source.periodicity
        has_own_loop = "LOOPAFTER" in self.source.text or "STOCHASTIC" in self.source.text
        if FILE_PERIODICITY in self.build.fixes and not has_own_loop:
            stated = stated or self.source.periodicity_beside_file
        periodicity, _ = leading_number(stated)
        if periodicity is not None and periodicity > 0:
            self.loops["PERIODICITY"] = periodicity, self.source.first_line
        for number, text in enumerate(self.source.text.split("\n"), self.source.first_line):
            self.line = number
            self._read_line(text.strip(_BLANKS))
        period = self._old_period() if self.is_old else self._period()
        self._check_start(loops=period is not None)
        if self.unknowable:
            return Unknowable(self.unknowable)
        if not self.times:
            self._report("the profile has no event, so it changes nothing", "warning")
        return CapacityProfile(tuple(self.times), tuple(self.values), period)

    def _read_line(self, text: str) -> None:
        if not text or text.startswith(("#", "%")):
            return
        if text in ("STOCHASTIC", "STOCHASTIC LOOP"):
            self.times_are_delays = True
            self.loops_at_once |= text == "STOCHASTIC LOOP"
            if self.is_old:  # these releases play even a fixed list by other rules
                self.unknowable = _STOCHASTIC
        elif found := _LOOP.fullmatch(text):
            self._read_loop(found[1], deque(_WORD.findall(found[2])))
        else:
            self._read_event(deque(_WORD.findall(text)))

    def _read_loop(self, keyword: str, words: deque[str]) -> None:
        length = self._number(words)
        self._ignore(words)
        if length is None:
            return
        # Old releases keep both keywords' figures in one variable.
        for overridden in list(self.loops) if self.is_old else self.loops.keys() & {keyword}:
            figure, line = self.loops.pop(overridden)
            message = f"SimGrid ignores the {overridden} of {figure:g} on line {line}; keep one"
            self._report(message, "warning")
        self.loops[keyword] = length, self.line

    def _read_event(self, words: deque[str]) -> None:
        time = self._figure(words)
        value = None if time is None else self._figure(words)
        if time is None or value is None:
            return
        self._ignore(words)
        last = self.times[-1] if self.times else 0
        time += last if self.times_are_delays else 0
        if time < last:
            self._refuse(
                f"the time {time:g} is before {last:g}, and SimGrid aborts; sort the lines"
            )
        elif value < 0 and self.times and not self.is_old:
            self._refuse_negative()
        elif value < 0:
            self.unknowable = _NEGATIVE
        self.times.append(time)
        self.values.append(value)

    def _figure(self, words: deque[str]) -> float | None:
        """A time or a value: a number, or a law with its parameters. NaN for one that is drawn."""
        law = words.popleft() if words and words[0] in ("DET", *PARAMETERS_OF_LAW) else None
        if law is None and self.times_are_delays:
            self._refuse("after STOCHASTIC, each time and value needs a law; write DET 1 DET 0.5")
            return None
        if law is None or law == "DET":
            return self._number(words)
        self.unknowable = _STOCHASTIC
        is_complete = all(self._number(words) is not None for _ in range(PARAMETERS_OF_LAW[law]))
        return math.nan if is_complete else None

    def _number(self, words: deque[str]) -> float | None:
        if not words:
            self._refuse("a number is missing; write a time and a value, with a space between them")
            return None
        word = words.popleft()
        value, rest = leading_number(word)
        if value is None or math.isnan(value):
            self._refuse(
                f"{excerpt(word)} is not a number, and SimGrid aborts; write a time and a value, "
                "PERIODICITY 10 or LOOPAFTER 10, or start a comment with #"
            )
            return None
        if not _HARMLESS.fullmatch(rest):
            message = f"SimGrid reads {excerpt(word)} as {value:g}; {HOW_TO_WRITE}, and no unit"
            self._report(message, "error")
        elif rest.startswith("#"):
            words.clear()
        return value

    def _ignore(self, words: deque[str]) -> None:
        if words and not words[0].startswith(("#", "//")):
            rest = excerpt(" ".join(words))
            self._report(f"SimGrid ignores {rest}; give one time and one value a line", "warning")

    def _period(self) -> float | None:
        if not self.times or not (self.loops or self.loops_at_once):
            return None
        periodicity, periodicity_line = self.loops.get("PERIODICITY", (0, 0))
        pause, pause_line = self.loops.get("LOOPAFTER", (0, 0))
        self.line = max(periodicity_line, pause_line) or self.line
        last = self.times[-1]
        period = periodicity if periodicity > 0 else last + pause
        if periodicity > 0 and (pause or self.times_are_delays):
            self._refuse("SimGrid aborts on a periodicity with LOOPAFTER or STOCHASTIC; remove it")
        elif period < last or pause < 0:
            self._refuse(
                f"the profile would start again at {period:g}, before its last event, and SimGrid "
                f"{self.build.name} aborts; write LOOPAFTER for a pause after that event"
            )
        elif period == 0:
            self._refuse("the profile loops in no time, so SimGrid never ends; remove the loop")
        elif "PERIODICITY" in self.loops and periodicity <= 0:
            message = (
                f"SimGrid {self.build.name} loops even on this PERIODICITY, every {period:g} s; "
                "remove the line to play the profile once"
            )
            self._report(message, "warning")
        return period if math.isfinite(period) else None

    def _old_period(self) -> float | None:
        """Either keyword gives a pause after the last event, and 0 turns the loop off."""
        if not self.times or not self.loops:
            return None
        [(keyword, (pause, self.line))] = self.loops.items()
        period = self.times[-1] + pause
        if pause <= 0 and keyword == "LOOPAFTER":
            message = f"SimGrid {self.build.name} does not loop on this; give a pause above 0"
            self._report(message, "warning")
        elif pause > 0 and period != pause and keyword == "PERIODICITY":
            message = (
                f"SimGrid {self.build.name} counts the periodicity from the last event, so the "
                f"profile repeats every {period:g} s; LOOPAFTER means that on every release"
            )
            self._report(message, "warning")
        return period if 0 < pause < math.inf else None

    def _check_start(self, *, loops: bool) -> None:
        self.line = self.source.first_line
        if not self.is_old:
            if loops and self.values[0] < 0:  # SimGrid checks the first only in a second round
                self._refuse_negative()
        elif not self.times and (self.loops_at_once or any(n > 0 for n, _ in self.loops.values())):
            self._refuse(f"SimGrid {self.build.name} aborts on a loop with no event; add one")
        elif self.source.is_trace and self.times[:1] != [0]:
            # They open each profile with a placeholder, which only a file's attribute gets past.
            self.unknowable = _NEGATIVE
            message = (
                f"SimGrid {self.build.name} gives a connected trace the value -1 until its first "
                "event, and a rank that needs the resource deadlocks; start with a line for time 0"
            )
            self._report(message, "warning")

    def _refuse_negative(self) -> None:
        self._refuse(f"SimGrid {self.build.name} aborts on a negative value; write 0 for off")

    def _refuse(self, message: str) -> None:
        self.unknowable = _UNREADABLE
        self._report(message, "error")

    def _report(self, message: str, severity: Severity) -> None:
        self.problems.add("line of a profile", self.source.file, self.line, message, severity)
