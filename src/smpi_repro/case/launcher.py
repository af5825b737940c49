"""Command lines of `smpirun`, `mpirun`, `mpiexec` and `srun`."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from smpi_repro.base.errors import SmpiReproError, excerpt

_LAUNCHERS = ("smpirun", "mpirun", "mpiexec", "srun")


def _meanings(**spellings: str) -> dict[str, str]:
    return {name: meaning for meaning, names in spellings.items() for name in names.split()}


# Without their dashes, since mpirun takes one or two. All of these take a value.
_COMMON = _meanings(
    ranks="n np ntasks",
    nodes="N nodes",
    per_node="ntasks-per-node tasks-per-node npernode ppn perhost",
    hosts="H host hosts",
    nodelist="w nodelist",
    hostfile="hostfile machinefile nodefile",
    platform="platform",
    replay="replay",
    cfg="cfg",
    ignored="log trace-file trace-comment trace-comment-file wrapper tmpdir bandwidth latency x",
)
_OF_SRUN = _meanings(
    hostfile="F",
    ignored="""A account c cpus-per-task C constraint D chdir d dependency e error o output i input J job-name
        m distribution p partition q qos t time exclude G gpus gpus-per-task gpus-per-node gpu-bind gres mem
        mem-per-cpu mem-bind mpi cpu-bind cpu_bind cpu-freq export hint reservation jobid ntasks-per-core
        ntasks-per-socket threads-per-core cores-per-socket sockets-per-node network W wait r relative""",
)
_OF_MPIRUN = _meanings(
    ranks="c",
    hostfile="f",
    ignored="""bind-to map-by rank-by wdir wd prefix path rankfile rf output-filename timeout launcher bootstrap
        iface genvlist envlist cpus-per-proc cpus-per-rank cpu-set stdin npersocket""",
)
_TWO_VALUES = {"mca", "gmca", "omca", "prtemca", "pmixmca", "env", "genv"}
_FLAGS = """trace trace-ti trace-grouped trace-resource keep-temps no-privatize map quiet analyze foreground gdb vgdb
    lldb oversubscribe allow-run-as-root report-bindings display-map display-allocation use-hwthread-cpus
    tag-output timestamp-output bynode bycore nolocal pernode genvall envall prepend-rank verbose v q
    l label u unbuffered K kill-on-bad-exit k no-kill O overcommit Q s exclusive exact overlap pty contiguous"""
_OPTION = re.compile(r"(?P<dashes>--?)(?P<name>[^=]+)(?:=(?P<value>.*))?", re.DOTALL)
_GLUED = re.compile(r"(?<=\S)(?=--(?:cfg|log)=)")


@dataclass
class CommandLine:
    launcher: str
    values: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by meaning
    flags: set[str] = field(default_factory=set)
    program: list[str] = field(default_factory=list)  # with its own arguments
    notes: list[str] = field(default_factory=list)

    def last(self, meaning: str) -> str | None:
        return self.values[meaning][-1] if self.values[meaning] else None


def parse_command(words: Sequence[str]) -> CommandLine:
    """From words, or from one quoted string."""
    rest = deque(_split(words[0]) if len(words) == 1 else words)
    while rest and (rest[0] in ("$", "time", "env", "exec") or re.match(r"\w+=", rest[0])):
        rest.popleft()
    name = PurePath(rest.popleft()).name.partition(".")[0] if rest else ""
    if name not in _LAUNCHERS:
        raise SmpiReproError(
            f"the command must start with one of {', '.join(_LAUNCHERS)}, after a `--`"
        )
    line = CommandLine(name)
    meanings = _COMMON | (_OF_SRUN if name == "srun" else _OF_MPIRUN)
    while rest and rest[0].startswith("-"):
        if (word := _next_word(rest, line)) == "--":
            break
        _read_option(word, rest, meanings, line)
    for word in rest:
        # smpirun also takes these from among the program's arguments.
        if name == "smpirun" and word.startswith(("--cfg=", "--log=")):
            _read_option(word, deque(), meanings, line)
        else:
            line.program.append(word)
    if ":" in line.program and name != "srun":
        raise SmpiReproError(
            "the command starts several programs (`:`), and SMPI runs one; give only one"
        )
    return line


def _split(text: str) -> list[str]:
    """The words up to the shell's first redirection, pipe or separator."""
    for found in re.finditer(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|(\s\d?[<>|&;])""", text):
        if found[1]:
            text = text[: found.start()]
            break
    try:
        return shlex.split(re.sub(r"\\[ \t]*\r?\n", " ", text).replace("\u00a0", " "))
    except ValueError as error:
        raise SmpiReproError(f"cannot split the command ({error}); check its quotes") from None


def _next_word(rest: deque[str], line: CommandLine) -> str:
    word, *glued = _GLUED.split(rest.popleft())
    if glued:
        line.notes.append(
            f"{glued[0]} is glued to {excerpt(word)} by a missing space, so smpirun never saw it; the case has it"
        )
        rest.extendleft(reversed(glued))
    return word


def _read_option(
    word: str, rest: deque[str], meanings: Mapping[str, str], line: CommandLine
) -> None:
    found = _OPTION.fullmatch(word)
    name, value = (found["name"], found["value"]) if found else (word, None)
    known = name in meanings or name in _TWO_VALUES or name in _FLAGS.split()
    if not known and not word.startswith("--"):
        if attached := re.fullmatch(r"-(np|[nNc])(\d.*)", word):
            name, value = attached.groups()
        elif line.launcher == "srun" and word[1:2] in meanings:
            name, value = word[1], word[2:]
    if name in _TWO_VALUES:
        for _ in range(min(2, len(rest))):
            rest.popleft()
    elif name in meanings:
        if value is None and not rest:
            raise SmpiReproError(f"{word} needs a value")
        line.values[meanings[name]].append(_next_word(rest, line) if value is None else value)
    elif known or value is not None or (rest and rest[0].startswith("-")):
        line.flags.add(name)
    else:
        raise SmpiReproError(
            f"{line.launcher}'s option {word} is unknown here, so the word after it may be its value or the "
            f"program; remove the option, or write it as {word}=VALUE"
        )
