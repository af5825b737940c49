"""The one way to read a case's files, with a record of what was repaired and what is wrong."""

from __future__ import annotations

import codecs
import errno
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from smpi_repro.base.errors import Problem, Severity, refusal
from smpi_repro.base.otf2 import ANCHOR_SIGNATURE, how_to_import
from smpi_repro.case import limits

# Gives the content of a path that is relative to the case, or None where there is no such file.
Fetch = Callable[[str], bytes | None]

_COMMENT = re.compile(r"(?:^|(?<=\s))#.*")
# What comes along with text from a web page or a word processor.
_TYPOGRAPHY = {
    r"^\s*```": "this is a Markdown code fence; remove it",
    "[\u00a0\u202f]": "there is a no-break space here; type a plain one",
    "[\u2018\u2019\u201c\u201d]": "there is a curly quote here; type a straight one",
    "[\u2013\u2014\u2212]": "there is a long dash here; type hyphens",
}


def fetch_from(folder: Path) -> Fetch:
    def fetch(name: str) -> bytes | None:
        path = folder / name
        try:
            if not path.is_file():
                return None
            if path.stat().st_size > limits.FILE_SIZE:
                raise refusal(path, None, "the file is over the limit of 2 GiB; split it by rank")
            return path.read_bytes()
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                return None
            raise refusal(path, None, f"{error.strerror}; make the file readable") from None

    return fetch


from_disk = fetch_from(Path())  # by paths from the working directory


def typography_fault(text: str, line: int = 1) -> str | None:
    """The likely cause and remedy, for a line of `text` that cannot be parsed."""
    written = "".join(text.split("\n")[line - 1 : line])
    return next((fault for mark, fault in _TYPOGRAPHY.items() if re.search(mark, written)), None)


def is_inside(name: str) -> bool:
    return not posixpath.isabs(name) and ".." not in name.split("/")


class Problems:
    """Collects problems, up to a limit for each kind: one mistake can be on a million lines."""

    def __init__(self) -> None:
        self._listed: list[Problem] = []
        self._counts: Counter[tuple[str, Severity]] = Counter()
        self._last: dict[tuple[str, Severity], Problem] = {}

    def add(
        self,
        kind: str,
        file: str,
        line: int | None,
        message: str,
        severity: Severity = "error",
        category: type[Problem] = Problem,
    ) -> None:
        self._counts[kind, severity] += 1
        if self._counts[kind, severity] <= limits.PROBLEMS_OF_A_KIND:
            self._last[kind, severity] = category(file, line, message, severity)
            self._listed.append(self._last[kind, severity])

    def __iter__(self) -> Iterator[Problem]:
        yield from self._listed
        for (kind, severity), count in self._counts.items():
            if (more := count - limits.PROBLEMS_OF_A_KIND) > 0:
                last = self._last[kind, severity]
                message = f"and {more:,} more like this one ({kind})"
                yield Problem(last.file, last.line, message, severity)


class Reader:
    def __init__(self, label: str, fetch: Fetch) -> None:
        self.label = label
        self.problems = Problems()
        self.originals: dict[str, bytes] = {}
        self.fetch = fetch
        self._repairs: dict[str, dict[str, None]] = {}  # for each repair, its files in order

    def shown(self, name: str) -> str:
        """A file's name as the user would type it."""
        return posixpath.normpath(posixpath.join(self.label, name))

    def error(self, kind: str, name: str, line: int | None, message: str) -> None:
        self.problems.add(kind, self.shown(name), line, message)

    def repaired(self, name: str, what: str) -> None:
        """Note that SimGrid will get this file with `what` repaired."""
        self._repairs.setdefault(what, {})[name] = None

    def repairs(self) -> Iterator[str]:
        for what, (first, *others) in self._repairs.items():
            yield f"{what} in {first} and {len(others)} more" if others else f"{what} in {first}"

    def find(self, candidates: Iterable[str]) -> str | None:
        """The first candidate that exists. Its content is then in `originals`."""
        for name in map(posixpath.normpath, candidates):
            if name in self.originals:
                return name
            if "\0" not in name and (content := self.fetch(name)) is not None:
                if re.match(ANCHOR_SIGNATURE, content):
                    raise refusal(self.shown(name), None, how_to_import(Path(self.shown(name))))
                self.originals[name] = content
                return name
        return None

    def text(self, name: str, encoding: str = "utf-8") -> str:
        """A byte-order mark overrules the encoding."""
        content = self.originals[name]
        is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if is_utf16 or content.startswith(codecs.BOM_UTF8):
            self.repaired(name, "byte-order mark")
            encoding = "utf-16" if is_utf16 else "utf-8-sig"
        text = content.decode(encoding, errors="replace")
        if "\r" in text:
            self.repaired(name, "CRLF line endings")
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return text

    def raw_lines(self, name: str, encoding: str = "utf-8") -> list[str]:
        lines = self.text(name, encoding).split("\n")
        if lines[-1]:
            self.repaired(name, "no final newline")
        else:
            lines.pop()
        if max(map(len, lines), default=0) > limits.LINE_LENGTH:
            too_long = [len(line) > limits.LINE_LENGTH for line in lines]
            message = (
                f"the line is over the limit of {limits.LINE_LENGTH:,} characters; "
                "is this the right file?"
            )
            raise refusal(self.shown(name), too_long.index(True) + 1, message)
        return lines

    def clean(self, name: str, line: str) -> str:
        """A line without its comment and its outer blanks."""
        if "#" in line and (bare := _COMMENT.sub("", line)) != line:
            self.repaired(name, "comments")
            return bare.strip()
        stripped = line.strip()
        if not stripped:
            self.repaired(name, "blank lines")
        elif stripped != line or "\t" in line:
            self.repaired(name, "tabs or stray spaces")
        return stripped

    def lines(self, name: str, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
        for number, line in enumerate(self.raw_lines(name, encoding), 1):
            if cleaned := self.clean(name, line):
                yield number, cleaned
