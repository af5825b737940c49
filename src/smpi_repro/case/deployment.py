"""How many ranks a command line asks for, on which hosts, and with which options."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from smpi_repro.base.errors import InputError, SmpiReproError, excerpt
from smpi_repro.case import limits, options
from smpi_repro.case.hostfile import read_hostfile
from smpi_repro.case.launcher import CommandLine
from smpi_repro.case.nodelist import expand_nodelist
from smpi_repro.case.reading import Fetch, Reader, fetch_from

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
    ranks = _count(line.last("ranks"), "ranks")
    nodes = _count(line.last("nodes"), "nodes")
    per_node = _count(line.last("per_node"), "per_node")
    if line.launcher != "srun" and per_node is None:
        nodes, per_node = None, nodes  # Open MPI's -N is for each node
    slots = _slots(line)
    hosts = list(dict.fromkeys(slots))[:nodes]
    nodes = nodes or len(hosts)

    if ranks is None and per_node and nodes:
        ranks = nodes * per_node
    if not ranks:
        ranks = _allocated(environment)
    if not ranks and slots:
        ranks = len(slots)
    if ranks and ranks > limits.RANKS:
        raise SmpiReproError(f"{ranks:,} ranks are over the limit of {limits.RANKS:,}")

    if per_node:
        slots = [host for host in hosts for _ in range(per_node)]
    elif ranks and nodes:
        per_node = math.ceil(ranks / nodes)
        if hosts and line.values["nodelist"]:
            slots = _in_blocks(ranks, hosts)
    return Deployment(ranks, slots, per_node)


def _in_blocks(ranks: int, hosts: Sequence[str]) -> list[str]:
    """As Slurm places them: 5 ranks on a and b give a, a, a, b, b."""
    share, spare = divmod(ranks, len(hosts))
    slots = []
    for index, host in enumerate(hosts):
        slots += [host] * (share + 1 if index < spare else share)
    return slots


def _count(text: str | None, source: str) -> int | None:
    if text is None:
        return None
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", text.strip()):
        raise SmpiReproError(f"{source}: {excerpt(text)} is not a count; give one whole number")
    return int(text.strip())


def _allocated(environment: Mapping[str, str]) -> int | None:
    for name in ("SLURM_NTASKS", "PBS_NP"):
        if environment.get(name):
            return _count(environment[name], name)
    for name in ("PBS_NODEFILE", "OAR_NODEFILE"):
        if environment.get(name):
            return len(_hosts_in(environment[name], fetch_from(Path())))
    return None


def _slots(line: CommandLine) -> list[str]:
    on_disk = fetch_from(Path())
    if path := line.last("hostfile"):
        return _hosts_in(path, on_disk)
    if nodelist := line.last("nodelist"):
        # To Slurm, a node list with a slash is the name of a file.
        return _hosts_in(nodelist, on_disk) if "/" in nodelist else expand_nodelist(nodelist)
    # The items of --host are written like the lines of a hostfile.
    if text := "\n".join(line.values["hosts"]).replace(",", "\n"):
        return _hosts_in("--host", {"--host": text.encode()}.get)
    return []


def _hosts_in(hostfile: str, fetch: Fetch) -> list[str]:
    reader = Reader("", fetch)
    name = reader.find([hostfile])
    if name is None:
        raise SmpiReproError(
            f"no hostfile at {hostfile}; run this from the folder that the command was run in"
        )
    slots = read_hostfile(name, reader)
    if problems := list(reader.problems):
        raise InputError(*problems)
    return [slot.host for slot in slots]


def options_of(line: CommandLine) -> tuple[dict[str, str], list[str]]:
    """The options that a case can keep, and a note on each that it cannot."""
    # SimGrid splits one --cfg into several at blanks and commas.
    items = re.findall(r"[^\s,]+", " ".join(line.values["cfg"]))
    given = options.parse(items)
    for flag in sorted(line.flags):
        given |= _OPTIONS_OF_FLAGS.get(flag, {})
    kept, notes = {}, list(options.overridden(items))
    for name, value in given.items():
        if fault := options.fault(name, value):
            notes.append(f"left out: {fault.cause}")
        else:
            kept[name] = value
    return kept, notes
