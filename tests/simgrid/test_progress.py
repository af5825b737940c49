"""How far a replay has got."""

import os
import time

from smpi_repro.simgrid.progress import ReplayProgress


def test_the_share_is_what_has_been_read_and_a_closed_trace_is_done(tmp_path):
    traces = [tmp_path / "open", tmp_path / "closed"]
    for trace in traces:
        trace.write_bytes(bytes(100_000))
    shares = []
    progress = ReplayProgress(traces, shares.append)
    with traces[0].open("rb", buffering=0) as file:
        file.seek(50_000 + 8192)
        while not shares:
            time.sleep(0.1)
            progress(os.getpid())
    assert shares == [0.75]
