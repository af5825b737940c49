"""`usage`: its figures, its formats and its plot."""

import csv

import matplotlib.image
import numpy as np
import pytest
from support import CASES, INPUTS, PAIR, UNEQUAL, cli, cli_json, make_case, platform

import smpi_repro
from smpi_repro.analysis.usage import ResourceUsage, Usage
from smpi_repro.paje.steps import Steps
from smpi_repro.report.heatmap import heat_map

# Host a works from 0 to 1 s, the link from 1 to 3 s, and one of b's two cores from 3 to 4 s.
RELAY = {
    "traces": ["compute 1e9; send 1 0 2e8", "recv 0 0 2e8; compute 1e9"],
    "zone": PAIR.replace('id="b"', 'id="b" core="2"'),
}


def resources(*arguments):
    code, document = cli_json("usage", *arguments)
    assert (code, document["format"]) == (0, 1)
    [result] = document["results"]
    return {row["name"]: row for row in result["resources"]}, result


def figures(row):
    return [row[key] for key in ("capacity", "total", "mean", "peak", "saturated")]


def test_the_figures_come_busiest_first_and_name_the_busiest(tmp_path):
    rows, result = resources(make_case(tmp_path, **RELAY))
    assert [(row["name"], row["kind"]) for row in rows.values()] == [
        ("l", "link"),
        ("a", "host"),
        ("b", "host"),
    ]
    assert figures(rows["l"]) == pytest.approx([1e8, 2e8, 1 / 2, 1, 1 / 2])
    assert figures(rows["a"]) == pytest.approx([1e9, 1e9, 1 / 4, 1, 1 / 4])
    assert figures(rows["b"]) == pytest.approx([2e9, 1e9, 1 / 8, 1 / 2, 0])
    assert (result["simulated_time"], result["bottleneck"]) == (pytest.approx(4), "l")
    lines = [" ".join(line.split()) for line in cli("usage", tmp_path).stdout.splitlines()]
    assert lines[2] == "l link 100 MB/s 200 MB 50% 100% 50%"
    assert lines[-2].startswith("Busiest: link l")
    assert {row["energy"] for row in rows.values()} == {result["total_energy"]} == {None}


def test_a_case_points_to_explain_with_its_own_flags(tmp_path):
    make_case(tmp_path / "my case", **RELAY)
    flag = "--cfg host/model:default"
    told = cli("usage", "my case", *flag.split(), "--resource", "a", cwd=tmp_path).stdout
    assert told.endswith(f"holds the run back: smpi-repro explain 'my case' {flag}\n")
    assert "bottleneck" not in told.lower()


def test_energy_is_in_every_format():
    case = INPUTS / "energy"
    rows, result = resources(case)
    assert (rows["a"]["energy"], rows["b"]["energy"], result["total_energy"]) == (400, 300, 700)
    table = csv.DictReader(cli("usage", case, "--csv").stdout.splitlines())
    assert [(row["name"], float(row["energy"])) for row in table] == [("a", 400), ("b", 300)]
    lines = cli("usage", case, "--resource", "b").stdout.splitlines()
    assert (lines[1].split()[-1], lines[2].split()[-2:]) == ("energy", ["300", "J"])
    assert lines[3].startswith("Energy: 700 J, or 175 W on average")
    profile = cli("profile", case, "--csv").stdout
    assert ",usage_energy,host,b,300.0" in profile
    assert ",total_energy,,,700.0" in profile


def test_the_terminal_adds_up_the_many_that_are_never_in_use(tmp_path):
    cluster = """<cluster id="c" prefix="n" suffix="" radical="0-29" speed="1Gf"
        bw="1GBps" lat="0s"><prop id="wattage_per_state" value="10:50"/></cluster>"""
    case = make_case(tmp_path, ["compute 2e9"], "n3", cluster)
    lines = cli("usage", case).stdout.splitlines()
    assert [line.split()[0] for line in lines[2:6]] == ["n3", "n0", "n1", "n2"]
    assert lines[11].startswith("And 21 never in use, with 420 J;")
    rows, result = resources(case, "--resource", "n2?")
    assert [row["energy"] for row in rows.values()] == [20] * 10
    assert figures(rows["n29"]) == [1e9, 0, 0, 0, 0]
    assert result["total_energy"] == 100 + 29 * 20


def test_one_busy_core_of_many_can_be_the_busiest(tmp_path):
    # 10 s on one of 16 cores, then 1 s on the link.
    zone = PAIR.replace('id="a"', 'id="a" core="16"')
    rows, result = resources(
        make_case(tmp_path, ["compute 1e10; send 1 0 1e8", "recv 0 0 1e8"], zone=zone)
    )
    assert (list(rows), result["bottleneck"]) == (["l", "a"], "a")
    assert "90.9% of what its ranks can use" in cli("usage", tmp_path).stdout


def test_a_case_that_fails_does_not_stop_the_others():
    code, document = cli_json("usage", "recv-unknown-size", "two-ranks", cwd=CASES)
    assert (code, [result["case"] for result in document["results"]]) == (1, ["two-ranks"])


def test_new_columns_of_the_csv_come_after_the_old_ones(tmp_path):
    heading, *_ = cli("usage", make_case(tmp_path, **RELAY), "--csv").stdout.splitlines()
    first = "name,kind,capacity,total,mean,peak,saturated,measure"
    assert heading == f"{first},case,overhead,model,energy"


