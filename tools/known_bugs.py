"""Write docs/known-bugs.md from the bugs' folders: `python tools/known_bugs.py [RELEASE… | all]`.

With releases, it first replays the catalogue on each, and notes the results in each `bug.toml`.
Building every release takes hours, so a result is kept for as long as its case stays the same.
"""

import hashlib
import json
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path

from packaging.version import Version

from smpi_repro.base.files import atomic_output
from smpi_repro.bugs.bug import Bug, Effect, Results, known_bug, known_bugs
from smpi_repro.bugs.history import history
from smpi_repro.bugs.signs import Sign
from smpi_repro.simgrid.build.fixes import WRITTEN_FOR, bug_file, bug_texts
from smpi_repro.simgrid.build.installed import installed_releases
from smpi_repro.simgrid.build.releases import Release, find_release, releases

ROOT = Path(__file__).parent.parent
CASES, PAGE = ROOT / "cases", ROOT / "docs/known-bugs.md"
UNREPORTED = "unreported"
INTRODUCTION = f"""\
# Known bugs

SimGrid's bugs, by the part of its source that is at fault. Each name leads to the bug's own file,
and is also that of [our fix](simgrid.md#our-fixes), unless the entry says otherwise. Unless it says
so, we know of no report to SimGrid's maintainers, and they have reviewed no fix.

Under each bug is what a user sees of it, by the id that results give it. That id is a case of the
catalogue, whose `case.toml` works out its figures. Then comes how we
[recognise](invariants.md#known-bugs) it, in one way or in several:

| by | means |
|---|---|
| figures | the traced values or the simulated times are those that the bug predicts |
| message, signal | SimGrid stops with these words, or dies in this way |
| the case | it has the options, the platform or the calls that set the bug off |
| observation | the trace, our log or another replay looks as it would; no figure is predicted |
| a cure | the violation vanishes once the case is changed as stated |

A span of releases covers only those that were tried, which the bug's file lists. A bug that has a
fix, and is not seen on {WRITTEN_FOR}, is hidden there by another.

`python tools/known_bugs.py` writes this page. `nox -s matrix` replays the cases first.
"""


def main(arguments: list[str]) -> int:
    chosen = releases() if arguments == ["all"] else [find_release(name) for name in arguments]
    for release in chosen:
        results = replay(release)
        if results is None:
            return 1
        for bug in known_bugs():
            write(bug_file(bug.name), with_results(bug_texts()[bug.name], bug, release, results))
        bug_texts.cache_clear()
        known_bug.cache_clear()
    write(PAGE, page())
    print(f"Wrote {PAGE}.")
    return 0


def write(path: Path, text: str) -> None:
    with atomic_output(path, replace=True) as draft:
        draft.write_text(text, encoding="utf-8")


def replay(release: Release) -> dict[str, dict] | None:
    """The results of `run --json`, by case. None if some are not as their cases state."""
    if release.version not in installed_releases():
        subprocess.run(["smpi-repro", "simgrid", "install", release.name], check=True)
    command = ["smpi-repro", "run", str(CASES), "--json", "--simgrid", release.name]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    results = json.loads(done.stdout)["results"]
    for result in results:
        if result["verdict"] not in ("reproduced", "pass", "skipped"):
            print(f"{result['case']} on {result['simgrid']}: {'; '.join(result['reasons'])}")
    return None if done.returncode else {Path(result["case"]).name: result for result in results}


def with_results(text: str, bug: Bug, release: Release, results: Mapping[str, dict]) -> str:
    """The text of a bug's file, with what its cases gave on that release."""
    for case in bug.cases:
        fresh = Results(digest=digest(CASES / case))
        kept = bug.releases.get(case, fresh)
        if kept.digest != fresh.digest:
            print(f"{case} has changed, so {bug.name} loses its earlier results")
            kept = fresh
        for key, value in asdict(_with_result(kept, release, _group(bug, results[case]))).items():
            text = _with_key(text, f"{case}.{key}", value)
    return text


def _group(bug: Bug, result: dict) -> str | None:
    if any(cause["root"] == asdict(bug.root) for cause in result["causes"]):
        return "affected"
    return {"pass": "passing", "reproduced": "unconfirmed"}.get(result["verdict"])


def _with_result(kept: Results, release: Release, group: str | None) -> Results:
    groups = {name: set(names) for name, names in asdict(kept).items() if name != "digest"}
    for name, names in groups.items():
        (names.add if name == group else names.discard)(release.name)
    return replace(kept, **{name: sorted(names, key=Version) for name, names in groups.items()})


