"""SimGrid's `--cfg` options, as far as a case, which may be a stranger's, may set them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from smpi_repro.base.errors import SmpiReproError, excerpt

PTASK_L07 = "ptask_L07"
DEFAULTS = {"host/model": PTASK_L07, "tracing/uncategorized": "yes", "tracing/precision": "12"}

# These name a file or a folder, or decide what is replayed and in which format it is traced.
_RESERVED = re.compile(
    r"path|tracing/(filename|comment-file|smpi/format.*)|model-check.*|viva/.*|jedule.*"
    r"|smpi/(tmpdir|keep-temps|np|hostfile|replay|privatize-libs|papi-events|shared-malloc-hugepage)"
    r"|.*(file|filename|dir|[/-]path)(?<!absolute-path)(?<!cutpath)"
)
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_./-]*")
# SimGrid splits a value at blanks and commas, and smpirun lets the shell expand it.
_VALUE = re.compile(r"[A-Za-z0-9_.:;+=/@-]+")


@dataclass(frozen=True)
class OptionFault:
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}"


def is_reserved(name: str) -> bool:
    return bool(_RESERVED.fullmatch(name.lower().replace("_", "-")))


def fault(name: str, value: str) -> OptionFault | None:
    """Why an option cannot be passed on, if it cannot."""
    if not _NAME.fullmatch(name):
        return OptionFault(
            f"{excerpt(name)} is not an option's name", "write it like tracing/precision"
        )
    if is_reserved(name):
        return OptionFault(
            f"the option {name} names a file or controls the replay, so smpi-repro alone sets it",
            "remove it",
        )
    if not _VALUE.fullmatch(value):
        return OptionFault(
            f"the value {excerpt(value)} of {name} could be read as several options",
            "use only letters, digits and _.:;+=/@-",
        )
    return None


def value_as_text(value: object) -> object:
    """A number or a boolean as SimGrid reads it. Anything else is returned as it is."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))  # an option that takes a whole number refuses "1000.0"
    return str(value) if isinstance(value, Real) else value


def as_text(given: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value_as_text(value)) for name, value in given.items()}


def parse(items: Iterable[str]) -> dict[str, str]:
    """Options given as `KEY:VALUE`."""
    options = {}
    for item in items:
        name, colon, value = item.partition(":")
        if not colon:
            raise SmpiReproError(
                f"--cfg {excerpt(item)}: write KEY:VALUE, such as tracing/precision:9"
            )
        options[name] = value
    return options


def overridden(items: Sequence[str]) -> Iterator[str]:
    """A warning for each `KEY:VALUE` that a later one replaces with another value."""
    last = parse(items)
    for item in dict.fromkeys(items):
        name, _, value = item.partition(":")
        if value != last[name]:
            yield f"--cfg {name}: {excerpt(value)} is overridden by a later {excerpt(last[name])}"
