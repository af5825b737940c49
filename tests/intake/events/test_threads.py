"""What a rank's threads did becomes one computation."""

import pytest

from smpi_repro.intake.events.threads import as_computations


@pytest.mark.parametrize(
    ("cores", "elapsed", "flops"),
    [
        (8, 1000, 100),  # other processes were in the way
        (4, 100, 100),
        (2, 200, 200),
        (1, 400, 400),
        (0.5, 800, 400),  # the replay halves its speed
        (1, 100, 100),  # the other ranks left it their cores
    ],
)
def test_four_threads_of_100_flops(cores, elapsed, flops):
    events = b"0 init\n0 threads 100 400 %d\n0 finalize\n" % elapsed
    assert as_computations(events, cores) == b"0 init\n0 compute %d\n0 finalize\n" % flops
