"""What maintainers always have to ask for. From an allow-list: an environment holds secrets."""

from __future__ import annotations

import os
import platform
import shutil

from smpi_repro.base.files import BATCH_JOB_VARIABLES
from smpi_repro.base.processes import available_cores, capture
from smpi_repro.judge.result import Result
from smpi_repro.report.private import path_hider, without_names
from smpi_repro.version import __version__

_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "SLURM_CPUS_PER_TASK",
)
_VARIABLES = ("LOADEDMODULES", *_THREAD_COUNTS)


def describe_environment(result: Result) -> dict[str, str]:
    hide_paths = path_hider(())
    kernel = f"{platform.system()} {platform.release()}"
    facts = {
        "SimGrid": result.simgrid_label,
        "command": result.command,
        "smpi-repro": __version__,
        "system": f"{_distribution()}, {kernel}, {platform.machine()}",
        "compiler": hide_paths(_compiler()),
        "cores": str(available_cores()),
        **{name: without_names(hide_paths(os.getenv(name, ""))) for name in _VARIABLES},
        # PBS adds its server's name to the number.
        **{name: os.getenv(name, "").partition(".")[0] for name in BATCH_JOB_VARIABLES.values()},
    }
    return {name: value for name, value in facts.items() if value}


def _distribution() -> str:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return "unknown distribution"


def _compiler() -> str:
    compiler = shutil.which("c++") or shutil.which("g++")
    if not compiler:
        return "none found"
    _, output = capture([compiler, "--version"], timeout=30)
    return output.partition("\n")[0]
