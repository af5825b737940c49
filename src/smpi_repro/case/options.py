"""SimGrid's `--cfg` options, as far as a case, which may be a stranger's, may set them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.base.numbers import number
from smpi_repro.base.records import record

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

# Spellings that SimGrid has dropped, with today's. `simgrid.options` has what each release takes.
_RENAMED = {
    "workstation/model": "host/model",
    "workstation-model": "host/model",
    "network-model": "network/model",
    "cpu-model": "cpu/model",
    "TCP-gamma": "network/TCP-gamma",
    "smpi/running-power": "smpi/host-speed",
    "smpi/privatize-global-variables": "smpi/privatization",
    "smpi/use-shared-malloc": "smpi/shared-malloc",
    "smpi/async-small-thres": "smpi/async-small-thresh",
    "smpi/send-is-detached-thres": "smpi/send-is-detached-thresh",
    "tracing/msg/process": "tracing/actor",
    "tracing/msg/vm": "tracing/vm",
    "simix/breakpoint": "debug/breakpoint",
    "clean-atexit": "debug/clean-atexit",
    "verbose-exit": "debug/verbose-exit",
    "precision/bmf": "bmf/precision",  # an alias that only later releases have
}
# Words were joined by underscores until 3.13. These went the other way, or were never changed.
_WITH_UNDERSCORES = (
    *("smpi/reduce_scatter", "tracing/disable_link", "tracing/disable_power"),
    "storage/max_file_descriptors",
)
_RENAMED |= {name.replace("_", "-"): name for name in _WITH_UNDERSCORES}
_ONCE_BOOLEAN = {"true": "yes", "on": "yes", "false": "no", "off": "no"}
_RENAMED_VALUES = {
    "network/model": {"NS3": "ns-3"},
    "plugin": {"Energy": "host_energy", "Load": "host_load"},
    "smpi/privatization": _ONCE_BOOLEAN,
    "smpi/shared-malloc": _ONCE_BOOLEAN,
}


def translation(name: str, value: str) -> tuple[str, str]:
    """An option as it is written today.

    >>> translation("smpi/running_power", "1e9"), translation("plugin", "Energy")
    (('smpi/host-speed', '1e9'), ('plugin', 'host_energy'))
    """
    name = name.replace("_", "-")
    name = _RENAMED.get(name, name)
    # SimGrid's ChangeLog advises smpi/simulate-computation:no, under which a replay does no work.
    if name == "smpi/cpu-threshold" and number(value) < 0:
        return name, "1e300"
    return name, _RENAMED_VALUES.get(name, {}).get(value, value)


def translated(given: Mapping[str, str]) -> dict[str, str]:
    """Of two spellings of one option, the last wins."""
    return dict(translation(name, value) for name, value in given.items())


def translations(given: Mapping[str, str]) -> Iterator[str]:
    """What `translated` changes, in words."""
    for name, value in given.items():
        new_name, new_value = translation(name, value)
        if new_value != value:
            yield f"the option {name}:{value} (now {new_name}:{new_value})"
        elif new_name != name:
            yield f"the option {name} (now {new_name})"


def spellings(name: str) -> list[str]:
    """Those under which a file may have an option, today's first."""
    names = [name, *(old for old, new in _RENAMED.items() if new == name)]
    return [*names, *(spelling.replace("-", "_") for spelling in names)]


@record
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
