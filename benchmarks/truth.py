"""`trace` and `usage` beside SimGrid's own tracer, on a long run and on a large platform."""

import shutil
from pathlib import Path

from benchmarks.timing import Command, Cost, compare, measure, show
from benchmarks.workload import LONG_RUN, RANKS, halo_case, large_cluster_case, smpirun, traced_halo
from smpi_repro.base.files import write_files
from smpi_repro.case.options import L07
from smpi_repro.simgrid import replayer
from smpi_repro.simgrid.builds import find_build

ON_3_32 = ["--simgrid", "3.32"]
TRACE = ["smpi-repro", "trace", ".", "--out", "true.paje", *ON_3_32]
USAGE = ["smpi-repro", "usage", ".", *ON_3_32]


def large_platform(folder: Path) -> None:
    write_files(folder, large_cluster_case())
    replayer.compiled(find_build("3.32"))
    commands = {
        "smpirun, untraced": ["sh", "-c", f"{smpirun(8, traced=False)} 2>log"],
        "trace": TRACE,
        "usage": USAGE,
        "run --tracer solver": ["smpi-repro", "run", ".", "--tracer", "solver", *ON_3_32],
    }
    show(compare(commands, folder))


def long_run(folder: Path) -> None:
    """Leaves SimGrid's trace in the folder."""
    write_files(folder, halo_case(LONG_RUN, {}))
    replayer.compiled(find_build("3.32"))
    commands = {
        "smpirun, traced": traced_halo(),
        "smpirun, untraced": ["sh", "-c", f"{smpirun(RANKS, traced=False)} 2>log"],
        "trace": TRACE,
        "pj_dump": ["pj_dump", "-z", "-l", "9", "trace.paje"],
        "usage": USAGE,
    }
    runs = compare(commands, folder)
    show({name: runs[name] for name in ("smpirun, traced", "smpirun, untraced", "trace")})
    both = list(map(Cost.followed_by, runs["smpirun, traced"], runs["pj_dump"]))
    show({"smpirun, traced, then pj_dump": both, "usage": runs["usage"]})

    write_files(folder / "short", halo_case(500, {}))
    for rounds, place in ((500, folder / "short"), (LONG_RUN, folder)):
        megabytes = measure(_replayer_in(place), place).megabytes
        print(f"Our replayer alone takes {megabytes:.0f} MB for {rounds:,} rounds.")


def _replayer_in(folder: Path) -> Command:
    build = find_build("3.32")
    shutil.copy(replayer.compiled(build), folder / "replayer")
    variables = replayer.settings(build, {"host/model": L07}, whole_platform=True)
    assignments = [f"{name}={value}" for name, value in variables.items()]
    command = f"{smpirun(RANKS, traced=False)} {' '.join(replayer.OPTIONS)} ./replayer 2>log"
    return ["env", *assignments, "sh", "-c", command]
