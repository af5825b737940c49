"""Run the catalogue on several releases, and write docs/known-bugs.md."""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from smpi_repro.base.files import atomic_output
from smpi_repro.judge.known_bugs import KNOWN_BUGS, KnownBug, RootCause
from smpi_repro.simgrid.builds import installed_releases
from smpi_repro.simgrid.releases import Release, find_release, releases

PAGE = Path("docs/known-bugs.md")
MARKS = {"reproduced": "●", "pass": "·", "skipped": "n/a"}
INTRODUCTION = """\
# Known bugs

SimGrid's bugs, grouped by the function at fault. `nox -s matrix -- {arguments}` writes this page
from [`known_bugs/`](../src/smpi_repro/judge/known_bugs), and from a replay of every case on
each of these releases. Each case's `case.toml` works out its figures.

| mark | the case |
|---|---|
| ● | shows this bug |
| ○ | has the symptom, but another cause, or none, is [confirmed](invariants.md#known-bugs) there |
| · | passes, though the bug may only be masked: 4.1 draws no topology, which hides two |
| n/a | is skipped |
"""

# By the name of a case: its results, in the order of the releases.
Results = dict[str, list[dict]]


def main(arguments: list[str]) -> int:
    chosen = releases() if arguments == ["all"] else [find_release(name) for name in arguments]
    for release in chosen:
        if release.version not in installed_releases():
            subprocess.run(["smpi-repro", "simgrid", "install", release.name], check=True)
    flags = [word for release in chosen for word in ("--simgrid", release.name)]
    done = subprocess.run(["smpi-repro", "run", "cases", "--json", *flags], stdout=subprocess.PIPE)
    results: Results = defaultdict(list)
    for result in json.loads(done.stdout)["results"]:
        results[Path(result["case"]).name].append(result)
        if result["verdict"] not in MARKS:
            print(f"{result['case']} on {result['simgrid']}: {'; '.join(result['reasons'])}")
    if done.returncode:
        return done.returncode
    paragraphs = [INTRODUCTION.format(arguments=" ".join(arguments)), *sections(results, chosen)]
    with atomic_output(PAGE, replace=True) as draft:
        draft.write_text("\n".join(paragraphs), encoding="utf-8")
    print(f"Wrote {PAGE}: {len(results) * len(chosen)} results, all as the cases state.")
    return 0


def sections(results: Results, chosen: list[Release]) -> Iterator[str]:
    by_root: dict[RootCause, list[KnownBug]] = defaultdict(list)
    for bug in KNOWN_BUGS:
        by_root[bug.root].append(bug)
    for root, bugs in by_root.items():
        yield f"## {root.function}\n\nIn `{root.file}`. {root.fault}\n"
        yield "".join(f"- {escaped(bug.explanation)} {confirmation(bug)}\n" for bug in bugs)
        cases = dict.fromkeys(case for bug in bugs for case in bug.cases)
        yield table({case: results[case] for case in cases}, chosen, root)
    with_a_bug = {case for bug in KNOWN_BUGS for case in bug.cases}
    yield "## Cases that pass\n\nThey show that the checks can.\n"
    yield table({case: results[case] for case in results if case not in with_a_bug}, chosen, None)


def confirmation(bug: KnownBug) -> str:
    if bug.cure:
        return f"It vanishes with {bug.cure.change}."
    return "It is confirmed by the figures that it predicts."


def table(results: Results, chosen: list[Release], root: RootCause | None) -> str:
    rows = [["case", *(release.name for release in chosen)], ["---", *[":-:"] * len(chosen)]]
    for case, row in results.items():
        label = f"[{case}](../cases/{case}/case.toml): {escaped(row[0]['title'])}"
        rows.append([label, *(mark(result, root) for result in row)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def mark(result: dict, root: RootCause | None) -> str:
    functions = {cause["root"]["function"] for cause in result["causes"] if cause["root"]}
    if root and result["verdict"] == "reproduced" and root.function not in functions:
        return "○"
    return MARKS[result["verdict"]]


def escaped(text: str) -> str:
    return text.replace("<", "&lt;")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
