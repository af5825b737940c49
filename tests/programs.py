"""Build and record MPI programs, and time them with no recorder at all."""

import re
import subprocess
from dataclasses import dataclass, replace

from support import DATA

from smpi_repro.evidence.replaying import replaying
from smpi_repro.intake.recording import read_command, record
from smpi_repro.intake.replay_check import PRECISE_LOG
from smpi_repro.search.suite import open_case
from smpi_repro.simgrid.build.installed import find_build
from smpi_repro.simgrid.smpirun import WRAPPER, execute

PROGRAMS = DATA / "programs"
UNTIMED = "--cfg=smpi/simulate-computation:no"
# With these, a rank that polls learns of a message within a microsecond.
BRIEF_POLLS = [
    "--cfg=smpi/test:1e-6",
    "--cfg=smpi/iprobe:1e-6",
    "--cfg=smpi/grow-injected-times:no",
]


@dataclass(frozen=True)
class Machine:
    platform: str
    hosts: str
    model: str

    def __str__(self):
        return f"{self.platform}-{self.model}"

    @property
    def elsewhere(self):
        """With slower hosts, faster links and a backbone."""
        return replace(self, platform="other")

    @property
    def file(self):
        return PROGRAMS / f"{self.platform}.xml"

    def command(self, folder, ranks):
        (folder / "hosts").write_text(self.hosts.replace(" ", "\n") + "\n")
        places = ["-platform", self.file, "-hostfile", folder / "hosts"]
        model = [f"--cfg=host/model:{self.model}"]
        return ["smpirun", "-np", str(ranks), *map(str, places), *model, UNTIMED]


FAT_TREE = Machine("fat-tree", "n0 n0 n1 n5 n5 n9", "ptask_L07")
CLUSTER = Machine("cluster", "n0 n1 n2 n3 n4 n5", "ptask_L07")
DEFAULT_MODEL = Machine("cluster", CLUSTER.hosts, "default")


def build(simgrid, source, program):
    subprocess.run([simgrid.tool("smpicc"), source, "-o", program], check=True)
    return program


def record_on(machine, folder, *words, ranks=4, **options):
    """The case is folder/case."""
    command = [*machine.command(folder, ranks), *map(str, words)]
    return record(
        folder / "case",
        read_command(command),
        find_build(),
        platform_path=None,
        timeout=60,
        **options,
    )


def plain_time(machine, folder, *words, ranks=4):
    """As SimGrid itself prints it, to six digits."""
    _, *arguments = machine.command(folder, ranks)
    if machine.model == "default":
        arguments.remove("--cfg=host/model:default")
    else:
        (folder / "wrapper").write_text(WRAPPER)
        arguments += ["-wrapper", "sh wrapper"]
    command = [find_build().smpirun, *arguments, "--cfg=smpi/display-timing:yes", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return float(re.search(r"Simulated time: (\S+) seconds", done.stderr)[1])


def replayed_time(machine, case):
    """By SimGrid's own replayer."""
    with replaying(open_case(case, machine.file).case, find_build()) as replay:
        workspace = replay.workspace
        return execute(
            replay.build, workspace.folder, workspace.launch.untraced(PRECISE_LOG)
        ).reached
