"""Options under their old names, and those that the model does not read."""

import pytest
from packaging.version import Version
from support import DEFAULT_MODEL, INPUTS, PAIR, cli, make_case, need_release, platform

from smpi_repro import run_case
from smpi_repro.case.case import read_case
from smpi_repro.lint import lint
from smpi_repro.simgrid.options import EARLIER_NAMES

RELEASES = ["3.22.4", "3.25", "3.28", "3.32", "3.35", "4.1"]
OLD_AND_NEW = {
    "smpi/running_power": "120Gf",
    "smpi/cpu_threshold": "-1",
    "smpi/display_timing": "1",
    "smpi/async_small_thres": "0",
    "smpi/send_is_detached_thres": "65536",
    "smpi/use_shared_malloc": "true",
    "smpi/reduce-scatter": "default",
    "smpi/barrier-finalization": "no",
    "network/TCP_gamma": "4194304",
    "tracing/disable-link": "no",
    "tracing/msg/process": "no",
    "tracing/msg/vm": "no",
    "verbose-exit": "1",
    "clean_atexit": "yes",
    "debug/breakpoint": "-1",
    "precision/work-amount": "1e-5",
    "plugin": "Load",
}
# Both ways at once, so that cross-traffic counts.
EXCHANGE = [f"isend {peer} 0 1e6; recv {peer} 0 1e6; waitall" for peer in (1, 0)]


def config(options):
    props = "".join(f'<prop id="{name}" value="{value}"/>' for name, value in options.items())
    return {"platform.xml": platform(config=f"<config>{props}</config>")}


def table(options):
    return "[config]\n" + "".join(f'"{name}" = "{value}"\n' for name, value in options.items())


def warnings(folder, build):
    return [(it.line, it.message) for it in lint(read_case(folder), build).problems]


def test_renamed_options_in_a_platform():
    result = run_case(INPUTS / "renamed-options")
    assert (result.verdict, result.simulated_time, len(result.mends)) == ("pass", 2, 2)


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("place", ["manifest", "platform"])
def test_each_release_takes_old_and_new_spellings(tmp_path, release, place):
    options, build = dict(OLD_AND_NEW), need_release(release)
    if release in ("3.22.4", "3.25"):
        del options["smpi/barrier-finalization"]  # which came in 3.28
    where = {"manifest": table(options)} if place == "manifest" else {"files": config(options)}
    make_case(tmp_path, ["compute 1e9", "compute 2e9"], **where)
    result = run_case(tmp_path, simgrid=build.smpirun, invariants=["completes"])
    assert (result.verdict, result.simulated_time) == ("pass", 2), result.problems


@pytest.mark.parametrize("release", RELEASES)
def test_each_release_has_the_name_that_its_version_implies(release):
    build = need_release(release)
    library = build.library.read_bytes()
    for name, (_, since) in EARLIER_NAMES.items():
        if not name.startswith("ns3/"):
            assert (name.encode() in library) == (build.version >= Version(since))


@pytest.mark.parametrize("release", ["3.32", "4.1"])
def test_an_old_name_takes_effect_and_beats_our_default(tmp_path, release):
    make_case(tmp_path, ["send 1 0 999984", "recv 0 0 999984"])
    old = {"workstation/model": "compound", "smpi/bw_factor": "0:0.5", "network/crosstraffic": "0"}
    result = run_case(tmp_path, simgrid=need_release(release).smpirun, config=old)
    assert result.simulated_time == pytest.approx(0.02)
    assert "the option smpi/bw_factor (now smpi/bw-factor) in --cfg" in result.mends


@pytest.mark.parametrize(
    ("model", "idle"),
    [
        (
            {},
            {
                "network/model": "CM02",
                "network/crosstraffic": "no",
                "network/weight-S": "1e6",
                "network/bandwidth-factor": "0.5",
                "network/latency-factor": "5",
                "smpi/bw_factor": "0:0.5",
                "smpi/lat-factor": "0:5",
                "cpu/optim": "Full",
            },
        ),
        (DEFAULT_MODEL, {"network/latency-factor": "5", "network/bandwidth-factor": "0.5"}),
        (DEFAULT_MODEL, {"smpi/IB-penalty-factors": "0.5;0.5;0.5"}),
        (DEFAULT_MODEL | {"network/model": "LV08"}, {"smpi/bw-factor": "0:0.5"}),
        (DEFAULT_MODEL | {"network/model": "IB"}, {"network/latency-factor": "5"}),
        (DEFAULT_MODEL | {"network/model": "Constant"}, {"network/TCP-gamma": "100"}),
    ],
)
def test_an_option_with_no_effect_is_named_and_has_none(tmp_path, model, idle):
    build = need_release("3.32")
    zone = PAIR.replace('"0s"', '"1ms"')
    if model.get("network/model") == "Constant":
        zone = "\n".join(PAIR.splitlines()[:2])
    times = []
    for options in (model, idle | model):
        make_case(tmp_path, EXCHANGE, zone=zone, manifest=table(options))
        found = warnings(tmp_path, build)
        assert [line for line, _ in found] == list(range(2, 2 + len(options) - len(model)))
        assert all("has no effect under" in message for _, message in found)
        times.append(run_case(tmp_path, simgrid=build.smpirun, tracer="solver").simulated_time)
    assert times[0] == times[1] > 0


def test_options_that_are_read_get_no_word(tmp_path, simgrid):
    make_case(tmp_path, EXCHANGE, manifest=table({"network/TCP-gamma": "1e6", "smpi/os": "0:0:0"}))
    assert warnings(tmp_path, simgrid) == []


def test_smpirun_overrules_a_platforms_network_model(tmp_path, simgrid):
    make_case(tmp_path, EXCHANGE, manifest=table(DEFAULT_MODEL))
    time = run_case(tmp_path).simulated_time
    make_case(tmp_path, EXCHANGE, files=config({"network/model": "CM02"}))
    ((line, message),) = warnings(tmp_path, simgrid)
    assert (line, "no effect in a platform" in message) == (3, True)
    assert run_case(tmp_path).simulated_time == time


@pytest.mark.parametrize(
    "replay",
    [
        "-ext smpi_replay ./smpi_replay trace_files.txt",
        "-trace-viva -ext smpi_replay /opt/mine trace_files.txt --log=replay.thresh:critical",
        "/usr/lib/simgrid/smpireplaymain trace_files.txt",
    ],
)
def test_import_takes_an_old_replays_command(tmp_path, replay):
    old = "smpi/cpu_threshold:-1 --cfg=smpi/running_power:1E9 --cfg=smpi/simulate_computation:0"
    command = f"smpirun --cfg={old} -np 2 -platform platform.xml -hostfile hostfile {replay}"
    done = cli("import", tmp_path / "case", "--", command, cwd=INPUTS / "renamed-options")
    assert "translated: the option smpi/running_power (now smpi/host-speed)" in done.stderr
    assert run_case(tmp_path / "case").simulated_time == 2
