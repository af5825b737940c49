"""Make a self-contained case from an `smpirun -replay` command line, or from an OTF2 archive."""

from __future__ import annotations

import importlib.util
import os
import pickle
import sys
from collections.abc import Sequence
from pathlib import Path

from smpi_repro.base.errors import InputError, SmpiReproError, excerpt, refusal
from smpi_repro.base.files import require_unused_folder, scratch_folder
from smpi_repro.base.otf2 import (
    SUFFIX,
    anchor_of,
    damaged,
    import_command_for,
    is_anchor,
)
from smpi_repro.base.processes import process_group
from smpi_repro.case.case import Case, load_outline
from smpi_repro.case.compiled import load_outline_on
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.platform import Platform
from smpi_repro.case.platform_reading import read_compiled_platform, read_platform_file
from smpi_repro.case.reading import from_disk
from smpi_repro.intake.launchers.command_line import parse_command
from smpi_repro.intake.launchers.deployment import deployment_of, place
from smpi_repro.intake.launchers.launcher import CommandLine, Meaning
from smpi_repro.intake.launchers.settings import options_of
from smpi_repro.intake.launchers.smpirun import SMPIRUN, Own
from smpi_repro.intake.new_case import NewCase, notes_on, with_its_model
from smpi_repro.intake.otf2 import OUTCOME_FILE
from smpi_repro.intake.real_case import RealRun, write_case
from smpi_repro.intake.recorded_case import Recording
from smpi_repro.simgrid.build.installed import Build, find_build
from smpi_repro.simgrid.inventory import take_inventory
from smpi_repro.simgrid.options import Options

_NEEDS_OTF2 = (
    '--otf2 needs the otf2 package, 3.2 or later; in the checkout, run `pip install ".[otf2]"`'
)
_HOSTFILE = "<the command's hosts>"
# SimGrid's own, as it is installed, and as its examples have named it.
_REPLAYERS = ("smpireplaymain", "smpi_replay", "smpi-replay", "replay")


def import_command(folder: Path, words: Sequence[str]) -> list[str]:
    """Returns what the user should know. The command's paths are from the working directory."""
    require_unused_folder(folder)
    line = parse_command(words)
    config = options_of(line)
    is_old = not line.last(Meaning.REPLAY) and _names_a_replayer(line)
    if is_old:
        config = _as_old_replays_took(config, line)
    traces, platform = _input_files(line, is_old)
    if line.name not in SMPIRUN.names:
        line.notes.append(f"{line.name} has no -replay, so the command was read as smpirun's")
    if line.program:
        if not is_old and not _names_a_replayer(line):
            _require_program(line.program[0])
        line.notes.append(
            f"{line.program[0]} is left out: a case is replayed by SimGrid's own replayer"
        )

    case = _read(platform, traces, deployment_of(line).ranks)
    if case.problems or not case.platform:
        raise InputError(*case.problems)
    deployment = deployment_of(line, platform=case.platform)
    spare_hosts = [] if deployment.slots else _default_hosts(case.platform)
    hosts = place(deployment, case.ranks, spare_hosts)
    config = with_its_model(config, case.platform)
    manifest = Manifest(title="Imported from a command line", ranks=case.ranks, config=config)
    originals = [case.originals[name] for name in dict.fromkeys(case.trace_files)]
    imported = NewCase(manifest, case.platform, hosts, originals)
    imported.write(folder)
    # Only its case.toml can say which recorder wrote the traces, so the case is made all the same.
    doubts = imported.loaded(str(folder)).problems
    unsettled = [f"{problem.file}:{problem.line}: {problem.message}" for problem in doubts]
    return [*line.notes, *deployment.notes, *unsettled, *notes_on(case.platform)]


def import_archive(
    folder: Path, anchor: Path, build: Build, *, platform_path: Path | None, timeout: float
) -> Recording:
    """From an OTF2 archive. The timeout is for the one replay that checks the case."""
    _require_anchor(anchor, folder)
    require_unused_folder(folder)
    if not importlib.util.find_spec("_otf2"):
        raise SmpiReproError(_NEEDS_OTF2)
    platform = read_platform_file(platform_path) if platform_path else None
    with scratch_folder() as scratch:
        run = _translated(anchor, scratch)
        return write_case(folder, run, build, platform=platform, timeout=timeout)


