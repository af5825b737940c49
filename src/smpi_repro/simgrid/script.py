"""A shell script that repeats a run with nothing but SimGrid."""

from __future__ import annotations

import shlex

from smpi_repro.case.options import L07
from smpi_repro.simgrid.smpirun import TRACE_FILE, WORKAROUNDS, WRAPPER, WRAPPER_FILE, Execution

_START = """\
#!/bin/sh
# Replays the case, which was made with SimGrid {version}, and writes {trace} beside its files.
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
*"Changing the network or CPU model is not allowed"*) replay {wrapper} ;;
*) printf '%s\\n' "$output"; exit $status ;;
esac
"""


def rerun_files(
    execution: Execution, version: str, *, name: str, folder: str, workarounds: bool
) -> dict[str, bytes]:
    """The script, and what it needs in the case's `folder`, which is given from the script's own."""
    flags = WORKAROUNDS["no-privatize"] if "no-privatize" in execution.workarounds else []
    arguments = shlex.join([*flags, *execution.arguments])
    start = _START.format(
        version=version, trace=TRACE_FILE, folder=shlex.quote(folder), arguments=arguments
    )
    if not (workarounds and f"--cfg=host/model:{L07}" in execution.arguments):
        return {name: f"{start}replay\n".encode()}
    script = start + _WITH_FALLBACK.format(wrapper=shlex.join(WORKAROUNDS["drop-network-model"]))
    return {name: script.encode(), f"{folder}/{WRAPPER_FILE}".removeprefix("./"): WRAPPER.encode()}
