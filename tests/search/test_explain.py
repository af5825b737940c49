"""The command, as a user meets it."""

import os

import pytest
from pytest import approx
from support import CASES, INPUTS, PAIR, cli, cli_json, make_case, write_paje

from smpi_repro import WrongFigures, explain
from smpi_repro.judge import observing
from smpi_repro.simgrid.build.installed import DEFAULT_VARIABLE, fixed_build

pytestmark = pytest.mark.usefixtures("simgrid")


def result_of(*arguments):
    status, document = cli_json("explain", *arguments)
    assert (status, document["format"]) == (0, 1)
    return document["results"][0]


def waits_of(result):
    rows = [it for it in result["waits"] if it["time"] > 1e-3]
    return [
        (it["kind"], it["rank"], it["culprit"], round(it["time"], 3), it["line"]) for it in rows
    ]


def test_a_late_sender():
    result = result_of(INPUTS / "late-sender")
    assert result["simulated_time"] == approx(5)
    assert result["critical_path"] == approx(
        {"compute": 4, "transfer": 1, "latency": 0, "other": 0}
    )
    assert waits_of(result) == [("late-sender", 1, 0, 3, 3)]
    efficiency = {"parallel": 0.5, "load_balance": 0.625, "serialisation": 1, "transfer": 0.8}
    assert result["efficiency"] == approx(efficiency)
    assert result["what_if"] == approx({"speed": 3, "bandwidth": 4.5, "latency": 5})


def test_a_late_receiver():
    result = result_of(INPUTS / "late-receiver")
    assert result["critical_path"] == approx(
        {"compute": 4, "transfer": 1, "latency": 0, "other": 0}
    )
    assert waits_of(result) == [("late-receiver", 0, 1, 2, 3)]


def test_a_rank_that_is_late_at_a_barrier():
    result = result_of(INPUTS / "late-at-barrier")
    assert waits_of(result) == [("collective", 0, 1, 3, 3), ("collective", 2, 1, 2, 3)]
    assert result["efficiency"]["load_balance"] == approx(0.8)
    assert result["efficiency"]["serialisation"] == approx(5 / 7)


def test_the_text_opens_with_the_sentence_and_fits_a_screen():
    done = cli("explain", "latency-bound", cwd=INPUTS)
    lines = done.stdout.splitlines()
    assert lines[0] == "Latency holds this run back: halving it would save 45%."
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert "t/1.txt:" in done.stdout


def test_a_part_of_the_path_that_no_replay_bears_out_is_not_advised(tmp_path):
    # Three chains of about 2 s: work, a large message, and a small one over a long link.
    zone = (
        "".join(f'<host id="{name}" speed="1Gf"/>' for name in "abcde")
        + '<link id="l" bandwidth="100MBps" latency="0s"/>'
        + '<link id="far" bandwidth="1GBps" latency="1.98s"/>'
        + '<route src="b" dst="c"><link_ctn id="l"/></route>'
        + '<route src="d" dst="e"><link_ctn id="far"/></route>'
    )
    traces = ["compute 2e9", "send 2 0 199e6 6", "recv 1 0 199e6 6", "send 4 0 8 6", "recv 3 0 8 6"]
    run = explain(make_case(tmp_path, traces, "a b c d e", zone))
    assert run.critical_path["compute"] == approx(2)
    assert run.sentence.startswith("No single upgrade would save 5%, though 100% of the critical")


@pytest.mark.parametrize(
    ("traces", "hosts", "sentence"),
    [
        (["sleep 1", "sleep 2"], "a b", "is sleep; no single upgrade would save 5%."),
        (["compute 1e9"] * 2, "a a", "; ranks share cores, which costs 50% of the critical path."),
        (
            ["compute 3e9", "compute 1e9"],
            "a b",
            "; rank 0 computes 1.5 times as long as the average rank.",
        ),
        (
            ["compute 1e9; send 1 0 92e6 6", "recv 0 0 92e6 6; compute 8e7"],
            "a b",
            "hosts twice as fast would save 27%, and twice the bandwidth 23%.",
        ),
    ],
)
def test_the_sentence_gives_the_reason_where_there_is_one(tmp_path, traces, hosts, sentence):
    assert explain(make_case(tmp_path, traces, hosts)).sentence.endswith(sentence)


def test_a_run_that_the_solver_gets_wrong_gives_no_figure(monkeypatch):
    monkeypatch.setattr(observing, "fixed_build", lambda: None)
    with pytest.raises(WrongFigures, match=r"smpi-repro explain .* --simgrid 4\.1\+fixed$"):
        explain(CASES / "pause-ignored")


def test_a_cured_run_has_cured_what_ifs():
    run = explain(CASES / "three-bottlenecks")
    assert (run.simulated_time, run.what_if["bandwidth"]) == approx((10, 5))


