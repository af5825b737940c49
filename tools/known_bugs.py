"""Run the catalogue on several releases, and write the table in docs/known-bugs.md."""

import json
import subprocess
import sys
from itertools import groupby
from pathlib import Path

from smpi_repro.base.files import atomic_output
from smpi_repro.simgrid.builds import installed_release
from smpi_repro.simgrid.releases import find_release, releases

PAGE = Path("docs/known-bugs.md")
MARKS = {"reproduced": "●", "pass": "·", "skipped": "n/a"}
INTRODUCTION = """\
# Known bugs by release

`nox -s matrix -- {arguments}` wrote this page, from a replay of every case on each of these releases.
● means that the case's bug is reproduced, · that the case passes, and n/a that it is skipped.
Each case's `case.toml` works out its figures.

"""


def main(arguments: list[str]) -> int:
    chosen = releases() if arguments == ["all"] else [find_release(name) for name in arguments]
    for release in chosen:
        if not installed_release(release.version):
            subprocess.run(["smpi-repro", "simgrid", "install", release.name], check=True)
    flags = [word for release in chosen for word in ("--simgrid", release.name)]
    done = subprocess.run(
        ["smpi-repro", "run", "cases", "--json", *flags], stdout=subprocess.PIPE, check=False
    )
    results = json.loads(done.stdout)["results"]
    if done.returncode:
        for result in (each for each in results if each["verdict"] not in MARKS):
            print(
                f"{result['case']} on {result['simgrid']}: {result['verdict']}: {'; '.join(result['reasons'])}"
            )
        return done.returncode
    rows = [["case", *(release.name for release in chosen)], ["---", *[":-:"] * len(chosen)]]
    for (case, title), row in groupby(results, lambda result: (result["case"], result["title"])):
        label = f"[{Path(case).name}](../{case}/case.toml): {title.replace('<', '&lt;')}"
        rows.append([label, *(MARKS[result["verdict"]] for result in row)])
    with atomic_output(PAGE, replace=True) as draft:
        table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
        draft.write_text(INTRODUCTION.format(arguments=" ".join(arguments)) + table)
    print(f"Wrote {PAGE}: {len(results)} results, all as the cases state.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
