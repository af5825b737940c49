"""Parquet, for data frames."""

from __future__ import annotations

import io
from pathlib import Path

from smpi_repro.paje.tables import Trace


def write_parquet(trace: Trace, folder: Path) -> None:
    folder.mkdir()
    for name in ("containers", "states", "variables", "links", "events"):
        # Polars would report a full disk as an error of its own, and not as an OSError.
        content = io.BytesIO()
        getattr(trace, name).write_parquet(content)
        (folder / f"{name}.parquet").write_bytes(content.getbuffer())
