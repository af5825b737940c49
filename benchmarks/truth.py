"""`trace` and `usage` beside SimGrid's own tracer, on a long run and on a large platform."""

from pathlib import Path

from benchmarks.timing import Cost, compare, show
from benchmarks.workload import LONG_RUN, RANKS, halo_case, large_cluster_case, smpirun, traced_halo
from smpi_repro.base.files import write_files
from smpi_repro.simgrid import replayer
from smpi_repro.simgrid.build.installed import find_build

ON_3_32 = ["--simgrid", "3.32"]
# With 3.32 on PATH. It gets the long run wrong, which these cure on 4.1+fixed.
TRACE = ["smpi-repro", "trace", ".", "--out", "true.paje"]
USAGE = ["smpi-repro", "usage", "."]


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
    for name in ("3.32", "4.1+fixed"):
        replayer.compiled(find_build(name))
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
