"""For simgrid.nix, which runs it in its own copy of the source, with PREFIX and each FIX."""

from __future__ import annotations

import sys
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.simgrid.build.fixes import chosen_fixes
from smpi_repro.simgrid.build.prefixes import record_fixes
from smpi_repro.simgrid.build.sources import with_fixes


def fix_in_place(source: Path, prefix: Path, names: list[str]) -> None:
    fixes = chosen_fixes(names)
    for name, content in with_fixes(source, fixes).edited.items():
        (source / name).write_bytes(content)
    prefix.mkdir(parents=True, exist_ok=True)
    record_fixes(prefix, fixes)


if __name__ == "__main__":
    try:
        fix_in_place(Path.cwd(), Path(sys.argv[1]), sys.argv[2:])
    except SmpiReproError as error:
        sys.exit(str(error))
