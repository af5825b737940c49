"""What small cases cost: one, and two hundred."""

import shutil
from pathlib import Path

from benchmarks.timing import compare, show
from benchmarks.workload import smpirun
from smpi_repro.base.files import write_files
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.staging import case_files, trace_text

CASES = Path(__file__).parent.parent / "cases"


def start(folder: Path) -> None:
    shutil.copytree(CASES / "two-ranks", folder, dirs_exist_ok=True)
    # pj_dump refuses this trace near its end, where the tracer's bug shows.
    in_turn = f"python -c pass && {smpirun(2)} 2>log && ! pj_dump trace.paje"
    commands = {
        "python -c pass, smpirun, pj_dump": ["sh", "-c", in_turn],
        "--help": ["smpi-repro", "--help"],
        "run cases/two-ranks": ["smpi-repro", "run", CASES / "two-ranks"],
    }
    show(compare(commands, folder, rounds=15))


def suite(folder: Path) -> None:
    """No two cases have the same platform, so nothing can be reused between them."""
    pair = (CASES / "control-send-and-compute/platform.xml").read_bytes()
    for number in range(200):
        hosts = [f"a{number}", "b"]
        platform = {"platform.xml": pair.replace(b'"a"', b'"a%d"' % number)}
        actions = [f"compute {number + 1}e7", "send 1 0 1e6"], ["recv 0 0 1e6", "compute 2e9"]
        traces = [trace_text(rank, ["init", *own, "finalize"]) for rank, own in enumerate(actions)]
        write_files(folder / f"cases/{number}", case_files(Manifest(), platform, hosts, traces))
    one = f"cd $0 && {smpirun(2)} 2>log && pj_dump trace.paje >trace.csv"
    commands = {
        "xargs -P2: smpirun, then pj_dump": [
            "sh",
            "-c",
            f"ls -d cases/* | xargs -P2 -n1 sh -c '{one}'",
        ],
        "run --jobs 2": ["smpi-repro", "run", "cases", "--jobs", "2", "--simgrid", "3.32"],
    }
    show(compare(commands, folder, rounds=5))
