"""Hosts and links that a state profile turned off, and the ranks that were lost with them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.version import Version

from smpi_repro.base.errors import excerpt, listed
from smpi_repro.base.records import record
from smpi_repro.base.units import quantity
from smpi_repro.simgrid import log
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.smpirun import Execution

SWITCHES_FILE = "switches.txt"

_FIRST_TO_ABORT_ON_A_LOST_MESSAGE = Version("3.28")
_MOST_RANKS, _MOST_OUTAGES = 8, 4


@record
class Outage:
    kind: Literal["host", "link"]
    resource: str
    time: float
    ranks: tuple[int, ...] = ()  # those that a host took with it

    def __str__(self) -> str:
        when = f"{self.kind} {excerpt(self.resource)} turned off at {quantity(self.time, 's')}"
        if self.kind == "link":
            return f"{when}, and the ranks' messages need it"
        noun = "rank" if len(self.ranks) == 1 else "ranks"
        return f"{when} and took {noun} {listed(list(map(str, self.ranks)), _MOST_RANKS)} with it"


def describe_outages(outages: Sequence[Outage]) -> str:
    sentences = [str(outage) for outage in outages[:_MOST_OUTAGES]]
    if len(outages) > _MOST_OUTAGES:
        sentences.append(f"and {len(outages) - _MOST_OUTAGES:,} more")
    return "; ".join(sentences)


class _Switch(NamedTuple):
    """A line of native/switches.hpp. A rank that is "off" has reached its end."""

    time: float
    kind: str
    is_on: bool
    name: str


def read_outages(
    folder: Path, build: Build, hosts: Sequence[str], needed_links: Set[str], execution: Execution
) -> list[Outage]:
    """Those that broke into our replayer's replay in `folder`. `hosts` has each rank's."""
    if dead_host := log.host_off_at_the_start(execution.output):
        return list(_of_hosts([_Switch(0, "host", False, dead_host)], hosts))
    # The file is read as a stream: a profile that repeats fills it until the time-out.
    path = folder / SWITCHES_FILE
    outages = list(_of_hosts(_switches(path), hosts))
    of_links = (it for it in _switches(path) if it.kind == "link" and it.name in needed_links)
    if build.version < _FIRST_TO_ABORT_ON_A_LOST_MESSAGE:
        # Nothing tells whether a message was lost, so the first that may have been counts.
        outages += _links_ever_off(of_links)
    elif execution.outcome in ("crash", "deadlock"):
        outages += _links_left_off(of_links)
    return sorted(outages, key=lambda outage: outage.time)


def _switches(path: Path) -> Iterator[_Switch]:
    if not path.exists():
        return  # SimGrid stopped before it loaded our replayer
    with path.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if line.endswith("\n"):  # a time-out may cut the last one short
                time, kind, state, name = line[:-1].split(" ", 3)
                yield _Switch(float(time), kind, state == "1", name)


def _of_hosts(switches: Iterable[_Switch], hosts: Sequence[str]) -> Iterator[Outage]:
    running: dict[str, set[int]] = defaultdict(set)
    for rank, host in enumerate(hosts):
        running[host].add(rank)
    for time, kind, is_on, name in switches:
        if kind == "rank":
            running[hosts[int(name)]].discard(int(name))
        elif kind == "host" and not is_on and (lost := running.pop(name, None)):
            yield Outage("host", name, time, tuple(sorted(lost)))


def _links_ever_off(switches: Iterable[_Switch]) -> list[Outage]:
    first: dict[str, Outage] = {}
    for time, _, is_on, name in switches:
        if not is_on:
            first.setdefault(name, Outage("link", name, time))
    return list(first.values())


def _links_left_off(switches: Iterable[_Switch]) -> list[Outage]:
    last = {switch.name: switch for switch in switches}
    return [Outage("link", name, switch.time) for name, switch in last.items() if not switch.is_on]
