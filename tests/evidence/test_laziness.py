"""Evidence is fetched on first use, and once."""

import pytest
from support import CASES, ENDLESS, cli, fake_smpicxx, fake_smpirun, make_case

from smpi_repro import run_case


def counting_smpirun(folder):
    fake_smpicxx(folder)
    body = f'"$real" "$@" || exit; echo "$@" >> "{folder}/replays"'
    return fake_smpirun(folder, body)


def tracers(folder):
    lines = (folder / "replays").read_text("utf-8").splitlines()
    (folder / "replays").unlink()
    return ["simgrid" if "-trace " in line else "ours" for line in lines]


def test_each_command_makes_only_the_replays_that_it_needs(tmp_path):
    smpirun, case = counting_smpirun(tmp_path), CASES / "two-ranks"
    for settings, expected in [
        ({}, ["simgrid"]),
        ({"probe": True}, ["simgrid", "ours"]),
        ({"tracer": "solver"}, ["ours"]),
        ({"tracer": "solver", "probe": True}, ["ours"]),
    ]:
        assert run_case(case, simgrid=smpirun, **settings).ok
        assert tracers(tmp_path) == expected
    for arguments in (["usage"], ["trace", "--out", tmp_path / "t.paje"]):
        assert cli(*arguments, case, "--simgrid", smpirun).returncode == 0
        assert tracers(tmp_path) == ["ours"]


@pytest.mark.parametrize(("trace", "verdict"), [("compute 1e9", "pass"), ("recv 1 0 8", "invalid")])
def test_a_replay_that_starts_beside_lint_still_obeys_it(tmp_path, trace, verdict):
    cluster = (
        '<cluster id="c" prefix="n" suffix="" radical="1-5000" speed="1Gf" bw="1GBps" lat="0s"/>'
    )
    zone = f'{cluster}<zone id="own" routing="Full">{ENDLESS["zone"]}</zone>'
    # Where lint refuses the case, rank 1 would keep the replay going for hours.
    traces = [trace, ENDLESS["traces"][0] if verdict == "invalid" else "compute 1"]
    case = make_case(tmp_path, traces, "n1 a", zone, "timeout = 1e6", ENDLESS["files"])
    assert run_case(case, tracer="solver").verdict == verdict
