"""Bugs in how SMPI pairs a message with its receive."""

from smpi_repro.bugs import cures
from smpi_repro.bugs.bug import ANY_KIND, KnownBug, RootCause
from smpi_repro.bugs.predictions import Symptom, complains_of
from smpi_repro.invariants.completion import completes
from smpi_repro.simgrid.log import Complaint


def _is_mismatched(symptom: Symptom) -> bool:
    """The message whose receive was taken finds none, or one that is too small."""
    return symptom.kind == "deadlock" or complains_of(Complaint.TRUNCATED)(symptom)


BUGS = (
    KnownBug(
        cases=("eager-overtakes",),
        root=RootCause(
            "Request::start",
            "src/smpi/mpi/smpi_request.cpp",
            "A small message tries the mailbox of large receives first, whichever is older.",
            fix="oldest-receive",
        ),
        explanation="With smpi/async-small-thresh, a small message can take a later receive "
        "than its own, and the replay deadlocks.",
        violates={completes: ANY_KIND},
        predicts=_is_mismatched,
        cure=cures.NO_EAGER_SENDS,
    ),
    KnownBug(
        cases=("refused-match",),
        root=RootCause(
            "Request::match_recv",
            "src/smpi/mpi/smpi_request.cpp",
            "Where it refuses a message that is not yet due, it keeps the errors of that match.",
            fix="refused-match",
        ),
        explanation="With smpi/async-small-thresh, a receive fails on the datatype "
        "of a later message than its own.",
        violates={completes: ANY_KIND},
        predicts=complains_of(Complaint.WRONG_TYPE),
        cure=cures.NO_EAGER_SENDS,
    ),
)