def _require_anchor(path: Path, folder: Path) -> None:
    if is_anchor(path) and path.suffix == SUFFIX:
        return
    if is_anchor(path):
        fault = (
            f"an anchor file's name must be that of its archive's folder, with {SUFFIX}; rename it"
        )
    elif anchor := anchor_of(path):
        fault = (
            f"--otf2 takes the archive's anchor file; run `{import_command_for(anchor, folder)}`"
        )
    else:
        what = "no OTF2 archive in this folder" if path.is_dir() else "not an OTF2 anchor file"
        fault = (
            f"{what if path.exists() else 'no such file'}; give the traces.otf2 that Score-P "
            "writes under SCOREP_ENABLE_TRACING=true"
        )
    raise refusal(path, None, fault)


def _translated(anchor: Path, scratch: Path) -> RealRun:
    """In another process: the library prints its errors, swallows Ctrl-C, and may crash."""
    reader = [sys.executable, "-P", "-m", "smpi_repro.intake.otf2"]
    with process_group([*reader, anchor, scratch]) as process:
        output, _ = process.communicate()
    if process.returncode < 0:
        raise damaged(anchor, f"reading it crashed (signal {-process.returncode})")
    if process.returncode:
        last_words = output.decode(errors="replace").strip().rpartition("\n")[2]
        raise refusal(anchor, None, f"it could not be read ({last_words}). {_NEEDS_OTF2}")
    outcome: RealRun | Exception = pickle.loads((scratch / OUTCOME_FILE).read_bytes())
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _names_a_replayer(line: CommandLine) -> bool:
    is_stock = bool(line.program) and Path(line.program[0]).name in _REPLAYERS
    return is_stock or line.last(Own.EXTENSION) == "smpi_replay"


def _as_old_replays_took(config: dict[str, str], line: CommandLine) -> dict[str, str]:
    name = Options.simulates_computation.name
    if Options(config).simulates_computation:
        return config
    line.notes.append(
        f"left out: {name}, under which a replay skips its computations only from SimGrid 3.24"
    )
    return {other: value for other, value in config.items() if other != name}


def _list_after_the_replayer(line: CommandLine) -> str:
    if len(line.program) != 2:
        raise SmpiReproError(
            "an old replay's command ends in the replayer and its list of traces, as in "
            "`-ext smpi_replay ./smpi_replay LIST`; write that, or `-replay LIST`"
        )
    return line.program[1]


def _input_files(line: CommandLine, is_old: bool) -> tuple[str, str]:
    """The trace list and the platform."""
    traces = _list_after_the_replayer(line) if is_old else line.last(Meaning.REPLAY)
    platform = line.last(Meaning.PLATFORM)
    if not traces:
        raise SmpiReproError(
            "the command has no -replay LIST; for an MPI program, use `smpi-repro record`"
        )
    if not platform:
        raise SmpiReproError("the command has no -platform FILE; add the one that it was run with")
    for path in (traces, platform):
        if not Path(path).is_file():
            raise SmpiReproError(
                f"no file {path}; run this from the folder that the command was run in"
            )
    return traces, platform


def _require_program(word: str) -> None:
    if not (Path(word).is_file() and os.access(word, os.X_OK)):
        raise SmpiReproError(
            f"smpirun would take {excerpt(word)} for a program, and there is none of that name; "
            "look for a missing space or dash before it, or remove it"
        )


def _read(platform: str, traces: str, ranks: int | None) -> Case:
    """The hosts come from the command, so the case is read with a stand-in for its hostfile."""

    def fetch(name: str) -> bytes | None:
        return b"host\n" if name == _HOSTFILE else from_disk(name)

    manifest = Manifest(
        platform=platform, hostfile=_HOSTFILE, traces=traces, ranks=ranks, old_recorder=False
    )
    if compiled := read_compiled_platform(Path(platform)):
        return load_outline_on(compiled, "", fetch, manifest).whole()
    return load_outline("", fetch, manifest).whole()


def _default_hosts(platform: Platform) -> list[str]:
    inventory = take_inventory(find_build(), platform)
    if inventory is None:
        raise SmpiReproError(
            "the command has no -hostfile, and the platform's hosts cannot be listed; add one"
        )
    return sorted(inventory.hosts)
