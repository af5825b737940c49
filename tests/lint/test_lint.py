"""Lint finds what SimGrid would choke on, and refuses nothing that it replays."""

import shutil
from dataclasses import asdict

import pytest
from support import INPUTS, PAIR, cli, make_case, platform

from smpi_repro import run_case
from smpi_repro.base.errors import DeadlockProblem
from smpi_repro.case.case import read_case
from smpi_repro.lint import lint
from smpi_repro.simgrid.inventory import take_inventory

UNTRACED = 'verbatim = true\ntimeout = 20\ninvariants = []\n[config]\n"tracing" = "no"\n'
# The traces, then the rank and the line at fault, and a part of the message.
FAULTS = [
    (["compte 1", ""], 0, 2, "did you mean 'compute'?"),
    (["compute 1,5", ""], 0, 2, "not a number"),
    (["compute -5", ""], 0, 2, "negative"),
    (["compute", ""], 0, 2, "`RANK compute FLOPS`"),
    (["send 1 0 8 99", "recv 0 0 8 99"], 0, 2, "no datatype"),
    (["send 2 0 1e6", ""], 0, 2, "out of range"),
    (["send 1 0 1e6", "recv -333 0 1e6"], 1, 2, "MPI_ANY_SOURCE"),
    (["gatherv 1 1"] * 2, 0, 2, "one count for each of the 2 ranks"),
    (["send 1 0 1e6", ""], 0, 2, "never receives"),
    (["send 1 1 1e6", "recv 0 2 1e6"], 0, 2, "never receives"),
    (["send 1 0 8", "recv -555 -444 8; recv -555 0 8"], 1, 3, "no rank sends"),
    (["send 1 0 100 0", "recv 0 0 100 6"], 1, 2, "takes 100 bytes"),
    (["wait 0 1 0", ""], 0, 2, "no isend or irecv is pending"),
    (["barrier; barrier", "barrier"], 0, 3, "missing for rank 1"),
    (["bcast 1e6 0", "bcast 1e6 1"], 1, 2, "with root 1"),
    (["bcast 1e6", "bcast 10"], 1, 2, "takes 10 bytes"),
    (
        ["alltoallv 9 1 8 2 1 1", "alltoallv 2 1 1 5 4 1"],
        1,
        2,
        "takes 4 bytes from rank 0, which sends 8",
    ),
]


@pytest.mark.parametrize(("traces", "rank", "line", "cause"), FAULTS)
def test_an_error_is_located_and_plain_simgrid_does_fail_on_it(
    tmp_path, simgrid, traces, rank, line, cause
):
    problem = lint(read_case(make_case(tmp_path, traces)), simgrid).problems[0]
    assert (problem.file, problem.line) == (f"{tmp_path}/t/{rank}.txt", line)
    assert problem.severity == "error"
    assert cause in problem.message
    assert run_case(make_case(tmp_path, traces, manifest=UNTRACED)).outcome in ("crash", "deadlock")


@pytest.mark.parametrize(
    ("traces", "cause"),
    [
        (["send 1 0 1e10", "recv 0 0 1e10"], "wraps counts"),
        (["gatherv 1e3 1e3 1e3"] * 2, "only the leading digits"),
        (["send 1 1e6; send 1 3 8; send 1 0 1e6", ""], "mix two syntaxes"),
        (["bcast 8 2"] * 2, "out of range"),
    ],
)
def test_what_would_silently_simulate_something_else_is_refused(tmp_path, traces, cause):
    result = run_case(make_case(tmp_path, traces))
    assert result.verdict == "invalid"
    assert cause in result.problems[0].message


