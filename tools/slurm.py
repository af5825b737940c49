"""A real Slurm of four nodes on the loopback, for `nox -s slurm`. It needs root.

Its configuration, key, state, socket and ports are its own, so it never meets a Slurm that the
machine may have. `python -m tools.slurm COMMAND...` runs one command beside it.
"""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from smpi_repro.base.files import scratch_folder
from smpi_repro.base.processes import process_group

NODES = ["n1", "n2", "n3", "n4"]
KILL_WAIT = 3  # seconds between a cancelled job's SIGTERM and its SIGKILL
_PATIENCE = 60

_CONFIGURATION = """\
ClusterName=loopback
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/%n.log
SlurmctldDebug=error
SlurmdDebug=error
SlurmdParameters=config_overrides
ProctrackType=proctrack/{site.tracking}
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
KillWait={kill_wait}
EnforcePartLimits=ALL
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SelectType=select/{site.select}
SelectTypeParameters={site.parameters}
NodeName=DEFAULT Sockets=1 CoresPerSocket={site.cores} ThreadsPerCore={site.threads} RealMemory=8000
{nodes}
PartitionName=all Nodes=ALL Default=YES DefMemPerNode=1000
"""


@dataclass(frozen=True)
class Site:
    """What an administrator chooses, and a command line does not tell."""

    select: str = "cons_tres"
    parameters: str = "CR_Core"
    cores: int = 8
    threads: int = 1
    tracking: str = "linuxproc"  # how it finds the processes of a job

    def __str__(self) -> str:
        return f"{self.select},{self.parameters},{self.cores}x{self.threads}"


@dataclass(frozen=True)
class Slurm:
    """A shell's view of it: from a login node, or from within an allocation."""

    folder: Path
    environment: Mapping[str, str]

    def run(self, *command: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            command,
            env=self.environment,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_PATIENCE,
        )
        if check and done.returncode:
            raise RuntimeError(f"{' '.join(command)} failed: {done.stderr}")
        return done

    def placement(self, options: str) -> list[str] | None:
        """Each rank's node, or None if Slurm refuses the options."""
        show = ["--immediate=5", "--label", "printenv", "SLURMD_NODENAME"]
        done = self.run("srun", *options.split(), *show, check=False)
        if "SLURM_JOB_ID" not in self.environment:
            self.wait_until_idle()
        if done.returncode:
            return None
        lines = (line.split(": ") for line in done.stdout.splitlines())
        return [node for _, node in sorted(lines, key=lambda line: int(line[0]))]

    @contextmanager
    def allocation(self, request: str) -> Iterator[Slurm]:
        """With the variables of a job that `salloc OPTIONS` or `sbatch OPTIONS` starts."""
        variables = self.folder / "variables"
        script = "env -0 > part; mv part variables; while [ -e variables ]; do sleep 0.2; done"
        command = request.split()
        command += ["--wrap", script] if command[0] == "sbatch" else ["sh", "-c", script]
        with process_group(command, cwd=self.folder, env=self.environment) as submission:
            try:
                _wait_for(lambda: variables.exists() or bool(submission.poll()), request)
                settings = os.fsdecode(variables.read_bytes()).split("\0")[:-1]
                yield Slurm(self.folder, dict(setting.split("=", 1) for setting in settings))
            finally:
                variables.unlink(missing_ok=True)
                self.cancel_all()

    def cancel_all(self) -> None:
        self.run("scancel", "--partition=all")
        self.wait_until_idle()

    def wait_until_idle(self) -> None:
        def is_idle() -> bool:
            return self.run("sinfo", "--noheader", "--format=%T").stdout.split() == ["idle"]

        _wait_for(is_idle, "idle nodes")


@contextmanager
def running(site: Site) -> Iterator[Slurm]:
    """The daemons end with the block, or with this process, however it ends."""
    with scratch_folder() as folder, ExitStack() as stack:
        _configure(folder, site)
        # Such variables would name another Slurm's jobs, or change what ours is asked.
        theirs = ("SLURM", "SRUN_", "SALLOC_", "SBATCH_", "SCANCEL_", "SINFO_", "SQUEUE_")
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(theirs)}
        slurm = Slurm(folder, inherited | {"SLURM_CONF": str(folder / "slurm.conf")})

        def start(*command: str) -> None:
            # The shell stays, as Slurm's daemons close the pipe by which they would die with us.
            logged = ["sh", "-c", '"$@" >> daemons.log 2>&1; exit', "sh", *command]
            stack.enter_context(process_group(logged, cwd=folder, env=slurm.environment))

        stack.callback(_end_steps, folder)
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        # --force lets the socket be in a folder that no other user can enter.
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        _wait_for((folder / "munge.socket").exists, "munged")
        start("slurmctld", "-D")
        for node in NODES:
            start("slurmd", "-D", "-N", node)
        try:
            slurm.wait_until_idle()
        except (RuntimeError, TimeoutError) as error:
            log = (folder / "daemons.log").read_text(encoding="utf-8")
            raise RuntimeError(f"Slurm did not start:\n{log}") from error
        stack.callback(slurm.cancel_all)
        yield slurm


def _configure(folder: Path, site: Site) -> None:
    port, *ports = _free_ports(1 + len(NODES))
    nodes = "\n".join(
        f"NodeName={node} NodeAddr=127.0.0.1 Port={port}"
        for node, port in zip(NODES, ports, strict=True)
    )
    text = _CONFIGURATION.format(
        folder=folder, port=port, site=site, nodes=nodes, kill_wait=KILL_WAIT
    )
    (folder / "slurm.conf").write_text(text, encoding="utf-8")
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    for name in ("state", *NODES):
        (folder / name).mkdir()


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in held]


def _end_steps(folder: Path) -> None:
    """Each step's slurmstepd leaves its parent. Ours are those that write to our nodes' logs."""
    for process in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            is_a_step = process.info["name"] == "slurmstepd"
            if is_a_step and any(Path(file.path).parent == folder for file in process.open_files()):
                for member in (*process.children(recursive=True), process):
                    with suppress(psutil.NoSuchProcess):
                        member.kill()


def _wait_for(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {_PATIENCE} s for {what}")
        time.sleep(0.02)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with running(Site()) as started:
        sys.exit(subprocess.run(sys.argv[1:], env=started.environment).returncode)
