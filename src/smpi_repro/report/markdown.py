"""A bug report to paste into a tracker."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from smpi_repro.base.text import printable
from smpi_repro.invariants.registry import named
from smpi_repro.judge.result import Result
from smpi_repro.report import wording

_MOST_ROWS = 8
_MOST_INLINE_BYTES = 3000
# Markup, and what a tracker turns into a mention, a reference or a link.
_ACTIVE = re.compile(r"[\\`*\[\]<>|&~$#@!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|:(?=//)")


def _text(text: str) -> str:
    return _ACTIVE.sub(lambda found: "\\" + found[0], " ".join(printable(text).split()))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _block(text: str, language: str = "") -> str:
    longest_inner_fence = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_inner_fence + 1)
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def to_markdown(
    result: Result, inputs: Mapping[str, bytes], environment: Mapping[str, str]
) -> bytes:
    paragraphs = [
        *_summary(result),
        *_findings(result),
        *_small_case(inputs),
        "## Environment",
        _bullets(f"{name}: {value}" for name, value in environment.items() if name != "command"),
    ]
    return ("\n\n".join(paragraphs) + "\n").encode()


def _summary(result: Result) -> Iterator[str]:
    title = result.title or f"A replay on SimGrid {result.simgrid}"
    yield f"# {_text(title)}"
    yield f"Verdict: **{result.verdict}** ({_text(wording.ending(result))})."
    if result.diagnosis:
        yield _text(result.diagnosis)
    yield "## To reproduce"
    yield (
        "Unpack the attached bundle. `sh reproduce.sh` needs only SimGrid, "
        "and runs this in `case/`:"
    )
    yield _block(result.command or "", "sh")
    if result.script_ended:
        yield (
            "**When it was tried, that script ended otherwise than the replay described here:** "
            f"{_text(result.script_ended)}."
        )
    yield (
        "`nix-shell` there gives this release of SimGrid, "
        "and `smpi-repro run BUNDLE` repeats the checks."
    )
    if own := [name for name in result.invariants if named(name).source]:
        yield (
            f"For {_text(', '.join(own))} it needs `--plugin` and the author's Python file, "
            "which a bundle never holds."
        )


def _findings(result: Result) -> Iterator[str]:
    groups = wording.groups(result, _MOST_ROWS)
    yield "## What goes wrong" if groups else "## No violation was found"
    for group in groups:
        if group.known_bug:
            yield f"> Known to smpi-repro: {_text(group.known_bug)}"
        for listing in group.listings:
            yield f"**{_text(listing.name)}** {listing.summary}:"
            if listing.headings:
                rule = "|---|" + "--:|" * (len(listing.headings) - 1)
                yield "\n".join([_row(listing.headings), rule, *map(_row, listing.rows)])
            else:
                yield _bullets(message for [message] in listing.rows)
            yield from (f"({_text(note)})" for note in listing.notes)
    if result.backtrace:
        yield _block(result.backtrace)
    yield _bullets(f"{label}: {text}" for label, text in wording.remarks(result))


def _small_case(inputs: Mapping[str, bytes]) -> Iterator[str]:
    """A maintainer can then read it without unpacking anything."""
    files = {name: content for name, content in inputs.items() if name != "case.toml"}
    if sum(map(len, files.values())) > _MOST_INLINE_BYTES:
        return
    texts = [f"==> {name} <==\n{files[name].decode(errors='replace')}" for name in files]
    yield "## The case"
    yield _block("\n".join(texts))
