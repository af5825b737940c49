"""Platforms and models on which the tracer crashes."""

from smpi_repro.bugs import crashes, cures
from smpi_repro.bugs.bug import ANY_KIND, TRACER, KnownBug, RootCause
from smpi_repro.bugs.predictions import complains_of
from smpi_repro.invariants.completion import completes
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
    "on_simulation_start",
    TRACER,
    "It asks for routes before the platform is sealed.",
    fix="seal-before-topology",
)
ROUTER = RootCause(
    "NetPoint::NetPoint",
    "src/kernel/routing/NetPoint.cpp",
    "It signals a router's creation before its zone is set, and the tracer follows the null.",
    fix="router-zone",
)
ZONE_STACK = RootCause(
    "on_netzone_creation",
    TRACER,
    "It puts a zone's container inside that of the zone before it.",
    fix="zone-nesting",
)
NO_ANCESTOR = RootCause(
    "lowestCommonAncestor", TRACER, "It finds none where one of the two is the outermost zone."
)
ONE_TABLE_OF_NAMES = RootCause(
    "Container::Container",
    "src/instr/instr_paje_containers.cpp",
    "It keeps hosts and links in one table, by name.",
    fix="namesakes",
)
NO_GRAPH = RootCause(
    "EmptyZone::get_graph",
    "src/kernel/routing/EmptyZone.cpp",
    "It aborts, where it has no edge to add.",
    fix="no-routing-no-edges",
)
NO_VARIABLE = RootCause(
    "on_action_state_change",
    TRACER,
    "It takes every activity to have a variable in the solver.",
    fix="usage-when-solved",
)

BUGS = (
    KnownBug(
        cases=("constant-network",),
        root=NO_VARIABLE,
        explanation="Under the Constant network model, the tracer crashes on the first message.",
        violates={completes: ANY_KIND},
        predicts=crashes.crashes_on_a_message_of_constant_delay,
    ),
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
        predicts=crashes.fails_on_a_route_at_the_start,
        cure=cures.NO_TOPOLOGY,
    ),
    KnownBug(
        cases=("routing-none",),
        root=NO_GRAPH,
        explanation="The tracer cannot draw the topology of a platform that has a zone with "
        'routing="None".',
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NO_ROUTING),
        cure=cures.NO_TOPOLOGY,
    ),
    KnownBug(
        cases=("sibling-zones",),
        root=ZONE_STACK,
        explanation="The tracer nests zones that stand side by side, "
        "and then misses one as it draws the topology.",
        violates={completes: ANY_KIND},
        predicts=crashes.misses_a_zone_after_another,
        cure=cures.NO_TOPOLOGY,
    ),
    KnownBug(
        cases=("bare-cluster",),
        root=NO_ANCESTOR,
        explanation="The tracer cannot draw the topology of a <cluster> with no zone around it.",
        violates={completes: ANY_KIND},
        predicts=crashes.links_to_the_outermost_cluster,
        cure=cures.NO_TOPOLOGY,
    ),
    KnownBug(
        cases=("host-and-link-namesakes",),
        root=ONE_TABLE_OF_NAMES,
        explanation="The tracer aborts on a link that has the name of a host.",
        violates={completes: ANY_KIND},
        predicts=crashes.refuses_a_link_named_as_a_host,
        cure=cures.NO_PLATFORM_TRACING,
    ),
    KnownBug(
        cases=("router", "default-cluster", "shared-cluster", "bare-cluster"),
        root=ROUTER,
        explanation="Tracing a router, and so any <cluster>, crashes.",
        violates={completes: ANY_KIND},
        predicts=crashes.crashes_while_loading_a_router,
        cure=cures.NO_PLATFORM_TRACING,
    ),
)
