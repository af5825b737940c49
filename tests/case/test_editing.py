"""Small edits of a case, the conversion of old traces among them."""

from itertools import permutations

import pytest
from support import CASES, PAIR, make_case, platform

from smpi_repro import run_case
from smpi_repro.base.files import write_files
from smpi_repro.case import editing
from smpi_repro.case.case import read_case
from smpi_repro.case.staging import stage
from smpi_repro.mpi.actions import BYTE, DOUBLE
from smpi_repro.mpi.graph import Graph

EDITS = [
    editing.with_explicit_waits,
    editing.with_exact_tags,
    editing.with_exact_sources,
    editing.without_null_peers,
    editing.without_tests,
    editing.with_known_sizes,
]


def texts(case):
    """The traces as `make_case` takes them."""
    return ["; ".join(map(str, trace.actions[1:-1])) for trace in case.traces]


def run_staged(case, folder):
    write_files(folder, stage(case))
    return run_case(folder)


@pytest.mark.parametrize(
    ("edit", "before", "after"),
    [
        (
            editing.with_explicit_waits,
            ["isend 1 3 8; irecv 1 4 8; isend 1 3 9; wait 0 1 3; waitall; waitall", ""],
            ["isend 1 3 8; irecv 1 4 8; isend 1 3 9; wait 0 1 3; wait 1 0 4; wait 0 1 3", ""],
        ),
        (
            editing.with_exact_tags,
            [
                "send 1 3 8; send 1 4 8",
                "irecv 0 -444 8; irecv 0 -444 8; wait 0 1 -444; test 0 1 -444; wait 0 1 -444",
            ],
            [
                "send 1 3 8; send 1 4 8",
                "irecv 0 3 8; irecv 0 4 8; wait 0 1 3; test 0 1 4; wait 0 1 4",
            ],
        ),
        (
            editing.with_exact_sources,
            ["send 1 3 8; send 1 0 8", "irecv -555 3 8; wait -556 1 3; sendRecv 8 -666 8 -555 6 6"],
            ["send 1 3 8; send 1 0 8", "irecv 0 3 8; wait 0 1 3; sendRecv 8 -666 8 0 6 6"],
        ),
        (
            editing.without_null_peers,
            [
                "isend -666 0 8; test 0 -666 0; wait 0 -666 0; sendRecv 2 1 3 -666 0 1",
                "recv -666 0 8; sendRecv 1 -666 4 0 6 1; sendRecv 1 -666 1 -666 6 6",
            ],
            ["send 1 0 2 0", "recv 0 0 4 1"],
        ),
        (
            editing.without_tests,
            ["isend 1 0 8; test 0 1 0; waitall", "irecv 0 0 8; test 0 1 0; test 0 1 0; compute 5"],
            ["isend 1 0 8; waitall", "irecv 0 0 8; compute 5; wait 0 1 0"],
        ),
        (
            editing.with_known_sizes,
            ["send 1 0 1e3; send 1 0 5 0; send 1 0 7", "recv 0 0 -1; recv 0 0 -1; recv 0 0 -1 1"],
            ["send 1 0 1e3; send 1 0 5 0; send 1 0 7", "recv 0 0 1e3; recv 0 0 5 0; recv 0 0 7 6"],
        ),
    ],
)
def test_an_edit_changes_what_it_names_and_then_has_nothing_left(tmp_path, edit, before, after):
    case = read_case(make_case(tmp_path, before))
    edited = edit(case)
    assert texts(edited) == after
    assert texts(case) == before
    assert edit(edited) is None