def test_csv_and_a_glob(tmp_path):
    done = cli(
        "usage", make_case(tmp_path, **RELAY), "--csv", "--resource", "[ab]", "--resource", "x*"
    )
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["name"], float(row["total"])) for row in rows] == [
        ("a", pytest.approx(1e9)),
        ("b", pytest.approx(1e9)),
    ]
    assert "no resource in use fits 'x*'" in done.stderr


def test_a_capacity_that_varies_is_its_mean():
    # 1 Gflop/s for 1 s, then half of it for 2 s, and always in full use.
    rows, _ = resources(CASES / "speed-profile")
    assert figures(rows["a"]) == pytest.approx([2e9 / 3, 2e9, 1, 1, 1])


@pytest.mark.parametrize(
    ("hosts", "policy", "model", "name", "measure"),
    [
        ("a b a b", "FATPIPE", "ptask_L07", "l", "fastest-flow"),
        ("a a a a", "SHARED", "ptask_L07", "__loopback__", "fastest-flow"),
        ("a b a b", "SHARED", "default", "l", "reserved"),
    ],
)
def test_where_the_load_is_not_the_traffic_only_the_case_gives_a_total(
    tmp_path, hosts, policy, model, name, measure
):
    traces = ["send 1 0 1e6", "recv 0 0 1e6", "send 3 0 1e6", "recv 2 0 1e6"]
    zone = PAIR.replace('latency="0s"', f'latency="0s" sharing_policy="{policy}"')
    case, option = make_case(tmp_path, traces, hosts, zone), f"--cfg=host/model:{model}"
    cli("trace", case, "--out", tmp_path / "t.paje", option)
    for arguments, total, note in (
        ([case, option], 2 * 1_000_016, "Total is the payload."),
        ([tmp_path / "t.paje"], None, "For the total, give the case."),
    ):
        rows, result = resources(*arguments)
        assert (rows[name]["total"], rows[name]["measure"]) == (total, measure)
        assert rows[name]["peak"] == pytest.approx(1)
        assert note in result["notes"][0]


def test_a_host_and_a_link_of_one_name_stay_apart(tmp_path):
    case = make_case(tmp_path, RELAY["traces"], zone=PAIR.replace('"l"', '"a"'))
    table = smpi_repro.usage(case).resources.filter(name="a")
    assert table["kind", "total"].rows() == [("link", pytest.approx(2e8)), ("host", 1e9)]


def test_simgrids_trace_gets_a_warning_and_ours_none(tmp_path):
    cli("run", CASES / "two-ranks", "--probe", "--out", tmp_path)
    stock, ours = (
        cli("usage", tmp_path / "two-ranks" / name) for name in ("trace.paje", "solver.paje")
    )
    assert ("150%" in stock.stdout, "known bug of SimGrid's tracer" in stock.stderr) == (True, True)
    assert ("3 Gflop" in ours.stdout, ours.stderr) == (True, "")
    assert "smpi-repro explain" not in ours.stdout  # which takes only a case


def test_the_api_and_the_fixture_give_the_same_frames(tmp_path, smpi_replay):
    case = make_case(tmp_path, UNEQUAL, "a a")
    for usage in (smpi_repro.usage(case), smpi_replay(case).usage):
        assert usage.resources["name", "total", "mean", "peak"].rows() == [("a", 3e9, 1, 1)]
        assert usage.timeline.rows() == [("a", "host", 0, 3, 1e9, 1e9)]
    assert smpi_replay(case).solver_trace.variables.filter(type="speed_used")["value"].max() == 1e9


def test_a_case_can_be_put_on_another_platform(tmp_path):
    (tmp_path / "fast.xml").write_text(platform(PAIR.replace("1Gf", "4Gf")), encoding="utf-8")
    _, result = resources(
        make_case(tmp_path / "case", UNEQUAL), "--platform", tmp_path / "fast.xml"
    )
    assert result["simulated_time"] == 0.5


@pytest.mark.parametrize(
    ("name", "start"), [("map.png", b"\x89PNG"), ("map.svg", b"<?xml"), ("map.pdf", b"%PDF")]
)
def test_a_plot_is_written_and_replaces_no_file_of_the_users(tmp_path, name, start):
    arguments = ["usage", CASES / "two-ranks", "--plot", tmp_path / name]
    assert (cli(*arguments).returncode, (tmp_path / name).read_bytes()[: len(start)]) == (0, start)
    (tmp_path / name).write_bytes(b"mine")
    assert (cli(*arguments).returncode, (tmp_path / name).read_bytes()) == (2, b"mine")


@pytest.mark.parametrize("count", [1000, 5000])
def test_one_busy_resource_among_thousands_still_shows(tmp_path, count):
    def dark_pixels(busy):
        rows = [
            ResourceUsage(
                f"n{index}",
                "host",
                "work",
                0,
                Steps.constant(index == busy),
                Steps.constant(1),
                mean=0,
            )
            for index in range(count)
        ]
        (tmp_path / "map.png").write_bytes(heat_map(Usage(1, rows, None)))
        image = matplotlib.image.imread(tmp_path / "map.png")
        assert len(image) < 1500
        return np.count_nonzero(image[:, :, 0] < 0.2)

    assert dark_pixels(busy=333) - dark_pixels(busy=None) > 500


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "no such file or folder"),
        ([CASES / "two-ranks", "--json", "--csv"], "choose one"),
        ([CASES / "two-ranks", "--plot", "map.txt"], ".png, .svg or .pdf"),
        ([CASES, "--plot", "map.png"], "one case or trace"),
        ([CASES / "two-ranks", "--cfg", "host/modl:x"], "did you mean 'host/model'"),
    ],
)
def test_bad_usage_exits_2_with_its_cause(tmp_path, arguments, message):
    done = cli("usage", *arguments, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
