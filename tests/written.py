"""Evidence that is written down in the test, so that an invariant is checked with no replay."""

from pathlib import Path
from tempfile import TemporaryDirectory

from support import CONTAINERS, write_paje

from smpi_repro import check_trace
from smpi_repro.base.errors import Unchecked
from smpi_repro.evidence.solver_replay import SolverReplay
from smpi_repro.evidence.tracer_replay import TracerReplay
from smpi_repro.invariants.evaluation import evaluate
from smpi_repro.invariants.registry import named
from smpi_repro.mpi.demand import Demand, RankDemand
from smpi_repro.paje.reader import read_events
from smpi_repro.simgrid.inventory import Inventory, Resource
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.profiles import CapacityProfile
from smpi_repro.simgrid.smpirun import Execution

NOTHING = Unchecked("the test gives none")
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


class _Pieces:
    """Stands in for a replay. A piece that is NOTHING cannot be had."""

    options, is_from_simgrid, outages = L07, True, ()
    paje = inventory = simulated_time = case = build = execution = NOTHING
    demand = repetitions = activity = solver = NOTHING

    def __init__(self, events, containers, pieces):
        vars(self).update({"inventory": inventory(), "solver": self} | pieces)
        self.options = Options(self.options)
        if events is not None:
            with TemporaryDirectory() as folder:
                self.paje = read_events(write_paje(Path(folder), events, containers))

    @property
    def paje_with_extras(self):
        return self.paje

    def __getattribute__(self, name):
        piece = super().__getattribute__(name)
        if piece is NOTHING:
            raise Unchecked(str(NOTHING))
        return piece

    def finding(self, invariant):
        return evaluate(named(invariant), self)


class _ByTheTracer(_Pieces, TracerReplay):
    pass


class _ByTheSolver(_Pieces, SolverReplay):
    pass


def written(events=None, *, containers=MORE_CONTAINERS, tracer="simgrid", solver=None, **pieces):
    """By default SimGrid's trace, under ptask_L07, of hosts and links whose capacity is 100.

    `events` are as for `write_paje`, or None for no trace. `solver` holds those of our own trace.
    """
    if tracer == "solver":
        return _ByTheSolver(events, containers, pieces)
    ours = _ByTheSolver(solver, containers, pieces)
    return _ByTheTracer(events, containers, pieces | {"solver": ours})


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
