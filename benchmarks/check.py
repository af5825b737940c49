"""`usage` with its check beside the plain replay, and the simulator's memory as the run grows."""

import shutil
from itertools import product
from pathlib import Path

from benchmarks.timing import Command, compare, measure, show
from benchmarks.workload import LONG_RUN, RANKS, halo_case, smpirun
from smpi_repro.base.files import write_files
from smpi_repro.case.options import PTASK_L07
from smpi_repro.evidence.coverage import rules_of
from smpi_repro.simgrid import replayer
from smpi_repro.simgrid.build.installed import find_build
from smpi_repro.simgrid.options import Options

BUILDS = "3.32", "4.1+fixed"


def main(folder: Path) -> None:
    """3.32 is on PATH. Under ptask_L07 it gets the long run wrong."""
    for name in BUILDS:
        replayer.compiled(find_build(name))
    for name, model in product(BUILDS, (PTASK_L07, "default")):
        for rounds in (LONG_RUN // 10, LONG_RUN):
            place = folder / f"{name}-{model}-{rounds}"
            write_files(place, halo_case(rounds, {"host/model": model}))
            megabytes = measure(_replayer_in(place, name, model), place).megabytes
            print(f"Our replayer alone takes {megabytes:.0f} MB for {rounds:,} rounds.")
        plain = smpirun(RANKS, traced=False, simgrid=name, model=model)
        commands = {f"{name}, {model}: smpirun, untraced": ["sh", "-c", f"{plain} 2>log"]}
        if (name, model) == ("3.32", PTASK_L07):
            commands["usage, cured on 4.1+fixed"] = ["smpi-repro", "usage", "."]
            refused = "smpi-repro usage . --simgrid 3.32; test $? = 3"
            commands["usage, with no cure"] = ["sh", "-c", refused]
        else:
            commands["usage"] = ["smpi-repro", "usage", ".", "--simgrid", name]
        show(compare(commands, place))
        shutil.rmtree(place)


def _replayer_in(folder: Path, simgrid: str, model: str) -> Command:
    build, options = find_build(simgrid), Options({"host/model": model})
    shutil.copy(replayer.compiled(build), folder / "replayer")
    (folder / replayer.LOG_FOLDER).mkdir()
    wanted = replayer.Wanted(rules=rules_of(options, build).as_settings())
    variables = replayer.settings(build, options, wanted)
    plain = smpirun(RANKS, traced=False, simgrid=simgrid, model=model)
    command = f"{plain} {' '.join(replayer.OPTIONS)} ./replayer 2>log"
    return ["env", *(f"{name}={value}" for name, value in variables.items()), "sh", "-c", command]
