"""What `run --out` keeps of a replay."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from smpi_repro.base.files import safe_name, write_numbered_folder
from smpi_repro.judge.result import Result
from smpi_repro.report.json_report import to_json
from smpi_repro.search.executor import Answer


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