def test_the_edits_give_the_same_case_in_any_order(tmp_path):
    traces = [
        "isend 1 3 1e8; isend -666 0 8; send 1 4 1e8; waitall",
        "irecv -555 -444 -1; test -556 1 -444; waitall; irecv -555 -444 1e8; test -556 1 -444",
    ]
    case = read_case(make_case(tmp_path / "case", traces))
    for order in permutations(EDITS):
        edited = case
        for edit in order:
            edited = edit(edited)
        assert texts(edited) == [
            "isend 1 3 1e8; send 1 4 1e8; wait 0 1 3",
            "irecv 0 3 1e8; wait 0 1 3; irecv 0 4 1e8; wait 0 1 4",
        ]
    result = run_staged(edited, tmp_path / "edited")
    assert (result.verdict, result.problems) == ("pass", ())
    assert result.simulated_time == pytest.approx(2 * 1e8 / 100e6, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("waitall-tags", editing.with_explicit_waits),
        ("any-tag", editing.with_exact_tags),
        ("any-source", editing.with_exact_sources),
        ("test-ends-message", editing.without_tests),
        ("recv-unknown-size", editing.with_known_sizes),
    ],
)
def test_a_known_bug_vanishes_with_its_edit(tmp_path, name, edit):
    result = run_staged(edit(read_case(CASES / name)), tmp_path)
    assert result.verdict == "fixed"


def test_an_explicit_wait_for_any_source_does_wait(tmp_path):
    traces = ["send 1 0 1e8", "irecv -555 0 1e8; waitall; compute 1e9"]
    edited = editing.with_explicit_waits(read_case(make_case(tmp_path / "case", traces)))
    result = run_staged(edited, tmp_path / "edited")
    assert result.simulated_time == pytest.approx(1e8 / 100e6 + 1e9 / 1e9, rel=1e-5)


def test_an_edit_keeps_the_request_that_a_wait_finds_after_a_test(tmp_path):
    """The test puts the first request last, so rank 1 computes once the second is done."""
    traces = [
        "send 1 3 1e8; send 1 4 1e8",
        "irecv 0 -444 1e8; irecv 0 -444 1e8; test 0 1 -444; wait 0 1 -444; compute 2e9; waitall",
    ]
    case = read_case(make_case(tmp_path / "case", traces))
    for name, each in {"original": case, "edited": editing.with_exact_tags(case)}.items():
        result = run_staged(each, tmp_path / name)
        assert result.simulated_time == pytest.approx(2 * 1e8 / 100e6 + 2, rel=1e-3)


def test_an_edit_keeps_the_default_datatype_of_each_line(tmp_path):
    """Rank 0 makes its first step before rank 1's `init` has made doubles the default."""
    files = {"t/1.txt": "1 init 1\n1 recv 0 0 8\n1 recv 0 0 8\n"}
    case = read_case(make_case(tmp_path, ["send 1 0 8; send 1 0 8; waitall", ""], files=files))
    sender, _ = Graph.of(editing.with_explicit_waits(case).traces).programs
    assert [end.datatype for end in sender.ends()] == [BYTE, DOUBLE]


def test_new_actions_keep_the_lines_of_those_that_they_replace(tmp_path):
    case = read_case(make_case(tmp_path, ["isend 1 0 8; isend 1 1 8; waitall", ""]))
    assert editing.with_explicit_waits(case).traces[0].lines == [1, 2, 3, 4, 4, 5]


def test_a_new_platform_is_replayed_with_its_profiles_even_in_a_verbatim_case(tmp_path):
    zone = PAIR.replace('id="a"', 'id="a" speed_file="half.txt"')
    files = {"platform.xml": platform(zone), "half.txt": "0 0.5\n"}
    folder = make_case(tmp_path / "case", ["compute 1e9"], manifest="verbatim = true", files=files)
    case = read_case(folder)
    assert editing.with_platform(case, case.platform.text) is None
    faster = editing.with_platform(case, case.platform.text.replace(b"1Gf", b"4Gf"))
    result = run_staged(faster, tmp_path / "edited")
    assert result.simulated_time == pytest.approx(1e9 / (0.5 * 4e9))


def test_an_old_wait_takes_the_latest_request(tmp_path):
    old = "isend 1 8; irecv 1 8; isend 1 8; wait; test; wait; wait"
    assert texts(read_case(make_case(tmp_path, [old]))) == [
        "isend 1 0 8; irecv 1 0 8; isend 1 0 8; wait 0 1 0; test 1 0 0; wait 1 0 0; wait 0 1 0"
    ]
