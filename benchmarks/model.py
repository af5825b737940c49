"""`matches-model` on 100,000 actions, beside the replay that it judges."""

from pathlib import Path

from benchmarks.timing import compare, show
from benchmarks.workload import RANKS, exchange_case, smpirun
from smpi_repro.base.files import write_files
from smpi_repro.simgrid import replayer
from smpi_repro.simgrid.builds import find_build

ROUNDS = 521  # of six actions a rank
RUN = ["smpi-repro", "run", ".", "--tracer", "solver", "--simgrid", "3.32"]


def main(folder: Path) -> None:
    """A backbone makes each message's rate depend on all the others, which is the model's worst."""
    replayer.compiled(find_build("3.32"))
    for name, backbone in (("no backbone", ""), ("a backbone", 'bb_bw="1GBps" bb_lat="10us"')):
        write_files(folder / name, exchange_case(ROUNDS, backbone))
        commands = {
            f"{name}: smpirun, untraced": ["sh", "-c", f"{smpirun(RANKS, traced=False)} 2>log"],
            "run --invariant host-capacity": [*RUN, "--invariant", "host-capacity"],
            "run --invariant matches-model": [*RUN, "--invariant", "matches-model"],
        }
        show(compare(commands, folder / name))
