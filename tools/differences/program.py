"""A program to run on two builds, and the traits in which fixes state their conditions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import filter as matching
from xml.etree import ElementTree

from smpi_repro.search.hunt.options import SELECTORS
from smpi_repro.simgrid.options import Model, Options

PLATFORM = "platform.xml"
ORDERS = "orders.txt"


@dataclass(frozen=True)
class Program:
    files: Mapping[str, bytes]
    options: Options
    ranks: int | None  # None for an S4U program, whose orders are among the files
    own_traits: frozenset[str]  # of its workload

    def meets(self, condition: str) -> bool:
        """One of its alternatives is a trait or an option. They are parted by `|`, and take `*`."""
        traits = {*self.own_traits, *_of_options(self.options), *_of_platform(self.files)}
        return any(matching(traits, alternative) for alternative in condition.split("|"))


def _of_options(options: Options) -> Iterator[str]:
    yield from (f"{name}:{value}" for name, value in options.items())
    if options.get("tracing") == "yes":
        yield "traced"
    if any(name.startswith("smpi/") and options[name] in SELECTORS[1:] for name in options):
        yield "selector"
    if options.is_l07:
        yield "bmf" if options.host_solver == "bmf" else "fair-bottleneck"
        return
    yield "max-min"
    if "bmf" in options.values():
        yield "bmf"
    if options.model is not Model.CONSTANT:
        yield "flow-model"
    if "Lazy" in (options.cpu_update, options.network_update):
        yield "selective-update"


def _of_platform(files: Mapping[str, bytes]) -> Iterator[str]:
    platform = ElementTree.fromstring(files[PLATFORM])
    if platform.find("cluster[@topology]") is not None:
        yield "bare-cluster"
    if platform.find("zone/zone") is not None or platform.find("zone/cluster") is not None:
        yield "nested-zones"
    for element in platform.iter():
        values = {value.lower() for value in element.attrib.values()}
        yield from values & {"fatpipe", "wifi", "torus", "floyd", "dijkstra"}
        if "dijkstracache" in values:
            yield "dijkstra"
        if element.get("routing") == "None":
            yield "no-routing"
        if "0s" in values:
            yield "no-latency"
        if element.get("limiter_link"):
            yield "no-latency"
        for quantity in ("speed", "bandwidth", "latency"):
            if element.get(f"{quantity}_file"):
                yield f"{quantity}-change"
        if element.get("pstate") or element.tag == "trace_connect":
            yield "speed-change"
        if element.tag == "trace_connect":
            yield "trace-connect"
