"""Replay with our own replayer, whose source is in native/, and which logs what happens."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path

from smpi_repro.base.records import record
from smpi_repro.case.options import as_text
from smpi_repro.mpi.actions import COLLECTIVES
from smpi_repro.simgrid import dialect, machine, native_code
from smpi_repro.simgrid.activity import ACTION_NAMES, ActivityLog, read_log
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import Model, Options
from smpi_repro.simgrid.outages import SWITCHES_FILE
from smpi_repro.simgrid.progress import PULSE_FILE, start_pulse
from smpi_repro.simgrid.smpirun import Execution, Launch, execute

CODE = native_code.NativeCode(
    "replayer",
    Path(__file__).with_name("native"),
    # A computation's flops are a private member, and its accessor would disturb the ranks.
    ("-std=gnu++17", "-O2", "-DSMPI_NO_OVERRIDE_MALLOC", "-fno-access-control"),
)
SOLVER_FILE = "solver.paje"
LOG_FOLDER = "activity"
MARKER = "# Written by smpi-repro from the solver of SimGrid"
COLLECTIVE_LINK = "COLLECTIVE"  # the value of a message inside a collective, in place of PTP
NO_HOST_LOAD = "with cpu/optim:TI SimGrid keeps no load for hosts; use cpu/optim:Lazy"
NO_LINK_LOAD = "ns-3 routes and queues the packets itself, and tells no link's load"

_CANNOT_WRITE, CUT_SHORT = 74, 75  # the replayer's exit statuses
# The ranks share one writer, so they may neither each have a copy of it nor run at the same time.
OPTIONS = ["--cfg=smpi/privatization:no", "--cfg=contexts/nthreads:1"]


def caveats(options: Options) -> list[str]:
    """What a trace made with these options does not tell."""
    found = []
    if options.model is Model.NS_3:
        found.append(f"There is no bandwidth_used: {NO_LINK_LOAD}.")
    elif not options.is_l07:
        found.append(
            "In this model bandwidth_used is what the solver reserves, not the traffic: "
            "it has cross-traffic, and lacks the bandwidth factor."
        )
    if not options.hosts_have_a_load:
        found.append(f"There is no speed_used, and speed ignores profiles: {NO_HOST_LOAD}.")
    return found


def is_our_trace(comments: Sequence[str]) -> bool:
    return any(comment.startswith(MARKER) for comment in comments)


@record
class Wanted:
    """What the replayer writes besides its log."""

    trace: bool = True  # SOLVER_FILE
    whole_platform: bool = False  # in it, the hosts and links that no rank can use
    switches: bool = False
    wattages: Sequence[str] = ()  # the properties to log, of each host and link that has any
    # Past so many computations and transfers, it stops a replay whose rates are clearly wrong.
    patience: int | None = None
    # The settings of native/certificate.hpp. With none, it checks nothing.
    rules: Mapping[str, str] = field(default_factory=dict)


def replay_from_solver(
    build: Build, folder: Path, launch: Launch, options: Options, wanted: Wanted
) -> Execution:
    """Write LOG_FOLDER in `folder`. `options` are all that apply, the platform's included."""
    (folder / "tmp").mkdir(exist_ok=True)
    # The tables of an earlier replay may be mapped, and so must not be written over.
    shutil.rmtree(folder / LOG_FOLDER, ignore_errors=True)
    (folder / LOG_FOLDER).mkdir()
    # smpirun splits paths at spaces, and the cache's may have some.
    link = folder / "tmp/replayer"
    link.unlink(missing_ok=True)
    link.symlink_to(native_code.compiled(CODE, build, launch.limits.seconds))
    start_pulse(folder)
    variables = settings(build, options, wanted)
    own_launch = replace(launch.untraced(*OPTIONS, "./tmp/replayer"), variables=variables)
    execution = execute(build, folder, own_launch)
    if execution.status == _CANNOT_WRITE:
        raise machine.no_room(folder)
    return execution


def activity_in(folder: Path, build: Build, options: Options) -> ActivityLog | None:
    """Of the last replay there. None unless it is whole."""
    envelope = dialect.envelope_size(build)
    return read_log(folder / LOG_FOLDER, envelope=envelope, cross_traffic=options.cross_traffic)


def settings(build: Build, options: Options, wanted: Wanted) -> dict[str, str]:
    """The environment variables that the replayer reads."""
    values = {
        "LOG": LOG_FOLDER,
        "PULSE": PULSE_FILE,
        "TRACE": SOLVER_FILE if wanted.trace else "",
        "SWITCHES": SWITCHES_FILE if wanted.switches else "",
        "COMMENTS": _comments(build, options),
        "ACTIONS": " ".join(ACTION_NAMES),
        "COLLECTIVES": " ".join(sorted(COLLECTIVES)),
        "WHOLE_PLATFORM": wanted.whole_platform,
        "WATTAGES": "\n".join(wanted.wattages),
        "HOST_LOAD": options.hosts_have_a_load,
        "HAS_ROUTES": options.has_routes,
        "INSTANT_LOOPBACK": options.model is Model.NS_3,
        "CROSS_TRAFFIC": options.cross_traffic,
        "ENVELOPE": dialect.envelope_size(build),
        "PATIENCE": wanted.patience or 0,
        "CERTIFY": bool(wanted.rules),
        **wanted.rules,
    }
    return {f"SMPI_REPRO_{name}": value for name, value in as_text(values).items()}


def _comments(build: Build, options: Options) -> str:
    """The second line has the form of SimGrid's own, from which `check` learns the options."""
    flags = [f"--cfg={name}:{value}" for name, value in options.untraced().items()]
    lines = [
        f"{MARKER} {build.label}",
        f"#[{' '.join(flags)} ]",
        "# Where is_fatpipe is 1, bandwidth_used is the fastest flow, not the sum of the flows.",
        "# Where is_wifi is 1, it is the share of the air time, times the bandwidth.",
        *(f"# {caveat}" for caveat in caveats(options)),
    ]
    return "".join(f"{line}\n" for line in lines)


def compiled(build: Build) -> Path:
    return native_code.compiled(CODE, build)
