"""What `run --out` and `trace --out` keep of a replay."""

from __future__ import annotations

import gzip
import shutil
from dataclasses import replace
from pathlib import Path

from smpi_repro.base.files import (
    atomic_output,
    require_unused_or_ours,
    safe_name,
    write_numbered_folder,
)
from smpi_repro.judge.result import Result
from smpi_repro.report.json_report import to_json
from smpi_repro.search.executor import Answer
from smpi_repro.simgrid import replayer

TRACE_MARKER = replayer.MARKER.encode()


def keep(answer: Answer, out: Path, *, name_the_release: bool) -> Result:
    """Write a new folder under `out`, and return the result with its path."""
    result = answer.result
    if result.build is None:  # the case could not even be read
        return result
    name = safe_name(Path(result.case).resolve().name)
    if name_the_release:
        name += f"-{result.simgrid_label}"
    files = {**answer.files, **result.variant_files, "result.json": to_json([result]).encode()}
    folder = write_numbered_folder(out / name, files)
    return replace(result, kept_in=str(folder))


def keep_trace(written: Path, out: Path) -> None:
    """Move it out of its scratch folder, compressed if the name asks for that."""
    with atomic_output(out, replace=True) as draft:
        if out.suffix == ".gz":
            with written.open("rb") as plain, gzip.open(draft, "wb", compresslevel=1) as packed:
                shutil.copyfileobj(plain, packed)
        else:
            shutil.move(written, draft)
        require_unused_or_ours(out, TRACE_MARKER)  # it may have appeared during the replay
