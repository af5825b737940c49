"""Write docs/fixes.md from the bugs' folders: `python tools/fixes_page.py`."""

from itertools import groupby
from pathlib import Path

from smpi_repro.base.files import atomic_output
from smpi_repro.simgrid.build.fixes import ALL, BugFix, bug_fixes, chosen_fixes
from smpi_repro.simgrid.build.patches import PROMISES

PAGE = Path(__file__).parent.parent / "docs/fixes.md"
INTRODUCTION = """\
# What our fixes change

These are the fixes of `4.1+fixed`, in the order of their commits, each with the results that it
changes. Random programs [hold them to it](contributing/validation.md#differences). SimGrid's
maintainers have reviewed none. [Build or patch SimGrid](simgrid.md#our-fixes) with them, or look up
[the bugs](known-bugs.md).

`python tools/fixes_page.py` writes this page.
"""


def page() -> str:
    blocks = [INTRODUCTION]
    by_series = groupby(chosen_fixes([ALL]), key=lambda fix: fix.series)
    for number, (series, fixes) in enumerate(by_series, 1):
        rows = "".join(f"| {_link(fix)} | {_cell(fix.changes)} |\n" for fix in fixes)
        heading = f"## {number}. {series.value.capitalize()}\n"
        blocks += [heading, f"{PROMISES[series]}\n", f"| fix | changes |\n|---|---|\n{rows}"]
    blocks += ["## Questions\n", "These are matters of opinion, and so not among `all`.\n"]
    questions = [fix for fix in bug_fixes().values() if fix.question]
    blocks += [
        f"{_link(fix)}: {fix.question} What this answer changes: {fix.changes}\n"
        for fix in questions
    ]
    return "\n".join(blocks)


def _link(fix: BugFix) -> str:
    return f"[{fix.name}](../src/smpi_repro/bugs/{fix.name}/bug.toml)"


def _cell(text: str) -> str:
    return text.replace("<", "&lt;")


if __name__ == "__main__":
    with atomic_output(PAGE, replace=True) as draft:
        draft.write_text(page(), encoding="utf-8")
    print(f"Wrote {PAGE}.")
