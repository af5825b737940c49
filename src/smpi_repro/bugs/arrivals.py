"""Bugs in the algorithms of collectives that serve ranks as they arrive."""

from dataclasses import replace

from smpi_repro.bugs import collective_faults as faults
from smpi_repro.bugs import cures
from smpi_repro.bugs.bug import ANY_KIND, KnownBug, RootCause
from smpi_repro.bugs.models import BOUNDED_EXECUTION
from smpi_repro.invariants.completion import completes
from smpi_repro.invariants.timing import simulated_time

ORDER_AS_DATA = RootCause(
    "bcast__arrival_pattern_aware",
    "src/smpi/colls/bcast/bcast-arrival-pattern-aware.cpp",
    "Like three others, it sends the ranks' order as data, which a replay does not copy.",
    fix="arrival-order",
)
UNCLAIMED_ANNOUNCEMENT = replace(
    ORDER_AS_DATA,
    fault="For one segment or less, it never receives from the ranks that it serves unasked.",
    fix="arrival-leftovers",
)
OWN_BCAST = RootCause(
    "bcast__arrival_scatter",
    "src/smpi/colls/bcast/bcast-arrival-scatter.cpp",
    "It leaves fewer elements than ranks to the chosen algorithm, which is itself.",
    fix="bcast-fallback",
)
STRAY_CLOCK = replace(
    ORDER_AS_DATA,
    fault="It calls MPI_Wtime, which simulates the real time that has passed.",
    fix="arrival-clock",
)
WILDCARD_SOURCES = replace(
    ORDER_AS_DATA,
    fault="It receives from any source, though rank 0 may be sending for the next call.",
    fix="arrival-sources",
)

_SIMPLE_TREES = cures.algorithms(bcast="binomial_tree", reduce="binomial")

BUGS = (
    KnownBug(
        cases=("bcast-recursion",),
        root=OWN_BCAST,
        explanation="On fewer elements than ranks, the bcast `arrival_scatter` calls itself "
        "until the stack is full.",
        violates={completes: ANY_KIND},
        predicts=faults.broadcasts_fewer_than_ranks_for_ever,
        cure=cures.algorithms(bcast="binomial_tree"),
    ),
    KnownBug(
        cases=("arrival-patterns",),
        root=BOUNDED_EXECUTION,
        explanation="The algorithms that serve ranks as they arrive poll with a bounded "
        "computation, which ptask_L07 does not support.",
        violates={completes: ANY_KIND},
        predicts=faults.probes_for_the_first_to_arrive,
        cure=_SIMPLE_TREES,
    ),
    KnownBug(
        cases=("arrival-order",),
        root=ORDER_AS_DATA,
        explanation="In a replay, the algorithms that serve ranks as they arrive "
        "take their peers from memory that nothing wrote.",
        violates={completes: ANY_KIND},
        predicts=faults.reads_an_order_that_was_never_copied,
        cure=_SIMPLE_TREES,
    ),
    KnownBug(
        cases=("arrival-leftovers",),
        root=UNCLAIMED_ANNOUNCEMENT,
        explanation="A short bcast by `arrival_pattern_aware` leaves messages behind, "
        "which the next one takes for its own.",
        violates={completes: ANY_KIND},
        predicts=faults.receives_an_old_announcement,
        cure=cures.algorithms(bcast="binomial_tree"),
    ),
    KnownBug(
        cases=("arrival-overtakes",),
        root=WILDCARD_SOURCES,
        explanation="In a bcast by `arrival_pattern_aware`, a rank may receive "
        "the messages of the next one.",
        violates={completes: ANY_KIND},
        predicts=faults.receives_from_the_next_bcast,
        cure=cures.algorithms(bcast="binomial_tree"),
    ),
    KnownBug(
        cases=("arrival-clock",),
        root=STRAY_CLOCK,
        explanation="In a replay, a long bcast by `arrival_pattern_aware` takes "
        "a different simulated time in each run.",
        violates={simulated_time: ANY_KIND},
        predicts=faults.reads_the_clock_in_a_bcast,
        cure=cures.setting("smpi/cpu-threshold", "1e9"),
    ),
)