def _with_key(text: str, key: str, value: object) -> str:
    """Only that key of [releases] changes, so comments and layout stay. An empty one goes."""
    entry = f"{key} = {json.dumps(value)}"
    if old := re.search(rf'^{re.escape(key)} = (".*?"|\[[^]]*\])(.*\n)', text, re.MULTILINE):
        is_same = tomllib.loads(f"value = {old[1]}")["value"] == value
        new = old[0] if is_same else entry + old[2] if value else ""
        return text[: old.start()] + new + text[old.end() :]
    if not value:
        return text
    if "\n[releases]" not in text:
        head, fix, rest = text.partition("\n[fix]")
        text = f"{head}\n[releases]  # kept by `nox -s matrix`\n{fix}{rest}"
    return re.sub(r"\n\[releases\].*\n(.+\n)*", lambda table: f"{table[0]}{entry}\n", text)


def digest(folder: Path) -> str:
    """Of all but the manifest's comments, and its fixes, which no release has."""
    stated = tomllib.loads((folder / "case.toml").read_text("utf-8"))
    for expectation in stated.get("expect", []):
        expectation.pop("fixed_by", None)
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in paths}
    return hashlib.sha256(repr(files | {"case.toml": stated}).encode()).hexdigest()[:16]


def page() -> str:
    by_part = defaultdict(list)
    for bug in known_bugs():
        by_part["/".join(Path(bug.root.file).parent.parts[:3])].append(bug)
    blocks = [INTRODUCTION]
    for part, bugs in sorted(by_part.items()):
        blocks += [f"## {part}\n", *map(_entry, bugs)]
    with_a_bug = {case for bug in known_bugs() for case in bug.cases}
    others = sorted({folder.name for folder in CASES.iterdir()} - with_a_bug)
    blocks.append(f"## Cases that pass\n\nThey show that the checks can: {_links(others)}.\n")
    return "\n".join(blocks)


def _entry(bug: Bug) -> str:
    root = bug.root
    name = f"**[{bug.name}](../src/smpi_repro/bugs/{bug.name}/bug.toml)**"
    facts = [f"`{root.function}`, in `{Path(root.file).name}`.", _escaped(root.fault)]
    facts += _releases(bug)
    if bug.hidden_by:
        facts.append(f"It shows only once `{bug.hidden_by}` is fixed.")
    if not bug.cases:
        facts.append("No replay shows it.")
    if bug.upstream != UNREPORTED:
        facts.append(f"Upstream: {bug.upstream}.")
    if root.fix != bug.name:
        facts.append(f"Our fix is `{root.fix}`." if root.fix else "It needs no fix.")
    return "".join([f"{name}: {' '.join(facts)}\n", *map(_effect, bug.effects)])


def _releases(bug: Bug) -> Iterator[str]:
    """Such as "Seen on 3.29 to 3.35." and "Not seen on 3.22.4 to 3.28, 4.0 to 4.1."."""
    known = history(bug.root)
    spans = defaultdict(list)
    tried = sorted(known.affected + known.passing, key=Version)
    for is_affected, [first, *rest] in groupby(tried, key=known.affected.__contains__):
        spans[is_affected].append(f"{first} to {rest[-1]}" if rest else first)
    for is_affected, words in ((True, "Seen"), (False, "Not seen")):
        if spans[is_affected]:
            yield f"{words} on {', '.join(spans[is_affected])}."


def _effect(effect: Effect) -> str:
    also = f" Also in {_links(effect.cases[1:])}." if effect.cases[1:] else ""
    ways = "; or ".join(dict.fromkeys(map(recognition, effect.signs)))
    return f"- {_links([effect.id])}: {_escaped(effect.explanation)}{also} *By {ways}.*\n"


def recognition(sign: Sign) -> str:
    """What figures confirm rests on them, whatever else is looked at first."""
    if sign.figures:
        return "figures"
    of_the_case = [sign.host_solver, sign.platform, sign.unless_platform, sign.empty]
    of_the_case += [sign.algorithm, sign.runs, sign.conditions, sign.is_l07 is not None]
    means = {
        "message or deadlock" if sign.or_deadlock else "message": sign.message,
        "signal": sign.signal or sign.damages_memory,
        "the case": any(of_the_case),
        "observation": sign.observation,
        f"a cure ({sign.cure and sign.cure.wording})": sign.cure,
    }
    return ", ".join(name for name, is_used in means.items() if is_used)


def _links(cases: list[str]) -> str:
    return ", ".join(f"[{case}](../cases/{case}/case.toml)" for case in cases)


def _escaped(text: str) -> str:
    return text.replace("<", "&lt;")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
