"""Where a real Slurm places the ranks of many `srun` lines, at sites that are set up differently.

`python -m tools.srun_lines` writes what it sees to the file that the quick tests hold us to.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import TypedDict

from tools.slurm import Site, Slurm, running

LEARNT = Path(__file__).parent.parent / "tests/data/srun-placements.json"

USUAL = Site()
THREADED = Site(cores=4, threads=2)
LINEAR = Site("linear", "CR_Memory")
PACKING = Site(parameters="CR_Core,CR_Pack_Nodes")
ALLOCATIONS = {
    USUAL: [
        "salloc -N2 -n4",
        "sbatch -N2 -n4",
        "sbatch -N2 -n8 -c2",
        "salloc -N2 -n4 -c2",
        "sbatch -n12",
        "salloc -N3 -n14 -w n[2-4]",
        "sbatch -N3 --ntasks-per-node=2",
        "salloc -N2 -n5 --ntasks-per-node=3",
        "sbatch -N4 --exclusive",
        "salloc -N2 -n6 --exclusive -m cyclic",
        "sbatch -N3 -n9 -m plane=2",
        "salloc -N2 -n6 --overcommit",
        "sbatch -n3 -w n2,n1,n2 -m arbitrary",
        "salloc -N2",
    ],
    THREADED: [
        "sbatch -N2 -n5",
        "salloc -N2 -n4 --ntasks-per-core=1",
        "sbatch -N2 -n4 --hint=nomultithread",
    ],
    Site(parameters="CR_Core,CR_ONE_TASK_PER_CORE", cores=4, threads=2): ["sbatch -N2 -n4"],
    LINEAR: ["sbatch -N2 -n4", "salloc -N3 -n7 --ntasks-per-node=3"],
    PACKING: ["sbatch -N2 -n4", "salloc -N2 -n6 --exclusive"],
    Site("linear", "CR_Memory,CR_Pack_Nodes"): [],
    Site(cores=2): [],
    Site(cores=3): [],
    Site(cores=1): [],
}
_METHODS = ["", "-m cyclic", "-m plane=2"]
_VARIABLES = """
    JOB_NODELIST JOB_NUM_NODES JOB_CPUS_PER_NODE TASKS_PER_NODE NTASKS NTASKS_PER_NODE
    NTASKS_PER_CORE THREADS_PER_CORE HINT CPUS_PER_TASK DISTRIBUTION DIST_PLANESIZE
    ARBITRARY_NODELIST OVERCOMMIT
"""


class Survey(TypedDict):
    site: str
    allocation: str  # the command that made it, if any
    variables: dict[str, str]
    placements: dict[str, str]  # by srun's options, such as "1112"; empty if Slurm refuses them


def _mixes(*choices: list[str]) -> list[str]:
    return [" ".join(filter(None, mix)) for mix in product(*choices)]


def lines_outside() -> Iterator[str]:
    """Each names nodes, or says how many."""
    yield from _mixes(["-N2", "-N3"], ["", "-n2", "-n3", "-n4", "-n5", "-n6", "-n9"], _METHODS)
    each = ["--ntasks-per-node=2", "--ntasks-per-node=3"]
    yield from _mixes(["-N2"], ["", "-n4", "-n5"], each, _METHODS)
    yield from _mixes(["-n2", "-n4", "-n5", "-n7", "-n8"], each, _METHODS)
    yield from _mixes(
        ["-N3 -n4", "-N2 -n6", "-N2 --ntasks-per-node=3"], ["-m plane=1", "-m plane=3"]
    )
    named = ["-w n2", "-w n3,n1", "-w n[2-4]"]
    yield from _mixes(named, ["", "-n2", "-n3", "-n4", "-N2", "-N2 -n3", "-N1 -n3", each[0]])
    yield from _mixes(["-w n4,n2"], ["-n4", "-n3", "-n6"], each[:1], _METHODS)
    yield from _mixes(["-w n2,n2,n1", "-w n4,n3,n1 -N3"], ["", "-n2", "-N2"])
    yield from _mixes(["-w n3,n1,n3,n2 -m arbitrary"], ["", "-n4", "-n3", "-N3", "-x n4"])
    counts = ["-N2", "-N2 -n3", "-N2 -n4", "-N2 --ntasks-per-node=2"]
    extras = ["-c2", "-x n1", "-O", "--exclusive", "--spread-job", "-m block:cyclic"]
    yield from _mixes(counts, extras)
    whole = ["-m cyclic", "-m block,NoPack", "-m plane=2", "-m cyclic -c2"]
    yield from _mixes(["-N2 -n4", "-N3 -n8"], ["--exclusive", "-O"], whole)
    yield from _mixes(["-N2 -c2"], ["--exclusive", "-O"])
    yield from ["-N1 -n5", "-N4", "-N4 -n12 -m block", "-N2 -n4 -m block,NoPack"]


def lines_inside() -> Iterator[str]:
    yield from _mixes(["", "-n2", "-n3", "-n4", "-n5", "-n7", "-N2", "-N2 -n4"], _METHODS)
    yield from _mixes(["", "-n3", "-n4"], ["-c2", "-m block", "-m plane=1", "-m plane=3"])
    yield from _mixes(["", "-N2", "-n4", "-N2 -n3"], ["--ntasks-per-node=1", "--ntasks-per-node=2"])
    yield from _mixes(["-w n2", "-w n2,n1", "-x n1"], ["", "-n1", "-n2", "-n3", "-N1 -n2", "-N2"])
    yield from _mixes(["-O -n11", "-O -N2 -n7"], _METHODS)
    yield from ["-n1", "-N1", "-N1 -n3", "-N1 -c2", "-c2 -m cyclic", "-n4 -m block,NoPack"]
    yield from ["-w n2,n1,n2 -m arbitrary", "-m arbitrary", "-n4 --exact", "-n4 --exclusive"]


def surveys_of(site: Site) -> list[Survey]:
    with running(site) as slurm:
        surveys = [_survey(site, "", slurm, lines_outside())]
        for request in ALLOCATIONS[site]:
            with slurm.allocation(request) as inside:
                surveys.append(_survey(site, request, inside, lines_inside()))
    return surveys


def _survey(site: Site, request: str, slurm: Slurm, lines: Iterator[str]) -> Survey:
    names = [f"SLURM_{name}" for name in _VARIABLES.split()]
    return Survey(
        site=str(site),
        allocation=request,
        variables={name: slurm.environment[name] for name in names if name in slurm.environment},
        placements={
            line: "".join(node[-1] for node in slurm.placement(line) or []) for line in lines
        },
    )


def survey_all() -> list[Survey]:
    with ThreadPoolExecutor(3) as pool:  # much of the time goes in waiting
        return [survey for surveys in pool.map(surveys_of, ALLOCATIONS) for survey in surveys]


if __name__ == "__main__":
    LEARNT.write_text(json.dumps(survey_all(), indent=0) + "\n", encoding="utf-8")
