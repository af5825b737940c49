"""Our builds of SimGrid, stock and fixed, beside Debian's, on the long run."""

import sys
from pathlib import Path

from benchmarks.timing import Command, compare, show
from benchmarks.workload import RANKS, explicit_halo_case
from smpi_repro.base.files import write_files
from smpi_repro.base.processes import available_cores
from smpi_repro.simgrid import smpirun
from smpi_repro.simgrid.build.compiling import install_release
from smpi_repro.simgrid.build.fixes import ALL, WRITTEN_FOR, chosen_fixes
from smpi_repro.simgrid.build.installed import find_build
from smpi_repro.simgrid.build.releases import find_release

_SHORT_RUN = 1000  # rounds, which leave time to repeat them
_TRACING = (
    "-trace -trace-file trace.paje --cfg=tracing/uncategorized:yes "
    "--cfg=tracing/smpi/computing:yes --cfg=tracing/precision:9"
)
_L07 = f"-wrapper 'sh {smpirun.WRAPPER_FILE}' --cfg=host/model:ptask_L07"


def main(folder: Path) -> None:
    prefixes = {
        "Debian's 3.32": find_build("3.32").prefix,
        WRITTEN_FOR: _installed([]),
        f"{WRITTEN_FOR}+fixed": _installed([ALL]),
    }

    def replays(options: str) -> dict[str, Command]:
        inputs = f"-replay trace_files.txt -np {RANKS} -platform platform.xml -hostfile hostfile"
        return {
            name: ["sh", "-c", f"{prefix}/bin/smpirun {inputs} {options} 2>log"]
            for name, prefix in prefixes.items()
        }

    wrapper = {smpirun.WRAPPER_FILE: smpirun.WRAPPER.encode()}
    write_files(folder / "short", explicit_halo_case(_SHORT_RUN) | wrapper)
    for model, options in (("ptask_L07", _L07), ("the default model", "")):
        for tracing in ("", _TRACING):
            print(f"{_SHORT_RUN} rounds under {model}, {'traced' if tracing else 'untraced'}")
            show(compare(replays(f"{options} {tracing}"), folder / "short", rounds=5))


def _installed(fixes: list[str]) -> Path:
    print(
        f"Building SimGrid {WRITTEN_FOR} with the fixes {fixes}, unless it is there.",
        file=sys.stderr,
    )
    return install_release(
        find_release(WRITTEN_FOR),
        optimise=True,
        jobs=available_cores(),
        on_progress=lambda *_: None,
        bug_fixes=chosen_fixes(fixes),
    )
