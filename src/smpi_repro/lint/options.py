"""Options that SimGrid accepts, and that change nothing under the model that replays the case."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from smpi_repro.base.errors import Problem
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import Options

if TYPE_CHECKING:
    from smpi_repro.case.case import Case


def check_options(case: Case, build: Build) -> Iterator[Problem]:
    options, platform = Options(case.options_in_force), case.platform
    for name in case.manifest.config:
        if message := _why_idle(name, options, build):
            yield replace(case.manifest_problem(name, message), severity="warning")
    if platform is None:
        return
    for name, value in platform.config.items():
        message = _why_idle(name, options, build)
        if not message and name == "network/model" and value != options[name]:
            message = (
                f"{name} has no effect in a platform, since smpirun sets it to {options[name]}; "
                "put it in the [config] of case.toml"
            )
        if message and name not in case.manifest.config:
            yield Problem(platform.file, platform.line_of_option(name), message, "warning")


def _why_idle(name: str, options: Options, build: Build) -> str | None:
    model = options.model.value if options.is_l07 else f"network/model:{options['network/model']}"
    if not options.is_read_by_the_model(name):
        other = 'set host/model to "default"' if options.is_l07 else "choose a model that reads it"
        return f"the option {name} has no effect under {model}; remove it, or {other}"
    if instead := options.name_read_instead(name, build.version):
        return f"on SimGrid {build.name}, {name} has no effect under {model}; write {instead}"
    return None
