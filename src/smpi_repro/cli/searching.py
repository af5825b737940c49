"""`reduce` and `hunt`."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from smpi_repro.base.errors import counted
from smpi_repro.cli import common
from smpi_repro.cli.common import COUNT, INTERRUPTED, PATH
from smpi_repro.cli.output import progress, show, warn

if TYPE_CHECKING:
    from smpi_repro.search.hunt import Hunt

budget_option = click.option(
    "--budget",
    "--time-budget",
    type=click.FloatRange(min=0),
    default=600,
    metavar="SECONDS",
    help="Then stop.",
)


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
@common.plugin_option()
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
    from smpi_repro.base.files import require_unused_folder, write_new_folder
    from smpi_repro.case.draft import Draft
    from smpi_repro.invariants.registry import require_known
    from smpi_repro.report.json_report import json_document
    from smpi_repro.search.executor import open_pool
    from smpi_repro.search.reduce import confirm
    from smpi_repro.search.suite import open_case, require_outside

    def size(draft: Draft) -> str:
        return f"{counted(len(draft.hosts), 'rank')} and {counted(draft.actions, 'action')}"

    require_known([invariant])
    require_unused_folder(out)
    require_outside(out, [case])
    opened = open_case(case).case
    started, status = time.monotonic(), 0
    with (
        open_pool(jobs, scheduler, budget=budget, warn=warn) as pool,
        progress("reducing") as update,
    ):
        reduction = confirm(opened, invariant, simgrid, pool, budget)

        def show_progress() -> None:
            update(size(reduction.best), (time.monotonic() - started) / (budget or 1))

        try:
            followed = reduction.failure.invariant
            if followed != invariant:
                warn(
                    "The stated time is that of the whole case, and the reference model cannot "
                    f"tell that of a smaller one. Following {followed}, which needs none."
                )
            confirmed = f"{followed} is violated with {size(reduction.original)}."
            warn(f"{confirmed} Reducing; Ctrl-C keeps the best so far.")
            reduction.run(show_progress)
        except KeyboardInterrupt:
            status = INTERRUPTED
        finally:
            title = f"Reduced from: {opened.manifest.title or case.resolve().name}"
            write_new_folder(out, reduction.files(title))

    seconds, best = time.monotonic() - started, reduction.best
    if json:
        document = json_document(
            case=str(out),
            ranks=len(best.hosts),
            actions=best.actions,
            replays=reduction.replays,
            seconds=seconds,
            minimal=reduction.minimal,
        )
        sys.stdout.write(document)
    else:
        effort = f"{counted(reduction.replays, 'replay')} in {seconds:.1f} s"
        state = "stopped early, so it may shrink further"
        if reduction.minimal:
            state = "no pass shrinks it further"
        show(f"Wrote {out}: {size(best)}, after {effort}; {state}.")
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
    from smpi_repro.base.files import require_writable
    from smpi_repro.case.case import is_case_folder
    from smpi_repro.search.executor import open_pool
    from smpi_repro.search.hunt import Hunt
    from smpi_repro.search.suite import collect, require_outside

    # An empty folder is an empty catalogue, but a missing one is a mistake.
    known = [path for path in collect(catalogue) if not path.is_dir() or is_case_folder(path)]
    require_writable(out)
    require_outside(out, known)
    out.mkdir(parents=True, exist_ok=True)
    status = 0
    with (
        open_pool(jobs, scheduler, budget=budget, warn=warn) as pool,
        progress("hunting") as update,
    ):
        state = Hunt(out, seed, simgrid, pool)
        try:
            state.run(known, count, budget, update)
        except KeyboardInterrupt:
            status = INTERRUPTED
    if state.no_replayer:
        warn(f"warning: the solver went unchecked: {state.no_replayer}")
    if json:
        _write_hunt_json(state)
    else:
        _show_hunt(state, count)
    sys.exit(status)


def _write_hunt_json(state: Hunt) -> None:
    from smpi_repro.report.json_report import json_document

    new = [
        {
            "cause": discovery.cause.id,
            "case": str(discovery.folder),
            "seen": discovery.seen,
            "minimal": discovery.minimal,
            "needs": discovery.needs,
        }
        for discovery in state.discoveries
    ]
    document = json_document(
        seed=state.seed, verdicts=dict(state.verdicts), new=new, set_aside=state.set_aside
    )
    sys.stdout.write(document)


def _show_hunt(state: Hunt, count: int) -> None:
    for discovery in state.discoveries:
        cause = discovery.cause
        seen = f"in {counted(discovery.seen, 'case')}"
        if discovery.needs:
            seen += f" with {', '.join(discovery.needs)}"
        if not discovery.minimal:
            seen += ", not fully reduced"
        show(f"{discovery.folder} ({seen}): {cause.explanation or cause.id}")
    verdicts = ", ".join(f"{cases} {verdict}" for verdict, cases in state.verdicts.most_common())
    tried = f"Tried {state.verdicts.total()} of {counted(count, 'case')}"
    show(f"{tried} ({verdicts or 'no time for any'}).")
    new = counted(len(state.discoveries), "new kind")
    show(f"{new} of finding; {len(state.set_aside)} already in the catalogue.")
