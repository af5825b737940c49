"""Lines that SimGrid drops without a word, when it gets a case's files unrepaired."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from typing import TYPE_CHECKING

from smpi_repro.base.errors import Problem

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


def dropped_lines(case: Case) -> Iterator[Problem]:
    remedy = "mend the file, or remove `verbatim` from case.toml"
    for name in dict.fromkeys(case.trace_files):
        content, file = case.originals[name], case.shown(name)
        if content.startswith(codecs.BOM_UTF8) and _has_an_effect(content.partition(b"\n")[0]):
            message = f"SimGrid drops this line, as it starts with a byte-order mark; {remedy}"
            yield Problem(file, 1, message, "warning")
        if _has_an_effect(content.rpartition(b"\n")[2]):
            message = f"SimGrid drops this line, as no newline ends it; {remedy}"
            yield Problem(file, content.count(b"\n") + 1, message, "warning")


def _has_an_effect(line: bytes) -> bool:
    words = line.partition(b"#")[0].split()
    return len(words) > 1 and words[1] != b"finalize"
