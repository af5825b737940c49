"""What a launcher's module declares, and the values that it is given to read and to fill in."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.base.records import record
from smpi_repro.case import limits
from smpi_repro.case.hostfile import Slot

Environment = Mapping[str, str]
COUNT = r"[1-9][0-9]{0,8}"


class Meaning(Enum):
    """Those that need no code in a launcher. It may have an enum of its own for others."""

    RANKS = auto()
    NODES = auto()
    PER_NODE = auto()
    HOSTS = auto()  # such as a,b:2
    HOSTFILE = auto()
    NODELIST = auto()  # Slurm's, which brings srun's rules to any command
    NODEFILE = auto()  # likewise
    UNSUPPORTED = auto()  # places ranks in a way that we cannot follow
    PLATFORM = auto()
    REPLAY = auto()
    CFG = auto()
    VARIABLE = auto()  # NAME=VALUE, or NAME to pass one on
    GLOBAL_VARIABLE = auto()  # which the launcher itself sees too
    LOCAL_VARIABLE = auto()  # which beats a global one
    INPUT = auto()  # who gets standard input
    INPUT_FILE = auto()  # that, or else a file to take it from
    DIRECTORY = auto()  # the program's working one, which SMPI leaves out with a warning
    SEARCH_PATH = auto()  # where a real launcher looks for the program, before PATH
    UNHEEDED = auto()  # changes what the program sees, and is left out with a warning
    IGNORED = auto()


@record
class Option:
    meaning: Enum
    implied: str | None = None  # the value of an option that takes none
    is_pair: bool = False  # it takes NAME=VALUE or NAME VALUE
    may_have_value: bool = False  # a flag that takes what is attached to it, as in -K1


def valued(meaning: Enum, names: str, *, is_pair: bool = False) -> dict[str, Option]:
    """Names are without their dashes, since mpirun takes one or two."""
    return dict.fromkeys(names.split(), Option(meaning, is_pair=is_pair))


def flags(meaning: Enum, names: str, implied: str = "") -> dict[str, Option]:
    return dict.fromkeys(names.split(), Option(meaning, implied))


# People carry these between mpirun and srun. To other launchers, -l or -w may mean something else.
COMMON_OPTIONS = {
    **valued(Meaning.RANKS, "n np ntasks"),
    **valued(Meaning.NODES, "N nodes"),
    **valued(Meaning.PER_NODE, "ntasks-per-node tasks-per-node npernode ppn perhost"),
    **valued(Meaning.HOSTS, "host hosts"),
    **valued(Meaning.HOSTFILE, "hostfile machinefile"),
    **valued(Meaning.NODELIST, "w nodelist"),
    **valued(Meaning.NODEFILE, "nodefile"),
    **flags(Meaning.IGNORED, "v verbose quiet l oversubscribe"),
}


@dataclass(frozen=True, eq=False)
class Launcher:
    """Each module makes one, and `LAUNCHERS` lists it. The first four fields are enough."""

    title: str
    names: tuple[str, ...]  # of its executables
    options: Mapping[str, Option]  # on top of smpirun's
    # Each rank's host, from a deployment that has slots. See placement.py for the pieces.
    place: Callable[[Deployment, int], list[str]]
    # Amends the deployment, by the options of its own meanings and by the environment.
    read: Callable[[CommandLine, Environment, Deployment], None] = lambda *_: None
    # The settings, as NAME=VALUE, that such options give the program.
    exports: Callable[[CommandLine, Environment], Iterable[str]] = lambda *_: ()
    # The nodes that these slots' hosts make.
    nodes_among: Callable[[list[str]], list[str]] = lambda hosts: list(dict.fromkeys(hosts))
    # Where several launchers go by its name, the one that the options show.
    shown_by: Callable[[CommandLine], Launcher] = lambda line: line.launcher
    placing_variables: str = ""  # a pattern for those that we cannot follow
    uses_getopt: bool = False  # so that -lun4 is -l -u -n 4
    is_an_mpirun: bool = False  # these take the common options, and each other's too
    is_simulated: bool = False  # it knows nothing of real nodes, or of batch systems


@record
class Argument:
    """An option as it was given."""

    spelling: str
    name: str
    meaning: Enum
    value: str

    def __str__(self) -> str:
        return excerpt(self.spelling)


@dataclass
class CommandLine:
    name: str  # the launcher's, as it was given
    launcher: Launcher
    relatives: Sequence[Launcher]  # all whose options it may have, with itself
    assignments: dict[str, str]  # the variables that are set before the launcher
    smpirun: str | None = None  # its path, if the line gives one that is on this machine
    arguments: list[Argument] = field(default_factory=list)
    program: list[str] = field(default_factory=list)  # with its own arguments
    # For a real launcher, which is run as it stands: the words before the program, and the rest.
    typed_launcher: list[str] = field(default_factory=list)
    typed_program: list[str] = field(default_factory=list)
    shell_syntax: str | None = None  # the first piece of a quoted command that needs a shell
    notes: list[str] = field(default_factory=list)  # whatever reads the line adds its warnings

    def given(self, *meanings: Enum) -> list[Argument]:
        return [argument for argument in self.arguments if argument.meaning in meanings]

    def values(self, meaning: Enum) -> list[str]:
        return [argument.value for argument in self.given(meaning)]

    def last(self, *meanings: Enum) -> str | None:
        given = self.given(*meanings)
        return given[-1].value if given else None


class Spread(Enum):
    """How many ranks each host gets."""

    FILL = auto()  # one host's slots, then the next one's
    EVEN = auto()
    AS_LISTED = auto()  # rank by rank


@dataclass
class Deployment:
    """What a command asks for, in no launcher's words. None is for what it does not say."""

    launcher: Launcher  # whose rules place the ranks
    nodes: int | None
    per_node: int | None
    slots: list[Slot]  # empty if the command names no host
    ranks: int | None = None
    spread: Spread | None = None
    turn: int | None = None  # how many ranks a host takes before the next; None for all its own
    excluded: frozenset[str] = frozenset()
    # In place of slots, on nodes that the command does not name. The platform's hosts stand in.
    allotted: list[Slot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what the real machine would decide

    @property
    def hosts(self) -> list[str]:
        """By slot."""
        return [slot.host for slot in self.slots]

    @property
    def named_nodes(self) -> list[str]:
        return self.launcher.nodes_among(self.hosts)


def count(text: str | None, source: str) -> int | None:
    if text is None:
        return None
    digits = text.strip().lstrip("0")
    if not re.fullmatch(COUNT, digits):
        raise SmpiReproError(f"{source}: {excerpt(text)} is not a count; give one whole number")
    return int(digits)


def count_in(environment: Environment, *names: str) -> int | None:
    """In the first of these variables that is set."""
    return next((count(environment[name], name) for name in names if environment.get(name)), None)


def require_within_limit(ranks: int) -> None:
    if ranks > limits.RANKS:
        raise SmpiReproError(f"{ranks:,} ranks are over the limit of {limits.RANKS:,}")


def cannot_follow(what: object) -> SmpiReproError:
    return SmpiReproError(
        f"{what} places ranks in a way that smpi-repro cannot follow; remove it, or write "
        "`smpirun -hostfile FILE` with each rank's host on a line"
    )
