"""The same work, simulated in another way."""

from __future__ import annotations

from dataclasses import replace

from smpi_repro.base.numbers import in_full, number
from smpi_repro.case.editing import with_actions
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.invariants.relations.relation import DoesNotApply, Variant
from smpi_repro.mpi.actions import Action

_OTHER_UPDATE = {"Lazy": "Full", "Full": "Lazy"}


def with_split_computations(original: SolverReplay) -> Variant:
    case = with_actions(original.case, _halves)
    if case is None:
        raise DoesNotApply("no rank computes")
    return Variant(case, "with each computation split in two")


def _halves(action: Action) -> list[Action] | None:
    if action.name != "compute" or not number(action.args[0]) > 0:
        return None
    return [Action("compute", (in_full(number(action.args[0]) / 2),))] * 2


def traced(original: SolverReplay) -> Variant:
    """The original is replayed with SimGrid's tracer off."""
    case = original.case
    manifest = case.manifest.changed(tracer="simgrid")
    return Variant(replace(case, manifest=manifest), "with SimGrid's tracer on")


def with_other_updates(original: SolverReplay) -> Variant:
    options = original.options
    if options.is_l07:
        raise DoesNotApply("ptask_L07 has only full updates")
    changed = {}
    for model in ("cpu", "network"):
        other = _OTHER_UPDATE.get(options.get(f"{model}/optim", "Lazy"))
        # Lazy updates need the selective one, so a case that chooses it has no other way.
        if other and f"{model}/maxmin-selective-update" not in options:
            changed[f"{model}/optim"] = other
    if not changed:
        raise DoesNotApply("the case's options leave no choice of updates")
    stated = " and ".join(f"{name}:{value}" for name, value in changed.items())
    return Variant(original.case.with_options(changed), f"with {stated}")
