"""A bug report to paste into a tracker."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from smpi_repro.base.text import printable
from smpi_repro.bugs import RootCause
from smpi_repro.bugs.history import history
from smpi_repro.invariants.registry import named
from smpi_repro.judge.result import Result
from smpi_repro.report import wording
from smpi_repro.report.dossier import PATCH_FILE, Dossier
from smpi_repro.report.tesh import TESH_FILE
from smpi_repro.report.wording import with_status
from smpi_repro.simgrid.build.fixes import WRITTEN_FOR

_MOST_ROWS = 8
_MOST_INLINE_BYTES = 3000
# Markup, and what a tracker turns into a mention, a reference or a link.
_ACTIVE = re.compile(r"[\\`*\[\]<>|&~$#@!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|:(?=//)")
_OF_THE_SECOND_REPLAY = (
    "The solver's load was read from a second replay, with SimGrid's tracer off. "
    '"The reference model" is a separate calculation of max-min fair sharing.'
)


def _text(text: str) -> str:
    return _escaped(" ".join(printable(text).split()))


def _escaped(text: str) -> str:
    return _ACTIVE.sub(lambda found: "\\" + found[0], text)


def _prose(text: str) -> str:
    """Text of our own, in which backticks mark code."""
    parts = re.split("(`[^`]*`)", text)
    return "".join(part if part.startswith("`") else _escaped(part) for part in parts)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _block(text: str, language: str = "") -> str:
    longest_inner_fence = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_inner_fence + 1)
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def to_markdown(
    result: Result, dossier: Dossier, inputs: Mapping[str, bytes], environment: Mapping[str, str]
) -> bytes:
    paragraphs = [
        *_opening(result, dossier),
        *_findings(result, dossier),
        *_beside_the_cause(result),
        *_how_to_reproduce(result, dossier),
        *_patch(result, dossier),
        *_small_case(inputs),
        "## Other checks",
        _bullets(f"{it.long_label or it.label}: {it.text}" for it in wording.remarks(result)),
        "## Environment",
        _bullets(f"{name}: {value}" for name, value in environment.items() if name != "command"),
    ]
    return ("\n\n".join(paragraphs) + "\n").encode()


def _opening(result: Result, dossier: Dossier) -> Iterator[str]:
    """The cause of the finding that the report is about, or what is known of an unknown one."""
    root = _main_root(result)
    told = _explanations(result).get(root, [])
    if told and not result.title:
        yield f"# {_prose(told.pop(0).removesuffix('.'))}"
    else:
        how = f": {wording.shortened(result.failure, 100)}" if result.failure else ""
        yield f"# {_text(result.title or f'A replay on SimGrid {result.simgrid_label}{how}')}"
    if root:
        yield from _cause(root, told)
    elif result.diagnosis:
        yield from (_text(result.diagnosis), _OF_THE_SECOND_REPLAY)
    ending = _text(wording.ending(result))
    yield f"Seen in a replay of MPI traces with `smpirun -replay` ({ending})."
    if dossier.on_newest:
        yield _text(_on_another_release(dossier.on_newest, result))


def _main_root(result: Result) -> RootCause | None:
    return result.causes_in_order[0].root if result.causes else None


def _explanations(result: Result) -> dict[RootCause | None, list[str]]:
    """One fault may show in several ways."""
    told: dict[RootCause | None, list[str]] = defaultdict(list)
    for cause in result.causes_in_order:
        if cause.explanation:
            told[cause.root].append(cause.explanation)
    return told


def _cause(root: RootCause, explanations: Sequence[str]) -> Iterator[str]:
    at_fault = f"At fault: `{root.function}`, in `{root.file}`."
    # The description of a fix tells what the function does wrong.
    yield _prose(" ".join([*explanations, at_fault, *([] if root.fix else [root.fault])]))
    releases = history(root)
    passing = f" Not seen on {', '.join(releases.passing)}." if releases.passing else ""
    yield f"Releases affected, of those tried: {', '.join(releases.affected)}.{passing}"
    if root.fix and WRITTEN_FOR in releases.passing:
        yield f"The source of {WRITTEN_FOR} still has this fault, but another bug hides it."


def _on_another_release(other: Result, result: Result) -> str:
    start = f"On SimGrid {other.simgrid}, the newest release that was at hand,"
    if not other.invariants:
        return f"{start} the case cannot be replayed."
    now, before = with_status(other, "violated"), with_status(result, "violated")
    parts = {
        "still fail": [name for name in before if name in now],
        "pass": [name for name in before if name in with_status(other, "holds")],
        "cannot be made": [name for name in before if name in with_status(other, "unchecked")],
        "fail there only": [name for name in now if name not in before],
    }
    told = [f"these checks {what}: {', '.join(names)}" for what, names in parts.items() if names]
    sentence = f"{start} {'; '.join(told) or 'no check fails either'}."
    if others := _at_fault(other) - _at_fault(result):
        return f"{sentence} That release has another bug here, in {', '.join(sorted(others))}."
    return sentence


def _at_fault(result: Result) -> set[str]:
    return {cause.root.function for cause in result.causes if cause.root}


def _findings(result: Result, dossier: Dossier) -> Iterator[str]:
    groups = wording.groups(result, _MOST_ROWS)
    if dossier.needs_probe:
        yield "## Only the second replay shows the fault"
        yield "`smpi-repro bundle --probe` adds the figures, a failing test and any known cause."
    else:
        yield "## What goes wrong" if groups else "## No violation was found"
    for name, summary, table in (listing for group in groups for listing in group.listings):
        meaning = f" ({rule})" if (rule := named(name).rule) else ""
        verb = "is one that" if result.invariants[name].status == "error" else "is"
        yield f"The check **{_text(name)}**{meaning} {verb} {summary}:"
        if table.headings:
            line = "|---|" + "--:|" * (len(table.headings) - 1)
            yield "\n".join([_row(table.headings), line, *map(_row, table.rows)])
        else:
            yield _bullets(message for [message] in table.rows)
        yield from (f"({_text(note)})" for note in table.notes)
    if dossier.trace_lines:
        yield "It shows in these lines of the Paje trace:"
        yield _block("\n".join(dossier.trace_lines))
    if result.backtrace:
        yield _block(result.backtrace)


def _beside_the_cause(result: Result) -> Iterator[str]:
    main = _main_root(result)
    for root, told in _explanations(result).items():
        if root and root != main:
            yield "## Another bug in the same replay"
            yield from _cause(root, told)
    if main and result.diagnosis:
        yield from ("## The solver's own load", _OF_THE_SECOND_REPLAY, _text(result.diagnosis))


def _how_to_reproduce(result: Result, dossier: Dossier) -> Iterator[str]:
    yield "## To reproduce"
    yield "Unpack the attached archive. Nothing in it needs more than SimGrid."
    if dossier.has_tesh:
        yield f"`tesh {TESH_FILE}` fails as long as the bug is there. `SMPIRUN` picks the smpirun."
    yield "`sh reproduce.sh` runs this in `case/`:"
    yield _block(result.command or "", "sh")
    if result.script_ended:
        yield (
            "**When it was tried, that script ended otherwise than the replay described here:** "
            f"{_text(result.script_ended)}."
        )
    yield (
        "`nix-shell` there gives SimGrid as it was released. The archive was made by smpi-repro, "
        "and `smpi-repro run ARCHIVE` repeats all the checks."
    )
    if own := [name for name in result.invariants if named(name).source]:
        yield (
            f"For {_text(', '.join(own))} it needs `--plugin` and the author's Python file, "
            "which a bundle never holds."
        )


def _patch(result: Result, dossier: Dossier) -> Iterator[str]:
    if not dossier.fixes:
        return
    yield "## Proposed fix"
    if dossier.patch:
        place = f"`{PATCH_FILE}`, for `git am` or `patch -p1`, has"
    else:
        flags = " ".join(f"--fix {fix.name}" for fix in dossier.fixes)
        place = f"`smpi-repro simgrid patch {WRITTEN_FOR} {flags}` prints"
    yield f"{place} these changes to SimGrid {WRITTEN_FOR}. No maintainer has reviewed them."
    cures = {cause.root.fix for cause in result.causes if cause.root}
    yield _bullets(fix.subject for fix in dossier.fixes if fix.name in cures)
    if needed := [fix.subject for fix in dossier.fixes if fix.name not in cures]:
        yield "These come first, for other bugs that would stand in the way:"
        yield _bullets(needed)
    if dossier.patch and len(dossier.patch) <= _MOST_INLINE_BYTES:
        yield _block(dossier.patch.decode(errors="replace"), "diff")


def _small_case(inputs: Mapping[str, bytes]) -> Iterator[str]:
    """A maintainer can then read it without unpacking anything."""
    files = {name: content for name, content in inputs.items() if name != "case.toml"}
    if sum(map(len, files.values())) > _MOST_INLINE_BYTES:
        return
    texts = [f"==> {name} <==\n{files[name].decode(errors='replace')}" for name in files]
    yield "## The case"
    yield _block("\n".join(texts))
