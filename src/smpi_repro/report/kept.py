"""What `run --out` keeps of a replay."""

from __future__ import annotations

from smpi_repro.judge.pipeline import Replay
from smpi_repro.report.json_report import to_json
from smpi_repro.simgrid.probe import LOAD_FILE
from smpi_repro.simgrid.script import rerun_files
from smpi_repro.simgrid.smpirun import TRACE_FILE


def kept_files(replayed: Replay) -> dict[str, bytes]:
    result, run = replayed.result, replayed.run
    files = {"result.json": to_json([result]).encode()}
    if run is None:
        return files
    workarounds = run.case.manifest.workarounds
    script = rerun_files(
        run.execution, result.simgrid or "", name="rerun.sh", folder=".", workarounds=workarounds
    )
    outputs = {
        name: (run.folder / name).read_bytes()
        for name in (TRACE_FILE, LOAD_FILE)
        if (run.folder / name).exists()
    }
    return {
        **run.inputs,
        **files,
        **script,
        **outputs,
        "smpirun.log": run.execution.output.encode(),
    }