def wrong_only_when_faster(folder):
    """Only on the faster host does the message set out before the link's bandwidth doubles."""
    zone = PAIR.replace('latency="0s"', 'latency="0s" bandwidth_file="b.txt"')
    traces = ["compute 2e9; send 1 0 1e8 6", "recv 0 0 1e8 6"]
    manifest, profile = '[config]\n"host/model" = "default"', {"b.txt": "0 1e8\n1.5 2e8\n"}
    return make_case(folder, traces, zone=zone, manifest=manifest, files=profile)


def test_a_what_if_that_the_solver_gets_wrong_is_withheld_alone(tmp_path, simgrid):
    if simgrid.bug_fixes:
        pytest.skip("this build gets it right")
    result = result_of(wrong_only_when_faster(tmp_path), "--simgrid", simgrid.smpirun)
    assert (result["timing"], result["what_if"]["speed"]) == ("holds", None)
    assert list(result["withheld"]) == ["speed"]
    assert "gets this run wrong" in result["withheld"]["speed"]
    assert "no replay could be made" in result["sentence"]


def test_times_from_two_builds_are_never_set_side_by_side(tmp_path, simgrid):
    fixed = fixed_build()
    if not fixed or simgrid.bug_fixes or os.getenv(DEFAULT_VARIABLE):
        pytest.skip("this needs a stock SimGrid on PATH, and 4.1+fixed beside it")
    _, document = cli_json("explain", INPUTS / "late-sender", CASES / "pause-ignored")
    assert [result["simgrid"] for result in document["results"]] == [fixed.label] * 2
    pinned = make_case(tmp_path / "pinned", ["", ""], manifest=f'simgrid = "=={simgrid.version}"')
    status, document = cli_json("explain", pinned, CASES / "pause-ignored")
    assert (status, len(document["results"])) == (2, 1)
    [result] = cli_json("explain", wrong_only_when_faster(tmp_path))[1]["results"]
    assert (result["simgrid"], result["withheld"]) == (fixed.label, {})


def test_a_recording_that_holds_only_on_its_own_platform_has_no_what_ifs(tmp_path):
    manifest = (
        "simulated_time = 1.0\n[[approximation]]\n"
        'calls = "MPI_Win_lock"\neffect = "is a pause"\nties_the_case = true\n'
    )
    done = cli("explain", make_case(tmp_path, ["compute 1e9"], "a", manifest=manifest))
    assert "Unknown for any of these" in done.stdout and "MPI_Win_lock" in done.stdout
    assert "would save" not in done.stdout


def test_several_sizes_give_a_table_and_a_plot(tmp_path):
    # 1 Gflop on rank 0 alone, and then 8 shared among the ranks.
    zone = '<cluster id="c" prefix="n" suffix="" radical="0-3" speed="1Gf" bw="1GBps" lat="0s"/>'
    for ranks in (4, 1, 2):
        traces = [
            f"compute {(rank == 0) * 1e9}; barrier; compute {8e9 / ranks}" for rank in range(ranks)
        ]
        make_case(tmp_path / f"cases/{8 // ranks}-each", traces, "n0 n1 n2 n3", zone)
    _, document = cli_json("explain", tmp_path / "cases", "--plot", tmp_path / "scaling.svg")
    rows = [
        [row[key] for key in ("ranks", "speed_up", "work", "parallel")]
        for row in document["scaling"]
    ]
    assert rows == [[1, 1, 1, 1], approx([2, 9 / 5, 1, 0.9]), approx([4, 3, 1, 0.75])]
    assert "speed-up" in (tmp_path / "scaling.svg").read_text("utf-8")
    assert "3.00" in cli("explain", tmp_path / "cases").stdout


def test_a_case_that_fails_is_named_on_the_page_and_a_missing_plot_is_told(tmp_path):
    make_case(tmp_path / "good", ["compute 1e9"], "a")
    make_case(tmp_path / "stuck", ["recv 1 0 8", "recv 0 0 8"])
    done = cli("explain", "good", "stuck", "--html", "p.html", "--plot", "p.svg", cwd=tmp_path)
    assert (done.returncode, "p.svg is not written" in done.stderr) == (2, True)
    assert "Left out, with no figures: stuck." in (tmp_path / "p.html").read_text("utf-8")


def test_what_cannot_be_explained_is_refused_with_a_way_on(tmp_path):
    done = cli("explain", write_paje(tmp_path, "set 0 speed a 1"))
    assert (done.returncode, "`profile` takes a Paje trace" in done.stderr) == (2, True)
    done = cli("explain", tmp_path / "missing")
    assert (done.returncode, done.stderr.endswith("give a case folder or a bundle\n")) == (2, True)
    done = cli("explain", INPUTS / "late-sender", "--plot", tmp_path / "scaling.png")
    assert (done.returncode, "two cases or more" in done.stderr) == (2, True)
