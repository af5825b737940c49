"""A known bug is named only where the figures are those that it predicts."""

from types import SimpleNamespace

import pytest
from written import (
    DEFAULT_MODEL,
    HALVED_AT_1,
    L07,
    NOTHING,
    STOCHASTIC,
    booked,
    demand,
    execution,
    inventory,
    rank,
    written,
)

from smpi_repro.bugs.bug import known_bug
from smpi_repro.bugs.causes import find_causes
from smpi_repro.bugs.profiles import a_bandwidth_changes
from smpi_repro.bugs.signs import Sign, Symptom
from smpi_repro.case.manifest import Manifest
from smpi_repro.invariants.completion import completes
from smpi_repro.simgrid.inventory import Resource
from smpi_repro.simgrid.profiles import CapacityProfile


def bugs(invariant, events, **pieces):
    evidence = written(events, **pieces)
    finding = evidence.finding(invariant)
    assert finding.status == "violated"
    return [cause.id for cause in find_causes({invariant: finding}, evidence) if cause.known]


def load(resource, rate, start=0, end=3):
    variable = "used" if resource == "a" else "carried"
    return f"set {start} {variable} {resource} {rate}; set {end} {variable} {resource} 0;"


EQUAL = [(0, 2, 50), (0, 3, 100)]
UNEQUAL = [(0, 2, 30), (0, 3, 100)]
ON_TWO_CORES = [(0, 2, 200 / 3), (0, 3, 100), (0, 4, 100)]
ASKS_300 = demand(rank(flops=100), rank(flops=200))
ASKS_301 = demand(rank(flops=100), rank(flops=201))
BUSY = {"solver": load("a", 100)}
FACTOR_OF_2 = {"options": DEFAULT_MODEL | {"smpi/bw-factor": "2"}, "solver": load("l", 100)}


@pytest.mark.parametrize(
    ("invariant", "bookings", "pieces", "is_named"),
    [
        # Equal shares need no second replay.
        ("host-capacity", EQUAL, {}, True),
        ("host-capacity", [(0, 2, 50.0004), (0, 3, 100)], {}, True),
        ("host-capacity", [(0, 2, 50.0006), (0, 3, 100)], {}, False),
        ("host-capacity", [(0, 2, 50), (0, 3, 50), (0, 3.000001, 50)], {}, False),
        ("host-capacity", [(0, 2, 100 / 3), (0, 3, 50), (0, 3.000001, 50)], {}, True),
        ("host-capacity", [(0, 2, 100 / 3), (0, 3, 50), (0, 3.000002, 50)], {}, False),
        ("host-capacity", ON_TWO_CORES, {"inventory": inventory(a=Resource(100, cores=2))}, True),
        ("host-capacity", [(0, 2, 100)], {"inventory": inventory(a=HALVED_AT_1)}, False),
        ("host-capacity", EQUAL[::-1], {}, False),  # the tracer writes them as they end
        ("link-capacity", EQUAL, {}, True),
        ("work-conserved", [(0, 0.01, 100)], {"demand": demand(*[rank(flops=0)] * 2)}, False),
        ("work-conserved", EQUAL, {"demand": ASKS_300}, True),
        ("work-conserved", EQUAL, {"demand": demand(rank(), rank(flops=200.002))}, True),
        ("work-conserved", EQUAL, {"demand": ASKS_301}, False),
        (
            "work-conserved",
            EQUAL,
            {"demand": ASKS_300, "inventory": inventory(a=STOCHASTIC)},
            False,
        ),
        ("trace-matches-solver", EQUAL, {"solver": load("a", 90)}, False),
        # Other shares must fit the solver's load, and that must be right itself.
        ("host-capacity", UNEQUAL, BUSY, True),
        ("host-capacity", UNEQUAL, {}, False),
        ("host-capacity", UNEQUAL, {"solver": load("l", 100)}, False),
        ("host-capacity", UNEQUAL, {"solver": load("a", 90)}, False),
        ("host-capacity", [(0, 2, 30), (0, 3, 90)], BUSY, False),
        ("host-capacity", UNEQUAL, {"solver": load("a", 150, 0, 1) + load("a", 100, 1)}, False),
        ("host-capacity", UNEQUAL, {"solver": load("a", 100) + "set 0 used b 150"}, True),
        ("host-capacity", UNEQUAL, {"solver": "set 0 speed a 7;" + load("a", 100)}, True),
        ("host-capacity", [(0, 2, 30), (0, 3, 90)], BUSY | {"options": DEFAULT_MODEL}, False),
        ("work-conserved", UNEQUAL, BUSY | {"demand": ASKS_300}, True),
        ("work-conserved", UNEQUAL, BUSY | {"demand": ASKS_301}, False),
        ("trace-matches-solver", UNEQUAL, BUSY, True),
        ("link-capacity", UNEQUAL, {"solver": load("l", 100)}, True),
        ("link-capacity", [(0, 2, 30), (0, 3, 90)], {"solver": load("l", 100)}, False),
        # The usual model's rates come after a factor, which may be less than its largest.
        ("link-capacity", [(0, 2, 60), (0, 3, 180)], FACTOR_OF_2, True),
        (
            "link-capacity",
            [(0, 2, 60), (0, 3, 180)],
            FACTOR_OF_2 | {"solver": load("l", 80)},
            False,
        ),
        ("link-capacity", UNEQUAL, {"options": {}, "solver": load("l", 100)}, True),
        ("link-capacity", UNEQUAL, {"options": {}, "solver": load("l", 90)}, False),
    ],
)
def test_booked_at_the_last_rate(invariant, bookings, pieces, is_named):
    events = booked("l" if invariant == "link-capacity" else "a", *bookings)
    assert bugs(invariant, events, **pieces) == ["two-ranks"] * is_named


