"""A case in a scratch folder, where the replays of both tracers take place."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from smpi_repro.base.files import write_files
from smpi_repro.base.lazy import lazy
from smpi_repro.case.platform import LIBRARY_FILE
from smpi_repro.case.profile_targets import HOST_STATE, LATENCY, LINK_STATE
from smpi_repro.evidence.coverage import rules_of
from smpi_repro.lint import Linted, lint
from smpi_repro.model.tasks import Uncovered
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.dialect import platform_in_its_words
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.progress import ReplayProgress
from smpi_repro.simgrid.smpirun import Execution, Launch, execute
from smpi_repro.simgrid.watchdog import Limits

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


class Workspace:
    def __init__(
        self,
        case: Case,
        build: Build,
        folder: Path,
        on_progress: OnProgress | None = None,
        same_program: Linted | None = None,
        *,
        as_written: bool = False,
    ) -> None:
        """With `as_written`, SimGrid gets the traces' own files, and not their actions."""
        self.case, self.build, self.folder, self.on_progress = case, build, folder, on_progress
        self._same_program, self._as_written = same_program, as_written
        self.on_glance: Callable[[], None] | None = None  # it may raise, to end the replay

    @lazy
    def linted(self) -> Linted:
        return lint(self.case, self.build, self._same_program)

    @lazy
    def inputs(self) -> Mapping[str, bytes]:
        """The files that SimGrid gets."""
        # Here, since it loads pydantic's core, which `check` does without.
        from smpi_repro.case.staging import stage

        files = stage(self.case, as_written=self._as_written)
        if not self.case.manifest.verbatim and not self.is_compiled:
            files["platform.xml"] = platform_in_its_words(self.build, files["platform.xml"])
        return files

    @lazy
    def launch(self) -> Launch:
        """Writes the files, which nothing needs before a replay does."""
        write_files(self.folder, self.inputs)
        manifest = self.case.manifest
        launch = Launch(
            self.case.ranks or 1,
            Options(self.case.options),
            Limits(manifest.timeout, manifest.memory),
            manifest.workarounds,
            on_glance=self._glance,
        )
        if self.case.platform and (library := self.case.platform.library):
            write_files(self.folder, {LIBRARY_FILE: library})
            return replace(launch, platform=LIBRARY_FILE)
        return launch

    @property
    def is_compiled(self) -> bool:
        """Whether the platform is, so that it may hold what we cannot read."""
        return bool(self.case.platform and self.case.platform.library)

    def _glance(self, pid: int) -> None:
        if self.on_progress:
            self._progress(pid)
        if self.on_glance:
            self.on_glance()

    @lazy
    def _progress(self) -> ReplayProgress:
        assert self.on_progress
        listed = self.inputs["trace_files.txt"].decode(errors="replace").split()
        traces = [self.folder / name for name in listed if name in self.inputs]
        return ReplayProgress(traces, self.on_progress)

    @lazy
    def options(self) -> Options:
        return Options(self.case.options_in_force)

    @property
    def has_state_profiles(self) -> bool:
        assert self.case.platform
        kinds = (kind for kind, _ in self.case.platform.profiles)
        return self.is_compiled or any(kind in (HOST_STATE, LINK_STATE) for kind in kinds)

    @property
    def certificate_rules(self) -> Mapping[str, str]:
        """Empty where it could not tell right from wrong: no signal tells of a new latency."""
        assert self.case.platform
        if self.is_compiled or any(kind == LATENCY for kind, _ in self.case.platform.profiles):
            return {}
        try:
            return rules_of(self.options, self.build).as_settings()
        except Uncovered:
            return {}

    @lazy
    def untraced(self) -> Execution:
        """By SimGrid's own replayer, with its tracer off."""
        return execute(self.build, self.folder, self.launch.untraced())
