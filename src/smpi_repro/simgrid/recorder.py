"""Run a program under `smpirun -trace-ti`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.simgrid import dialect, log
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.smpirun import run_smpirun
from smpi_repro.simgrid.watchdog import Limits

_SPLIT_BY_SMPIRUN = re.compile(r"[\s*?\[]|^$")


def record_program(
    build: Build,
    folder: Path,
    command: Sequence[Path | str],
    ranks: int,
    options: Mapping[str, str],
    timeout: float,
    variables: Mapping[str, str],
) -> tuple[list[bytes], str]:
    """Each rank's trace, and the program's output. `folder` has platform.xml and hostfile.

    The program runs in the working directory, where its own files are.
    """
    program, *arguments = command
    for argument in map(str, arguments):
        if _SPLIT_BY_SMPIRUN.search(argument):
            raise SmpiReproError(
                f"smpirun would split or expand the argument {excerpt(argument)}; "
                "pass it another way"
            )
    if re.search(r"[\s*?\[,:]", str(folder)):
        raise SmpiReproError(
            f"smpirun cannot work in {folder}; set TMPDIR to a path with no spaces or punctuation"
        )
    (folder / "tmp").mkdir()
    (folder / "tmp/program").symlink_to(program)
    settings = {"tracing/smpi/sleeping": "yes", **dialect.in_its_words(build, options)}
    if dialect.lacking_action(build, "sleep"):
        del settings["tracing/smpi/sleeping"]
    smpirun: list[Path | str] = [
        *("-np", str(ranks)),
        *("-platform", folder / "platform.xml"),
        *("-hostfile", folder / "hostfile"),
        *("-trace-ti", "-trace-file", folder / "recorded"),
        *(f"--cfg={name}:{value}" for name, value in settings.items()),
        "--log=xbt_cfg.thres:warning",
        folder / "tmp/program",
        *arguments,
    ]
    watched = run_smpirun(
        build,
        smpirun,
        Limits(timeout),
        folder=None,
        variables={**variables, "TMPDIR": str(folder / "tmp")},
    )
    if watched.exceeded:
        remedy = "raise --timeout" if watched.exceeded == "time" else "record a smaller run"
        raise SmpiReproError(
            f"the program ran out of {watched.exceeded}, and nothing was recorded; {remedy}"
        )
    if watched.status or log.is_deadlock(watched.output):
        said = log.fatal_message(watched.output) or "\n".join(watched.output.splitlines()[-10:])
        raise SmpiReproError(
            f"the program failed with status {watched.status}, and nothing was recorded:\n{said}"
        )
    return _traces_by_rank(folder / "recorded_files", ranks), watched.output


def _traces_by_rank(folder: Path, ranks: int) -> list[bytes]:
    # SimGrid names the files by process id, which is not the rank. Their lines have the rank.
    by_rank = {}
    for path in folder.glob("*"):
        content = path.read_bytes().replace(b" \n", b"\n")
        if rank := re.match(rb"\d+", content):
            by_rank[int(rank[0])] = content
    if sorted(by_rank) != list(range(ranks)):
        raise SmpiReproError(
            f"{len(by_rank)} of {ranks} ranks left a trace; every rank must call MPI_Init"
        )
    return [by_rank[rank] for rank in range(ranks)]
