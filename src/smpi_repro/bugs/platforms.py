"""Bugs in how a platform is read, and in its routes."""

from smpi_repro.bugs import crashes, platform_cures
from smpi_repro.bugs.bug import ANY_KIND, KnownBug, RootCause
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.timing import simulated_time

ONE_ELEMENT_A_TRACE = RootCause(
    "sg_platf_trace_connect",
    "src/kernel/xml/platf_sax_cb.cpp",
    "It keeps the connections in a table by trace, where the first stays.",
    fix="trace-many-resources",
)
PERIODICITY_DROPPED = RootCause(
    "sg_platf_new_trace",
    "src/kernel/xml/sg_platf.cpp",
    "It passes the periodicity on only for a trace that holds its own events.",
    fix="trace-file-periodicity",
)
SEALED_EARLY = RootCause(
    "sg_platf_new_link", "src/surf/sg_platf.cpp", "It seals a link before traces are connected."
)
TORUS_ROUTE = RootCause(
    "TorusZone::get_local_route",
    "src/kernel/routing/TorusZone.cpp",
    "Without a loopback, it gives no link from a node to itself.",
    fix="torus-loopback",
)
NESTED_GATEWAY = RootCause(
    "NetZoneImpl::get_interzone_route",
    "src/kernel/routing/NetZoneImpl.cpp",
    "It takes a gateway for a direct member of the zone that it is crossing.",
    fix="nested-gateway",
)

BUGS = (
    KnownBug(
        cases=("trace-two-hosts",),
        root=ONE_ELEMENT_A_TRACE,
        explanation="A <trace> that is connected to several hosts reaches only the first.",
        violates={simulated_time: ANY_KIND},
        cure=platform_cures.A_TRACE_EACH,
    ),
    KnownBug(
        cases=("trace-file-period",),
        root=PERIODICITY_DROPPED,
        explanation="A <trace> that names a file ignores its periodicity.",
        violates={simulated_time: ANY_KIND},
        cure=platform_cures.INLINE_TRACES,
    ),
    KnownBug(
        cases=("link-trace",),
        root=SEALED_EARLY,
        explanation="A <trace_connect> to a link aborts.",
        violates={completes: ANY_KIND},
        predicts=crashes.connects_a_trace_to_a_sealed_link,
    ),
    KnownBug(
        cases=("torus-loopback",),
        root=TORUS_ROUTE,
        explanation="A message within one node of a torus has no route, "
        "and the default model aborts.",
        violates={completes: ANY_KIND},
        predicts=crashes.has_no_route_within_a_torus_node,
        cure=platform_cures.TORUS_LOOPBACKS,
    ),
    KnownBug(
        cases=("nested-gateway",),
        root=NESTED_GATEWAY,
        explanation="A message crashes SimGrid if it leaves a zone through a gateway that is "
        "in another zone within that one, as between the sites of g5k.xml.",
        violates={completes: ANY_KIND},
        predicts=crashes.crashes_on_a_route,
    ),
)
