"""Each of SimGrid's example platforms that replays at all can be traced."""

import json
import subprocess
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from smpi_repro.base.files import scratch_folder, write_files
from smpi_repro.base.processes import available_cores
from smpi_repro.case.staging import trace_text
from smpi_repro.simgrid import log
from tools.proof.builds import fixed, pristine, smpi_repro

# So little work, since some hosts do a few flop/s and are soon turned off.
_COMPUTING = [["compute 1"], ["compute 2"]]
_TALKING = [["compute 1", "send 1 0 1e5"], ["compute 2", "recv 0 0 1e5"]]
_TRACING = ["-trace", "-trace-file", "trace.paje", "--cfg=tracing/uncategorized:yes"]
_TRACES, _NO_REPLAY = "trace", "do not replay untraced"


def example_platforms(folder: Path) -> Iterator[str]:
    prefix, platforms = fixed(), sorted(pristine(folder).glob("examples/platforms/*.xml"))
    with ThreadPoolExecutor(available_cores()) as pool:
        outcomes = list(pool.map(lambda platform: _outcome(platform, prefix), platforms))
    for platform, outcome in zip(platforms, outcomes, strict=True):
        if outcome == _NO_REPLAY:
            print(f"{platform.name} does not replay untraced")
        elif outcome != _TRACES:
            yield f"{platform.name}: {outcome}"
    print(f"Of {len(platforms)} platforms, {Counter(outcomes)[_TRACES]} trace")


def _outcome(platform: Path, prefix: Path) -> str:
    """Some have no route between their first two hosts, and there the ranks only compute."""
    for workload in (_TALKING, _COMPUTING):
        with scratch_folder() as scratch:
            traces = {
                f"{rank}.txt": trace_text(rank, ["init", *actions, "finalize"])
                for rank, actions in enumerate(workload)
            }
            write_files(scratch, {**traces, "list": b"0.txt\n1.txt\n"})
            untraced = _replay(platform, prefix, scratch)
            if untraced.returncode == 0 and not log.is_deadlock(untraced.stderr):
                return _fault_in_tracing(platform, prefix, scratch) or _TRACES
    return _NO_REPLAY


def _replay(
    platform: Path, prefix: Path, folder: Path, *options: str
) -> subprocess.CompletedProcess[str]:
    command = [prefix / "bin/smpirun", "-replay", "list", "-np", "2", "-platform", platform]
    return subprocess.run([*command, *options], cwd=folder, capture_output=True, text=True)


def _fault_in_tracing(platform: Path, prefix: Path, folder: Path) -> str | None:
    traced = _replay(platform, prefix, folder, *_TRACING)
    if traced.returncode:
        return f"tracing exits {traced.returncode}: {traced.stderr[-600:]}"
    dumped = subprocess.run(
        ["pj_dump", "-q", "trace.paje"], cwd=folder, capture_output=True, text=True
    )
    if dumped.returncode:
        return f"pj_dump refuses its trace: {dumped.stderr[:300]}"
    check = ["check", folder / "trace.paje", "--platform", platform, "--simgrid", prefix, "--json"]
    [result] = json.loads(smpi_repro(*check).stdout)["results"]
    return "; ".join(result["reasons"]) if result["verdict"] in ("fail", "invalid") else None
