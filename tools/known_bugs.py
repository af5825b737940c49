"""Run the catalogue on several releases, and write docs/known-bugs.md.

Building every release takes hours, so results are kept in RECORD for as long as their case stays
the same.
"""

import hashlib
import json
import subprocess
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from smpi_repro.base.files import atomic_output
from smpi_repro.bugs import KNOWN_BUGS, KnownBug, RootCause
from smpi_repro.bugs.history import RECORD
from smpi_repro.simgrid.build.fixes import WRITTEN_FOR
from smpi_repro.simgrid.build.installed import installed_releases
from smpi_repro.simgrid.build.releases import Release, find_release, releases

CASES = Path("cases")
PAGE = Path("docs/known-bugs.md")
MARKS = {"reproduced": "●", "pass": "·", "skipped": "n/a"}
INTRODUCTION = """\
# Known bugs

SimGrid's bugs, grouped by the function at fault. `nox -s matrix -- RELEASE…`, or `-- all`, replays
every case on those releases, and writes this page from the results and from
[`known_bugs/`](../src/smpi_repro/judge/known_bugs). It keeps a case's results on other releases
until that case changes. Each case's `case.toml` works out its figures.

| mark | the case |
|---|---|
| ● | shows this bug |
| ○ | has the symptom, but another cause, or none, is [confirmed](invariants.md#known-bugs) there |
| · | passes, though the bug may only be masked: 4.1 draws no topology, which hides four |
| n/a | is skipped |
| | was not run |
"""


class Entry(TypedDict):
    digest: str
    # By release: the verdict, and then the functions that were confirmed to be at fault.
    results: dict[str, list[str]]


Record = dict[str, Entry]  # by the name of a case


def main(arguments: list[str]) -> int:
    chosen = releases() if arguments == ["all"] else [find_release(name) for name in arguments]
    record = still_valid(json.loads(RECORD.read_text("utf-8")))
    for release in chosen:
        if not replay(release, record):
            return 1
    lines = [f"{json.dumps(case)}: {json.dumps(entry)}" for case, entry in record.items()]
    write(RECORD, "{\n" + ",\n".join(lines) + "\n}\n")
    write(PAGE, "\n".join([INTRODUCTION, *sections(record)]))
    print(f"Wrote {PAGE}: {len(record) * len(chosen)} new results, all as the cases state.")
    return 0


def still_valid(old: Record) -> Record:
    record = {}
    for folder in sorted(CASES.iterdir()):
        entry = Entry(digest=digest(folder), results={})
        is_unchanged = folder.name in old and old[folder.name]["digest"] == entry["digest"]
        record[folder.name] = old[folder.name] if is_unchanged else entry
    return record


def digest(folder: Path) -> str:
    """Of all but the manifest's comments, and its fixes, which no release has."""
    stated = manifest(folder)
    for expectation in stated.get("expect", []):
        expectation.pop("fixed_by", None)
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in paths}
    return hashlib.sha256(repr(files | {"case.toml": stated}).encode()).hexdigest()[:16]


def manifest(folder: Path) -> dict:
    return tomllib.loads((folder / "case.toml").read_text("utf-8"))


def replay(release: Release, record: Record) -> bool:
    """Add the results to the record. False if some are not as their cases state."""
    if release.version not in installed_releases():
        subprocess.run(["smpi-repro", "simgrid", "install", release.name], check=True)
    command = ["smpi-repro", "run", str(CASES), "--json", "--simgrid", release.name]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    for result in json.loads(done.stdout)["results"]:
        functions = {cause["root"]["function"] for cause in result["causes"] if cause["root"]}
        entry = record[Path(result["case"]).name]
        entry["results"][release.name] = [result["verdict"], *sorted(functions)]
        if result["verdict"] not in MARKS:
            print(f"{result['case']} on {result['simgrid']}: {'; '.join(result['reasons'])}")
    return done.returncode == 0


def write(path: Path, text: str) -> None:
    with atomic_output(path, replace=True) as draft:
        draft.write_text(text, encoding="utf-8")


def sections(record: Record) -> Iterator[str]:
    by_function: dict[str, list[KnownBug]] = defaultdict(list)
    for bug in KNOWN_BUGS:
        by_function[bug.root.function].append(bug)
    for function, bugs in by_function.items():
        yield f"## {function}\n"
        for root in dict.fromkeys(bug.root for bug in bugs):
            yield f"In `{root.file}`. {root.fault} {remedy(root)}\n"
            # A bug that shows in two ways is defined twice, and is told once.
            told: dict[str, str] = {}
            for bug in bugs:
                if bug.root == root:
                    told.setdefault(escaped(bug.explanation), confirmation(bug))
            yield "".join(f"- {explanation} {how}\n" for explanation, how in told.items())
        yield table({case: record[case] for bug in bugs for case in bug.cases}, function)
    with_a_bug = {case for bug in KNOWN_BUGS for case in bug.cases}
    yield "## Cases that pass\n\nThey show that the checks can.\n"
    yield table({case: record[case] for case in record if case not in with_a_bug}, None)


def remedy(root: RootCause) -> str:
    if root.fix is None:
        return f"{WRITTEN_FOR} no longer has it."
    return f"Our fix is [`{root.fix}`](../src/smpi_repro/simgrid/fixes/{root.fix}.toml)."


def confirmation(bug: KnownBug) -> str:
    if bug.cure:
        return f"It vanishes with {bug.cure.change}."
    return "It is confirmed by the figures that it predicts."


def table(record: Record, function: str | None) -> str:
    names = [release.name for release in releases()]
    rows = [["case", *names], ["---", *[":-:"] * len(names)]]
    for case, entry in record.items():
        title = escaped(manifest(CASES / case)["title"])
        marks = [mark(entry["results"].get(name), function) for name in names]
        rows.append([f"[{case}](../cases/{case}/case.toml): {title}", *marks])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def mark(result: list[str] | None, function: str | None) -> str:
    if result is None:
        return ""
    verdict, *at_fault = result
    if function and verdict == "reproduced" and function not in at_fault:
        return "○"
    return MARKS[verdict]


def escaped(text: str) -> str:
    return text.replace("<", "&lt;")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
