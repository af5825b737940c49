"""Changes to a case that make a known bug vanish."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, field
from typing import TYPE_CHECKING

from smpi_repro.base.lazy import if_known
from smpi_repro.base.records import record
from smpi_repro.bugs.functions import function_named
from smpi_repro.simgrid.options import is_on

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

FULL_UPDATE_OPTIONS = {"network/optim": "Full", "network/maxmin-selective-update": "no"}
_PLATFORM_TRACING = (
    "tracing/uncategorized",
    "tracing/categorized",
    "tracing/platform",
    "tracing/smpi/group",
)


@record
class Cure:
    """The `cure` of a sign in a `bug.toml`."""

    _: KW_ONLY
    folder: str
    options: Mapping[str, str] = field(default_factory=dict)
    # Options too, whose values are SimGrid's own: a case that does not set them needs no cure.
    defaults: Mapping[str, str] = field(default_factory=dict)
    edit: str = ""  # a function from a case to another, or to None if it has nothing of the kind
    change: str = ""  # what the edit does, to follow "it vanishes with"

    @property
    def settings(self) -> dict[str, str]:
        return {**self.options, **self.defaults}

    @property
    def wording(self) -> str:
        settings = [f"`{name}:{value}`" for name, value in self.settings.items()]
        return " and ".join([self.change, *settings] if self.change else settings)

    def apply(self, case: Case) -> Case | None:
        """None where it would change nothing."""
        if self.edit:
            edit = function_named(self.edit, self.folder, "cure")
            edited: Case | None = if_known(lambda: edit(case))  # a platform may have no XML
            return edited and edited.with_options(self.settings)
        present = {**self.defaults, **case.options_in_force}
        if all(_means(present.get(name), value) for name, value in self.settings.items()):
            return None
        return case.with_options(self.settings)


def _means(text: str | None, value: str) -> bool:
    """SimGrid has several words for no."""
    return text == value or (text is not None and value == "no" and not is_on(text))


def without_platform_tracing(case: Case) -> Case:
    return case.with_options(dict.fromkeys(_PLATFORM_TRACING, "no"))


def without_detached_sends(case: Case) -> Case:
    return case.with_options({"smpi/send-is-detached-thresh": "0", "smpi/async-small-thresh": "0"})


def with_full_updates(case: Case, selective: str = "no") -> Case:
    return case.with_options(FULL_UPDATE_OPTIONS | {"network/maxmin-selective-update": selective})
