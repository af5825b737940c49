"""Platforms on which the tracer crashes."""

from smpi_repro.invariants.completion import completes
from smpi_repro.judge import cures, predictions
from smpi_repro.judge.known_bugs.bug import ANY_KIND, TRACER, KnownBug, RootCause
from smpi_repro.judge.predictions import complains_of
from smpi_repro.simgrid.log import Complaint

HALF_LINKS = RootCause(
    "SplitDuplexLinkImpl::seal",
    "src/kernel/resource/SplitDuplexLinkImpl.cpp",
    "It seals the two halves without the signal from which the tracer learns of a link.",
)
LINK_SIGNALLED_TWICE = RootCause(
    "Link::seal", "src/s4u/s4u_Link.cpp", "It signals the link's creation each time it is called."
)
TOPOLOGY = RootCause(
    "on_simulation_start", TRACER, "It asks for routes before the platform is sealed."
)
ROUTER = RootCause(
    "NetPoint::NetPoint",
    "src/kernel/routing/NetPoint.cpp",
    "It signals a router's creation before its zone is set, and the tracer follows the null.",
)

BUGS = (
    KnownBug(
        cases=("split-duplex", "default-cluster"),
        root=HALF_LINKS,
        explanation="The tracer has no containers for the two halves of a SPLITDUPLEX link, "
        "a <cluster>'s default.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NO_CONTAINER_FOR_HALF_LINK),
        cure=cures.NO_PLATFORM_TRACING,
    ),
    KnownBug(
        cases=("shared-cluster",),
        root=LINK_SIGNALLED_TWICE,
        explanation="The tracer creates the container of a <cluster>'s link twice.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.CLUSTER_LINK_CREATED_TWICE),
        cure=cures.NO_PLATFORM_TRACING,
    ),
    KnownBug(
        cases=("dijkstra-topology",),
        root=TOPOLOGY,
        explanation="The tracer draws the topology before the routes of the outermost zone "
        "are computed.",
        violates={completes: ANY_KIND},
        predicts=predictions.fails_on_a_route_at_the_start,
        cure=cures.NO_TOPOLOGY,
    ),
    KnownBug(
        cases=("router", "default-cluster", "shared-cluster"),
        root=ROUTER,
        explanation="Tracing a router, and so any <cluster>, crashes.",
        violates={completes: ANY_KIND},
        predicts=predictions.crashes_while_loading_a_router,
        cure=cures.NO_PLATFORM_TRACING,
    ),
)
