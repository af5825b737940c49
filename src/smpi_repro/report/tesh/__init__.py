"""`bug.tesh`: a test for SimGrid's own `tesh`, which fails as long as the bug is there."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from smpi_repro.base.files import write_files
from smpi_repro.base.processes import capture
from smpi_repro.base.text import printable
from smpi_repro.evidence.replay import Replay
from smpi_repro.invariants.registry import named
from smpi_repro.judge.result import Result
from smpi_repro.report.tesh import check_bug
from smpi_repro.report.tesh.checks import Check, checks_of
from smpi_repro.simgrid.smpirun import Execution, script_environment

TESH_FILE = "bug.tesh"
_CHECKER = Path(check_bug.__file__)
_START = """\
#!/usr/bin/env tesh
# Run `tesh bug.tesh` in this folder. It uses the smpirun on PATH, or the one that SMPIRUN names.
"""
_STEP = """
p {claim}.
! timeout {seconds}
$ python3 {checker} {number}
> ok
"""


def tesh_files(
    result: Result, evidence: Replay, script: Path, execution: Execution
) -> dict[str, bytes]:
    """`script` has just been run in an unpacked bundle. No files if no check would fail there."""
    completes = Check("The replay completes", check_bug.replay, {"script": script.name})
    if not execution.completed:
        is_the_reported_end = not evidence.execution.completed
        return _files([completes], evidence) if is_the_reported_end else {}
    checks = {
        check.claim: check
        for name, finding in result.invariants.items()
        if finding.status == "violated"
        for check in checks_of(named(name), evidence)
    }
    write_files(script.parent, _files(list(checks.values()), evidence) | result.variant_files)
    failing = [
        check
        for number, check in enumerate(checks.values())
        if _fails(number, script.parent, evidence)
    ]
    return _files([completes, *failing], evidence) if failing else {}


def _fails(number: int, folder: Path, evidence: Replay) -> bool:
    status, _ = capture(
        [sys.executable, _CHECKER.name, str(number)],
        timeout=_seconds(evidence),
        cwd=folder,
        env=script_environment(evidence.build),
    )
    return status == check_bug.WRONG


def _seconds(evidence: Replay) -> int:
    """A check replays twice at most."""
    return math.ceil(2 * evidence.case.manifest.timeout)


def _files(checks: Sequence[Check], evidence: Replay) -> dict[str, bytes]:
    # Users' names go in the JSON, since tesh would expand them in a command.
    listed: list[Mapping[str, object]] = [
        {"claim": check.claim, "function": check.function.__name__, "arguments": check.arguments}
        for check in checks
    ]
    steps = [
        _STEP.format(
            claim=" ".join(printable(check.claim).split()),
            seconds=_seconds(evidence),
            checker=_CHECKER.name,
            number=number,
        )
        for number, check in enumerate(checks)
    ]
    return {
        TESH_FILE: "".join([_START, *steps]).encode(),
        "checks.json": (json.dumps(listed, indent=2) + "\n").encode(),
        _CHECKER.name: _CHECKER.read_bytes(),
        **{name: content for check in checks for name, content in check.files.items()},
    }
