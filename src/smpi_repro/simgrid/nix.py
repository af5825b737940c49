"""A stand-alone `shell.nix` that gives one release of SimGrid."""

from __future__ import annotations

import json
from pathlib import Path
from textwrap import indent

from packaging.version import Version

from smpi_repro.simgrid.releases import releases, table

# The same pin as the project's own shell.nix.
NIXPKGS = """import (builtins.fetchTarball {
    url = "https://github.com/NixOS/nixpkgs/archive/5880666fd9eb563038431edb35c2d0aa595884e6.tar.gz";
    sha256 = "sha256-OURZPknrTjQrlNyxPdqzyqmU/81Wes1CUP/Ft1Rv/YI=";
  }) { }"""


def _string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("${", "\\${") + '"'


def shell_for(version: Version) -> bytes:
    whole, here = table(), Path(__file__).parent
    names = sorted([*whole["nixpkgs"], *(release.name for release in releases())], key=Version)
    name = [names[0], *(each for each in names if Version(each) <= version)][-1]
    caveat = (
        ""
        if Version(name) == version
        else f" The finding was made on {version}, which is not in the table."
    )
    needed = whole | {
        key: {name: whole[key][name]} if name in whole[key] else {}
        for key in ("nixpkgs", "releases")
    }
    return f"""\
# SimGrid {name}, for `nix-shell --pure --run "sh reproduce.sh"`.{caveat}
{{
  pkgs ? {NIXPKGS}
}}:
let
  build =
{indent((here / "simgrid.nix").read_text().rstrip(), "    ")};
  simgrid = build {{
    inherit pkgs;
    version = {_string(name)};
    table = builtins.fromJSON {_string(json.dumps(needed))};
    tune = builtins.toFile "tune.cmake" {_string((here / "tune.cmake").read_text())};
  }};
in
pkgs.mkShell {{ packages = [ simgrid ]; }}
""".encode()
