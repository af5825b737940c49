"""The cases that are timed, and the plain smpirun command for them."""

from itertools import combinations_with_replacement
from random import Random

from smpi_repro.case.manifest import Manifest
from smpi_repro.case.options import PTASK_L07
from smpi_repro.case.platform import PROLOGUE
from smpi_repro.case.staging import case_files, trace_text
from smpi_repro.simgrid.build.installed import find_build

RANKS = 32
LONG_RUN = 5000  # rounds


def smpirun(
    ranks: int, *, traced: bool = True, simgrid: str = "3.32", model: str = PTASK_L07
) -> str:
    inputs = f"-replay trace_files.txt -np {ranks} -platform platform.xml -hostfile hostfile"
    tracing = "-trace -trace-file trace.paje --cfg=tracing/uncategorized:yes" if traced else ""
    choice = "" if model == "default" else f"--cfg=host/model:{model}"
    return f"{find_build(simgrid).smpirun} {inputs} {tracing} {choice}"


def traced_halo() -> list[str]:
    options = "--cfg=tracing/smpi/computing:yes --cfg=tracing/precision:9"
    return ["sh", "-c", f"{smpirun(RANKS)} {options} 2>log"]


def halo_case(rounds: int, config: dict[str, str]) -> dict[str, bytes]:
    """32 ranks on 16 hosts of a SHARED cluster, which SimGrid 3.32 can trace."""
    hosts = [f"n{rank // 2}" for rank in range(RANKS)]
    platform = _cluster(16, "SHARED")
    return case_files(Manifest(timeout=1200, config=config), platform, hosts, _halo(RANKS, rounds))


def spread_halo_case(ranks: int, rounds: int) -> dict[str, bytes]:
    """A host for each rank, under the default model."""
    manifest = Manifest(timeout=1200, config={"host/model": "default"})
    hosts = [f"n{rank}" for rank in range(ranks)]
    return case_files(manifest, _cluster(ranks, "SPLITDUPLEX"), hosts, _halo(ranks, rounds))


def explicit_halo_case(rounds: int) -> dict[str, bytes]:
    """The same hosts, links and routes written out, since 4.1 cannot trace a <cluster>."""
    nodes = range(16)
    elements = [f'<host id="n{node}" speed="1Gf"/>' for node in nodes]
    elements += [f'<link id="l{node}" bandwidth="125MBps" latency="10us"/>' for node in nodes]
    for first, second in combinations_with_replacement(nodes, 2):
        links = "".join(f'<link_ctn id="l{node}"/>' for node in dict.fromkeys((first, second)))
        elements.append(f'<route src="n{first}" dst="n{second}">{links}</route>')
    zone = "\n".join(['<zone id="world" routing="Full">', *elements, "</zone>"])
    platform = {"platform.xml": f'{PROLOGUE}<platform version="4.1">{zone}</platform>\n'.encode()}
    hosts = [f"n{rank // 2}" for rank in range(RANKS)]
    return case_files(Manifest(timeout=1200), platform, hosts, _halo(RANKS, rounds))


def large_cluster_case() -> dict[str, bytes]:
    hosts = [f"n{rank * 8000}" for rank in range(8)]
    return case_files(Manifest(), _cluster(65_536, "SPLITDUPLEX"), hosts, _halo(8, 100))


def crowded_case(ranks: int, hosts: int) -> dict[str, bytes]:
    """Unequal work on every host, which SimGrid's tracer books wrongly, then a message a pair."""
    traces = []
    for rank in range(ranks):
        message = f"send {(rank + 1) % ranks}" if rank % 2 else f"recv {(rank - 1) % ranks}"
        actions = ["init", f"compute {1 + rank % 2}e9", f"{message} 0 1e6", "finalize"]
        traces.append(trace_text(rank, actions))
    placement = [f"n{rank // 2 % hosts}" for rank in range(ranks)]
    return case_files(Manifest(timeout=1200), _cluster(hosts, "SHARED"), placement, traces)


def _halo(ranks: int, rounds: int) -> list[bytes]:
    """Rounds of uneven compute, two-way halo exchange and allreduce."""
    random, traces = Random(1), []
    for rank in range(ranks):
        neighbours = (rank - 1) % ranks, (rank + 1) % ranks
        exchange = [f"{verb} {peer} 0 100000" for verb in ("irecv", "isend") for peer in neighbours]
        actions = ["init"]
        for _ in range(rounds):
            flops = random.randint(1_000_000, 3_000_000)
            actions += [f"compute {flops}", *exchange, "waitall", "allreduce 8 0"]
        traces.append(trace_text(rank, [*actions, "finalize"]))
    return traces


def _cluster(hosts: int, policy: str) -> dict[str, bytes]:
    text = f"""{PROLOGUE}<platform version="4.1">
  <zone id="world" routing="Full">
    <cluster id="c" prefix="n" suffix="" radical="0-{hosts - 1}" speed="1Gf" bw="125MBps" lat="10us"
             sharing_policy="{policy}"/>
  </zone>
</platform>
"""
    return {"platform.xml": text.encode()}
