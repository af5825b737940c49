"""Profiles that leave each capacity as it was."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from smpi_repro.base.numbers import in_full
from smpi_repro.base.records import record
from smpi_repro.case.platform_tree import PlatformTree
from smpi_repro.evidence.rescaling import multiplied
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.invariants.relations.relation import DoesNotApply, Variant
from smpi_repro.simgrid.inventory import Resource

# Shares of the run. They are not round, so as to fall inside activities.
_MOMENTS = (0.0137, 0.1171, 0.3109, 0.5303, 0.7907)
_BRIEF = 2  # times the clock's precision


@record
class _Declared:
    """A host or a link that has an element of its own, which alone can name a profile."""

    element: Element
    resource: Resource
    capacity: str  # the attribute that states it

    @property
    def profile_attribute(self) -> str:
        return f"{self.capacity}_file"

    def value(self, share: float) -> str:
        """A host's profile gives a share of its stated speed, and a link's the bandwidth itself."""
        return in_full(share if self.capacity == "speed" else self.resource.peak)


def with_steady_profiles(original: SolverReplay) -> Variant:
    tree = PlatformTree(original.case)
    times = [in_full(moment * original.simulated_time) for moment in _MOMENTS]
    for declared in _without_a_profile(tree, original):
        events = "".join(f"{time} {declared.value(1)}\n" for time in times)
        tree.attach(declared.element, declared.profile_attribute, events)
    return Variant(tree.case(), "with profiles that restate each capacity")


def with_capacities_set_at_zero(original: SolverReplay) -> Variant:
    tree = PlatformTree(original.case)
    for declared in _without_a_profile(tree, original):
        element = declared.element
        element.set(declared.capacity, multiplied(element.attrib[declared.capacity], 2))
        tree.attach(element, declared.profile_attribute, f"0 {declared.value(0.5)}\n")
    return Variant(tree.case(), "with each capacity doubled, and halved by a profile at time 0")


def with_a_brief_peak(original: SolverReplay) -> Variant:
    """A link that gets faster starts at its highest bandwidth, for too short a time to matter."""
    tree = PlatformTree(original.case)
    instant = _BRIEF * original.options.timing_precision
    has_changed = False
    for declared in _in_use(tree, original):
        element, link = declared.element, declared.resource
        if "bandwidth_file" not in element.attrib or not link.profile or link.profile.period:
            continue
        events = list(zip(link.profile.times, link.profile.values, strict=True))
        highest = max(link.profile.values, default=0)
        if highest <= link.peak or events[0][0] <= instant:
            continue
        lines = [f"{in_full(time)} {in_full(value)}\n" for time, value in events]
        element.set("bandwidth", f"{in_full(highest)}Bps")
        first = f"{in_full(instant)} {in_full(link.peak)}\n"
        tree.attach(element, "bandwidth_file", "".join([first, *lines]))
        has_changed = True
    if not has_changed:
        raise DoesNotApply("no link in use has a profile that raises its bandwidth, with no loop")
    change = f"with links at their profile's highest bandwidth for the first {instant:g} s"
    return Variant(tree.case(), change)


def _without_a_profile(tree: PlatformTree, original: SolverReplay) -> list[_Declared]:
    if original.options.cpu_update == "TI":
        raise DoesNotApply("cpu/optim:TI repeats every profile")
    connected = {connection.get("element") for connection in tree.elements("trace_connect")}
    found = [
        declared
        for declared in _in_use(tree, original)
        if not (declared.resource.profile or declared.resource.unknowable)
        and declared.element.get("id") not in connected
    ]
    if not found:
        raise DoesNotApply("each host and link in use has a profile, or is part of a cluster")
    return found


def _in_use(tree: PlatformTree, original: SolverReplay) -> Iterator[_Declared]:
    inventory, hosts = original.inventory, set(original.case.hosts)
    crossed = {link for route in inventory.routes.values() for link in route or ()}
    for element in tree.elements("host", "peer"):
        if (name := element.attrib["id"]) in hosts:
            yield _Declared(element, inventory.hosts[name], "speed")
    for element in tree.elements("link"):
        name = element.attrib["id"]
        is_split = element.get("sharing_policy") in ("SPLITDUPLEX", "FULLDUPLEX")
        if used := crossed & ({f"{name}_UP", f"{name}_DOWN"} if is_split else {name}):
            yield _Declared(element, inventory.links[min(used)], "bandwidth")
