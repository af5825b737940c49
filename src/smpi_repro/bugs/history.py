"""Which releases have a bug, as `nox -s matrix` found by replaying the catalogue on them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from smpi_repro.bugs import KNOWN_BUGS, RootCause
from smpi_repro.simgrid.build.releases import releases

RECORD = Path(__file__).with_name("results.json")


@dataclass(frozen=True)
class History:
    """Oldest first. A release that is in neither was not tried, or another bug was in the way."""

    affected: list[str]
    passing: list[str]


def history(root: RootCause) -> History:
    record = json.loads(RECORD.read_text(encoding="utf-8"))
    cases = {case for bug in KNOWN_BUGS if bug.root == root for case in bug.cases}
    found = History([], [])
    for release in releases():
        # Each is a verdict, and then the functions that were confirmed to be at fault.
        results = [record[case]["results"].get(release.name) for case in cases & record.keys()]
        tried = [result for result in results if result and result[0] != "skipped"]
        if any(root.function in at_fault for _, *at_fault in tried):
            found.affected.append(release.name)
        elif any(verdict == "pass" for verdict, *_ in tried):
            found.passing.append(release.name)
    return found