def test_the_share_is_of_a_speed_that_loops():
    # Half speed over [1, 2], [3, 4] and [5, 6]. The two end in the last of these.
    host = Resource(100, profile=CapacityProfile((0, 1), (1, 0.5), 2))
    events = booked("a", (0, 0.5, 100 / 3), (0, 5.25, 25), (0, 5.5, 50))
    assert bugs("host-capacity", events, inventory=inventory(a=host)) == ["two-ranks"]


@pytest.mark.parametrize(
    ("events", "optim", "is_named"),
    [
        (booked("a", (0, 3, 100)), "Full", True),
        (booked("a", (0, 3, 100)), "Lazy", False),
        (booked("a", (1, 3, 100)), "Full", False),
        (booked("a", (0, 3, 90)), "Full", False),
        (load("a", 100), "Full", False),
    ],
)
def test_booked_from_time_zero(events, optim, is_named):
    options = DEFAULT_MODEL | {"cpu/optim": optim}
    pieces = {"options": options, "demand": demand(rank()), "solver": load("a", 100, start=2)}
    assert bugs("work-conserved", events, **pieces) == ["full-optim"] * is_named


@pytest.mark.parametrize(
    ("rest", "is_named"), [("set 0 speed a 100", True), ("set 2 speed a 1; set 1 speed a 1", False)]
)
def test_only_bookings_are_out_of_order(rest, is_named):
    events = booked("a", (1, 2, 50), (0, 3, 50)) + rest
    assert bugs("time-ordered", events) == ["late-set-zero"] * is_named


@pytest.mark.parametrize(
    ("scale", "traced", "is_named"),
    [
        (0.5, 2, True),
        (0.5, 2.00002, True),
        (0.5, 2.00003, False),
        (0.5, 0.5, False),
        (1e-7, 0, True),  # it is printed to six decimals
        (0, 0.04, False),
    ],
)
def test_a_speed_is_traced_as_cores_times_scale(scale, traced, is_named):
    host = Resource(100, cores=4, profile=CapacityProfile((1,), (scale,), None))
    events = f"set 0 speed a 100; set 1 speed a {traced}; set 2 used a 0"
    assert (
        bugs("capacity-traced", events, inventory=inventory(a=host)) == ["second-pstate"] * is_named
    )


@pytest.mark.parametrize(("traced", "is_named"), [(97, True), (97.01, False), (0, False)])
def test_a_bandwidth_is_traced_with_lv08s_factor(traced, is_named):
    events = f"set 0 bandwidth l {traced}"
    assert bugs("capacity-traced", events) == ["bandwidth-profile"] * is_named


@pytest.mark.parametrize(
    ("stated", "is_named"),
    [("set 0 speed a 100", True), ("set 0 speed a 100; set 0 bandwidth m 100", False), ("", False)],
)
def test_no_link_has_a_bandwidth_though_hosts_have_a_speed(stated, is_named):
    events = f"set 0 carried l 0; {stated}"
    assert bugs("capacity-present", events) == ["link-capacities-missing"] * is_named


