"""Tell the files of an OTF2 archive, with no library.

An archive is an anchor file, NAME.otf2. Beside it are NAME.def and the folder NAME, in which each
thread has a .def and a .evt.
"""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

from smpi_repro.base.errors import InputError, refusal

SUFFIX = ".otf2"
ANCHOR_SIGNATURE = rb"\x03[\x23\x42]OTF2\x00"  # its second byte tells the byte order


def is_anchor(path: Path) -> bool:
    try:
        if not path.is_file():  # reading a pipe would use it up
            return False
        with path.open("rb") as file:
            return bool(re.match(ANCHOR_SIGNATURE, file.read(8)))
    except OSError:
        return False


def anchor_of(path: Path) -> Path | None:
    """For any file of an archive, and for either of its folders."""
    candidates = [path]
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        candidates += [*sorted(path.glob(f"*{SUFFIX}")), Path(f"{path}{SUFFIX}")]
    elif path.suffix in (".def", ".evt"):
        candidates += [path.with_suffix(SUFFIX), Path(f"{path.parent}{SUFFIX}")]
    return next(filter(is_anchor, candidates), None)


def import_command_for(anchor: Path, folder: Path = Path("my-case")) -> str:
    return shlex.join(["smpi-repro", "import", str(folder), "--otf2", str(anchor)])


def how_to_import(anchor: Path) -> str:
    return f"this is an OTF2 archive; first make a case of it, with `{import_command_for(anchor)}`"


def refuse_otf2(path: Path) -> None:
    if anchor := anchor_of(path):
        raise refusal(path, None, how_to_import(anchor))


def damaged(file: Path, fault: str) -> InputError:
    remedy = "copy the archive's whole folder again, or trace a run that ends normally"
    return refusal(file, None, f"the OTF2 archive is incomplete or damaged: {fault}; {remedy}")
