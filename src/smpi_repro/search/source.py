"""A case or a Paje file, for the commands and functions that take either."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from smpi_repro.analysis.profile.statistics import Profile, profile_of
from smpi_repro.analysis.usage import Usage
from smpi_repro.base.errors import Problem, SmpiReproError, refusal
from smpi_repro.base.lazy import if_known
from smpi_repro.base.records import record
from smpi_repro.case.archive import is_archive
from smpi_repro.case.case import Case
from smpi_repro.case.manifest import FILE_NAME
from smpi_repro.evidence.file import FileEvidence
from smpi_repro.judge.admission import problems_in_files
from smpi_repro.judge.observing import Observation, observing
from smpi_repro.judge.request import Request
from smpi_repro.judge.stated_usage import stated_usage, usage_in
from smpi_repro.judge.trust import Shown
from smpi_repro.paje.reader import MalformedEvent, PajeFile
from smpi_repro.paje.source import OnProgress
from smpi_repro.search.suite import open_case, open_outline

STANDARD_INPUT = "-"


@record
class Source:
    """What a user names, with what they ask of it."""

    path: str | Path
    request: Request
    simgrid: str | None
    command: str  # asks for the same again, without --simgrid; a refusal builds on it
    warn: Callable[[object], None] = lambda _: None
    on_progress: OnProgress | None = None

    @property
    def name(self) -> str:
        return "<stdin>" if self.path == STANDARD_INPUT else str(self.path)

    @property
    def is_case(self) -> bool:
        path = Path(self.path)
        return path.is_dir() or path.name == FILE_NAME or is_archive(path)

    def as_case(self) -> Case:
        return open_case(Path(self.path), self.request.platform).case

    def as_file(self) -> FileEvidence:
        if self.path != STANDARD_INPUT and not Path(self.path).exists():
            message = "no such file or folder; give a case, a bundle or a Paje trace"
            raise refusal(self.path, None, message)
        return self.request.applied_to_file(self.path, self.simgrid, self.on_progress)

    @contextmanager
    def observed(self, shown: Shown) -> Iterator[Observation]:
        """The case's true figures. There is no result to hold its warnings, so they are told."""
        outline, _ = open_outline(Path(self.path), self.request.platform)
        with observing(
            outline,
            self.simgrid,
            self.request,
            shown,
            command=self.command,
            on_progress=self.on_progress,
        ) as seen:
            case = seen.asked.case
            for problem in problems_in_files(case, seen.asked.workspace.linted):
                self.warn(problem)
            if case.repairs:
                self.warn(f"{case.name}: repaired: {'; '.join(case.repairs)}")
            yield seen

    def usage(self) -> Usage:
        """The true usage of a case, or that which a file states."""
        if not self.is_case:
            return stated_usage(self.as_file())
        with self.observed(Shown.TABLE) as seen:
            return seen.usage

    def profile(self, **settings: int) -> tuple[Profile, Usage | None, PajeFile]:
        """With the usage that goes with it, and the trace. `settings` are `profile_of`'s."""
        trace, usage = self._true_trace() if self.is_case else (self._sound_part_of_file(), None)
        approximations = usage.approximations if usage else ()
        file = if_known(lambda: trace.paje)
        for defect in file.findings if file else ():
            self.warn(Problem(self.name, defect.line, defect.message, "warning"))
        if file is None or (profile := profile_of(file, **settings)) is None:
            remedy = "; trace with `smpirun -trace`" if trace.is_from_simgrid else ""
            raise SmpiReproError(f"{self.name} has no states to profile{remedy}")
        profile = replace(profile, model=trace.options.model_name, approximations=approximations)
        return profile, usage if usage and usage.all_rows else usage_in(trace), file

    def _true_trace(self) -> tuple[FileEvidence, Usage]:
        with self.observed(Shown.DURATIONS) as seen:
            # As a file, so that one reading gives the states and the sizes of messages.
            trace = FileEvidence(seen.evidence.trace_path, options=seen.evidence.options)
            trace.read({"states", "links"}, extras=True)
            return trace, seen.usage

    def _sound_part_of_file(self) -> FileEvidence:
        trace = self.as_file()
        try:
            trace.read({"states", "links", "variables"}, extras=True)
        except MalformedEvent as error:
            if self.path == STANDARD_INPUT:  # it cannot be read again
                raise
            # The states may be sound though a variable or a link is not.
            trace.read({"states"})
            self.warn(f"{replace(error.problems[0], severity='warning')}; only states are profiled")
        return trace
