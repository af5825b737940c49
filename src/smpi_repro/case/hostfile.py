"""The hostfile: one slot for each rank, in order."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from smpi_repro.base.errors import excerpt, refusal
from smpi_repro.case import limits
from smpi_repro.case.platform import Platform
from smpi_repro.case.reading import Reader

# Each starts at a word or a sign, never within a run of blanks, which would be quadratic.
_COUNT_SIGN = re.compile(r":|(?<=\s)slots\s*=")
_MAXIMUM = re.compile(r"(?<=\s)max[-_]slots\s*=\s*([0-9]{1,9})\b")


@dataclass(frozen=True, slots=True)
class Slot:
    host: str
    line: int
    is_counted: bool = False  # the line gives a number of slots
    maximum: int | None = None  # Open MPI's max_slots


def read_hostfile(name: str, reader: Reader, platform: Platform | None = None) -> list[Slot]:
    declared = platform.host_names if platform else ()
    encoding = platform.encoding_of_names_in(reader.originals[name]) if platform else "utf-8"
    slots: list[Slot] = []
    all_readable = True
    for line, text in reader.lines(name, encoding):
        maximum = int(found[1]) if (found := _MAXIMUM.search(text)) else None
        # Open MPI's slots default to max_slots.
        host, count = _host_and_count(text, declared, default=str(maximum or 1))
        if host != text:
            reader.repaired(name, "slot counts")
        if not re.fullmatch(r"[0-9]+", count):
            message = f"{excerpt(count)} is not a number of slots; write HOST or HOST:4"
            reader.error("slots", name, line, message)
            all_readable = False
        elif len(count) > 9 or len(slots) + int(count) > limits.HOSTS:
            message = (
                f"the hostfile is over the limit of {limits.HOSTS:,} slots; "
                "give one slot for each rank"
            )
            raise refusal(reader.shown(name), line, message)
        else:
            slots += [Slot(host, line, is_counted=host != text, maximum=maximum)] * int(count)
    if all_readable and not slots:
        message = "the hostfile has no slot; name each rank's host on a line of its own"
        reader.error("hostfile", name, 1, message)
    return slots


def _host_and_count(line: str, declared: Collection[str], default: str) -> tuple[str, str]:
    """From `a`, `a:4` or `a slots=4 max_slots=8`. A declared name may itself look like `a:4`."""
    text = _MAXIMUM.sub("", line).rstrip()
    if text in declared:
        return text, default
    host, _, count = text.rpartition(":")
    if host in declared:
        return host, count.strip()
    if sign := _COUNT_SIGN.search(text):
        return text[: sign.start()].rstrip(), text[sign.end() :].strip()
    return text, default


def hostfile_text(hosts: Sequence[str]) -> str:
    # One colon anywhere makes smpirun read lines as HOST:COUNT.
    suffix = ":1" if any(":" in host for host in hosts) else ""
    return "".join(f"{host}{suffix}\n" for host in hosts)
