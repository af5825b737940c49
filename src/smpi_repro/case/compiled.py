"""A case on a compiled platform, which only a command line can give it."""

from __future__ import annotations

from dataclasses import replace

from smpi_repro.case.case import Outline, load_outline
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.platform import Platform
from smpi_repro.case.reading import Fetch


def load_outline_on(platform: Platform, name: str, fetch: Fetch, manifest: Manifest) -> Outline:
    """The code is none of the case's files, so nothing that copies those can pass it on."""

    def fetch_but_the_code(file: str) -> bytes | None:
        return platform.text if file == platform.file else fetch(file)

    outline = load_outline(name, fetch_but_the_code, manifest.changed(platform=platform.file))
    return outline.changed(lambda case: replace(case, platform=platform))
