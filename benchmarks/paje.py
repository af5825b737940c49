"""Reading SimGrid's trace of the long run, beside pj_dump."""

import subprocess
from pathlib import Path

from benchmarks.timing import compare, measure, show
from benchmarks.workload import LONG_RUN, halo_case, traced_halo
from smpi_repro.base.files import write_files

LINT_AND_STAGE = """
from pathlib import Path
from smpi_repro.case.case import read_case
from smpi_repro.case.staging import stage
from smpi_repro.base.files import write_files
from smpi_repro.lint import lint
from smpi_repro.simgrid.build.installed import find_build

case = read_case(Path())
assert not lint(case, find_build("3.32")).problems
write_files(Path("staged"), stage(case))
"""
# SimGrid would need 54 GB for ten times the run, so its events are repeated, later, with new keys.
TEN_TIMES = r"""
$1 == 7 { ends[++count] = $0; if ($2 > span) span = $2; next }
{ print }
$1 ~ /^(9|10|12|13|15|16)$/ && $5 != "topology" { print > "body" }
END {
    close("body")
    for (round = 1; round < 10; round++) {
        while ((getline < "body") > 0) {
            $2 = sprintf("%.9f", $2 + round * span)
            if ($1 > 14) $7 = $7 "_" round
            print
        }
        close("body")
    }
    for (end = 1; end <= count; end++) { $0 = ends[end]; $2 = sprintf("%.9f", 10 * span); print }
}
"""
CHECK = ["smpi-repro", "check"]
CAPACITY = ["--invariant", "host-capacity", "--invariant", "link-capacity"]
PLATFORM = "--platform=platform.xml"


def main(folder: Path) -> None:
    _provide_trace(folder)
    with (folder / "trace.paje").open("rb") as trace:
        print(f"The trace has {sum(1 for _ in trace):,} lines and {trace.tell() / 1e6:.0f} MB.")
    commands = {
        "pj_dump -z -l 9": ["pj_dump", "-z", "-l", "9", "trace.paje"],
        "check, both capacities": [*CHECK, "trace.paje", *CAPACITY],
        "check, both capacities, --platform": [*CHECK, "trace.paje", PLATFORM, *CAPACITY],
        "check, every invariant, --platform": [*CHECK, "trace.paje", PLATFORM],
        "dump -z -l 9": ["smpi-repro", "dump", "-z", "-l", "9", "trace.paje"],
    }
    show(compare(commands, folder))
    show(compare({"lint and staging": ["python", "-c", LINT_AND_STAGE]}, folder))


def ten_times_longer(folder: Path) -> None:
    _provide_trace(folder)
    with (folder / "long.paje").open("wb") as long:
        subprocess.run(["awk", TEN_TIMES, "trace.paje"], stdout=long, cwd=folder, check=True)
    commands = {
        "check, both capacities": [*CHECK, "trace.paje", *CAPACITY],
        "the same, on ten times the trace": [*CHECK, "long.paje", *CAPACITY],
    }
    show(compare(commands, folder))


def _provide_trace(folder: Path) -> None:
    """An earlier part of the same run may have left it."""
    if not (folder / "trace.paje").exists():
        write_files(folder, halo_case(LONG_RUN, {}))
        measure(traced_halo(), folder)
