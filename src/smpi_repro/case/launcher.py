"""Command lines of `smpirun`, `mpirun`, `mpiexec` and `srun`."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from smpi_repro.base.errors import SmpiReproError, excerpt

_LAUNCHERS = ("smpirun", "mpirun", "mpiexec", "srun")


def _meanings(**spellings: str) -> dict[str, str]:
    """`ranks="n np"` gives `{"n": "ranks", "np": "ranks"}`."""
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
    ignored="""
        A account c cpus-per-task C constraint D chdir d dependency e error o output i input
        J job-name m distribution p partition q qos t time exclude G gpus gpus-per-task
        gpus-per-node gpu-bind gres mem mem-per-cpu mem-bind mpi cpu-bind cpu_bind cpu-freq export
        hint reservation jobid ntasks-per-core ntasks-per-socket threads-per-core cores-per-socket
        sockets-per-node network W wait r relative
    """,
)
_OF_MPIRUN = _meanings(
    ranks="c",
    hostfile="f",
    ignored="""
        bind-to map-by rank-by wdir wd prefix path rankfile rf output-filename timeout launcher
        bootstrap iface genvlist envlist cpus-per-proc cpus-per-rank cpu-set stdin npersocket
    """,
)
_TWO_VALUES = {"mca", "gmca", "omca", "prtemca", "pmixmca", "env", "genv"}
_FLAGS = """
    trace trace-ti trace-grouped trace-resource keep-temps no-privatize map quiet analyze
    foreground gdb vgdb lldb oversubscribe allow-run-as-root report-bindings display-map
    display-allocation use-hwthread-cpus tag-output timestamp-output bynode bycore nolocal pernode
    genvall envall prepend-rank verbose v q l label u unbuffered K kill-on-bad-exit k no-kill
    O overcommit Q s exclusive exact overlap pty contiguous
"""

_OPTION = re.compile(r"--?(?P<name>[^=]+)(?:=(?P<value>.*))?", re.DOTALL)
# The place of a missing space, as in `trace.paje--cfg=a:b`.
_GLUED = re.compile(r"(?<=\S)(?=--(?:cfg|log)=)")
# What may come before the launcher: a prompt, a wrapping command or a variable's setting.
_PREAMBLE = re.compile(r"\$|time|env|exec|\w+=.*", re.DOTALL)
# Quoted and escaped text is matched too, so that an operator in it is passed over.
_SHELL_OPERATOR = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?P<operator>\s\d?[<>|&;])""")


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
    while rest and _PREAMBLE.fullmatch(rest[0]):
        rest.popleft()
    executable = PurePath(rest.popleft()).name if rest else ""
    name, _, _ = executable.partition(".")  # as in mpiexec.hydra
    if name not in _LAUNCHERS:
        raise SmpiReproError(
            f"the command must start with one of {', '.join(_LAUNCHERS)}, after a `--`"
        )
    line = CommandLine(name)
    while rest and rest[0].startswith("-"):
        word = _next_word(rest, line)
        if word == "--":
            break
        _read_option(word, rest, line)
    for word in rest:
        # smpirun also takes these from among the program's arguments.
        if name == "smpirun" and word.startswith(("--cfg=", "--log=")):
            _read_option(word, deque(), line)
        else:
            line.program.append(word)
    if ":" in line.program and name != "srun":
        raise SmpiReproError(
            "the command starts several programs (`:`), and SMPI runs one; give only one"
        )
    return line


def _split(text: str) -> list[str]:
    """The words up to the shell's first redirection, pipe or separator."""
    for found in _SHELL_OPERATOR.finditer(text):
        if found["operator"]:
            text = text[: found.start()]
            break
    # Text pasted from a web page has continued lines and no-break spaces.
    text = re.sub(r"\\[ \t]*\r?\n", " ", text).replace("\u00a0", " ")
    try:
        return shlex.split(text)
    except ValueError as error:
        raise SmpiReproError(f"cannot split the command ({error}); check its quotes") from None


def _next_word(rest: deque[str], line: CommandLine) -> str:
    word, *glued = _GLUED.split(rest.popleft())
    if glued:
        line.notes.append(
            f"{glued[0]} is glued to {excerpt(word)} by a missing space, "
            "so smpirun never saw it; the case has it"
        )
        rest.extendleft(reversed(glued))
    return word


def _read_option(word: str, rest: deque[str], line: CommandLine) -> None:
    """Take the option's values from `rest`, where they are not in the word itself."""
    meanings = _COMMON | (_OF_SRUN if line.launcher == "srun" else _OF_MPIRUN)
    found = _OPTION.fullmatch(word)
    name, value = (found["name"], found["value"]) if found else (word, None)
    is_known = name in meanings or name in _TWO_VALUES or name in _FLAGS.split()
    if not is_known and not word.startswith("--"):
        # A short option may have its value attached: -n4, or srun's -Jname.
        if attached := re.fullmatch(r"-(np|[nNc])(\d.*)", word):
            name, value = attached.groups()
        elif line.launcher == "srun" and word[1:2] in meanings:
            name, value = word[1], word[2:]

    next_is_option = bool(rest) and rest[0].startswith("-")
    if name in _TWO_VALUES:
        for _ in range(min(2, len(rest))):
            rest.popleft()
    elif name in meanings:
        if value is None:
            if not rest:
                raise SmpiReproError(f"{word} needs a value")
            value = _next_word(rest, line)
        line.values[meanings[name]].append(value)
    elif is_known or value is not None or next_is_option:
        line.flags.add(name)
    else:
        raise SmpiReproError(
            f"{line.launcher}'s option {word} is unknown here, so the word after it may be its "
            f"value or the program; remove the option, or write it as {word}=VALUE"
        )
