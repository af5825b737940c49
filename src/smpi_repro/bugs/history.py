"""Which releases have a bug, as `nox -s matrix` found by replaying its cases on them."""

from __future__ import annotations

from packaging.version import Version

from smpi_repro.base.records import record
from smpi_repro.bugs.bug import RootCause, known_bugs
from smpi_repro.simgrid.build.fixes import WRITTEN_FOR


@record
class History:
    """Oldest first. A release that is in neither was not tried, or another bug was in the way."""

    affected: list[str]
    passing: list[str]


def history(root: RootCause) -> History:
    [bug] = [bug for bug in known_bugs(root.function) if bug.root == root]
    affected = {name for results in bug.releases.values() for name in results.affected}
    passing = {name for results in bug.releases.values() for name in results.passing}
    if bug.hidden_by:
        affected.add(WRITTEN_FOR)  # as `nox -s proof` shows, with the other bug fixed
    return History(sorted(affected, key=Version), sorted(passing - affected, key=Version))