@pytest.mark.parametrize(
    ("traces", "hosts", "files", "warning"),
    [
        (["compute 1", "compute 1"], "a", {}, "wraps around"),
        (["send 1 0 8", ""], "a b", {}, "small enough not to block"),
        (["compute 1 2"], "a", {}, "ignores the last arguments"),
        ([""], "a", {"t/0.txt": "0 compute 1\n"}, "no `init`"),
        (["send -666 0 1e6; send 1 5 1e6", "recv -555 -444 2e6"], "a b", {}, None),
        (["sendRecv 10 1 10 1 1 1", "recv 0 0 40; send 0 0 40"], "a b", {}, None),
        (
            ["send 1 0 1e6", "recv 0 0 1e6"],
            "a a",
            {"platform.xml": platform('<host id="a" speed="1Gf"/>')},
            None,
        ),
        (["barrier"] * 2, "a b", {"platform.xml": platform(routing="Floyd")}, None),
        (["allgatherv 1 1 1 0 0 0 1"] * 2, "a b", {}, None),
    ],
)
def test_what_is_legal_is_replayed(tmp_path, traces, hosts, files, warning):
    result = run_case(make_case(tmp_path, traces, hosts, files=files))
    assert result.outcome == "completed"
    if warning is None:
        assert result.problems == ()
    else:
        [problem] = result.problems
        assert problem.severity == "warning"
        assert warning in problem.message


@pytest.mark.parametrize(
    ("traces", "deadlocks"),
    [
        (["", "recv 0 0 8"], True),
        (["send 1 0 65536", ""], True),
        (["send 1 0 65535", ""], False),
        (["barrier", ""], True),
        (["bcast 1e6", "bcast 10"], False),
    ],
)
def test_a_problem_tells_by_its_type_whether_it_deadlocks(tmp_path, simgrid, traces, deadlocks):
    [problem] = lint(read_case(make_case(tmp_path, traces)), simgrid).problems
    assert isinstance(problem, DeadlockProblem) == deadlocks
    assert asdict(problem).keys() == {"file", "line", "message", "severity"}


@pytest.mark.parametrize("start", ["", "0 send -666 0 8\n0 init\n"])
def test_a_missing_init_before_a_message_is_an_error(tmp_path, start):
    case = make_case(tmp_path, ["", "recv 0 0 8"], files={"t/0.txt": f"{start}0 send 1 0 8\n"})
    result = run_case(case)
    assert result.verdict == "invalid"
    assert "start its trace with `0 init`" in result.problems[0].message


def test_ranks_must_agree_with_the_traces(tmp_path):
    result = run_case(make_case(tmp_path, ["", ""], manifest="ranks = 1"))
    assert "hold 2 ranks" in result.problems[0].message


def test_an_expected_deadlock_is_only_a_warning(tmp_path):
    case = shutil.copytree(INPUTS / "recv-without-send", tmp_path / "case")
    manifest = '[[expect]]\ninvariant = "completes"\noutcome = "deadlock"\n'
    (case / "case.toml").write_text(manifest, encoding="utf-8")
    result = run_case(case)
    assert result.verdict == "reproduced"
    assert [problem.severity for problem in result.problems] == ["warning"]


@pytest.mark.parametrize("routing", ["Full", "Floyd"])
def test_every_missing_route_is_found(tmp_path, routing):
    zone = '<host id="c" speed="1Gf"/><host id="d" speed="1Gf"/>' + PAIR
    files = {"platform.xml": platform(zone, routing=routing)}
    traces = ["send 2 0 8; send 1 0 8; send 3 0 8", "recv 0 0 8", "recv 0 0 8", "recv 0 0 8"]
    result = run_case(make_case(tmp_path, traces, "a b c d", files=files))
    assert [problem.line for problem in result.problems] == [2, 4]


def test_a_collective_needs_its_hosts_connected(tmp_path):
    zone = '<host id="c" speed="1Gf"/>' + PAIR
    result = run_case(make_case(tmp_path, ["barrier"] * 3, "a b c", zone))
    assert result.verdict == "invalid"
    assert "which the collectives need" in result.problems[0].message


