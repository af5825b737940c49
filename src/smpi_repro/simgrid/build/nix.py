"""A stand-alone `shell.nix` that gives one release of SimGrid."""

from __future__ import annotations

import json
from pathlib import Path
from textwrap import indent
from typing import Any

from packaging.version import Version

from smpi_repro.simgrid.build.releases import table

# The same pin as the project's own shell.nix.
_REVISION = "5880666fd9eb563038431edb35c2d0aa595884e6"
NIXPKGS = f"""import (builtins.fetchTarball {{
    url = "https://github.com/NixOS/nixpkgs/archive/{_REVISION}.tar.gz";
    sha256 = "sha256-OURZPknrTjQrlNyxPdqzyqmU/81Wes1CUP/Ft1Rv/YI=";
  }}) {{ }}"""


def shell_for(version: Version) -> bytes:
    name = _nearest_release(version)
    caveat = ""
    if Version(name) != version:
        caveat = f" The finding was made on {version}, which is not in the table."
    return f"""\
# SimGrid {name}, for `nix-shell --pure --run "sh reproduce.sh"`.{caveat}
{{
  pkgs ? {NIXPKGS}
}}:
let
  build =
{indent(_beside("simgrid.nix").rstrip(), "    ")};
  simgrid = build {{
    inherit pkgs;
    version = {_string(name)};
    table = builtins.fromJSON {_string(json.dumps(_table_of(name)))};
    tune = builtins.toFile "tune.cmake" {_string(_beside("tune.cmake"))};
  }};
in
pkgs.mkShell {{ packages = [ simgrid ]; }}
""".encode()


def _nearest_release(version: Version) -> str:
    """The newest that is no newer than `version`, or else the oldest of all."""
    names: list[str] = sorted([*table()["nixpkgs"], *table()["releases"]], key=Version)
    no_newer = [name for name in names if Version(name) <= version]
    return no_newer[-1] if no_newer else names[0]


def _table_of(name: str) -> dict[str, Any]:
    """releases.toml without the other releases."""
    trimmed = dict(table())
    for section in ("nixpkgs", "releases"):
        trimmed[section] = {key: entry for key, entry in trimmed[section].items() if key == name}
    return trimmed


def _beside(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _string(text: str) -> str:
    """As a literal of Nix."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("${", "\\${")
    return f'"{escaped}"'
