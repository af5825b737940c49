"""Commands that write new cases: `import`, `record`, `reduce` and `hunt`."""

from __future__ import annotations

import sys
import time
from pathlib import Path

import click

from smpi_repro.base.errors import counted
from smpi_repro.cli import common
from smpi_repro.cli.common import (
    COUNT,
    INTERRUPTED,
    PATH,
    POSITIVE,
    command_line,
    progress,
    show,
    warn,
)

folder_argument = click.argument("folder", type=PATH, metavar="DIR")
command_argument = click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
budget_option = click.option(
    "--budget",
    "--time-budget",
    type=click.FloatRange(min=0),
    default=600,
    metavar="SECONDS",
    help="Then stop.",
)


@click.command("import")
@folder_argument
@command_argument
def import_(folder: Path, command: tuple[str, ...]) -> None:
    """Make a case from an `smpirun -replay` command line, given as words or as one string."""
    from smpi_repro.intake.importing import import_command

    for note in import_command(folder, command):
        warn(f"warning: {note}")
    show(f"Wrote {folder}. Next: {command_line(['run', str(folder)], {})}")


@click.command()
@folder_argument
@command_argument
@click.option("--platform", type=PATH, metavar="FILE", help="Default: a generated one.")
@common.simgrid_option
@click.option("--timeout", type=POSITIVE, default=3600, metavar="SECONDS", help="For the program.")
def record(
    folder: Path,
    command: tuple[str, ...],
    platform: Path | None,
    simgrid: str | None,
    timeout: float,
) -> None:
    """Make a case by running a program that was built with smpicc."""
    from smpi_repro.intake.recording import record
    from smpi_repro.simgrid.builds import find_build

    recording = record(
        folder, command, find_build(simgrid), platform_path=platform, timeout=timeout
    )
    show(*recording.output.splitlines())
    for warning in recording.warnings:
        warn(f"warning: {warning}")
    next_step = command_line(["run", str(folder)], {"simgrid": simgrid})
    show(f"Wrote {folder}, with {counted(recording.ranks, 'rank')}. Next: {next_step}")


@click.command()
@common.case_argument
@click.option(
    "--invariant", required=True, metavar="ID", help="The invariant whose violation is to be kept."
)
@click.option(
    "--out", required=True, type=PATH, metavar="DIR", help="A new folder for the smaller case."
)
@budget_option
@common.simgrid_option
@common.jobs_option
@common.scheduler_option
@common.json_option
def reduce(
    case: Path,
    invariant: str,
    out: Path,
    budget: float,
    simgrid: str | None,
    jobs: int | None,
    scheduler: str | None,
    json: bool,
) -> None:
    """Shrink a failing case, keeping the same failure."""
    from smpi_repro.base.files import require_unused, write_new_folder
    from smpi_repro.case.editing import Draft
    from smpi_repro.invariants import require_known
    from smpi_repro.report.json_report import json_document
    from smpi_repro.search.executor import open_pool
    from smpi_repro.search.reduce import confirm
    from smpi_repro.search.suite import open_case, require_outside

    def size(draft: Draft) -> str:
        return f"{counted(len(draft.hosts), 'rank')} and {counted(draft.actions, 'action')}"

    require_known([invariant])
    require_unused(out)
    require_outside(out, [case])
    opened, started, status = open_case(case).case, time.monotonic(), 0
    with open_pool(jobs, scheduler) as pool, progress("reducing") as update:
        reduction = confirm(opened, invariant, simgrid, pool, budget)
        try:
            warn(
                f"{invariant} is violated with {size(reduction.original)}. Reducing; Ctrl-C keeps the best so far."
            )
            reduction.run(
                lambda: update(size(reduction.best), (time.monotonic() - started) / (budget or 1))
            )
        except KeyboardInterrupt:
            status = INTERRUPTED
        finally:
            title = f"Reduced from: {opened.manifest.title or case.resolve().name}"
            write_new_folder(out, reduction.files(title))
    seconds, best = time.monotonic() - started, reduction.best
    if json:
        figures = {"ranks": len(best.hosts), "actions": best.actions, "replays": reduction.replays}
        sys.stdout.write(
            json_document(case=str(out), **figures, seconds=seconds, minimal=reduction.minimal)
        )
    else:
        state = (
            "no pass shrinks it further"
            if reduction.minimal
            else "stopped early, so it may shrink further"
        )
        show(
            f"Wrote {out}: {size(best)}, after {counted(reduction.replays, 'replay')} in {seconds:.1f} s; {state}."
        )
    sys.exit(status)


@click.command()
@click.option(
    "--out",
    required=True,
    type=PATH,
    metavar="DIR",
    help="Each new kind of finding becomes a case in it.",
)
@click.option("--seed", default=0, metavar="N", help="The same seed finds the same things.")
@click.option("--count", type=COUNT, default=200, metavar="N", help="Cases to try.")
@budget_option
@click.option(
    "--catalogue",
    "--catalog",
    multiple=True,
    type=PATH,
    metavar="DIR",
    help="Set aside what these cases show. Repeatable.",
)
@common.simgrid_option
@common.jobs_option
@common.scheduler_option
@common.json_option
def hunt(
    out: Path,
    seed: int,
    count: int,
    budget: float,
    catalogue: tuple[Path, ...],
    simgrid: str | None,
    jobs: int | None,
    scheduler: str | None,
    json: bool,
) -> None:
    """Search random cases for new kinds of violation."""
    from smpi_repro.case.model import is_case_folder
    from smpi_repro.report.json_report import json_document
    from smpi_repro.search.executor import open_pool
    from smpi_repro.search.hunt import Hunt
    from smpi_repro.search.suite import collect, require_outside

    # An empty folder is an empty catalogue, but a missing one is a mistake.
    known = [path for path in collect(catalogue) if not path.is_dir() or is_case_folder(path)]
    require_outside(out, known)
    out.mkdir(parents=True, exist_ok=True)
    status = 0
    with open_pool(jobs, scheduler) as pool, progress("hunting") as update:
        state = Hunt(out, seed, simgrid, pool)
        try:
            state.run(known, count, budget, update)
        except KeyboardInterrupt:
            status = INTERRUPTED
    if state.unprobed:
        warn(f"warning: the solver went unchecked: {state.unprobed}")
    set_aside = {
        cause: seen for cause, seen in state.sightings.items() if cause in state.catalogued
    }
    if json:
        new = [
            {
                "cause": each.cause.id,
                "case": str(each.folder),
                "seen": state.sightings[each.cause.id],
                "minimal": each.minimal,
            }
            for each in state.discoveries
        ]
        sys.stdout.write(
            json_document(seed=seed, verdicts=dict(state.verdicts), new=new, set_aside=set_aside)
        )
    else:
        for each in state.discoveries:
            seen = f"in {counted(state.sightings[each.cause.id], 'case')}{'' if each.minimal else ', not fully reduced'}"
            show(f"{each.folder} ({seen}): {each.cause.explanation or each.cause.id}")
        verdicts = ", ".join(
            f"{cases} {verdict}" for verdict, cases in state.verdicts.most_common()
        )
        show(
            f"Tried {state.verdicts.total()} of {counted(count, 'case')} ({verdicts or 'no time for any'})."
        )
        show(
            f"{counted(len(state.discoveries), 'new kind')} of finding; {len(set_aside)} already in the catalogue."
        )
    sys.exit(status)
