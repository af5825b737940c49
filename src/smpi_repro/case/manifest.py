"""`case.toml`: read with the line of every fault, and written."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import KW_ONLY, MISSING, field, fields, replace
from pathlib import Path
from typing import Any, Literal, get_args

import tomli_w
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

# Pydantic's validator alone: importing its models would take a fifth of a small replay.
from pydantic_core import CoreSchema, SchemaValidator, ValidationError, core_schema

from smpi_repro.base.errors import InputError, Problem, excerpt, refusal, suggestion
from smpi_repro.base.records import record
from smpi_repro.case import limits, options
from smpi_repro.case.reading import typography_fault

FILE_NAME = "case.toml"
FORMAT = 1
# Such as Case.toml, case.tml, case.toml.txt, "case (1).toml" and case.yaml.
_NEAR_THE_NAME = re.compile(
    r"\W*cases?(\W*\d*\W*|\W+copy\W*|_)([toml]{3,5}|ya?ml)(\W.*)?", re.IGNORECASE
)

Outcome = Literal["completed", "deadlock", "crash", "timeout"]
Tracer = Literal["simgrid", "solver"]


def _version_range(text: str) -> str:
    try:
        SpecifierSet(text)
    except InvalidSpecifier:
        raise ValueError(
            f'{excerpt(text)} is not a range of releases; write it like ">=3.26,<4"'
        ) from None
    return text


def _regex(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(
            f"not a regular expression ({error}); escape its special characters"
        ) from None
    return text


def covers(version_range: str, version: Version) -> bool:
    return SpecifierSet(version_range).contains(version, prereleases=True)


@record
class Expectation:
    _: KW_ONLY
    invariant: str
    reason: str = ""
    simgrid: str = ""
    resource: str | None = None
    peak_ratio: float | None = None
    matches: str | None = None
    outcome: Outcome | None = None
    if_checked: bool = False
    # A build with any of these fixes of ours must not show it.
    fixed_by: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.invariant == "completes" and self.outcome is None:
            raise ValueError(
                "to expect `completes` to be violated, "
                'add outcome = "crash", "deadlock" or "timeout"'
            )
        if self.invariant != "completes" and self.outcome is not None:
            raise ValueError("`outcome` goes with the invariant `completes` alone; remove it")

    def is_cured_by(self, fixes: Collection[str]) -> bool:
        return any(name in fixes for name in self.fixed_by)


@record
class Approximation:
    """Where a recorded case is not what its program did."""

    _: KW_ONLY
    calls: str = ""  # empty for a difference that no call is known to cause
    effect: str
    only_elsewhere: bool = False  # it is right on the platform that it was recorded on
    ties_the_case: bool = False  # to that platform: it is too large to give a figure on another

    def __str__(self) -> str:
        what = f"{self.calls}: {self.effect}" if self.calls else self.effect
        if self.only_elsewhere:
            return f"{what}, which on another platform may differ"
        return f"the times are approximate: {what}"


@record
class Manifest:
    _: KW_ONLY
    format: int = FORMAT
    title: str = ""
    platform: str = "platform.xml"
    hostfile: str = "hostfile"
    traces: str = "trace_files.txt"
    ranks: int | None = None
    timeout: float = 60
    memory: float | None = None
    simgrid: str = ""
    invariants: list[str] | None = None
    ignore: list[str] = field(default_factory=list)
    simulated_time: float | None = None
    tolerance: float = 1e-4
    time_tolerance: float | None = None  # None: as `tolerance`
    old_recorder: bool | None = None  # None: as the traces show
    verbatim: bool = False
    workarounds: bool = True
    tracer: Tracer = "simgrid"
    config: dict[str, str] = field(default_factory=dict)
    expect: list[Expectation] = field(default_factory=list)
    approximation: list[Approximation] = field(default_factory=list)

    @property
    def tolerance_on_time(self) -> float:
        return self.tolerance if self.time_tolerance is None else self.time_tolerance

    @property
    def approximations(self) -> tuple[str, ...]:
        """As every command words them."""
        return tuple(map(str, self.approximation))

    @property
    def is_approximate(self) -> bool:
        """Only the stated time shows that a replay is on the platform of its recording."""
        is_elsewhere = self.simulated_time is None
        return any(is_elsewhere or not it.only_elsewhere for it in self.approximation)

    def expectations(self, version: Version, fixes: Collection[str] = ()) -> list[Expectation]:
        return [
            expected
            for expected in self.expect
            if covers(expected.simgrid, version) and not expected.is_cured_by(fixes)
        ]

    def is_for(self, version: Version) -> bool:
        return covers(self.simgrid, version)

    def changed(self, **keys: Any) -> Manifest:
        return replace(self, **keys)

    def to_toml(self) -> str:
        keys = {"format": FORMAT, **_stated(self)}
        # Left to itself, tomli-w writes short tables inline, where they are hard to add to.
        tables = [
            f"[[{name}]]\n{tomli_w.dumps(_stated(table))}"
            for name in ("expect", "approximation")
            for table in keys.pop(name, [])
        ]
        return "\n".join([tomli_w.dumps(keys), *tables])


_Table = Manifest | Expectation | Approximation


def _stated(table: _Table) -> dict[str, Any]:
    """The keys that do not have their default."""
    defaults = {
        key.name: key.default if key.default_factory is MISSING else key.default_factory()
        for key in fields(table)
    }
    return {name: value for name, value in vars(table).items() if value != defaults[name]}


def _schema(table: type[_Table], values: Mapping[str, CoreSchema]) -> CoreSchema:
    """`values` says what each key may hold in a file."""
    keys = {
        key.name: core_schema.typed_dict_field(
            values[key.name], required=key.default is MISSING and key.default_factory is MISSING
        )
        for key in fields(table)
    }
    config = core_schema.CoreConfig(strict=True, allow_inf_nan=False)
    given = core_schema.typed_dict_schema(keys, extra_behavior="forbid", config=config)
    return core_schema.no_info_after_validator_function(lambda it: table(**it), given)


def _values_as_text(table: object) -> object:
    if not isinstance(table, dict):
        return table  # for the validator to refuse
    return {name: options.value_as_text(value) for name, value in table.items()}


_TEXT, _FLAG = core_schema.str_schema(), core_schema.bool_schema()
_TEXTS = core_schema.list_schema(_TEXT)
_POSITIVE, _NOT_NEGATIVE = core_schema.float_schema(gt=0), core_schema.float_schema(ge=0)
_RELEASES = core_schema.no_info_after_validator_function(_version_range, _TEXT)
_OF_AN_EXPECTATION: dict[str, CoreSchema] = {
    "invariant": _TEXT,
    "reason": _TEXT,
    "simgrid": _RELEASES,
    "resource": _TEXT,
    "peak_ratio": core_schema.float_schema(),
    "matches": core_schema.no_info_after_validator_function(_regex, _TEXT),
    "outcome": core_schema.literal_schema(["deadlock", "crash", "timeout"]),
    "if_checked": _FLAG,
    "fixed_by": _TEXTS,
}
_OF_AN_APPROXIMATION: dict[str, CoreSchema] = {
    "calls": _TEXT,
    "effect": _TEXT,
    "only_elsewhere": _FLAG,
    "ties_the_case": _FLAG,
}
_OF_A_CASE: dict[str, CoreSchema] = {
    "format": core_schema.int_schema(),
    **dict.fromkeys(("title", "platform", "hostfile", "traces"), _TEXT),
    "ranks": core_schema.int_schema(gt=0, le=limits.RANKS),
    "timeout": _POSITIVE,
    "memory": _POSITIVE,
    "simgrid": _RELEASES,
    "invariants": _TEXTS,
    "ignore": _TEXTS,
    "simulated_time": _NOT_NEGATIVE,
    "tolerance": core_schema.float_schema(ge=0, lt=1),
    "time_tolerance": _NOT_NEGATIVE,
    **dict.fromkeys(("old_recorder", "verbatim", "workarounds"), _FLAG),
    "tracer": core_schema.literal_schema(list(get_args(Tracer))),
    "config": core_schema.no_info_before_validator_function(
        _values_as_text, core_schema.dict_schema(_TEXT, _TEXT)
    ),
    "expect": core_schema.list_schema(_schema(Expectation, _OF_AN_EXPECTATION)),
    "approximation": core_schema.list_schema(_schema(Approximation, _OF_AN_APPROXIMATION)),
}
_OF_A_TABLE = {"expect": _OF_AN_EXPECTATION, "approximation": _OF_AN_APPROXIMATION}
_VALIDATOR = SchemaValidator(_schema(Manifest, _OF_A_CASE))


def is_misnamed(path: Path) -> bool:
    """Whether a file of another name was meant as the manifest, by its name or by its keys."""
    if _NEAR_THE_NAME.fullmatch(path.name):
        return True
    if ".toml" not in path.name.lower():
        return False
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig")).keys()
    except (OSError, ValueError, RecursionError):
        return False
    return bool(keys) and keys <= _OF_A_CASE.keys()


def line_of(text: str, word: str, after: int = 0) -> int | None:
    """The first line past `after` that has this key or string: tomllib keeps no positions."""
    word = re.escape(word)
    as_key = rf"^[\s\[]*{word}\s*[=\].]"
    as_string = rf"""^[^#]*["']{word}["']"""
    pattern = re.compile(f"{as_key}|{as_string}")
    for number, line in enumerate(text.split("\n"), 1):
        if number > after and pattern.search(line):
            return number
    return None


def parse_manifest(text: str, file: str) -> Manifest:
    table = _parse_toml(text, file)
    if isinstance(table.get("format"), int) and table["format"] != FORMAT:
        message = (
            f"format {table['format']!r} is not {FORMAT}, the one this smpi-repro reads; "
            "upgrade smpi-repro"
        )
        raise refusal(file, line_of(text, "format"), message)
    try:
        manifest: Manifest = _VALIDATOR.validate_python(table)
    except ValidationError as invalid:
        raise InputError(*(_explain(error, text, file) for error in invalid.errors())) from None
    problems = [Problem(file, line_of(text, word), message) for word, message in _faults(manifest)]
    if problems:
        raise InputError(*problems)
    return manifest


def _parse_toml(text: str, file: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # Before Python 3.14, tomllib gives the line nowhere but in its message.
        place = re.search(r"at line (\d+)", str(error))
        last_line = text.rstrip().count("\n") + 1
        line = int(place[1]) if place else last_line
        remedy = typography_fault(text, line) or "text needs quotes, and so does a key with a /"
        raise refusal(file, line, f"not valid TOML: {error}; {remedy}") from None


def _faults(manifest: Manifest) -> Iterator[tuple[str, str]]:
    """What is wrong though well typed: the word at fault, and the message."""
    for name, value in manifest.config.items():
        if name in _OF_A_CASE:
            cause = f"{name} is a key of the case, not an option of SimGrid"
            yield name, f"{cause}; move it above [config]"
        elif fault := options.fault(name, value):
            yield name, str(fault)
    for name in sorted(set(manifest.invariants or ()) & set(manifest.ignore)):
        yield name, f"{name} is in both `invariants` and `ignore`; take it out of one"


def _explain(error: Mapping[str, Any], text: str, file: str) -> Problem:
    """One of pydantic's errors, in our words and at its line."""
    path = error["loc"]  # such as ("expect", 1, "peak_ratio")
    key = next(part for part in reversed(path) if isinstance(part, str))
    table = path[0] if path[0] in _OF_A_TABLE and len(path) > 1 else None

    # Step from one such table to the next up to the one at fault, and then on to the key.
    landmarks = [table] * (path[1] + 1) if table else []
    if key not in landmarks:
        landmarks.append(key)
    line = None
    for word in landmarks:
        line = line_of(text, word, after=line or 0) or line

    if error["type"] == "extra_forbidden":
        if table and key in _OF_A_CASE:
            remedy = "move it above the first table"
        else:
            known = _OF_A_TABLE[table] if table else _OF_A_CASE
            remedy = suggestion(key, known, f"the keys here are {', '.join(known)}")
        return Problem(file, line, f"unknown key {excerpt(key)}; {remedy}")
    if key in _OF_A_TABLE and error["type"] in ("dict_type", "list_type"):
        return Problem(file, line, f"{key}: write each as a table, under a line [[{key}]]")
    if error["type"] in ("int_type", "float_type", "bool_type") and isinstance(error["input"], str):
        return Problem(file, line, f"{key}: {error['msg']}; write one, without quotes")
    is_ours = error["type"] == "value_error"  # raised by a validator in this file
    return Problem(file, line, f"{key}: {error['ctx']['error'] if is_ours else error['msg']}")