def test_the_command_lists_everything_at_once_and_caps_repeats(tmp_path):
    many_faults = "; ".join(f"compute x{number}" for number in range(500))
    make_case(tmp_path, ["compte 1; send 7 0 1", many_faults], "a zz")
    done = cli("lint", ".", cwd=tmp_path)
    assert done.returncode == 2
    lines = done.stdout.splitlines()
    places = [line.partition(": error: ")[0] for line in lines[:4]]
    assert places == ["hostfile:2", "t/0.txt:2", "t/0.txt:3", "t/1.txt:2"]
    assert "and 480 more" in lines[-2]
    assert cli("lint", INPUTS / "clean").returncode == 0


def test_sixteen_thousand_ranks_are_within_the_limits(tmp_path, simgrid):
    ranks = 16_384
    ring = "".join(
        f"{rank} init\n"
        f"{rank} isend {(rank + 1) % ranks} 0 8\n"
        f"{rank} recv {(rank - 1) % ranks} 0 8\n"
        f"{rank} barrier\n"
        for rank in range(ranks)
    )
    zone = (
        f'<cluster id="c" prefix="n" suffix="" radical="0-{ranks - 1}" '
        'speed="1Gf" bw="1GBps" lat="0s"/>'
    )
    hosts = " ".join(f"n{rank}" for rank in range(ranks))
    files = {"trace_files.txt": "all\n", "all": ring}
    linted = lint(read_case(make_case(tmp_path, [], hosts, zone, files=files)), simgrid)
    assert linted.problems == ()
    assert len(linted.inventory.hosts) == ranks
    assert len(linted.demand.messages) == ranks


def test_every_public_trace_set_runs_or_is_refused_with_its_true_cause(corpus, tmp_path):
    sets = corpus / "ti"
    paths = [
        *sets.rglob("traces.txt"),
        *sets.rglob("smpi_replay.txt"),
        *sets.glob("*/actions_*.txt"),  # one trace for all the ranks
    ]
    # These have a trace for each of two ranks, and no list.
    for folder in sets.glob("simgrid-*-replay*"):
        listing = tmp_path / f"{folder.name}.txt"
        listing.write_text(f"{folder}/actions0.txt\n{folder}/actions1.txt\n", encoding="utf-8")
        paths.append(listing)
    refused = {}
    for path in paths:
        result = run_case(make_case(tmp_path / "case", [], manifest=f'traces = "{path}"'))
        if result.outcome != "completed":
            errors = [problem for problem in result.problems if problem.severity == "error"]
            refused[path.parent.name] = errors[0].message
    assert len(paths) > 25
    assert refused.keys() == {"batsim-usage-trace", "mixed_comm_comp"}
    assert "unknown action 'm_usage'" in refused["batsim-usage-trace"]
    assert "wraps counts" in refused["mixed_comm_comp"]


def test_every_public_platform_runs_or_is_refused_with_its_true_cause(corpus, tmp_path, simgrid):
    untraced = '[config]\n"tracing" = "no"\n"tracing/uncategorized" = "no"\n'
    refused = {}
    for path in (corpus / "platforms").iterdir():
        manifest = f'platform = "{path}"\n{untraced}'
        case = read_case(make_case(tmp_path, ["compute 1e6"], manifest=manifest))
        hosts = list(take_inventory(simgrid, case.platform).hosts) if case.platform else ["a"]
        result = run_case(make_case(tmp_path, ["compute 1e6"], hosts[0], manifest=manifest))
        if result.outcome != "completed":
            refused[path.name] = result.problems[0].message
    assert "refuses the option" in refused.pop("batsim-graphene.xml")
    no_network = refused.pop("batsim-energy_platform_homogeneous_no_net.xml")
    assert "option network/coordinates" in no_network
    # The rest come from releases that wrote an older format.
    assert sorted(name.split("-")[1] for name in refused) == ["3.12", "3.12", "3.5"]
    assert all("simgrid_update_xml" in message for message in refused.values())
