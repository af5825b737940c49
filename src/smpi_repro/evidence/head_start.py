"""Replay long traces as they are written, while another core parses and lints them.

Most need no repair. That replay counts only if SimGrid got the very bytes that it would have got.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from smpi_repro.base.errors import has_errors
from smpi_repro.case.case import Case
from smpi_repro.evidence.replay import SolverReplay
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.simgrid.replayer import Wanted

_BYTES_OF_A_LONG_RUN = 1 << 20


def may_have_a_head_start(unparsed: Case) -> bool:
    files, manifest = unparsed.trace_files, unparsed.manifest
    has_a_file_a_rank = len(set(files)) == len(files) == unparsed.ranks > 1
    is_long = sum(len(unparsed.originals[name]) for name in files) >= _BYTES_OF_A_LONG_RUN
    return is_long and has_a_file_a_rank and not (unparsed.problems or manifest.verbatim)


def with_a_head_start(early: Workspace, parse: Callable[[], Case], wanted: Wanted) -> SolverReplay:
    """The replay of the parsed case, which has run already if all went well."""

    @cache
    def workspace() -> Workspace:
        return Workspace(parse(), early.build, early.folder, early.on_progress)

    def is_the_same_and_sound() -> bool:
        parsed = workspace()
        if parsed.case.problems or parsed.inputs != early.inputs:
            return False
        parsed.inputs = early.inputs  # one copy is enough
        return not has_errors(parsed.linted.problems)

    first = SolverReplay(early, wanted=wanted)
    counts = early.replay_while(is_the_same_and_sound, first.run_early)
    replay = SolverReplay(workspace(), wanted=wanted)
    if counts:
        replay.take_over(first)
    return replay
