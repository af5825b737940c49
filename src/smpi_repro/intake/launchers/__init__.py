"""Command lines that start MPI programs. Each launcher has a module; `launcher.py` tells how."""

from smpi_repro.intake.launchers.hydra import HYDRA
from smpi_repro.intake.launchers.mpirun import MPIRUN
from smpi_repro.intake.launchers.open_mpi import OPEN_MPI
from smpi_repro.intake.launchers.smpirun import SMPIRUN
from smpi_repro.intake.launchers.srun import SRUN

LAUNCHERS = (SMPIRUN, MPIRUN, OPEN_MPI, HYDRA, SRUN)
