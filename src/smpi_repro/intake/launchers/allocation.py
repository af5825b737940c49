"""The Slurm job that we run in, as its variables tell it."""

from __future__ import annotations

import re
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError, counted, excerpt
from smpi_repro.base.records import record
from smpi_repro.case import limits
from smpi_repro.intake.launchers.hosts import read_nodelist
from smpi_repro.intake.launchers.launcher import COUNT, Environment, count_in

_COUNTS = re.compile(rf"(?P<count>{COUNT})(?:\(x(?P<nodes>{COUNT})\))?")
_BY_CORE = ("HINT", "THREADS_PER_CORE", "NTASKS_PER_CORE", "NTASKS_PER_SOCKET")
_CONFIGURATION_BYTES = 2**22


@record
class Allocation:
    cpus: dict[str, int]  # by node, in Slurm's order
    tasks: dict[str, int]  # likewise. An mpirun takes these for slots; srun goes by the CPUs
    width: int | None  # the CPUs of a task, if the job states them
    takes_whole_cores: bool  # a task may take more CPUs than that
    hides_threads: bool  # it has more CPUs than it tells: the idle threads of its cores
    packs: bool  # the site fills one node before the next


def allocation_in(environment: Environment) -> Allocation | None:
    cpus = _by_node(environment, "SLURM_JOB_CPUS_PER_NODE")
    tasks = _by_node(environment, "SLURM_TASKS_PER_NODE")
    width = count_in(environment, "SLURM_CPUS_PER_TASK") if cpus or tasks else None
    cpus = cpus or [count * (width or 1) for count in tasks]
    if not cpus:
        return None
    listed = environment.get("SLURM_JOB_NODELIST") or environment.get("SLURM_NODELIST")
    nodes = read_nodelist(listed) or unnamed_nodes(len(cpus))
    if not len(nodes) == len(set(nodes)) == len(cpus):
        raise SmpiReproError(
            f"SLURM_JOB_NODELIST has {counted(len(set(nodes)), 'node')}, and Slurm's other "
            f"variables tell of {len(cpus)}; unset them, or run this in the job that set them"
        )
    # Within a step, the tasks are the step's, which may be on fewer nodes.
    slots = tasks if len(tasks) == len(nodes) else cpus
    site = _site_parameters(environment)
    is_by_core = any(f"SLURM_{name}" in environment for name in _BY_CORE)
    return Allocation(
        cpus=dict(zip(nodes, cpus, strict=True)),
        tasks=dict(zip(nodes, slots, strict=True)),
        width=width,
        takes_whole_cores=is_by_core or "cr_one_task_per_core" in site,
        hides_threads="SLURM_THREADS_PER_CORE" in environment,
        packs="cr_pack_nodes" in site,
    )


def unnamed_nodes(count: int) -> list[str]:
    """With a space, which no host's name has."""
    return [f"node {number}" for number in range(count)]


def _by_node(environment: Environment, name: str) -> list[int]:
    """`3,1(x2)` gives 3, 1 and 1."""
    counts: list[int] = []
    for item in filter(None, environment.get(name, "").split(",")):
        found = _COUNTS.fullmatch(item)
        nodes = int(found["nodes"] or 1) if found else 0
        if not found or len(counts) + nodes > limits.RANKS:
            raise SmpiReproError(f"{name}: cannot read {excerpt(item)}; Slurm writes it like 4(x2)")
        counts += [int(found["count"])] * nodes
    return counts


def _site_parameters(environment: Environment) -> list[str]:
    """Those of the select plugin, in slurm.conf or a file that it includes. A job has its path."""
    path = Path(environment.get("SLURM_CONF", ""))
    text = _text_of(path)
    for included in re.findall(r"(?im)^include\s+(\S+)", text):
        text += "\n" + _text_of(path.parent / included)
    settings = re.findall(r"(?m)^[^#\n]*selecttypeparameters\s*=\s*(\S+)", text.lower())
    return re.findall(r"\w+", " ".join(settings))


def _text_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(_CONFIGURATION_BYTES)
    except (OSError, ValueError):
        return ""
