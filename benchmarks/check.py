"""`usage` and `trace`, with their check, beside the plain replay, and as the run grows."""

import shutil
from itertools import product
from pathlib import Path

from benchmarks.timing import Command, compare, measure, show
from benchmarks.workload import LONG_RUN, RANKS, halo_case, smpirun, spread_halo_case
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
        else:
            commands["usage"] = ["smpi-repro", "usage", ".", "--simgrid", name]
            commands["trace"] = ["smpi-repro", "trace", ".", "--simgrid", name, "--out", "t.paje"]
        show(compare(commands, place, rounds=5))
        shutil.rmtree(place)


def at_scale(folder: Path) -> None:
    """Ten times the actions, and then 32 times the ranks. Each is under the default model."""
    replayer.compiled(find_build("4.1+fixed"))
    longer = halo_case(10 * LONG_RUN, {"host/model": "default"})
    for ranks, files, rounds in ((RANKS, longer, 1), (1024, spread_halo_case(1024, 40), 3)):
        write_files(folder / str(ranks), files)
        plain = smpirun(ranks, traced=False, simgrid="4.1+fixed", model="default")
        commands = {
            f"{ranks:,} ranks: smpirun, untraced": ["sh", "-c", f"{plain} 2>log"],
            "usage": ["smpi-repro", "usage", ".", "--simgrid", "4.1+fixed"],
        }
        show(compare(commands, folder / str(ranks), rounds))


def _replayer_in(folder: Path, simgrid: str, model: str) -> Command:
    build, options = find_build(simgrid), Options({"host/model": model})
    shutil.copy(replayer.compiled(build), folder / "replayer")
    (folder / replayer.LOG_FOLDER).mkdir()
    wanted = replayer.Wanted(rules=rules_of(options, build).as_settings())
    variables = replayer.settings(build, options, wanted)
    plain = smpirun(RANKS, traced=False, simgrid=simgrid, model=model)
    command = f"{plain} {' '.join(replayer.OPTIONS)} ./replayer 2>log"
    return ["env", *(f"{name}={value}" for name, value in variables.items()), "sh", "-c", command]
