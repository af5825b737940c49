"""An `mpirun` or `mpiexec` whose name does not tell whether it is Open MPI's or Hydra."""

from __future__ import annotations

from contextlib import suppress

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.intake.launchers.hydra import HYDRA
from smpi_repro.intake.launchers.launcher import (
    CommandLine,
    Deployment,
    Launcher,
    Meaning,
    flags,
    valued,
)
from smpi_repro.intake.launchers.open_mpi import OPEN_MPI
from smpi_repro.intake.launchers.smpirun import SMPIRUN

# Those that both have.
_OPTIONS = {
    **valued(Meaning.DIRECTORY, "wdir"),
    **valued(Meaning.SEARCH_PATH, "path"),
    **valued(Meaning.IGNORED, "bind-to"),
    **valued(Meaning.UNSUPPORTED, "tune arch soft file"),
    **flags(Meaning.UNSUPPORTED, "nolocal"),
}


def _shown_by(line: CommandLine) -> Launcher:
    if line.given(Meaning.REPLAY):
        return SMPIRUN
    # Hydra has a -map-by too, so its own options weigh more than Open MPI's.
    for launcher in (HYDRA, OPEN_MPI):
        if any(argument.name in launcher.options for argument in line.arguments):
            return launcher
    return MPIRUN


def _place(deployment: Deployment, ranks: int) -> list[str]:
    hosts = HYDRA.place(deployment, ranks)
    with suppress(SmpiReproError):
        if OPEN_MPI.place(deployment, ranks) == hosts:
            return hosts
    raise SmpiReproError(
        "Open MPI and MPICH may place these ranks differently; give each host the slots that it "
        "fills, as in a:2, or say which you mean, by writing `mpirun.openmpi` or `mpirun.mpich`"
    )


MPIRUN = Launcher(
    "mpirun", ("mpirun", "mpiexec"), _OPTIONS, _place, shown_by=_shown_by, is_an_mpirun=True
)
