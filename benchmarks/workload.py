"""32 ranks on 16 hosts of a SHARED cluster: rounds of uneven compute, two-way halo exchange and allreduce."""

from random import Random

from smpi_repro.case.manifest import Manifest
from smpi_repro.case.platform import PROLOGUE
from smpi_repro.case.staging import case_files, trace_text

RANKS = 32
PLATFORM = f"""{PROLOGUE}<platform version="4.1">
  <zone id="world" routing="Full">
    <cluster id="c" prefix="n" suffix="" radical="0-15" speed="1Gf" bw="125MBps" lat="10us" sharing_policy="SHARED"/>
  </zone>
</platform>
"""


def halo_case(rounds: int, config: dict[str, str]) -> dict[str, bytes]:
    random, traces = Random(1), []
    for rank in range(RANKS):
        neighbours = (rank - 1) % RANKS, (rank + 1) % RANKS
        exchange = [f"{verb} {peer} 0 100000" for verb in ("irecv", "isend") for peer in neighbours]
        actions = ["init"]
        for _ in range(rounds):
            actions += [
                f"compute {random.randint(1_000_000, 3_000_000)}",
                *exchange,
                "waitall",
                "allreduce 8 0",
            ]
        traces.append(trace_text(rank, [*actions, "finalize"]))
    hosts = [f"n{rank // 2}" for rank in range(RANKS)]
    return case_files(
        Manifest(timeout=1200, config=config), {"platform.xml": PLATFORM.encode()}, hosts, traces
    )
