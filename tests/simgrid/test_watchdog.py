"""The memory cap holds, although the simulator's family is listed less often as time goes by."""

import sys

from smpi_repro.base.processes import process_group
from smpi_repro.simgrid import watchdog
from smpi_repro.simgrid.watchdog import Limits, watch


def test_a_process_that_starts_late_counts_towards_the_cap(monkeypatch):
    monkeypatch.setattr(watchdog, "_MOST_SHARE_OF_TIME", 1e-9)  # as on a machine with very many
    greedy = "import time; held = b'x' * 10**8; time.sleep(60)"
    with process_group(["sh", "-c", 'sleep 0.7; "$0" -c "$1"; :', sys.executable, greedy]) as shell:
        assert watch(shell, Limits(seconds=30, megabytes=80)).exceeded == "memory"
