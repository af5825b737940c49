"""Files that stop early, as after a full disk or a broken download, and would replay all the same.

A trace that stops at the end of a line is lint's to find.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from smpi_repro.base.errors import excerpt
from smpi_repro.case.reading import Reader

_REMEDY = "get the whole file, or if this is all of it, end the line with a newline"
_LAST_NUMBER = re.compile(r"[0-9]{1,9}(?=[^0-9]*$)")
# Nothing can be missing from such a line. A recorder writes 2e+09, and nobody means 2e90.
_WHOLE_LINE = re.compile(
    r"|[0-9]+\s+(finalize|barrier|waitall)\b.*|.*\s[0-9.]+e([3-9]|[0-9]{2})|.*#.*", re.IGNORECASE
)


def check_traces(names: Sequence[str], reader: Reader) -> None:
    for name in dict.fromkeys(names):
        content = reader.originals[name]
        if content.endswith(b"\n"):
            continue  # nearly all do, and a long one takes time to decode
        *earlier, last = reader.text(name).split("\n")
        if not _WHOLE_LINE.fullmatch(last.strip()):
            message = f"the trace stops in mid-line, at {excerpt(last)}, with no `finalize`"
            reader.error("cut", name, len(earlier) + 1, f"{message}; {_REMEDY}")


def check_list(name: str, traces: Sequence[str], ranks: int, reader: Reader) -> None:
    """Ranks that only compute, or meet in collectives, replay just as well without the others."""
    following = _LAST_NUMBER.sub(lambda it: str(int(it[0]) + 1).zfill(len(it[0])), traces[-1])
    if following not in traces and (reader.fetch(following) or b"").startswith(b"%d " % ranks):
        message = (
            f"the list stops before {excerpt(following, 200)}, which is the trace of rank {ranks}; "
            f"add it, or if it is to be left out, set `ranks = {ranks}` in case.toml"
        )
        reader.error("cut", name, len(reader.raw_lines(name)), message)


def check_hostfile(name: str, reader: Reader) -> None:
    """What is left of `node-12` or `b:16` is a valid line, so the one before it has to tell."""
    lines = reader.text(name).split("\n")
    if len(lines) < 2:
        return
    before, last = (_LAST_NUMBER.search(line) for line in lines[-2:])
    is_open = last and last.end() == len(lines[-1])
    if is_open and before and last and before[0] != last[0] and before[0].startswith(last[0]):
        message = f"the hostfile seems to stop in mid-line, at {excerpt(lines[-1])}; {_REMEDY}"
        reader.error("cut", name, len(lines), message)
