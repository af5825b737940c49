"""Start the replay of a large case at once, while another core parses and lints it.

Nothing is made of that replay until lint has passed, and it is stopped if lint finds an error.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING

from smpi_repro.base.errors import SmpiReproError, has_errors
from smpi_repro.base.processes import thread_pool
from smpi_repro.evidence.replay import Replay
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.replayer import Wanted

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_HOSTS_OF_A_LARGE_PLATFORM = 5000
_BYTES_OF_A_LONG_RUN = 1 << 20  # about 50,000 actions


class _Refused(Exception):
    """A replay that had already started turns out to be of no use."""


def start_early(replay: Replay) -> None:
    lint_beside(replay.workspace, partial(_run_early, replay))


def lint_beside(workspace: Workspace, replay: Callable[[], object]) -> None:
    """Neither is done for a case that lint is quick with."""
    case = workspace.case
    is_large = case.platform and case.platform.host_count >= _HOSTS_OF_A_LARGE_PLATFORM
    if (is_large or _is_long(case)) and _may_be_replayed(case, workspace.build):
        _replay_while(workspace, replay, lambda: not has_errors(workspace.linted.problems))


def may_be_replayed_unparsed(case: Case, build: Build) -> bool:
    has_a_file_a_rank = len(set(case.trace_files)) == len(case.trace_files) == case.ranks > 1
    is_staged_as_written = has_a_file_a_rank and not case.manifest.verbatim
    return is_staged_as_written and _is_long(case) and _may_be_replayed(case, build)


def parsed_meanwhile(early: Workspace, parse: Callable[[], Case], wanted: Wanted) -> SolverReplay:
    """The replay of the parsed case, which has run already unless its traces needed repair.

    The run of the traces as written counts only if SimGrid got the bytes that it would have got.
    """

    @cache
    def workspace() -> Workspace:
        return Workspace(parse(), early.build, early.folder, early.on_progress)

    @cache
    def is_the_same() -> bool:
        return not workspace().case.problems and workspace().inputs == early.inputs

    def is_the_same_and_sound() -> bool:
        if not is_the_same():
            return False
        workspace().inputs = early.inputs  # one copy is enough
        return not has_errors(workspace().linted.problems)

    first = SolverReplay(early, wanted=wanted)
    counts = _replay_while(early, partial(_run_early, first), is_the_same_and_sound)
    replay = SolverReplay(workspace(), wanted=wanted)
    if counts:
        replay.early_run = first.early_run
    elif not is_the_same():
        start_early(replay)
    return replay


def _is_long(case: Case) -> bool:
    return sum(len(case.originals[name]) for name in case.trace_files) >= _BYTES_OF_A_LONG_RUN


def _may_be_replayed(case: Case, build: Build) -> bool:
    return case.manifest.is_for(build.version) and not case.problems


def _run_early(replay: Replay) -> None:
    replay.early_run = replay.run()


def _replay_while(
    workspace: Workspace, replay: Callable[[], object], vetting: Callable[[], bool]
) -> bool:
    """The replay is stopped if `vetting`, on another core, says no. Gives what that says."""
    with thread_pool(1) as pool:
        # It starts at the first glance, or it would hold the interpreter and delay the replay.
        vetted = cache(lambda: pool.submit(vetting))

        def stop_if_refused() -> None:
            if vetted().done() and not vetted().result():
                raise _Refused

        workspace.on_glance = stop_if_refused
        # Whatever stops this replay is met again, in its turn, once lint has spoken.
        with suppress(_Refused, SmpiReproError):
            replay()
        workspace.on_glance = None
        return vetted().result()
