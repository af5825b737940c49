"""Open MPI's `--map-by` and `--rank-by`, and Slurm's `--distribution`, in common terms."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.intake.launchers.command_line import Argument, CommandLine
from smpi_repro.intake.launchers.options import Family, Meaning

_COUNT = r"[1-9][0-9]{0,8}"
_PART_OF_NODE = r"slot|hwthread|core|l[123]cache|socket|package|numa|board"
_HARMLESS_MODIFIERS = r"(?:[:,](?:pe=[0-9]+|(?:no)?oversubscribe|hwtcpus|corecpus))*"
_MAP_BY = re.compile(
    rf"(?:(?P<even>node)|ppr:(?P<per_node>{_COUNT}):node|{_PART_OF_NODE}|){_HARMLESS_MODIFIERS}"
)
# What follows a colon is about sockets and cores.
_DISTRIBUTION = re.compile(
    rf"(?P<method>\*|block|cyclic|arbitrary|plane=(?P<size>{_COUNT})|)"
    r"(?::(?:\*|block|f?cyclic)){0,2}(?:,?nopack)?"
)


class Spread(Enum):
    """How many ranks each host gets."""

    FILL = auto()  # one host's slots, then the next one's
    EVEN = auto()
    AS_LISTED = auto()  # rank by rank


@dataclass(frozen=True)
class Policy:
    spread: Spread | None = None  # None for the launcher's default
    per_node: int | None = None
    turn: int | None = None  # how many ranks a host takes before the next; None for all its own


def cannot_follow(what: str) -> SmpiReproError:
    return SmpiReproError(
        f"{what} places ranks in a way that smpi-repro cannot follow; remove it, or write "
        "`smpirun -hostfile FILE` with each rank's host on a line"
    )


def policy_of(
    line: CommandLine, family: Family, per_node: int | None, distribution: str | None
) -> Policy:
    policy = _distributed(distribution) if distribution else Policy()
    policy = replace(policy, per_node=per_node)
    for argument in line.given(Meaning.MAP_BY):
        # Hydra's -map-by is within a node.
        if family is Family.HYDRA and re.fullmatch(_PART_OF_NODE, argument.value):
            continue
        if family is not Family.OPEN_MPI:
            raise _not_of(family, argument)
        if policy != Policy():
            raise SmpiReproError(f"{argument} is a second way to map the ranks; give only one")
        policy = _mapped(argument)
    for argument in line.given(Meaning.RANK_BY):
        if family is not Family.OPEN_MPI:
            raise _not_of(family, argument)
        if not re.fullmatch(rf"node|{_PART_OF_NODE}", argument.value.lower()):
            raise cannot_follow(str(argument))
        turn = 1 if argument.value.lower() == "node" else None
        policy = replace(policy, spread=policy.spread or Spread.FILL, turn=turn)
    return policy


def _not_of(family: Family, argument: Argument) -> SmpiReproError:
    return SmpiReproError(
        f"{argument} is Open MPI's, and the rest of the command is {family.value}'s; "
        "write it for one launcher"
    )


def _mapped(argument: Argument) -> Policy:
    found = _MAP_BY.fullmatch(argument.value.lower())
    if not found:
        raise cannot_follow(str(argument))
    if found["even"]:
        return Policy(Spread.EVEN, turn=1)
    return Policy(Spread.FILL, int(found["per_node"]) if found["per_node"] else None)


def _distributed(text: str) -> Policy:
    found = _DISTRIBUTION.fullmatch(text.lower())
    if not found:
        raise cannot_follow(f"the distribution {excerpt(text)}")
    if found["method"] == "arbitrary":
        return Policy(Spread.AS_LISTED)
    if found["method"] == "cyclic":
        return Policy(Spread.EVEN, turn=1)
    return Policy(Spread.EVEN, turn=int(found["size"]) if found["size"] else None)
