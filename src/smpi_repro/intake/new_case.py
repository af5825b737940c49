"""The one way to make a case of a program's run, wherever we learnt of that run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from smpi_repro.base.files import write_new_folder
from smpi_repro.base.records import record
from smpi_repro.case.case import DEFAULT, Case, case_from_files
from smpi_repro.case.compiled import load_outline_on
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.platform import PROLOGUE, Platform, quoted
from smpi_repro.case.platform_reading import read_platform
from smpi_repro.case.reading import Reader
from smpi_repro.case.staging import case_files, platform_files
from smpi_repro.simgrid.options import Options

DEFAULT_SPEED = "1Gf"
# Drawing the topology takes time that is quadratic in the hosts, and on some releases it crashes
# in this zone.
DEFAULT_PLATFORMS_OPTIONS = {Options.draws_topology.name: "no"}
SWITCH = quoted("the-switch")


@record
class NewCase:
    manifest: Manifest
    platform: Platform
    hosts: Sequence[str]  # by rank
    traces: Sequence[bytes] = ()  # by rank, or one that all share

    def files(self) -> dict[str, bytes]:
        return case_files(self.manifest, platform_files(self.platform), self.hosts, self.traces)

    def loaded(self, name: str) -> Case:
        """As it will be read back."""
        files = self.files()
        if self.platform.library:
            return load_outline_on(self.platform, name, files.get, self.manifest).whole()
        return case_from_files(name, files)

    def write(self, folder: Path) -> None:
        write_new_folder(folder, self.files())


def notes_on(platform: Platform) -> list[str]:
    if not platform.library:
        return []
    return [f"a compiled platform is code, so no case holds it; pass --platform {platform.file}"]


def with_its_model(config: Mapping[str, str], platform: Platform) -> dict[str, str]:
    """A case would take ptask_L07 where the user's command takes SMPI's default model."""
    model = Options.host_model
    return dict(config) if model.name in platform.config else {model.name: model.default, **config}


def default_platform(hosts: Sequence[str]) -> Platform:
    """Each host on its own link to one switch, a host: 4.1 cannot trace <cluster> or <router>."""
    links = {quoted(host): quoted(f"{host}-link") for host in hosts}
    lines = [f'<host id={host} speed="{DEFAULT_SPEED}"/>' for host in [*links, SWITCH]]
    lines += [f'<link id={link} bandwidth="1.25GBps" latency="1us"/>' for link in links.values()]
    for host, link in links.items():
        lines.append(f"<route src={host} dst={SWITCH}><link_ctn id={link}/></route>")
    return star(lines)


def star(lines: Sequence[str]) -> Platform:
    """From hosts, links, and the routes between each host and the switch."""
    body = "".join(f"    {line}\n" for line in lines)
    zone = f'  <zone id="star" routing="DijkstraCache">\n{body}  </zone>\n'
    text = f'{PROLOGUE}<platform version="4.1">\n{zone}</platform>\n'
    return read_platform(DEFAULT.platform, Reader("", {DEFAULT.platform: text.encode()}.get))
