"""A shell script that repeats a run with nothing but SimGrid."""

from __future__ import annotations

import posixpath
import shlex
from dataclasses import replace

from smpi_repro.case.options import PTASK_L07
from smpi_repro.simgrid.log import Complaint
from smpi_repro.simgrid.smpirun import (
    DROP_NETWORK_MODEL,
    NO_PRIVATIZE,
    TRACE_FILE,
    WORKAROUNDS,
    WRAPPER,
    WRAPPER_FILE,
    Execution,
)

_START = """\
#!/bin/sh
# Replays the case, which was made with SimGrid {version}{output}.
# Set SMPIRUN to choose an smpirun.
cd "$(dirname "$0")"/{folder} || exit
replay() {{
    "${{SMPIRUN:-smpirun}}" "$@" {arguments}
}}
"""
# The script may well meet another release than the one that it was written with.
_WITH_FALLBACK = """\
output=$(replay 2>&1)
status=$?
case $output in
*"{complaint}"*) replay {wrapper} ;;
*) printf '%s\\n' "$output"; exit $status ;;
esac
"""


_LOG_EACH_END = ("--log=smpi_replay.thres:verbose", "--log=smpi_replay.fmt:ends:%.12r:%m%n")


def timing_files(execution: Execution, version: str, *, name: str, folder: str) -> dict[str, bytes]:
    """Like `rerun_files`, for a replay that traces nothing and logs the end of each action."""
    untraced = [
        argument
        for argument in execution.arguments
        if argument != TRACE_FILE and not argument.startswith(("-trace", "--cfg=tracing"))
    ]
    timed = replace(execution, arguments=(*untraced, *_LOG_EACH_END))
    return rerun_files(timed, version, name=name, folder=folder, workarounds=True)


def rerun_files(
    execution: Execution, version: str, *, name: str, folder: str, workarounds: bool
) -> dict[str, bytes]:
    """The script, and what it needs in the case's `folder`, given from the script's own."""
    flags = WORKAROUNDS[NO_PRIVATIZE] if NO_PRIVATIZE in execution.workarounds else []
    is_traced = TRACE_FILE in execution.arguments
    start = _START.format(
        version=version,
        output=f", and writes {TRACE_FILE} beside its files" if is_traced else "",
        folder=shlex.quote(folder),
        arguments=shlex.join([*flags, *execution.arguments]),
    )
    if not workarounds or f"--cfg=host/model:{PTASK_L07}" not in execution.arguments:
        return {name: f"{start}replay\n".encode()}
    fallback = _WITH_FALLBACK.format(
        complaint=Complaint.NETWORK_MODEL_CHANGED.value,
        wrapper=shlex.join(WORKAROUNDS[DROP_NETWORK_MODEL]),
    )
    wrapper = posixpath.normpath(posixpath.join(folder, WRAPPER_FILE))
    return {name: (start + fallback).encode(), wrapper: WRAPPER.encode()}
