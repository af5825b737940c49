"""A case on a platform whose speeds, bandwidths or delays are multiplied, wherever they stand."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import TYPE_CHECKING

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.numbers import WITH_UNIT, in_full
from smpi_repro.base.records import record
from smpi_repro.case.platform_tree import PlatformTree
from smpi_repro.case.profile_targets import BANDWIDTH, LATENCY, PROFILE_FILES
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.library_server import LOOPBACK
from smpi_repro.simgrid.options import Model, Options
from smpi_repro.simgrid.profiles import PARAMETERS_OF_LAW

if TYPE_CHECKING:
    from smpi_repro.case.case import Case

_ITEM = re.compile(r"[^\s,;]+")
_BANDWIDTHS = ("bandwidth", "bw", "bb_bw", "bw_in", "bw_out", "loopback_bw", "limiter_link")
# In a Vivaldi zone, distance is latency.
_LATENCIES = ("latency", "lat", "bb_lat", "loopback_lat", "coordinates")
_OVERHEADS = ("smpi/os", "smpi/ois", "smpi/or")  # options, or properties of a host
_LEAST_CONSTANT_LATENCY = 2**-40  # at 0, the clock never advances with a message under way
_LOOP = re.compile(r"(PERIODICITY|LOOPAFTER)\s*(\S+).*")


class CannotScale(Unchecked):
    pass


@record
class Scaling:
    """Factors. The TCP window and weight-S are in bytes, and so stay as they are."""

    speed: float = 1
    bandwidth: float = 1
    latency: float = 1
    overheads: float = 1  # the time that SMPI charges a rank for sending and receiving
    dates: float = 1  # of the events in profiles

    def of_profile(self, kind: str | None) -> float:
        """The values of the other kinds are shares, or states."""
        return {BANDWIDTH: self.bandwidth, LATENCY: self.latency}.get(kind or "", 1)


def rescaled(replay: SolverReplay, scaling: Scaling) -> Case:
    """Its case. Raises `Unchecked` where some figure cannot be reached."""
    tree = PlatformTree(replay.case)
    _scale_elements(tree, scaling)
    _scale_connected_profiles(tree, scaling)
    return tree.case().with_options(_scaled_options(replay, scaling))


def multiplied(figures: str, factor: float) -> str:
    """Twice "1Gf,500Mf" is "2Gf,1000Mf"."""

    def one(item: re.Match[str]) -> str:
        figure = WITH_UNIT.fullmatch(item[0])
        if not figure:
            raise CannotScale(f"{item[0]!r} is no plain figure")
        return in_full(float(figure["number"]) * factor) + figure["unit"]

    return figures if factor == 1 else _ITEM.sub(one, figures)


def _scale_elements(tree: PlatformTree, scaling: Scaling) -> None:
    factors = {
        "speed": scaling.speed,
        **dict.fromkeys(_BANDWIDTHS, scaling.bandwidth),
        **dict.fromkeys(_LATENCIES, scaling.latency),
    }
    for element in tree.root.iter():
        profiles = PROFILE_FILES.get(element.tag, {})
        for name, value in list(element.attrib.items()):
            if name in factors:
                element.set(name, multiplied(value, factors[name]))
            elif name in profiles and value:
                factor, text = scaling.of_profile(profiles[name]), tree.files[value].decode()
                tree.attach(element, name, _scaled_profile(text, scaling.dates, factor))
        if element.tag == "prop" and element.get("id") in _OVERHEADS:
            element.set("value", _scaled_overhead(element.get("value", ""), scaling.overheads))


def _scale_connected_profiles(tree: PlatformTree, scaling: Scaling) -> None:
    factors = defaultdict(set)
    for connection in tree.elements("trace_connect"):
        factors[connection.get("trace")].add(scaling.of_profile(connection.get("kind")))
    for trace in tree.elements("trace"):
        factor, *others = factors[trace.get("id")] or {1}
        if others:
            raise CannotScale(f"the profile {trace.get('id')} gives figures of several kinds")
        trace.set("periodicity", multiplied(trace.get("periodicity", ""), scaling.dates))
        if file := trace.get("file"):
            text = tree.files[file].decode()
            tree.attach(trace, "file", _scaled_profile(text, scaling.dates, factor))
        else:
            trace.text = _scaled_profile(trace.text or "", scaling.dates, factor)


def _scaled_profile(text: str, of_dates: float, of_values: float) -> str:
    """The text is rewritten line by line, so a release reads its loop as it does the original's."""
    lines = []
    for line in text.splitlines():
        words = re.split("[#%]|//", line)[0].split()
        if loop := _LOOP.fullmatch(" ".join(words)):
            words = [loop[1], multiplied(loop[2], of_dates)]
        elif words and words[0] != "STOCHASTIC":
            if of_dates != 1 and (words[0].isalpha() or words[1].isalpha()):
                raise CannotScale("a profile is stochastic")
            words = [*_take_figure(words, of_dates), *_take_figure(words, of_values)]
        lines.append(" ".join(words) + "\n")
    return "".join(lines)


def _take_figure(words: list[str], factor: float) -> list[str]:
    """A number, or a law with its parameters, which are taken from the start of `words`."""
    law = [words.pop(0)] if words[0].isalpha() else []
    parameters = [words.pop(0) for _ in range(PARAMETERS_OF_LAW.get("".join(law), 1))]
    if factor == 0:
        return [*(["DET"] if law else []), "0"]
    is_a_rate = "".join(law).startswith("EXP")  # one over the mean
    return [*law, *(multiplied(word, 1 / factor if is_a_rate else factor) for word in parameters)]


def _scaled_options(replay: SolverReplay, scaling: Scaling) -> dict[str, str]:
    options = replay.options
    changed = {
        name: _scaled_overhead(options[name], scaling.overheads)
        for name in options.keys() & _OVERHEADS
    }
    if options.model is Model.CONSTANT:
        return changed | _constant_latency(replay, scaling.latency)
    if options.model is Model.NS_3 and not scaling.latency:
        changed["network/model"] = Model.SMPI.value  # ns-3 crashes on links that take no time
    return changed | _scaled_loopback(replay, scaling)


def _constant_latency(replay: SolverReplay, factor: float) -> dict[str, str]:
    """That model has no links. Each message takes the same time, whose default varies."""
    log = replay.activity
    arrived = log.transfers[log.have_arrived]
    if factor == 1 or not len(arrived):
        return {}
    first = arrived[arrived["start"].argmin()]
    seconds = (first["end"] - first["start"]) * max(factor, _LEAST_CONSTANT_LATENCY)
    return {Options.latency_factors.name: in_full(seconds)}


def _scaled_loopback(replay: SolverReplay, scaling: Scaling) -> dict[str, str]:
    """The link that SimGrid adds for a host with no route to itself."""
    factors = (
        (Options.loopback_bandwidth, scaling.bandwidth),
        (Options.loopback_latency, scaling.latency),
    )
    changed = {
        option.name: multiplied(option.text_in(replay.options), factor)
        for option, factor in factors
        if factor != 1
    }
    if not changed or dialect.has_loopback_options(replay.build):
        return changed
    if any(LOOPBACK in (route or ()) for route in replay.inventory.routes.values()):
        raise CannotScale(f"SimGrid {replay.build.name} has no option for a host's loopback")
    return {}


def _scaled_overhead(steps: str, factor: float) -> str:
    """A step is a size, then seconds, then seconds a byte."""
    parts = (step.split(":") for step in steps.split(";"))
    return ";".join(
        ":".join([size, *(multiplied(delay, factor) for delay in delays)])
        for size, *delays in parts
    )
