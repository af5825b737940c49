"""Ways to make cases and traces, and to run the command."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import warm_start
from packaging.version import Version

from smpi_repro.simgrid import replayer
from smpi_repro.simgrid.build.installed import find_build, installed_release
from smpi_repro.simgrid.native_code import compiled

ROOT = Path(__file__).parent.parent
CASES, INPUTS, DATA = ROOT / "cases", ROOT / "tests/inputs", ROOT / "tests/data"
COMMAND = [sys.executable, "-m", "smpi_repro"]

PAIR = """<host id="a" speed="1Gf"/>
<host id="b" speed="1Gf"/>
<link id="l" bandwidth="100MBps" latency="0s"/>
<route src="a" dst="b"><link_ctn id="l"/></route>"""
DEFAULT_MODEL = {"host/model": "default"}
SMPI_FACTOR = 0.940694  # of the bandwidth, in the default model, for over 65,472 bytes
MB = 999_984  # a megabyte with its envelope
UNEQUAL = ["compute 1e9", "compute 2e9"]
# Some 10^8 events of a profile: hours of real work for SimGrid, from four lines.
ENDLESS = {
    "traces": ["compute 1e15"],
    "hosts": "a",
    "zone": '<host id="a" speed="1Gf" speed_file="s.txt"/>',
    "files": {"s.txt": "0.001 1\n0.002 0.5\nLOOPAFTER 0.001\n"},
}


def platform(zone=PAIR, config="", routing="Full"):
    return (
        "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"
        f'<platform version="4.1">{config}\n'
        f'<zone id="z" routing="{routing}">\n{zone}\n</zone>\n</platform>\n'
    )


def make_case(folder, traces, hosts="a b", zone=PAIR, manifest=None, files=None):
    """A trace is its actions between `init` and `finalize`, split by `;`. `files` override."""
    contents = {
        "platform.xml": platform(zone),
        "hostfile": "".join(f"{host}\n" for host in hosts.split()),
        "trace_files.txt": "".join(f"t/{rank}.txt\n" for rank in range(len(traces))),
    }
    for rank, trace in enumerate(traces):
        actions = ["init", *filter(None, map(str.strip, trace.split(";"))), "finalize"]
        contents[f"t/{rank}.txt"] = "".join(f"{rank} {action}\n" for action in actions)
    contents |= {} if manifest is None else {"case.toml": manifest}
    for name, content in (contents | (files or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def bare(name, folder):
    """A copy of a case of the catalogue, with no manifest."""
    return shutil.copytree(CASES / name, folder / name, ignore=shutil.ignore_patterns("case.toml"))


def cli(*arguments, env=None, cwd=".", **options):
    """With `env` or other options of `subprocess.run`, the process is a wholly new one."""
    arguments, timeout = list(map(str, arguments)), 300
    if env or options:
        options |= {"cwd": cwd, "env": os.environ | (env or {}), "timeout": timeout}
        done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, **options)
    else:
        done = warm_start.run(arguments, cwd, timeout)
    assert "Traceback" not in done.stderr, done.stderr
    if done.returncode == 2 and re.search("no SimGrid found|no smpirun at", done.stderr):
        find_build()  # raises if the machine lacks one, and not just this command
    return done


def cli_json(*arguments, **options):
    done = cli(*arguments, "--json", **options)
    return done.returncode, json.loads(done.stdout)


def statuses(result):
    return {name: finding.status for name, finding in result.invariants.items()}


def violated(result):
    return {name for name, status in statuses(result).items() if status == "violated"}


def snapshot(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def older_than(version):
    return find_build().version < Version(version)


def need_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed; see `nox -s test-tools`")


def need_release(version):
    find_build()
    return installed_release(Version(version)) or pytest.skip(
        f"run `smpi-repro simgrid install {version}`"
    )


def fake_smpirun(folder, body):
    """For faults that the real one cannot be made to show. `$real` is the real one."""
    script = folder / "fake-smpirun"
    real = find_build().smpirun
    script.write_text(
        f'#!/bin/sh\nreal="{real}"\n[ "$1" = -version ] && exec "$real" -version\n{body}\n'
    )
    script.chmod(0o755)
    return script


def fake_smpicxx(folder):
    """Gives the real build's replayer without compiling it again, and adds a line to `calls`."""
    script = folder / "smpicxx"
    binary = compiled(replayer.CODE, find_build())
    script.write_text(f'#!/bin/sh\necho >> "{folder}/calls"\ncp "{binary}" replayer\n')
    script.chmod(0o755)


