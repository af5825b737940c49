"""Every rate times a factor, and every delay divided by it."""

from __future__ import annotations

from smpi_repro.case.editing import with_actions
from smpi_repro.evidence.rescaling import Scaling, multiplied, rescaled
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.invariants.relations.relation import DoesNotApply, Variant
from smpi_repro.mpi.actions import Action
from smpi_repro.simgrid.options import FLOW_MODELS, Model

FACTOR = 2  # a power of two, which adds no rounding
_DELAY = 1 / FACTOR
_SCALING = Scaling(speed=FACTOR, bandwidth=FACTOR, latency=_DELAY, overheads=_DELAY, dates=_DELAY)
# The pauses that SMPI injects, with its defaults.
_PAUSES = {"smpi/init": None, "smpi/test": "1e-4", "smpi/iprobe": "1e-4", "smpi/wtime": "1e-8"}


def scaled(original: SolverReplay) -> Variant:
    if not original.options.is_l07:
        _require_scalable_sharing(original)
    pauses = {
        name: multiplied(seconds, _DELAY)
        for name, default in _PAUSES.items()
        if (seconds := original.options.get(name, default))
    }
    case = rescaled(original, _SCALING).with_options(pauses)
    case = with_actions(case, _scaled_sleep) or case
    return Variant(case, f"with every rate times {FACTOR} and every delay divided by {FACTOR}")


def _require_scalable_sharing(original: SolverReplay) -> None:
    model = original.options["network/model"]
    if original.options.model not in (*FLOW_MODELS, Model.IB):
        raise DoesNotApply(f"the {model} network model has delays of its own")
    inventory = original.inventory
    crossing = [
        (link, latency)
        for pair, latency in inventory.latencies.items()
        for link in inventory.routes[pair] or ()
    ]
    instant = {link for link, latency in crossing if not latency}
    if shared := instant & {link for link, latency in crossing if latency}:
        raise DoesNotApply(
            f"routes with and without latency meet on {min(shared)}, "
            "and this model weighs those without by a constant"
        )


def _scaled_sleep(action: Action) -> list[Action] | None:
    if action.name != "sleep":
        return None
    return [Action("sleep", (multiplied(action.args[0], _DELAY),))]
