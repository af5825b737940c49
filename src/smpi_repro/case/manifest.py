"""`case.toml`: read with the line of every fault, and written."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic import model_validator as whole_model

from smpi_repro.base.errors import InputError, Problem, excerpt, refusal, suggestion
from smpi_repro.case import limits, options

FILE_NAME = "case.toml"
FORMAT = 1

Outcome = Literal["completed", "deadlock", "crash", "timeout"]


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


VersionRange = Annotated[str, AfterValidator(_version_range)]
Positive = Annotated[float, Field(gt=0)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def covers(version_range: str, version: Version) -> bool:
    return SpecifierSet(version_range).contains(version, prereleases=True)


class Expectation(_Table):
    invariant: str
    reason: str = ""
    simgrid: VersionRange = ""
    resource: str | None = None
    peak_ratio: float | None = None
    matches: Annotated[str, AfterValidator(_regex)] | None = None
    outcome: Literal["deadlock", "crash", "timeout"] | None = None
    if_checked: bool = False

    @whole_model(mode="after")
    def _outcome_goes_with_completes(self) -> Self:
        if self.invariant == "completes" and self.outcome is None:
            raise ValueError(
                'to expect `completes` to be violated, add outcome = "crash", "deadlock" or "timeout"'
            )
        if self.invariant != "completes" and self.outcome is not None:
            raise ValueError("`outcome` goes with the invariant `completes` alone; remove it")
        return self


class Manifest(_Table):
    format: int = FORMAT
    title: str = ""
    platform: str = "platform.xml"
    hostfile: str = "hostfile"
    traces: str = "trace_files.txt"
    ranks: Annotated[int, Field(gt=0, le=limits.RANKS)] | None = None
    timeout: Positive = 60
    memory: Positive | None = None
    simgrid: VersionRange = ""
    invariants: list[str] | None = None
    ignore: list[str] = []
    simulated_time: Annotated[float, Field(ge=0)] | None = None
    tolerance: Annotated[float, Field(ge=0, lt=1)] = 1e-4
    verbatim: bool = False
    workarounds: bool = True
    config: dict[str, str] = {}
    expect: list[Expectation] = []

    @field_validator("config", mode="before")
    @classmethod
    def _values_as_text(cls, table: object) -> object:
        def text(value: object) -> object:
            if isinstance(value, bool):
                return "yes" if value else "no"
            return str(value) if isinstance(value, int | float) else value

        return (
            {name: text(value) for name, value in table.items()}
            if isinstance(table, dict)
            else table
        )

    def expectations(self, version: Version) -> list[Expectation]:
        return [each for each in self.expect if covers(each.simgrid, version)]

    def changed(self, **keys: object) -> Manifest:
        return self.model_copy(update=keys)

    def to_toml(self) -> str:
        keys = {"format": FORMAT, **self.model_dump(exclude_defaults=True)}
        config, expectations = keys.pop("config", None), keys.pop("expect", [])
        tables = [_assignments(keys)]
        if config:
            tables.append("[config]\n" + _assignments(config))
        tables += ["[[expect]]\n" + _assignments(each) for each in expectations]
        return "\n".join(tables)


def _assignments(table: Mapping[str, Any]) -> str:
    # JSON's strings, numbers, booleans and arrays are valid TOML, but for the DEL character.
    def literal(value: object) -> str:
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")

    return "".join(
        f"{key if key.isidentifier() else literal(key)} = {literal(table[key])}\n" for key in table
    )


def line_of(text: str, word: str, after: int = 0) -> int | None:
    """The first line past `after` that has this key or string: tomllib keeps no positions."""
    word = re.escape(word)
    pattern = re.compile(rf"""^[\s\[]*{word}\s*[=\].]|^[^#]*["']{word}["']""")
    lines = enumerate(text.split("\n"), 1)
    return next((number for number, line in lines if number > after and pattern.search(line)), None)


def parse_manifest(text: str, file: str) -> Manifest:
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = int(place[1]) if place else text.rstrip().count("\n") + 1
        raise refusal(
            file, line, f"not valid TOML: {error}; text needs quotes, and so does a key with a /"
        ) from None
    if isinstance(table.get("format"), int) and table["format"] != FORMAT:
        message = f"format {table['format']!r} is not {FORMAT}, the one this smpi-repro reads; upgrade smpi-repro"
        raise refusal(file, line_of(text, "format"), message)
    try:
        manifest = Manifest.model_validate(table)
    except ValidationError as error:
        raise InputError(*(_explain(each, text, file) for each in error.errors())) from None
    faults = {name: _option_fault(name, value) for name, value in manifest.config.items()}
    for name in set(manifest.invariants or ()) & set(manifest.ignore):
        faults[name] = f"{name} is in both `invariants` and `ignore`; take it out of one"
    if problems := [
        Problem(file, line_of(text, name), fault) for name, fault in faults.items() if fault
    ]:
        raise InputError(*problems)
    return manifest


def _option_fault(name: str, value: str) -> str | None:
    if name in Manifest.model_fields:
        return f"{name} is a key of the case, not an option of SimGrid; move it above [config]"
    return options.fault(name, value)


def _explain(error: Mapping[str, Any], text: str, file: str) -> Problem:
    path, line = error["loc"], None
    in_expectation = path[0] == "expect" and len(path) > 1
    for _ in range(path[1] + 1 if in_expectation else 0):
        line = line_of(text, "expect", line or 0) or line
    key = next(part for part in reversed(path) if isinstance(part, str))
    if key != "expect" or not in_expectation:
        line = line_of(text, key, line or 0) or line
    if error["type"] == "extra_forbidden":
        known = (Expectation if in_expectation else Manifest).model_fields
        remedy = suggestion(key, known, f"the keys here are {', '.join(known)}")
        if in_expectation and key in Manifest.model_fields:
            remedy = "move it above the first table"
        return Problem(file, line, f"unknown key {excerpt(key)}; {remedy}")
    return Problem(file, line, f"{key}: {error['msg'].removeprefix('Value error, ')}")
