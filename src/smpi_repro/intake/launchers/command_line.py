"""A command, in words or in one string, to its launcher, its options and its program."""

from __future__ import annotations

import re
import shlex
import shutil
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.base.otf2 import refuse_otf2
from smpi_repro.case.reading import typography_fault
from smpi_repro.intake.launchers import LAUNCHERS
from smpi_repro.intake.launchers.launcher import (
    COMMON_OPTIONS,
    Argument,
    CommandLine,
    Meaning,
    Option,
)
from smpi_repro.intake.launchers.smpirun import SMPIRUN

_PLAIN_FLAG = Option(Meaning.IGNORED, implied="", may_have_value=False)
_OPTION = re.compile(r"--?(?P<name>[^=]+)(?:=(?P<value>.*))?", re.DOTALL)
# The place of a missing space, as in `trace.paje--cfg=a:b`.
_GLUED = re.compile(r"(?<=\S)(?=--(?:cfg|log)=)")
# What may come before the launcher: a prompt, a wrapping command or a variable's setting.
_PREAMBLE = re.compile(r"\$|time|env|exec|(?P<name>\w+)=(?P<value>.*)", re.DOTALL)
# Quoted and escaped text is matched too, so that an operator in it is passed over.
_SHELL_SYNTAX = re.compile(
    r"""'[^']*'|(?P<quoted>"(?:\\.|[^"\\])*"?)|\\.|(?P<operator>\s\d?[<>|&;])|(?P<bare>\$[\w{}()]+)"""
)
_EXPANSION = re.compile(r"(?<!\\)\$[\w{(]+[})]?")


def parse_command(
    words: Sequence[str],
    is_real_program: Callable[[CommandLine, str], bool] = lambda line, word: False,
) -> CommandLine:
    """From words, or from one quoted string.

    A real program's launcher reads its own options, so there we only need to find where they end.
    """
    if len(words) == 1:
        refuse_otf2(Path(words[0]))
    text, notes = _up_to_operator(words[0]) if len(words) == 1 else (None, [])
    rest = deque(words if text is None else _split(text))
    line = _read_launcher(rest)
    line.notes = notes
    line.shell_syntax = None if text is None else _first_shell_syntax(words[0])
    typed = list(rest)
    options = dict(COMMON_OPTIONS if line.launcher.is_an_mpirun else {})
    for relative in line.relatives:
        options |= relative.options
    while rest and rest[0].startswith("-"):
        word = _next_word(rest, line)
        if word == "--":
            break
        is_known = _name_and_value(word, options, line.launcher.uses_getopt)[0] in options
        if is_known or not _passed_over(rest, partial(is_real_program, line)):
            _read_option(word, rest, options, line)
    line.typed_launcher += typed[: len(typed) - len(rest)]
    line.typed_program = list(rest)
    for word in rest:
        # SimGrid takes these from among the program's arguments too, whatever the launcher.
        if word.startswith(("--cfg=", "--log=")):
            _read_option(word, deque(), options, line)
        else:
            line.program.append(word)
    _refuse_typography(line)
    if ":" in line.program:
        raise SmpiReproError(
            "the command starts several programs (`:`), and a case has one; give only one"
        )
    line.launcher = line.launcher.shown_by(line)
    line.notes += [
        f"{argument} is left out, so the run may differ"
        for argument in line.given(Meaning.UNHEEDED, Meaning.DIRECTORY)
    ]
    return line


def _passed_over(rest: deque[str], is_real_program: Callable[[str], bool]) -> bool:
    """Drop an unknown option's values, if a real program follows and none of them may be one."""
    if not any(map(is_real_program, rest)):
        return False
    while not (rest[0].startswith("-") or is_real_program(rest[0])):
        if shutil.which(rest[0]):
            return False
        rest.popleft()
    return True


def _refuse_typography(line: CommandLine) -> None:
    """A long dash makes an option look like the program, and a curly quote splits a value."""
    beginning = line.program[0][:1] if line.program else ""
    if fault := typography_fault(beginning):
        raise SmpiReproError(f"{excerpt(line.program[0])}: {fault}")
    for argument in line.arguments:
        if argument.value.count("\u201c") > argument.value.count("\u201d"):
            raise SmpiReproError(f"{argument}: {typography_fault(argument.value)}")


