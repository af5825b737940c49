"""A run of a user's program under `smpirun`, and what a recorder makes of it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError, excerpt
from smpi_repro.base.records import record
from smpi_repro.case.manifest import Approximation
from smpi_repro.simgrid import dialect, log
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.smpirun import WRAPPER, WRAPPER_FILE, run_smpirun, under_its_model
from smpi_repro.simgrid.watchdog import Limits, Watched

_SPLIT_BY_SMPIRUN = re.compile(r"[\s*?\[]|^$")


@record
class Job:
    """The program runs in the working directory, where its own files are."""

    build: Build
    folder: Path  # scratch, with platform.xml and hostfile
    program: Path
    arguments: Sequence[str]
    ranks: int
    options: Options
    platform_options: Options  # which `options` override
    timeout: float
    stdin: int  # a descriptor
    environment: Mapping[str, str] = field(default_factory=dict)
    platform: str = "platform.xml"  # in the folder

    @property
    def options_in_force(self) -> Options:
        return self.platform_options | self.options


@record
class Recorded:
    traces: Sequence[bytes]  # by rank
    output: str  # the program's own, and SimGrid's
    status: int
    online_time: float | None
    warnings: Sequence[str] = ()
    # Those that the run had in place of the case's. If any, its time is not the case's.
    other_options: Mapping[str, str] = field(default_factory=dict)
    approximations: Sequence[Approximation] = ()
    is_by_old_recorder: bool = False  # SimGrid's own, before 3.29
    seconds_of_polling: float = 0  # of all ranks, which the traces have as waits
    seconds_tied: float = 0  # the most that a rank pauses for as long as this platform made it
    # By rank, for divergence.py. SimGrid's recorder leaves none of these.
    call_logs: Sequence[Path] = ()
    dropped_lines: Mapping[int, Sequence[int]] = field(default_factory=dict)
    added_lines: Mapping[int, Sequence[int]] = field(default_factory=dict)


def prepare(job: Job) -> None:
    for argument in job.arguments:
        if _SPLIT_BY_SMPIRUN.search(argument):
            raise SmpiReproError(
                f"smpirun would split or expand the argument {excerpt(argument)}; "
                "pass it another way"
            )
    if re.search(r"[\s*?\[,:=]", str(job.folder)):
        raise SmpiReproError(
            f"smpirun cannot work in {job.folder}; "
            "set TMPDIR to a path with no spaces or punctuation"
        )
    if (platform := job.folder / job.platform).suffix == ".xml":
        platform.write_bytes(dialect.platform_in_its_words(job.build, platform.read_bytes()))
    (job.folder / "tmp").mkdir()
    (job.folder / "tmp/program").symlink_to(job.program)
    (job.folder / WRAPPER_FILE).write_text(WRAPPER, encoding="utf-8")


def run(
    job: Job,
    options: Mapping[str, str],
    *,
    flags: Sequence[str | Path] = (),
    wrapper: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
) -> Watched:
    """With a recorder's own options, flags for smpirun, and words before the simulator."""
    folder = job.folder
    settings = dialect.in_its_words(job.build, {**job.options, **options})
    environment = {**job.environment, **(variables or {}), "TMPDIR": str(folder / "tmp")}

    def attempt(drops_network_model: bool) -> Watched:
        words = [f"sh {folder / WRAPPER_FILE}", *wrapper] if drops_network_model else wrapper
        smpirun: list[Path | str] = [
            *(["-wrapper", " ".join(words)] if words else []),
            *("-np", str(job.ranks)),
            *("-platform", folder / job.platform),
            *("-hostfile", folder / "hostfile"),
            *flags,
            *(f"--cfg={name}:{value}" for name, value in settings.items()),
            "--log=xbt_cfg.thres:warning",
            folder / "tmp/program",
            *job.arguments,
        ]
        limits = Limits(job.timeout)
        return run_smpirun(
            job.build, smpirun, limits, folder=None, variables=environment, stdin=job.stdin
        )

    watched = under_its_model(job.build, job.options, attempt)
    watched = replace(watched, output=_without_echo(watched.output, folder))
    if watched.exceeded:
        remedy = "raise --timeout" if watched.exceeded == "time" else "record a smaller run"
        raise SmpiReproError(
            f"the program ran out of {watched.exceeded}, and nothing was recorded; {remedy}"
        )
    return watched


def require_finished(job: Job, watched: Watched, finalized: int) -> None:
    """A program may still fail once all its ranks have called MPI_Finalize."""
    if log.is_deadlock(watched.output):  # some releases exit 0 after one
        raise failure(watched, "deadlocked")
    if watched.status and finalized < job.ranks:
        raise failure(watched)


def _without_echo(output: str, folder: Path) -> str:
    """On a failure smpirun prints the simulator's command line, which is all scratch files."""
    return re.sub(rf"{re.escape(str(folder))}/tmp/program --cfg=.*\n", "", output)


def failure(watched: Watched, how: str = "") -> SmpiReproError:
    said = log.fatal_message(watched.output) or "\n".join(watched.output.splitlines()[-10:])
    how = how or f"failed with status {watched.status}"
    message = f"the program {how}, and nothing was recorded"
    return SmpiReproError(f"{message}:\n{said}" if said else message)


def too_few_traces(watched: Watched, found: int, job: Job) -> SmpiReproError:
    return failure(watched, f"called MPI_Init on {found} of its {job.ranks} ranks")