def faulty_simgrid(folder, body, monkeypatch):
    """A fake smpirun with the real library and replayer, and a cache of its own."""
    (folder / "bin").mkdir()
    (folder / "lib").symlink_to(find_build().library.parent)
    smpirun = fake_smpirun(folder / "bin", body)
    fake_smpicxx(folder / "bin")
    monkeypatch.setenv("SMPI_REPRO_CACHE", str(folder / "cache"))
    return smpirun


def smpirun_that_adds(option, folder, monkeypatch):
    """To us, who are not told of the option, it is a SimGrid with a bug that nobody knows."""
    return faulty_simgrid(folder, f'exec "$real" "--cfg={option}" "$@"', monkeypatch)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def simulators_under(pid):
    try:
        return [
            process
            for process in psutil.Process(pid).children(recursive=True)
            if process.name() == "smpimain"
        ]
    except psutil.NoSuchProcess:
        return []


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


EVENTS = {
    "container-type": ("PajeDefineContainerType", "Alias Type Name"),
    "variable-type": ("PajeDefineVariableType", "Alias Type Name"),
    "state-type": ("PajeDefineStateType", "Alias Type Name"),
    "event-type": ("PajeDefineEventType", "Alias Type Name"),
    "link-type": ("PajeDefineLinkType", "Alias Type StartContainerType EndContainerType Name"),
    "create": ("PajeCreateContainer", "Time Alias Type Container Name"),
    "destroy": ("PajeDestroyContainer", "Time Type Name"),
    "set": ("PajeSetVariable", "Time Type Container Value"),
    "add": ("PajeAddVariable", "Time Type Container Value"),
    "sub": ("PajeSubVariable", "Time Type Container Value"),
    "state": ("PajeSetState", "Time Type Container Value"),
    "push": ("PajePushState", "Time Type Container Value"),
    "pop": ("PajePopState", "Time Type Container"),
    "reset": ("PajeResetState", "Time Type Container"),
    "start": ("PajeStartLink", "Time Type Container Value StartContainer Key"),
    "end": ("PajeEndLink", "Time Type Container Value EndContainer Key"),
    "event": ("PajeNewEvent", "Time Type Container Value"),
}
HEADER = "".join(
    f"%EventDef {name} {number}\n"
    + "".join(f"% {field} string\n" for field in fields.split())
    + "%EndEventDef\n"
    for number, (name, fields) in EVENTS.items()
)
TYPES = """container-type H 0 HOST
container-type L 0 LINK
container-type R 0 MPI
variable-type speed H speed
variable-type cores H core_count
variable-type used H speed_used
variable-type bandwidth L bandwidth
variable-type carried L bandwidth_used
state-type S R MPI_STATE
event-type E R MARK
link-type M 0 R R MPI_LINK
"""
CONTAINERS = "create 0 a H 0 a\ncreate 0 l L 0 l\ncreate 0 r0 R 0 rank-0\ncreate 0 r1 R 0 rank-1\n"
FIRST_EVENT_LINE = (HEADER + TYPES + CONTAINERS).count("\n") + 1


def write_paje(folder, events, containers=CONTAINERS):
    """Events have semicolons between them."""
    path = folder / "trace.paje"
    path.write_text(
        HEADER
        + TYPES
        + containers
        + "".join(f"{process.strip()}\n" for process in events.split(";"))
    )
    return path
