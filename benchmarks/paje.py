"""Reading the trace that `truth.long_run` leaves, beside pj_dump."""

import subprocess
from pathlib import Path

from benchmarks.timing import compare, measure, show

LINT_AND_STAGE = """
from pathlib import Path
from smpi_repro.case.model import read_case
from smpi_repro.case.staging import stage
from smpi_repro.base.files import write_files
from smpi_repro.lint import lint
from smpi_repro.simgrid.builds import find_build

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
CAPACITY = ["--invariant", "host-capacity", "--invariant", "link-capacity"]


def main(folder: Path) -> None:
    print()
    costs = {"lint and staging": measure(["python", "-c", LINT_AND_STAGE], folder)}
    show(costs, "lint and staging")

    with (folder / "trace.paje").open("rb") as trace:
        print(f"\nThe trace has {sum(1 for _ in trace):,} lines and {trace.tell() / 1e6:.0f} MB.")
    peer = "pj_dump -z -l 9"
    commands = {
        peer: [*peer.split(), "trace.paje"],
        "check, both capacities": ["smpi-repro", "check", "trace.paje", *CAPACITY],
        "check, both capacities, --platform": [
            "smpi-repro",
            "check",
            "trace.paje",
            "--platform=platform.xml",
            *CAPACITY,
        ],
        "check, every invariant, --platform": [
            "smpi-repro",
            "check",
            "trace.paje",
            "--platform=platform.xml",
        ],
        "dump -z -l 9": ["smpi-repro", "dump", "-z", "-l", "9", "trace.paje"],
    }
    show(compare(commands, folder, rounds=5), peer)

    print()
    with (folder / "long.paje").open("wb") as long:
        subprocess.run(["awk", TEN_TIMES, "trace.paje"], stdout=long, cwd=folder, check=True)
    commands = {
        "check, both capacities": commands["check, both capacities"],
        "the same, on ten times the trace": ["smpi-repro", "check", "long.paje", *CAPACITY],
    }
    show(compare(commands, folder), "check, both capacities")
