"""`trace` and `usage` beside SimGrid's own tracer, on a long run and on a large platform."""

import shutil
from pathlib import Path

from benchmarks.timing import Command, compare, measure, show
from benchmarks.workload import RANKS, halo_case, large_cluster_case, smpirun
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
    show(compare(commands, folder, rounds=5), "smpirun, untraced")


def long_run(folder: Path) -> None:
    """Leaves SimGrid's trace in the folder."""
    write_files(folder, halo_case(5000, {}))
    replayer.compiled(find_build("3.32"))
    options = "--cfg=tracing/smpi/computing:yes --cfg=tracing/precision:9"
    traced = measure(["sh", "-c", f"{smpirun(RANKS)} {options} 2>log"], folder)
    untraced = measure(["sh", "-c", f"{smpirun(RANKS, traced=False)} 2>log"], folder)
    dumped = measure(["pj_dump", "-z", "-l", "9", "trace.paje"], folder)
    ours = compare({"trace": TRACE, "usage": USAGE}, folder)
    peers = {"smpirun, traced": traced, "smpirun, untraced": untraced}
    show(peers | {"trace": ours["trace"]}, "smpirun, traced")
    both = "smpirun, traced, then pj_dump"
    show({both: traced.followed_by(dumped), "usage": ours["usage"]}, both)

    write_files(folder / "short", halo_case(500, {}))
    costs = {
        "our replayer alone, 500 rounds": measure(_replayer_in(folder / "short"), folder / "short"),
        "our replayer alone, 5,000 rounds": measure(_replayer_in(folder), folder),
    }
    show(costs, "our replayer alone, 500 rounds")


def _replayer_in(folder: Path) -> Command:
    build = find_build("3.32")
    shutil.copy(replayer.compiled(build), folder / "replayer")
    variables = replayer.settings(build, {"host/model": L07}, whole_platform=True)
    assignments = [f"{name}={value}" for name, value in variables.items()]
    command = f"{smpirun(RANKS, traced=False)} {' '.join(replayer.OPTIONS)} ./replayer 2>log"
    return ["env", *assignments, "sh", "-c", command]
