"""Judge a trace that already exists."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from smpi_repro import invariants
from smpi_repro.base.errors import InputError, excerpt, refusal
from smpi_repro.case.platform import read_platform_file
from smpi_repro.evidence.evidence import Evidence, Malformed, Missing
from smpi_repro.invariants.resources import KINDS
from smpi_repro.judge.causes import causes
from smpi_repro.judge.verdict import Result, decide
from smpi_repro.paje.header import FAMILIES
from smpi_repro.paje.reader import MalformedEvent, PajeFile, read_events
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.builds import find_build
from smpi_repro.simgrid.inventory import Inventory, take_inventory
from smpi_repro.simgrid.inventory_server import LOOPBACK
from smpi_repro.simgrid.model import options_in_header


def check(
    path: str | Path,
    *,
    platform: Path | None = None,
    options: Mapping[str, str] | None = None,
    named: Sequence[str] = (),
    simgrid: str | None = None,
    read_everything: bool = False,
    on_progress: OnProgress | None = None,
) -> tuple[Result, Evidence | None]:
    """The result and, unless the input is refused, the evidence for it."""
    chosen = set(named) or invariants.applying("trace", "platform" if platform else "trace")
    trace: PajeFile | Missing
    try:
        inventory, in_platform = _read_platform(platform, simgrid)
        try:
            families = FAMILIES if read_everything else invariants.families_read_by(chosen)
            trace = read_events(path, families, on_progress=on_progress)
        except MalformedEvent as error:
            if "well-formed" not in chosen:
                raise
            trace = Malformed.by(error)
        if isinstance(trace, PajeFile) and isinstance(inventory, Inventory):
            _require_same_resources(trace, inventory, platform)
    except InputError as error:
        return Result(
            case=str(path), verdict="invalid", problems=error.problems, is_replay=False
        ), None

    comments = trace.comments if isinstance(trace, PajeFile) else []
    if isinstance(trace, PajeFile) and trace.is_empty:
        trace = Missing("the trace holds no event")
    evidence = Evidence(
        trace, {**in_platform, **options_in_header(comments), **(options or {})}, inventory
    )
    # On a long trace the time goes to array operations, which run in parallel.
    with ThreadPoolExecutor(2) as pool:
        findings = invariants.evaluate(chosen, evidence, pool)
    verdict, reasons = decide(findings, named)
    producer = re.search(r"using SimGrid-(\d+\.\d+(?:\.[1-9]\d*)?)", "".join(comments))
    result = Result(
        case=str(path),
        verdict=verdict,
        reasons=reasons,
        simgrid=producer and producer[1],
        simulated_time=evidence.simulated_time,
        invariants=findings,
        causes=causes(findings, evidence),
        is_replay=False,
    )
    return result, evidence


def _require_same_resources(trace: PajeFile, inventory: Inventory, platform: Path | None) -> None:
    for container, type_ in trace.places:
        for kind in KINDS:
            if (
                type_.name in kind.usage
                and container.name not in kind.of(inventory)
                and container.name != LOOPBACK
            ):
                message = f"the trace uses the {kind.noun} {excerpt(container.name)}, which this platform lacks"
                raise refusal(platform, None, f"{message}; give the one that the trace was made on")


def _read_platform(
    path: Path | None, simgrid: str | None
) -> tuple[Inventory | Missing, Mapping[str, str]]:
    if path is None:
        return Missing("no --platform was given"), {}
    platform = read_platform_file(path)
    inventory = take_inventory(find_build(simgrid), platform)
    return inventory or Missing(
        "SimGrid's library could not tell what the platform holds"
    ), platform.config
