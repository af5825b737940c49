"""Run a staged case as often as its evidence needs: once, then with the probe, then again to compare."""

from __future__ import annotations

from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from smpi_repro.base.errors import InputError, excerpt
from smpi_repro.case.model import Case
from smpi_repro.evidence.evidence import Evidence, Malformed, Missing, Repetition
from smpi_repro.lint import Linted
from smpi_repro.paje.reader import MalformedEvent, PajeFile, read_events
from smpi_repro.simgrid.builds import Build
from smpi_repro.simgrid.deadlock import who_waits
from smpi_repro.simgrid.probe import ProbeUnavailable, run_probe
from smpi_repro.simgrid.smpirun import TRACE_FILE, Execution, Launch, execute
from smpi_repro.simgrid.watchdog import Limits


def gather(
    case: Case, build: Build, linted: Linted, folder: Path, wants_probe: bool, repeat: int
) -> Evidence:
    assert case.platform
    manifest = case.manifest
    launch = Launch(
        case.ranks or 1,
        case.options,
        Limits(manifest.timeout, manifest.memory),
        manifest.workarounds,
    )
    execution = execute(build, folder, launch)
    if execution.outcome == "deadlock":
        execution = replace(execution, waiting=tuple(who_waits(build, folder, launch, case.traces)))
    return Evidence(
        trace=_trace_of(execution, folder),
        # smpirun's own choice of network model beats the platform's.
        options={**case.platform.config, "network/model": "SMPI", **case.options},
        inventory=linted.inventory
        or Missing("SimGrid's library could not tell what the platform holds"),
        case=case,
        execution=execution,
        demand=linted.demand or Missing("the traces cannot be understood"),
        solver=_probe(build, folder, launch, execution)
        if wants_probe
        else Missing("it needs --probe"),
        repetitions=_repeat(build, folder, launch, execution, repeat),
    )


def _trace_of(execution: Execution, folder: Path) -> PajeFile | Missing:
    """Read whole: next to the replay that costs little, and naming the active ranks needs it."""
    if execution.outcome != "completed":
        return Missing(f"the replay did not complete ({execution.outcome})")
    try:
        trace = read_events(folder / TRACE_FILE)
    except MalformedEvent as error:
        return Malformed.by(error)
    except InputError:
        return Missing("SimGrid wrote no Paje trace")
    return Missing("the trace holds no event") if trace.is_empty else trace


def _probe(build: Build, folder: Path, launch: Launch, stock: Execution) -> PajeFile | Missing:
    if stock.outcome in ("deadlock", "timeout") or stock.out_of_memory:
        return Missing(f"the replay did not complete ({stock.outcome})")
    try:
        probing = run_probe(build, folder, launch)
        if stock.outcome == "completed" and probing.execution.reached != stock.reached:
            return Missing(
                "the replay with the probe ended at another time, so it is not the same simulation"
            )
        return read_events(probing.load)
    except ProbeUnavailable as error:
        return Missing(str(error))
    except InputError as error:
        return Missing(f"the probe's record cannot be read: {error.problems[0].message}")


def _repeat(
    build: Build, folder: Path, launch: Launch, first: Execution, count: int
) -> list[Repetition] | Missing:
    if count < 2:
        return Missing("it needs --repeat")
    trace, reference = folder / TRACE_FILE, folder / "first.paje"
    trace.touch()
    trace.rename(reference)
    repetitions = [Repetition(first.outcome, None)]
    for _ in range(count - 1):
        trace.write_bytes(b"")
        outcome = execute(build, folder, launch).outcome
        difference = (
            None if outcome == first.outcome else f"its outcome is {outcome}, not {first.outcome}"
        )
        if outcome == first.outcome == "completed":
            difference = _first_difference(reference, trace)
        repetitions.append(Repetition(outcome, difference))
    reference.replace(trace)
    return repetitions


def _first_difference(reference: Path, other: Path) -> str | None:
    with reference.open(errors="replace") as left, other.open(errors="replace") as right:
        events = [
            ((n, line) for n, line in enumerate(each, 1) if line[0] != "#")
            for each in (left, right)
        ]
        for (number, was), (other_number, now) in zip_longest(*events, fillvalue=(0, "")):
            if was != now:
                shown = [
                    excerpt(line.strip(), 120) if line else "the end of the file"
                    for line in (now, was)
                ]
                return f"the first event that differs, at line {other_number or number}, is {shown[0]}, not {shown[1]}"
    return None
