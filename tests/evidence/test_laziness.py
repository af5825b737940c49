"""Evidence is fetched on first use, and once."""

from support import CASES, cli, fake_smpirun

from smpi_repro import run_case


def counting_smpirun(folder, simgrid):
    (folder / "smpicxx").symlink_to(simgrid.tool("smpicxx"))
    body = f'"$real" "$@" || exit; echo "$@" >> "{folder}/replays"'
    return fake_smpirun(folder, body)


def tracers(folder):
    lines = (folder / "replays").read_text("utf-8").splitlines()
    (folder / "replays").unlink()
    return ["simgrid" if "-trace " in line else "ours" for line in lines]


def test_each_command_makes_only_the_replays_that_it_needs(tmp_path, simgrid):
    smpirun, case = counting_smpirun(tmp_path, simgrid), CASES / "usage-exceeds-capacity"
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
