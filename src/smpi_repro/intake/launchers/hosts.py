"""The hosts that a command names: in a hostfile, in a list, or in one of Slurm's node lists.

A node list is like `n[01-03,7],gpu[1-2]-ib,login*2`. The order written and any repeats are kept,
since `-m arbitrary` follows them. ClusterShell's NodeSet keeps neither, and python-hostlist is
under the GPL.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, product, repeat

from smpi_repro.base.errors import InputError, SmpiReproError, excerpt
from smpi_repro.case import limits
from smpi_repro.case.hostfile import Slot, read_hostfile
from smpi_repro.case.platform import Platform
from smpi_repro.case.reading import Fetch, Reader, from_disk
from smpi_repro.intake.launchers.launcher import CommandLine, Meaning, cannot_follow

_NAME_LENGTH = 255  # as in DNS
# No case can use more nodes than it has ranks.
_TOO_MANY = f"--nodelist is over the limit of {limits.RANKS:,} hosts"
_RANGE = r"\d{1,9}(?:-\d{1,9})?"
_BRACKETS = rf"\[{_RANGE}(?:,{_RANGE})*\]"
_WHOLE_LIST = re.compile(rf"(?:[^\[\]]|{_BRACKETS})+")
_PATTERN = re.compile(rf"(?:[^,\[\s]|{_BRACKETS})+")  # up to a comma that is not in brackets


def slots_of(line: CommandLine, platform: Platform | None) -> list[Slot]:
    """Empty if it names no host. A hostfile may be in the encoding of `platform`."""
    given = line.given(Meaning.HOSTFILE, Meaning.HOSTS, Meaning.NODELIST, Meaning.NODEFILE)
    if not given:
        return []
    last = given[-1]
    for other in given:
        if other.meaning is not last.meaning:
            raise SmpiReproError(f"both {other} and {last} name the hosts; give only one")
    if last.meaning is Meaning.NODELIST:
        slots = as_slots(read_nodelist(last.value))
    elif last.meaning is Meaning.NODEFILE:
        slots = as_slots(read_nodefile(last.value))
    elif last.meaning is Meaning.HOSTFILE:
        slots = slots_in(last.value, platform)
    else:
        # The items of --host are written like the lines of a hostfile, and each is one slot.
        text = "\n".join(line.values(Meaning.HOSTS)).replace(",", "\n")
        listed = slots_in("--host", fetch={"--host": os.fsencode(text)}.get)
        slots = [replace(slot, is_counted=True) for slot in listed]
    if not slots:
        raise SmpiReproError(f"{last} names no host; name one, or remove it")
    if not line.launcher.is_simulated:
        for host in dict.fromkeys(slot.host for slot in slots):
            # Open MPI's +n0 and ^host, and keywords such as cpu=2.
            if re.search(r"^[+^!]|[\s=]", host):
                raise cannot_follow(f"the host {excerpt(host)}")
    return slots


def as_slots(hosts: Iterable[str]) -> list[Slot]:
    return [Slot(host, line, is_counted=True) for line, host in enumerate(hosts, start=1)]


def slots_in(path: str, platform: Platform | None = None, fetch: Fetch = from_disk) -> list[Slot]:
    reader = Reader("", fetch)
    slots = read_hostfile(_found(path, reader), reader, platform)
    if problems := list(reader.problems):
        raise InputError(*problems)
    return slots


def _found(hostfile: str, reader: Reader) -> str:
    name = reader.find([hostfile])
    if name is None:
        raise SmpiReproError(
            f"no hostfile at {hostfile}; run this from the folder that the command was run in"
        )
    return name


def read_nodelist(text: str | None) -> list[str]:
    if not text:
        return []
    # To Slurm, a node list with a slash is the name of a file.
    return read_nodefile(text) if "/" in text else _expanded(text)


def read_nodefile(path: str) -> list[str]:
    """A file of node lists."""
    reader = Reader("", from_disk)
    lists = [text for _, text in reader.lines(_found(path, reader))]
    if any(re.search(r"[:=]", text) for text in lists):
        raise SmpiReproError(f"{path} has slot counts, which Slurm does not read; list names alone")
    if not lists:
        raise SmpiReproError(f"{path} names no node; name each on a line of its own")
    return _expanded(",".join(lists))


def _expanded(nodelist: str) -> list[str]:
    if not _WHOLE_LIST.fullmatch(nodelist):
        raise SmpiReproError(
            f"cannot read the node list {excerpt(nodelist)}; write it like n[1-4,7]"
        )
    hosts = list(islice(_hosts(nodelist), limits.RANKS + 1))
    if len(hosts) > limits.RANKS:
        raise SmpiReproError(_TOO_MANY)
    return hosts


def _hosts(nodelist: str) -> Iterator[str]:
    for pattern in _PATTERN.findall(nodelist):
        repeated = re.fullmatch(r"(.+)\*([0-9]{1,9})", pattern)
        names, times = (repeated[1], max(int(repeated[2]), 1)) if repeated else (pattern, 1)
        for pieces in product(*_choices(names)):
            host = "".join(pieces)
            if len(host) > _NAME_LENGTH:
                raise SmpiReproError(
                    f"the node {excerpt(host)} is over the limit of {_NAME_LENGTH} characters"
                )
            yield from repeat(host, times)


def _choices(pattern: str) -> list[list[str]]:
    """`gpu[1-2]-ib` gives ["gpu"], ["1", "2"] and ["-ib"]."""
    choices, hosts = [], 1
    for piece in re.split(f"({_BRACKETS})", pattern):
        choices.append(_numbers(piece[1:-1]) if piece.startswith("[") else [piece])
        hosts *= len(choices[-1])
        if hosts > limits.RANKS:
            raise SmpiReproError(_TOO_MANY)
    return choices


def in_slurms_order(hosts: Iterable[str]) -> list[str]:
    """Each once, by name and then by number: n2 comes before n10."""

    def key(host: str) -> list[tuple[int, str]]:
        pieces = re.split(r"([0-9]+)", host)
        return [(len(piece) if piece.isdigit() else 0, piece) for piece in pieces]

    return sorted(set(hosts), key=key)


def _numbers(ranges: str) -> list[str]:
    """`08-10,3` gives 08, 09, 10 and 3."""
    numbers: list[str] = []
    for text in ranges.split(","):
        first, _, last = text.partition("-")
        span = range(int(first), int(last or first) + 1)
        if not span or len(numbers) + len(span) > limits.RANKS:
            raise SmpiReproError(
                f"the node range [{ranges}] goes backwards, or is over {limits.RANKS:,} hosts"
            )
        numbers += [str(number).zfill(len(first)) for number in span]
    return numbers
