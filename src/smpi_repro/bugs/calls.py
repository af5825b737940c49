"""Bugs in how the replayer reads and traces calls and their messages."""

from smpi_repro.bugs import cures, predictions
from smpi_repro.bugs.bug import ANY_KIND, REPLAYER, TRACER, KnownBug, RootCause
from smpi_repro.bugs.predictions import complains_of
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.structure import messages_paired, well_formed
from smpi_repro.invariants.tracing import calls_named
from smpi_repro.simgrid.log import Complaint

SIZE_FIELD = RootCause(
    "LinkEvent::print",
    "src/instr/instr_paje_events.cpp",
    "It omits a Size field that is defined.",
    fix="link-sizes",
)
MESSAGE_KEYS = RootCause(
    "ReplayAction::kernel",
    REPLAYER,
    "Each action's override traces its messages in its own way, and not from the MPI_Status.",
    fix="message-ends",
)
WAIT_BY_RANK = RootCause(
    "WaitAction::kernel", REPLAYER, "It gives the tracer ranks in place of process ids."
)
UNSIGNED_SIZE = RootCause(
    "SendRecvParser::parse", REPLAYER, "It reads a receive's size as an unsigned number."
)
FUNCTION_AS_NAME = RootCause(
    "SendAction::kernel",
    REPLAYER,
    "Like seven other actions, it names its state with __func__.",
    fix="call-names",
)
UNGROUPED_LINK_TYPE = RootCause(
    "on_netzone_creation",
    TRACER,
    "It declares messages between ranks of the outermost zone, even where ranks belong to hosts.",
    fix="grouped-links",
)

BUGS = (
    KnownBug(
        cases=("grouped-ranks",),
        root=UNGROUPED_LINK_TYPE,
        explanation="With tracing/smpi/group, messages join containers of another type "
        "than the one declared.",
        violates={well_formed: ["link-end-type"]},
        cure=cures.turning_off("tracing/smpi/group"),
    ),
    KnownBug(
        cases=("calls-named-kernel",),
        root=FUNCTION_AS_NAME,
        explanation="A replay's trace names every point-to-point call, barrier and alltoallv "
        "`kernel`.",
        violates={calls_named: ANY_KIND},
        predicts=predictions.calls_are_named_kernel,
    ),
    KnownBug(
        cases=("display-sizes",),
        root=SIZE_FIELD,
        explanation="With tracing/smpi/display-sizes, events are defined with a Size field "
        "that some of them omit.",
        violates={well_formed: ["field-count"]},
        cure=cures.turning_off("tracing/smpi/display-sizes"),
    ),
    KnownBug(
        cases=("traced-internals",),
        root=MESSAGE_KEYS,
        explanation="With tracing/smpi/internals, the starts and ends of messages do not pair up.",
        violates={messages_paired: ANY_KIND},
        cure=cures.turning_off("tracing/smpi/internals"),
    ),
    KnownBug(
        cases=("traced-internals",),
        root=WAIT_BY_RANK,
        explanation="`wait` ends its message under the receiver's rank, "
        "where the tracer expects a process id.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NO_CONTAINER_FOR_RANK),
        cure=cures.WAITALL_FOR_WAIT,
    ),
    KnownBug(
        cases=("waitall-tags",),
        root=MESSAGE_KEYS,
        explanation="`waitall` ends messages with tag 0, "
        "so those with another tag pair wrongly or never.",
        violates={messages_paired: ANY_KIND},
        predicts=predictions.some_message_has_a_tag,
        cure=cures.EXPLICIT_WAITS,
    ),
    KnownBug(
        cases=("any-tag",),
        root=MESSAGE_KEYS,
        explanation="A receive with MPI_ANY_TAG ends its message with the wildcard as its tag, "
        "so it never pairs.",
        violates={messages_paired: ANY_KIND},
        cure=cures.EXACT_TAGS,
    ),
    KnownBug(
        cases=("any-source",),
        root=MESSAGE_KEYS,
        explanation="A nonblocking receive with MPI_ANY_SOURCE does not end its message "
        "under the sender's name.",
        violates={messages_paired: ANY_KIND},
        cure=cures.EXACT_SOURCES,
    ),
    KnownBug(
        cases=("proc-null",),
        root=MESSAGE_KEYS,
        explanation="A message to or from MPI_PROC_NULL, which is no message, "
        "is treated as one all the same.",
        violates={messages_paired: ANY_KIND, completes: ANY_KIND},
        cure=cures.NO_NULL_PEERS,
    ),
    KnownBug(
        cases=("test-ends-message",),
        root=MESSAGE_KEYS,
        explanation="A receive that completes in `test` is never traced as ending.",
        violates={messages_paired: ANY_KIND},
        cure=cures.NO_TESTS,
    ),
    KnownBug(
        cases=("recv-unknown-size",),
        root=UNSIGNED_SIZE,
        explanation="The size of -1 that asks a receive to poll is refused as out of range.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.NEGATIVE_SIZE),
        cure=cures.KNOWN_SIZES,
    ),
)
