"""How many ranks a command line asks for, on which hosts, and with which options."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from smpi_repro.base.errors import InputError, SmpiReproError, excerpt
from smpi_repro.case import limits, options
from smpi_repro.case.hostfile import read_hostfile
from smpi_repro.case.launcher import CommandLine
from smpi_repro.case.reading import Reader, fetch_from

_OPTIONS_OF_FLAGS = {
    "trace-grouped": {"tracing/smpi/group": "yes"},
    "trace-resource": {"tracing/categorized": "yes", "tracing/uncategorized": "yes"},
}


@dataclass(frozen=True)
class Deployment:
    ranks: int | None  # None if nothing says
    slots: list[str]  # empty if nothing says; ranks wrap around them
    per_node: int | None  # for a platform that we make


def deployment_of(line: CommandLine, environment: Mapping[str, str] = os.environ) -> Deployment:
    stated, nodes, per_node = (
        _count(line.last(meaning), meaning) for meaning in ("ranks", "nodes", "per_node")
    )
    if line.launcher != "srun" and per_node is None:
        nodes, per_node = None, nodes  # Open MPI's -N is for each node
    slots = _slots(line)
    distinct = list(dict.fromkeys(slots))[:nodes]
    nodes = nodes or len(distinct)
    ranks = (
        stated or (per_node and nodes * per_node) or _allocated(environment) or len(slots) or None
    )
    if ranks and ranks > limits.RANKS:
        raise SmpiReproError(f"{ranks:,} ranks are over the limit of {limits.RANKS:,}")
    if ranks and distinct and not per_node and line.values["nodelist"]:
        # Slurm gives each node a block of ranks.
        share, spare = divmod(ranks, len(distinct))
        slots = [
            host for index, host in enumerate(distinct) for _ in range(share + (index < spare))
        ]
    elif per_node:
        slots = [host for host in distinct for _ in range(per_node)]
    return Deployment(
        ranks, slots, per_node or (math.ceil(ranks / nodes) if ranks and nodes else None)
    )


def _count(text: str | None, source: str) -> int | None:
    if text is not None and not re.fullmatch(r"0*[1-9][0-9]{0,8}", text.strip()):
        raise SmpiReproError(f"{source}: {excerpt(text)} is not a count; give one whole number")
    return None if text is None else int(text.strip())


def _allocated(environment: Mapping[str, str]) -> int | None:
    for name in ("SLURM_NTASKS", "PBS_NP"):
        if environment.get(name):
            return _count(environment[name], name)
    for name in ("PBS_NODEFILE", "OAR_NODEFILE"):
        if environment.get(name):
            return len(_hostfile(environment[name]))
    return None


def _slots(line: CommandLine) -> list[str]:
    if path := line.last("hostfile"):
        return _hostfile(path)
    if nodelist := line.last("nodelist"):
        if "/" in nodelist:
            return _hostfile(nodelist)
        hosts = list(islice(_expand(nodelist), limits.HOSTS + 1))
        if len(hosts) > limits.HOSTS:
            raise SmpiReproError(f"--nodelist is over the limit of {limits.HOSTS:,} hosts")
        return hosts
    text = "\n".join(line.values["hosts"]).replace(",", "\n")
    return _read(Reader("", {"--host": text.encode()}.get), "--host") if text else []


def _hostfile(path: str) -> list[str]:
    return _read(Reader("", fetch_from(Path())), path)


def _read(reader: Reader, path: str) -> list[str]:
    name = reader.find([path])
    if name is None:
        raise SmpiReproError(
            f"no hostfile at {path}; run this from the folder that the command was run in"
        )
    slots = read_hostfile(name, reader)
    if problems := list(reader.problems):
        raise InputError(*problems)
    return [slot.host for slot in slots]


def _expand(nodelist: str) -> Iterator[str]:
    """Slurm's `n[01-03,7],gpu[1-2]-ib`."""
    if not re.fullmatch(
        r"(?:[^\[\]]|\[\d{1,9}(?:-\d{1,9})?(?:,\d{1,9}(?:-\d{1,9})?)*\])+", nodelist
    ):
        raise SmpiReproError(
            f"cannot read the node list {excerpt(nodelist)}; write it like n[1-4,7]"
        )
    for pattern in re.findall(r"(?:[^,\[\s]|\[[^\]]*\])+", nodelist):
        pieces = re.split(r"\[(.*?)\]", pattern)
        choices = [_numbers(piece) if index % 2 else [piece] for index, piece in enumerate(pieces)]
        yield from map("".join, product(*choices))


def _numbers(spans: str) -> list[str]:
    numbers: list[str] = []
    for first, _, last in (span.partition("-") for span in spans.split(",")):
        if not 0 <= int(last or first) - int(first) < limits.HOSTS - len(numbers):
            raise SmpiReproError(
                f"the node range [{spans}] goes backwards, or is over {limits.HOSTS:,} hosts"
            )
        numbers += [
            str(number).zfill(len(first)) for number in range(int(first), int(last or first) + 1)
        ]
    return numbers


def options_of(line: CommandLine) -> tuple[dict[str, str], list[str]]:
    """The options that a case can keep, and a note on each that it cannot."""
    # SimGrid splits one --cfg into several at blanks and commas.
    given = options.parse(
        item for text in line.values["cfg"] for item in re.split(r"[\s,]+", text) if item
    )
    for flag in sorted(line.flags):
        given |= _OPTIONS_OF_FLAGS.get(flag, {})
    faults = {name: options.fault(name, value) for name, value in given.items()}
    kept = {name: value for name, value in given.items() if not faults[name]}
    return kept, [f"left out: {fault.rpartition('; ')[0]}" for fault in faults.values() if fault]
