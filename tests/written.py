"""Evidence that is written down in the test, so that an invariant is checked with no replay."""

from pathlib import Path
from tempfile import TemporaryDirectory

from support import CONTAINERS, write_paje

from smpi_repro import check_trace
from smpi_repro.evidence.evidence import Evidence
from smpi_repro.evidence.missing import Missing
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.registry import named
from smpi_repro.mpi.demand import Demand, RankDemand
from smpi_repro.paje.reader import read_events
from smpi_repro.simgrid.inventory import Inventory, Resource
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.profiles import CapacityProfile
from smpi_repro.simgrid.smpirun import Execution

NOTHING = Missing("the test gives none")
L07 = {"host/model": "ptask_L07", "tracing/uncategorized": "yes"}
DEFAULT_MODEL = {"host/model": "default", "tracing/uncategorized": "yes"}
# Hosts a and b, links l and m, and ranks r0 to r2.
MORE_CONTAINERS = CONTAINERS + "create 0 b H 0 b\ncreate 0 m L 0 m\ncreate 0 r2 R 0 rank-2\n"
STATED_HOST = "set 0 speed a 100; set 0 cores a 1; set 0 used a 0;"
STATED_LINK = "set 0 bandwidth l 1e8; set 0 carried l 0;"

HUNDRED = Resource(100)
FATPIPE = Resource(100, fatpipe=True)
STOCHASTIC = Resource(100, unknowable="its profile is stochastic")
HALVED_AT_1 = Resource(100, profile=CapacityProfile((1,), (0.5,), None))


class Written(Evidence):
    """By default SimGrid's trace, under ptask_L07, of hosts and links whose capacity is 100.

    `events` are as for `write_paje`, or None for no trace. `solver` holds those of our own trace.
    """

    options = L07
    is_from_solver, is_from_simgrid = False, True
    paje = inventory = end_time = case = execution = demand = repetitions = NOTHING

    def __init__(self, events=None, *, containers=MORE_CONTAINERS, solver=None, **pieces):
        vars(self).update({"inventory": inventory()} | pieces)
        self.options = Options(self.options)
        if events is not None:
            with TemporaryDirectory() as folder:
                self.paje = read_events(write_paje(Path(folder), events, containers))
        self._solver = self
        if not self.is_from_solver:
            pieces["is_from_solver"] = True
            self._solver = Written(solver, containers=containers, **pieces)

    def from_solver(self):
        return self._solver

    def finding(self, invariant):
        return evaluate(named(invariant), self)


def inventory(*, routes=None, **changed):
    """A resource that is changed to None is left out."""
    hosts, links = (
        {name: resource for name in names if (resource := changed.get(name, HUNDRED))}
        for names in (("a", "b"), ("l", "m"))
    )
    return Inventory(hosts, links, routes or {})


def rank(host="a", flops=100, *, polls=False, hides_work=False):
    return RankDemand(host, flops, polls, hides_work)


def demand(*ranks, loaded=(), actions=()):
    return Demand(ranks, {}, frozenset(loaded), (), frozenset(actions))


def execution(outcome="completed", *, output="", **details):
    return Execution((), (), outcome, 0, output, **details)


def booked(resource, *bookings):
    """The events with which SimGrid traces activities, each a start, an end and a rate."""
    variable = "used" if resource in ("a", "b") else "carried"
    events = [f"set 0 {variable} {resource} 0;"]
    for start, end, rate in bookings:
        events.append(f"add {start} {variable} {resource} {rate};")
        events.append(f"sub {end} {variable} {resource} {rate};")
    return "".join(events)


def figures(finding):
    return [
        (found.kind, found.resource, found.start, found.end, found.value, found.limit, found.unit)
        for found in finding.violations
    ]


def checked(folder, invariant, events, **options):
    """The finding that `check` gives on a file with these events."""
    result = check_trace(write_paje(folder, events), invariants=[invariant], **options)
    return result.invariants[invariant]


def assert_status(finding, status):
    assert finding.status == status
    assert bool(finding.reason) == (status == "unchecked")
    assert bool(finding.violations) == (status in ("violated", "suspected"))
    assert finding.assumptions or status != "suspected"
