"""Bugs in how SMPI pairs a message with its receive."""

from smpi_repro.invariants.completion import completes
from smpi_repro.judge import cures
from smpi_repro.judge.known_bugs.bug import KnownBug, RootCause

BUGS = (
    KnownBug(
        cases=("eager-overtakes",),
        root=RootCause(
            "Request::start",
            "src/smpi/mpi/smpi_request.cpp",
            "A small message tries the mailbox of large receives first, whichever is older.",
        ),
        explanation="With smpi/async-small-thresh, a small message can take a later receive "
        "than its own, and the replay deadlocks.",
        violates={completes: ["deadlock"]},
        cure=cures.NO_EAGER_SENDS,
    ),
)
