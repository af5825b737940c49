"""Commits as the mails that `git format-patch` writes."""

from __future__ import annotations

import difflib
import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from email.utils import formataddr, formatdate
from itertools import groupby
from pathlib import Path

from smpi_repro.base.processes import capture
from smpi_repro.simgrid.build.commits import Commit, FileChange
from smpi_repro.simgrid.build.fixes import REGRESSIONS, WRITTEN_FOR, BugFix, Series, bug_fixes

_NOBODY = "smpi-repro <smpi-repro@invalid>"
# git knows its own mailbox by this line, whose date means nothing else.
_FIRST_LINE = f"From {'0' * 40} Mon Sep 17 00:00:00 2001"
_TITLES = {
    Series.CRASHES: "Mend crashes and deadlocks",
    Series.TRACER: "Mend the tracer",
    Series.RESULTS: "Mend wrong results",
}
PROMISES = {
    Series.CRASHES: "These change only runs that abort, crash or deadlock.",
    Series.TRACER: "These change traces, and runs that the tracer stops. No simulated time moves.",
    Series.RESULTS: "These change simulated results, each under the condition that it states.",
}


def git_identity(checkout: Path | None) -> str | None:
    """As a mail's sender. None where git would have to guess."""
    if not shutil.which("git"):
        return None
    command = ["git", "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"]
    status, output = capture(command, timeout=30, cwd=checkout)
    found = re.search(r"^(.+) <(.*)> \d+ ", output, re.MULTILINE)
    if status or not found:
        return None
    # formataddr refuses an address that is not ASCII, though git takes one.
    return formataddr((found[1], "")).removesuffix("<>") + f"<{found[2]}>"


def mailbox(commits: Sequence[Commit], author: str | None) -> bytes:
    return b"".join(_mails(commits, author))


def series_files(commits: Sequence[Commit], author: str | None) -> dict[str, bytes]:
    """A folder for each series that has a commit, with its cover letter."""
    files = {}
    earlier: list[Series] = []
    for series, [*members] in groupby(commits, key=lambda commit: commit.fix.series):
        folder = f"{list(Series).index(series) + 1}-{series.value}"
        fixes = [commit.fix for commit in members]
        letter = _mail(author, f"0/{len(fixes)}", _TITLES[series], _cover_letter(fixes, earlier))
        files[f"{folder}/0000-cover-letter.patch"] = letter
        for number, (fix, mail) in enumerate(zip(fixes, _mails(members, author), strict=True), 1):
            files[f"{folder}/{number:04}-{fix.name}.patch"] = mail
        earlier.append(series)
    return files


def _cover_letter(fixes: Sequence[BugFix], earlier: Sequence[Series]) -> str:
    series = fixes[0].series
    order = f'They apply after "{_TITLES[earlier[-1]]}".' if earlier else ""
    paragraphs = [
        _wrapped(f"{PROMISES[series]} {order}"),
        _wrapped(
            f"Each commit has a test in {REGRESSIONS} that fails without it, and updates the "
            "outputs and the documentation that it changes. The fixes come from smpi-repro, "
            f"and were written for SimGrid {WRITTEN_FOR}. "
            "No maintainer of SimGrid has reviewed them."
        ),
        *(
            _wrapped(f"{number}. {fix.subject}", "   ")
            + "\n"
            + _wrapped(f"   What changes: {fix.changes}", "   ")
            for number, fix in enumerate(fixes, 1)
        ),
    ]
    for fix in bug_fixes().values():
        if fix.question and fix.series is series:
            command = f"`smpi-repro simgrid patch` gives one answer with `--fix {fix.name}`."
            answer = f'"{fix.subject}" is one answer.' if fix in fixes else command
            paragraphs += [_wrapped(f"A question: {fix.question} {answer}")]
    return "\n\n".join(paragraphs) + "\n"


def _mails(commits: Sequence[Commit], author: str | None) -> Iterator[bytes]:
    for number, commit in enumerate(commits, 1):
        fix = commit.fix
        updated = ", ".join(dict.fromkeys(Path(edit.file).name for edit in fix.updates))
        changes = f"What changes: {fix.changes}" + (
            f" This also updates {updated}." if updated else ""
        )
        body = f"{fix.body}\n\n{_wrapped(changes)}\n\nFix: {fix.name}\n---\n"
        difference = b"".join(line for change in commit.files for line in _difference(change))
        yield _mail(author, f"{number}/{len(commits)}", fix.subject, body) + difference + b"\n"


def _mail(author: str | None, place: str, subject: str, body: str) -> bytes:
    sender = [f"From: {author}", f"Date: {formatdate(localtime=True)}"] if author else []
    headers = [
        _FIRST_LINE,
        *(sender or [f"From: {_NOBODY}"]),
        f"Subject: [PATCH {place}] {subject}",
    ]
    return "\n".join([*headers, "", body]).encode()


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 75, subsequent_indent=indent, break_on_hyphens=False)


def _difference(change: FileChange) -> Iterator[bytes]:
    name = change.name.encode()
    yield b"diff --git a/%s b/%s\n" % (name, name)
    if change.old is None:
        yield b"new file mode 100644\n"
    for line in difflib.diff_bytes(
        difflib.unified_diff,
        (change.old or b"").splitlines(keepends=True),
        change.new.splitlines(keepends=True),
        b"/dev/null" if change.old is None else b"a/" + name,
        b"b/" + name,
    ):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
