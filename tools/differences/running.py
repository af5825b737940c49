"""Run a program with one of the libraries, and keep what a user could see of it."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from smpi_repro.base.files import short_digest
from smpi_repro.simgrid import log
from smpi_repro.simgrid.build.commits import SHARED_BY_TESTS
from tools.differences.program import ORDERS, PLATFORM, Program
from tools.proof.workshop import Workshop

DRIVER = Path(__file__).with_name("driver.cpp")

_SECONDS = 3  # for runs that take a twentieth of one
_TRACE = "simgrid.trace"
_LOG_EACH_ACTION = [
    "--log=smpi_replay.thres:verbose",
    "--log=smpi_replay.fmt:%a%eends%eat%e%.12r%n",
]
_END = re.compile(r"^(.+) at (-?[\d.]+)$", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    has_failed: bool  # it crashed, deadlocked or never ended
    ends: tuple[tuple[str, float], ...] = ()  # each activity or action, with its time
    signals: tuple[str, ...] = ()
    trace: str = ""  # a digest


@dataclass(frozen=True)
class Runner:
    objects: Path

    @classmethod
    def compiled_in(cls, workshop: Workshop) -> Self:
        folders = [SHARED_BY_TESTS, workshop.work / "source/include", workshop.objects / "include"]
        command = ["c++", "-std=c++17", DRIVER, "-o", workshop.objects / "driver"]
        command += [
            *(f"-I{folder}" for folder in folders),
            f"-L{workshop.objects}/lib",
            "-lsimgrid",
        ]
        subprocess.run(command, check=True)
        return cls(workshop.objects)

    def command(self, program: Program) -> list[str]:
        options = [f"--cfg={name}:{value}" for name, value in program.options.items()]
        options.append("--log=no_loc")  # a backtrace takes longer than the run
        if program.ranks is None:
            return [str(self.objects / "driver"), PLATFORM, *options]
        # What smpirun would start. Its script takes several times as long, and no fix touches it.
        folder = self.objects / "lib/simgrid"
        return [
            *(str(folder / "smpimain"), str(folder / "smpireplaymain")),
            *("--cfg=smpi/replay:trace_files.txt", f"--cfg=smpi/np:{program.ranks}"),
            *("--cfg=smpi/hostfile:hostfile", "--cfg=smpi/privatization:no"),
            *("--cfg=precision/timing:1e-9", *options, *_LOG_EACH_ACTION, PLATFORM),
        ]

    def script(self, program: Program) -> str:
        orders = f" < {ORDERS}" if program.ranks is None else ""
        return f'LD_LIBRARY_PATH="$1" {shlex.join(self.command(program))}{orders}\n'

    def run(self, program: Program, folder: Path, library: Path) -> Outcome:
        """`folder` holds its files."""
        trace = folder / _TRACE
        trace.unlink(missing_ok=True)
        try:
            done = subprocess.run(
                self.command(program),
                cwd=folder,
                env=os.environ | {"LD_LIBRARY_PATH": str(library)},
                input=program.files.get(ORDERS, b""),
                capture_output=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return Outcome(has_failed=True)
        printed, logged = done.stdout.decode(), done.stderr.decode(errors="replace")
        if done.returncode or log.is_deadlock(logged):
            return Outcome(has_failed=True)
        ends = [(who, float(time)) for who, time in _END.findall(printed or logged)]
        return Outcome(
            has_failed=False,
            ends=tuple(sorted(ends, key=lambda end: end[0])),
            signals=tuple(line for line in printed.splitlines() if line.startswith("signal ")),
            trace=_digest(trace) if trace.exists() else "",
        )


def _digest(trace: Path) -> str:
    """In no order, since SimGrid takes simultaneous events of profiles by their addresses."""
    lines = sorted(trace.read_text(errors="replace").splitlines())
    return short_digest(*(line for line in lines if not line.startswith("#")))