@pytest.mark.parametrize(
    ("events", "pieces", "is_named"),
    [
        (booked("a", *EQUAL), {}, True),
        ("set 0 used b 0;" + booked("a", *EQUAL), {}, True),
        (booked("a") + booked("b", *EQUAL), {"inventory": inventory(b=Resource(100, 2))}, True),
        (booked("a", (0, 2, 100), (0, 3, 100)), {}, False),
        (booked("a", (0, 3, 100)), {}, False),
        (booked("a", *UNEQUAL), {}, False),
        (booked("a", *EQUAL) + "set 0 carried l 0", {"inventory": inventory()}, False),
        (booked("a", *EQUAL), {"inventory": NOTHING}, False),
        # One core in place of two explains twice the time at most.
        (booked("a", *EQUAL), {"simulated_time": 4.00002}, True),
        (booked("a", *EQUAL), {"simulated_time": 4.0001}, False),
    ],
)
def test_ranks_share_one_core(events, pieces, is_named):
    late = {
        "case": SimpleNamespace(manifest=Manifest(simulated_time=2)),
        "simulated_time": 3,
        "inventory": inventory(a=Resource(100, cores=2)),
    }
    assert bugs("simulated-time", events, **(late | pieces)) == ["cores-ignored"] * is_named


def symptom(kind="crash", **pieces):
    return Symptom(completes, kind, None, (), written(**pieces))


def signs(bug):
    return [sign for effect in known_bug(bug).effects for sign in effect.signs]


@pytest.mark.parametrize(
    ("options", "fits"),
    [
        (L07, True),
        (L07 | {"host/solver": "fairbottleneck"}, True),
        (L07 | {"host/solver": "bmf"}, False),
        (DEFAULT_MODEL, False),
    ],
)
def test_solved_by_fair_bottleneck(options, fits):
    assert signs("fatpipe-ceiling")[0].fits(symptom(options=options)) is fits


@pytest.mark.parametrize(
    ("link", "fits"), [(HALVED_AT_1, True), (STOCHASTIC, True), (Resource(100), False)]
)
def test_a_bandwidth_changes(link, fits):
    assert a_bandwidth_changes(written(inventory=inventory(l=link))) is fits


NO_ROUTE = "[root/CRITICAL] No route from a to b\n"
STARTED = "You did not set the power of the host\n"


@pytest.mark.parametrize(
    ("output", "signal", "platform", "is_topology", "is_router"),
    [
        (NO_ROUTE, "SIGABRT", b'<zone routing="Dijkstra"><route/>', True, False),
        (NO_ROUTE, "SIGABRT", b'<zone routing="Floyd"><router/>', True, False),
        (NO_ROUTE, "SIGABRT", b'<zone routing="Full">', False, False),
        (STARTED + NO_ROUTE, "SIGABRT", b'<zone routing="Floyd">', False, False),
        ("", "SIGSEGV", b"<host/>", True, False),
        ("", "SIGABRT", b"<host/>", False, False),
        ("", "SIGSEGV", b"<route/>", False, False),
        ("", "SIGSEGV", b"<router/>", False, True),
        ("", "SIGSEGV", b"<cluster/>", False, True),
        (STARTED, "SIGSEGV", b"<cluster/>", False, False),
    ],
)
def test_crashes_before_the_ranks_start(output, signal, platform, is_topology, is_router):
    crash = symptom(
        execution=execution("crash", output=output, signal=signal),
        case=SimpleNamespace(platform=SimpleNamespace(text=platform, library=None)),
    )
    assert any(sign.fits(crash) for sign in signs("seal-before-topology")) is is_topology
    assert any(sign.fits(crash) for sign in signs("router-zone")) is is_router


@pytest.mark.parametrize(
    ("stated", "kind", "fits"),
    [
        ({"message": "No route"}, "crash", True),
        ({"message": "No routing"}, "crash", False),
        ({"message": "power of the host"}, "crash", False),  # that is no complaint
        ({"message": "No routing"}, "deadlock", False),
        ({"message": "No routing", "or_deadlock": True}, "deadlock", True),
        ({"message": "No routing", "or_deadlock": True}, "crash", False),
        ({"unless_message": "No route"}, "crash", False),
        ({"message": "No route", "signal": "SIGFPE"}, "crash", False),
        ({"message": "No route", "platform": "TORUS"}, "crash", False),  # the case is not known
    ],
)
def test_a_sign_fits_if_all_that_it_states_holds(stated, kind, fits):
    ending = execution("crash", output=STARTED + NO_ROUTE, signal="SIGABRT")
    assert Sign(folder="", violates=[], **stated).fits(symptom(kind, execution=ending)) is fits
