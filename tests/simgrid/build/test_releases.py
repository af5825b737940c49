"""How releases differ. Tests on another release skip unless it is installed."""

import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.version import Version
from support import (
    CASES,
    UNEQUAL,
    make_case,
    need_release,
    platform,
)

from smpi_repro import run_case
from smpi_repro.base.files import write_files
from smpi_repro.case.case import read_case
from smpi_repro.case.staging import stage
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.build.installed import installed_releases
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.smpirun import Launch, execute
from smpi_repro.simgrid.watchdog import Limits


def test_what_the_library_shows_agrees_with_the_release_history():
    since = {"sleep": "3.24", "location": "3.24", "scan": "3.29", "sendRecv": "3.32"}
    for build in installed_releases().values():
        assert build.library
        for action, version in since.items():
            assert bool(dialect.lacking_action(build, action)) == (build.version < Version(version))
        assert len(dialect.datatype_sizes(build)) == (56 if build.version < Version("3.27") else 60)


def test_on_the_oldest_release_an_action_is_skipped_an_option_renamed_and_the_probe_works():
    oldest = need_release("3.22.4").smpirun
    skipped = run_case(CASES / "late-set-zero", simgrid=oldest)
    assert (skipped.verdict, "no `sleep` action" in skipped.reasons[0]) == ("skipped", True)
    result = run_case(
        CASES / "two-ranks", simgrid=oldest, config={"precision/timing": "1e-9"}, probe=True
    )
    assert (result.verdict, result.invariants["solver-capacity"].status) == ("reproduced", "holds")
    assert result.invariants["host-capacity"].violations[0].ranks == (0, 1)


def test_an_old_release_replays_from_a_prefix_that_its_user_cannot_write_to():
    oldest = need_release("3.22.4")
    as_nobody = {"user": 65534, "group": 65534, "extra_groups": []}
    if os.geteuid() or subprocess.run(["test", "-r", oldest.library], **as_nobody).returncode:
        pytest.skip("needs root, and a cache that other users can read")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, stage(read_case(CASES / "two-ranks")))
        wrapper = folder / "smpirun"
        setpriv = "setpriv --reuid=65534 --regid=65534 --clear-groups"
        wrapper.write_text(f'#!/bin/sh\nexec {setpriv} {oldest.smpirun} "$@"\n', encoding="utf-8")
        (folder / "tmp").mkdir()
        for path in (folder, folder / "tmp", wrapper):
            path.chmod(0o777)
        unprivileged = replace(oldest, smpirun=wrapper)
        plain, ours = (
            execute(unprivileged, folder, Launch(2, Options(), Limits(60), allowed))
            for allowed in (False, True)
        )
    assert plain.outcome == "crash"
    assert (ours.outcome, ours.reached, ours.workarounds) == ("completed", 3, ("no-privatize",))


@pytest.mark.parametrize("option", ["maxmin/precision", "tracing/filename"])
def test_a_platform_with_a_config_runs_on_the_oldest_release(tmp_path, option):
    text = platform(config=f'<config><prop id="{option}" value="1e-4"/></config>')
    case = make_case(tmp_path, UNEQUAL, files={"platform.xml": text})
    assert run_case(case, simgrid=need_release("3.22.4").smpirun).verdict == "pass"
