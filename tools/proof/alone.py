"""Each fix, with only those that it needs, cures its own cases and changes no other."""

from collections.abc import Iterator
from pathlib import Path

from smpi_repro.bugs import cases_cured_by
from smpi_repro.simgrid.build.fixes import BugFix, bug_fixes, chosen_fixes
from tools.proof.builds import CASES, results, stock, told, with_fixes


def each_fix(folder: Path) -> Iterator[str]:
    before = results(CASES, "--simgrid", stock())
    # Those that share needs follow each other, and so share more objects.
    for fixes in sorted(map(chosen_fixes, ([name] for name in bug_fixes())), key=_names):
        yield from _one_fix(folder, fixes, before)


def _names(fixes: tuple[BugFix, ...]) -> list[str]:
    return [fix.name for fix in fixes]


def _one_fix(folder: Path, fixes: tuple[BugFix, ...], before: dict[str, dict]) -> Iterator[str]:
    name = fixes[-1].name
    after = results(CASES, "--simgrid", with_fixes(folder, fixes))
    # Expectations follow the build's fixes. So a case is wrong if it keeps a bug that these should
    # cure, or loses one that they should not.
    for result in after.values():
        if result["verdict"] not in ("pass", "reproduced"):
            yield f"with {name}, {told(result)}"
    flipped = [
        case for case in after if _shows(before[case], name) and not _shows(after[case], name)
    ]
    if flipped:
        print(f"{name}: {', '.join(flipped)}", flush=True)
    elif cases_cured_by(name):  # one that no replay can show has a proof of its own
        yield from _masked(folder, name)


def _shows(result: dict, fix: str) -> bool:
    return any(cause["root"] and cause["root"]["fix"] == fix for cause in result["causes"])


def _masked(folder: Path, name: str) -> Iterator[str]:
    """Another bug hides its own, which must show once that other one alone is fixed."""
    # Either it needs the fix that uncovers it, or that one needs it for the sake of its users.
    dependents = [fix.name for fix in bug_fixes().values() if name in fix.needs]
    uncovering = dependents or list(bug_fixes()[name].needs)
    others = [fix for fix in chosen_fixes(uncovering) if fix.name != name]
    cases = [CASES / case for case in cases_cured_by(name)]
    without = results(*cases, "--simgrid", with_fixes(folder, others)) if others else {}
    shown = [
        case
        for case, result in without.items()
        if result["verdict"] == "fail" or _shows(result, name)
    ]
    if shown:
        print(f"{name}: {', '.join(shown)}, once {', '.join(uncovering)} uncovers it", flush=True)
    else:
        yield f"{name} cures no case"
