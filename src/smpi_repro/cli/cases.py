"""Commands that write new cases: `import`, `record`, `reduce` and `hunt`."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from smpi_repro.cli.common import CasePath, Jobs, Json, Scheduler, SimGrid, command_line, progress, show, warn
from smpi_repro.errors import counted

INTERRUPTED = 130

NewFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A new folder for the case.")]
Command = Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="As words, or as one quoted string.")]
Budget = Annotated[float, typer.Option("--budget", "--time-budget", min=0, metavar="SECONDS", help="Then stop.")]


def import_(folder: NewFolder, command: Command) -> None:
    """Make a case from an `smpirun -replay` command line."""
    from smpi_repro.workflows.importing import import_command

    for note in import_command(folder, command):
        warn(f"warning: {note}")
    show(f"Wrote {folder}. Next: {command_line(['run', str(folder)], {})}")


def record(
    folder: NewFolder,
    command: Command,
    platform: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: a generated one.")] = None,
    simgrid: SimGrid = None,
    timeout: Annotated[float, typer.Option(min=0.001, metavar="SECONDS", help="For the program.")] = 3600,
) -> None:
    """Make a case by running a program that was built with smpicc."""
    from smpi_repro.simgrid.installation import find_installation
    from smpi_repro.workflows.record import record

    recording = record(folder, command, find_installation(simgrid), platform_path=platform, timeout=timeout)
    show(*recording.output.splitlines())
    for warning in recording.warnings:
        warn(f"warning: {warning}")
    next_step = command_line(["run", str(folder)], {"simgrid": simgrid})
    show(f"Wrote {folder}, with {counted(recording.ranks, 'rank')}. Next: {next_step}")


def reduce(
    case: CasePath,
    invariant: Annotated[str, typer.Option(metavar="ID", help="The invariant whose violation is to be kept.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the smaller case.")],
    budget: Budget = 600,
    simgrid: SimGrid = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Shrink a failing case, keeping the same failure."""
    from smpi_repro.files import require_unused, write_new_folder
    from smpi_repro.invariants import require_known
    from smpi_repro.report.json_report import json_document
    from smpi_repro.workflows.executor import open_pool
    from smpi_repro.workflows.reduce import confirm
    from smpi_repro.workflows.reduce.draft import Draft
    from smpi_repro.workflows.suite import open_case, require_outside

    def size(draft: Draft) -> str:
        return f"{counted(len(draft.hosts), 'rank')} and {counted(draft.actions, 'action')}"

    require_known([invariant])
    require_unused(out)
    require_outside(out, [case])
    opened, started, status = open_case(case).case, time.monotonic(), 0
    with open_pool(jobs, scheduler) as pool, progress("reducing") as update:
        reduction = confirm(opened, invariant, simgrid, pool, budget)
        warn(f"{invariant} is violated with {size(reduction.original)}. Reducing; Ctrl-C keeps the best so far.")
        try:
            reduction.run(lambda: update(size(reduction.best), (time.monotonic() - started) / (budget or 1)))
        except KeyboardInterrupt:
            status = INTERRUPTED
        finally:
            title = f"Reduced from: {opened.manifest.title or case.resolve().name}"
            write_new_folder(out, reduction.files(title))
    seconds, best = time.monotonic() - started, reduction.best
    if json:
        figures = {"ranks": len(best.hosts), "actions": best.actions, "replays": reduction.replays}
        sys.stdout.write(json_document(case=str(out), **figures, seconds=seconds, minimal=reduction.minimal))
    else:
        state = "no pass shrinks it further" if reduction.minimal else "stopped early, so it may shrink further"
        show(f"Wrote {out}: {size(best)}, after {counted(reduction.replays, 'replay')} in {seconds:.1f} s; {state}.")
    raise typer.Exit(status)


def hunt(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Each new kind of finding becomes a case in it.")],
    seed: Annotated[int, typer.Option(help="The same seed finds the same things.")] = 0,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="Cases to try.")] = 200,
    budget: Budget = 600,
    catalogue: Annotated[
        list[Path] | None,
        typer.Option("--catalogue", "--catalog", metavar="DIR", help="Set aside what these cases show. Repeatable."),
    ] = None,
    simgrid: SimGrid = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Search random cases for new kinds of violation."""
    from smpi_repro.case.model import is_case_folder
    from smpi_repro.report.json_report import json_document
    from smpi_repro.workflows.executor import open_pool
    from smpi_repro.workflows.hunt import Hunt
    from smpi_repro.workflows.suite import collect, require_outside

    # An empty folder is an empty catalogue, but a missing one is a mistake.
    known = [path for path in collect(catalogue or ()) if not path.is_dir() or is_case_folder(path)]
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
    set_aside = {cause: seen for cause, seen in state.sightings.items() if cause in state.catalogued}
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
        sys.stdout.write(json_document(seed=seed, verdicts=dict(state.verdicts), new=new, set_aside=set_aside))
    else:
        for each in state.discoveries:
            seen = (
                f"in {counted(state.sightings[each.cause.id], 'case')}{'' if each.minimal else ', not fully reduced'}"
            )
            show(f"{each.folder} ({seen}): {each.cause.explanation or each.cause.id}")
        verdicts = ", ".join(f"{cases} {verdict}" for verdict, cases in state.verdicts.most_common())
        show(f"Tried {state.verdicts.total()} of {counted(count, 'case')} ({verdicts or 'no time for any'}).")
        show(f"{counted(len(state.discoveries), 'new kind')} of finding; {len(set_aside)} already in the catalogue.")
    raise typer.Exit(status)
