"""Ten times the ranks, and ten times the hosts: time must grow no faster."""

from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import Command, compare, measure, show
from benchmarks.workload import crowded_case, smpirun
from smpi_repro.base.files import write_files

SIZES = 1_000, 10_000  # ranks

COMMANDS: dict[str, Callable[[str], Command]] = {
    "pj_dump": lambda case: ["pj_dump", "-z", f"{case}/trace.paje"],
    "check": lambda case: ["smpi-repro", "check", f"{case}/trace.paje"],
    "report": lambda case: ["smpi-repro", "report", f"{case}/trace.paje", "--out", "page.html"],
    "run": lambda case: ["smpi-repro", "run", case, "--simgrid", "3.32"],
}


def more_ranks(folder: Path) -> None:
    print("Four hosts, each over its capacity.")
    _compare_sizes(folder, lambda ranks: 4, ["pj_dump", "check", "report"])


def more_hosts(folder: Path) -> None:
    print("A host for every two ranks, each over its capacity.")
    _compare_sizes(folder, lambda ranks: ranks // 2, ["pj_dump", "check", "report", "run"])


def _compare_sizes(folder: Path, hosts_for: Callable[[int], int], names: list[str]) -> None:
    for ranks in SIZES:
        case = f"{ranks}-on-{hosts_for(ranks)}"
        write_files(folder / case, crowded_case(ranks, hosts_for(ranks)))
        # SimGrid's topology is quadratic, and its private copies end at about 9,000 ranks.
        at_scale = "--cfg=tracing/platform/topology:no -no-privatize"
        measure(["sh", "-c", f"{smpirun(ranks)} {at_scale} 2>log"], folder / case)
        commands = {f"{name}, {ranks:,} ranks": COMMANDS[name](case) for name in names}
        show(compare(commands, folder, rounds=5))
