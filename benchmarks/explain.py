"""`explain` beside the five replays that it makes."""

import shlex
from pathlib import Path

from benchmarks.timing import compare, show
from benchmarks.workload import LONG_RUN, RANKS, halo_case, smpirun
from smpi_repro.analysis.explain.what_if import WHAT_IFS
from smpi_repro.base.files import write_files
from smpi_repro.base.processes import available_cores
from smpi_repro.case.case import case_from_files
from smpi_repro.evidence.replaying import replaying
from smpi_repro.evidence.rescaling import rescaled
from smpi_repro.evidence.workspace import Workspace
from smpi_repro.simgrid import replayer
from smpi_repro.simgrid.build.installed import find_build
from smpi_repro.simgrid.progress import start_pulse

CONFIG = {"host/model": "default"}  # under which 3.32 gets the run right, and needs no cure
EXPLAIN = ["smpi-repro", "explain", "case", "--simgrid", "3.32"]


def main(folder: Path) -> None:
    write_files(folder / "case", halo_case(LONG_RUN, CONFIG))
    logged, plain = _replays(folder)
    commands = {"its five replays": logged, "the same by plain smpirun": plain, "explain": EXPLAIN}
    runs = compare(commands, folder)
    for peer in ("its five replays", "the same by plain smpirun"):
        show({name: runs[name] for name in (peer, "explain")})


def ten_times_longer(folder: Path) -> None:
    commands = {}
    for rounds in (LONG_RUN, 10 * LONG_RUN):
        write_files(folder / str(rounds), halo_case(rounds, CONFIG))
        commands[f"explain, {rounds:,} rounds"] = [*EXPLAIN[:2], str(rounds), *EXPLAIN[3:]]
    show(compare(commands, folder, rounds=1))


def _replays(folder: Path) -> tuple[list[str], list[str]]:
    """With our replayer, and with SimGrid's. As in `explain`, the first runs alone."""
    build, small = find_build("3.32"), case_from_files("small", halo_case(1, CONFIG))
    with replaying(small, build, tracer="solver") as replay:
        cases = [small, *(rescaled(replay.solver, what_if.scaling) for what_if in WHAT_IFS)]
    for number, case in enumerate(cases):
        own = folder / str(number)
        workspace = Workspace(case, build, own)
        files = {name: text for name, text in workspace.inputs.items() if "traces/" not in name}
        options = [
            f"--cfg={it[0]}:{it[1]}" for it in workspace.options.items() if "network/" in it[0]
        ]
        plain = " ".join([smpirun(RANKS, traced=False, model="default"), *options])
        wanted = replayer.Wanted(trace=False, rules=workspace.certificate_rules)
        settings = replayer.settings(build, workspace.options, wanted).items()
        variables = shlex.join(f"{name}={value}" for name, value in settings)
        ours = shlex.join([*replayer.OPTIONS, str(replayer.compiled(build))])
        scripts = {
            "plain": plain,
            "logged": f"mkdir activity; env {variables} {plain} {ours} && rm -r activity",
        }
        write_files(own, files | {name: text.encode() for name, text in scripts.items()})
        (own / "traces").symlink_to(folder / "case/traces")
        (own / "tmp").mkdir()
        start_pulse(own)

    def all_five(script: str) -> list[str]:
        one = f"xargs -P{available_cores()} -I@ sh -c 'cd @; sh {script}'"
        return ["sh", "-c", f"echo 0 | {one} && seq {len(WHAT_IFS)} | {one}"]

    return all_five("logged"), all_five("plain")
