"""Every rate times a factor, and every delay divided by it."""

from __future__ import annotations

from collections import defaultdict

from smpi_repro.case.editing import with_actions
from smpi_repro.case.platform_tree import PlatformTree
from smpi_repro.evidence.replay import SolverReplay
from smpi_repro.invariants.relations.figures import multiplied
from smpi_repro.invariants.relations.relation import DoesNotApply, Variant
from smpi_repro.mpi.actions import Action
from smpi_repro.simgrid.options import FLOW_MODELS, Model, Options

FACTOR = 2  # a power of two, which adds no rounding
_RATE, _DELAY, _SHARE = FACTOR, 1 / FACTOR, 1

_ATTRIBUTES = {
    **dict.fromkeys(("speed", "bandwidth", "bw", "bb_bw", "bw_in", "bw_out"), _RATE),
    **dict.fromkeys(("loopback_bw", "limiter_link"), _RATE),
    **dict.fromkeys(("latency", "lat", "bb_lat", "loopback_lat"), _DELAY),
    "coordinates": _DELAY,  # in a Vivaldi zone, distance is latency
}
# What the values of a profile are, by the attribute that names it or the kind of its connection.
_PROFILE_FILES = {
    "speed_file": _SHARE,
    "availability_file": _SHARE,
    "state_file": _SHARE,
    "bandwidth_file": _RATE,
    "latency_file": _DELAY,
}
_CONNECTIONS = {"BANDWIDTH": _RATE, "LATENCY": _DELAY}
# With SimGrid's defaults. The TCP window and weight-S are in bytes, and so stay as they are.
_OPTIONS = {
    "network/loopback-bw": (_RATE, "10e9"),
    "network/loopback-lat": (_DELAY, None),
    "smpi/init": (_DELAY, None),
    "smpi/test": (_DELAY, "1e-4"),
    "smpi/iprobe": (_DELAY, "1e-4"),
    "smpi/wtime": (_DELAY, "1e-8"),
}
_OVERHEADS = ("smpi/os", "smpi/ois", "smpi/or")


def scaled(original: SolverReplay) -> Variant:
    if not original.options.is_l07:
        _require_scalable_sharing(original)
    tree = PlatformTree(original.case)
    _scale_elements(tree)
    _scale_connected_profiles(tree)
    case = tree.case().with_options(_scaled_options(original.options))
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


def _scale_elements(tree: PlatformTree) -> None:
    for element in tree.root.iter():
        for name, value in list(element.attrib.items()):
            if name in _ATTRIBUTES:
                element.set(name, multiplied(value, _ATTRIBUTES[name]))
            elif name in _PROFILE_FILES and value:
                profile = _scaled_profile(tree.files[value].decode(), _PROFILE_FILES[name])
                tree.attach(element, name, profile)


def _scale_connected_profiles(tree: PlatformTree) -> None:
    factors = defaultdict(set)
    for connection in tree.elements("trace_connect"):
        factors[connection.get("trace")].add(_CONNECTIONS.get(connection.get("kind", ""), _SHARE))
    for trace in tree.elements("trace"):
        factor, *others = factors[trace.get("id")] or {_SHARE}
        if others:
            raise DoesNotApply(f"the profile {trace.get('id')} gives figures of several kinds")
        trace.set("periodicity", multiplied(trace.get("periodicity", ""), _DELAY))
        if file := trace.get("file"):
            tree.attach(trace, "file", _scaled_profile(tree.files[file].decode(), factor))
        else:
            trace.text = _scaled_profile(trace.text or "", factor)


def _scaled_profile(text: str, factor: float) -> str:
    """The text is rewritten line by line, so a release reads its loop as it does the original's."""
    lines = []
    for words in map(str.split, text.splitlines()):
        match words:
            case [first, *_] if first.startswith(("#", "%")):
                continue
            case ["PERIODICITY" | "LOOPAFTER" as keyword, length, *_]:
                lines.append(f"{keyword} {multiplied(length, _DELAY)}\n")
            case [time, value, *_] if not time.isalpha() and not value.isalpha():
                lines.append(f"{multiplied(time, _DELAY)} {multiplied(value, factor)}\n")
            case [_, *_]:
                raise DoesNotApply("a profile is stochastic")
    return "".join(lines)


def _scaled_options(options: Options) -> dict[str, str]:
    changed = {
        name: multiplied(value, factor)
        for name, (factor, default) in _OPTIONS.items()
        if (value := options.get(name, default))
    }
    for name in options.keys() & _OVERHEADS:
        changed[name] = ";".join(map(_scaled_overhead, options[name].split(";")))
    return changed


def _scaled_overhead(step: str) -> str:
    """A step is a size, then seconds, then seconds a byte."""
    size, *delays = step.split(":")
    return ":".join([size, *(multiplied(delay, _DELAY) for delay in delays)])


def _scaled_sleep(action: Action) -> list[Action] | None:
    if action.name != "sleep":
        return None
    return [Action("sleep", (multiplied(action.args[0], _DELAY),))]