def _read_launcher(rest: deque[str]) -> CommandLine:
    assignments = {}
    while rest and (found := _PREAMBLE.fullmatch(rest[0])):
        rest.popleft()
        if found["name"]:
            assignments[found["name"]] = found["value"]
    path = rest.popleft() if rest else ""
    executable = Path(path).name
    name = executable.partition(".")[0]  # a suffix may tell more, as in mpiexec.hydra
    by_name = {known: launcher for launcher in LAUNCHERS for known in launcher.names}
    launcher = by_name.get(executable) or by_name.get(name)
    if launcher is None:
        names = ", ".join(known for known in by_name if "." not in known)
        raise SmpiReproError(f"the command must start with one of {names}, after a `--`")
    # People write mpirun for smpirun and smpirun for mpirun, so each takes the others' options.
    mpiruns = [other for other in LAUNCHERS if other.is_an_mpirun]
    relatives = mpiruns if launcher.is_an_mpirun else [SMPIRUN, launcher]
    names_a_build = launcher is SMPIRUN and "/" in path and Path(path).is_file()
    smpirun = path if names_a_build else None
    return CommandLine(name, launcher, relatives, assignments, smpirun, typed_launcher=[path])


def _up_to_operator(text: str) -> tuple[str, list[str]]:
    """The text before the first redirection, pipe or separator, and what a shell would add."""
    notes = []
    for found in _SHELL_SYNTAX.finditer(text):
        if operator := found["operator"]:
            if operator.endswith("<"):
                notes.append("the `<` in the quoted command is left out; put it after the quotes")
            return text[: found.start()], notes
        if expansion := _EXPANSION.search(found["bare"] or found["quoted"] or ""):
            notes.append(f"{excerpt(expansion[0])} is taken as it stands: no shell expands it")
    return text, notes


def _first_shell_syntax(text: str) -> str | None:
    for found in _SHELL_SYNTAX.finditer(text):
        if operator := found["operator"]:
            return operator.strip()
        if expansion := _EXPANSION.search(found["bare"] or found["quoted"] or ""):
            return expansion[0]
    return None


def _split(text: str) -> list[str]:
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


def _read_option(
    word: str, rest: deque[str], options: Mapping[str, Option], line: CommandLine
) -> None:
    """Take the option's values from `rest`, where they are not in the word itself."""
    name, value = _name_and_value(word, options, line.launcher.uses_getopt)
    next_is_option = bool(rest) and rest[0].startswith("-")
    option = options.get(name) or _unknown_option(
        word, name, options, line, stands_alone=value is not None or next_is_option
    )
    spelling = [word]

    def next_value() -> str:
        if not rest:
            raise SmpiReproError(f"{excerpt(word)} needs a value")
        spelling.append(_next_word(rest, line))
        return spelling[-1]

    if option.implied is not None:
        value = option.implied
    elif value is None:
        value = next_value()
    if option.is_pair and "=" not in value:
        value = f"{value}={next_value()}"
    line.arguments.append(Argument(" ".join(spelling), name, option.meaning, value))


def _unknown_option(
    word: str, name: str, options: Mapping[str, Option], line: CommandLine, *, stands_alone: bool
) -> Option:
    """It is left out with a warning, unless it may be short for one that a case needs."""
    unknown = f"{line.name}'s option {excerpt(word)} is unknown here"
    for full_name, option in options.items():
        if full_name.startswith(name) and option.meaning is not Meaning.IGNORED:
            raise SmpiReproError(f"{unknown}, and may be short for {full_name}; write it in full")
    if not stands_alone:
        raise SmpiReproError(
            f"{unknown}, so the word after it may be its value or the program; "
            "remove the option, or write it as OPTION=VALUE"
        )
    return Option(Meaning.UNHEEDED, implied="")


def _name_and_value(
    word: str, options: Mapping[str, Option], uses_getopt: bool
) -> tuple[str, str | None]:
    found = _OPTION.fullmatch(word)
    name, value = (found["name"], found["value"]) if found else (word, None)
    if name in options or word.startswith("--"):
        return name, value
    if attached := re.fullmatch(r"-(np|[nNc])(\d.*)", word):
        return attached[1], attached[2]
    if uses_getopt:
        # Flags, then at most one option with its value, as in -lun4.
        for end, letter in enumerate(word[1:], start=2):
            if options.get(letter) != _PLAIN_FLAG or end == len(word):
                return letter, word[end:] or None
    return name, value
