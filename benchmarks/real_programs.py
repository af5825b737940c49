"""Inputs for Debian's LAMMPS, GROMACS and hpcc. Each function gives the program's command."""

import re
import subprocess
from pathlib import Path

# A Lennard-Jones liquid of 4,000 atoms. So few make the share of MPI large.
_LIQUID = """units lj
lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.5 1
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
neigh_modify every 20 delay 0 check no
fix 1 all nve
run {steps}
"""
_WATER = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
SOL {molecules}
"""


def lammps(folder: Path, ranks: int, size: float) -> list[str]:
    (folder / "in.liquid").write_text(_LIQUID.format(steps=round(2000 * size)), "ascii")
    return ["lmp", "-in", "in.liquid", "-screen", "none"]


def gromacs(folder: Path, ranks: int, size: float) -> list[str]:
    """A box of water, with PME."""

    def gmx(arguments: str) -> None:
        subprocess.run(["gmx", *arguments.split()], cwd=folder, check=True, capture_output=True)

    gmx("solvate -cs spc216 -box 3 -o water.gro")
    molecules = (folder / "water.gro").read_text("ascii").count("OW")
    (folder / "topol.top").write_text(_WATER.format(molecules=molecules), "ascii")
    settings = f"nsteps = {round(1500 * size)}\ndt = 0.0002\ncoulombtype = PME\n"
    (folder / "grompp.mdp").write_text(settings, "ascii")
    gmx("grompp -c water.gro -maxwarn 3")
    return ["gmx_mpi", "-quiet", "-nobackup", "mdrun", "-ntomp", "1"]


def hpcc(folder: Path, ranks: int, size: float) -> list[str]:
    text = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text("ascii")
    for name, value in {"Ns": round(2000 * size**0.5), "Ps": 1, "Qs": ranks}.items():
        text = re.sub(rf"^\d+(?= +{name}$)", str(value), text, count=1, flags=re.MULTILINE)
    (folder / "hpccinf.txt").write_text(text, "ascii")
    return ["hpcc"]


PROGRAMS = {"LAMMPS": lammps, "GROMACS": gromacs, "hpcc": hpcc}
