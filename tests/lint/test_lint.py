"""Lint finds what SimGrid would choke on, and refuses nothing that it replays."""

import shutil

import pytest
from support import INPUTS, PAIR, cli, make_case, platform

from smpi_repro import run_case
from smpi_repro.case.model import read_case
from smpi_repro.lint import lint
from smpi_repro.simgrid.inventory import take_inventory

UNTRACED = 'verbatim = true\ntimeout = 20\ninvariants = []\n[config]\n"tracing" = "no"\n'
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
    assert (problem.file, problem.line, problem.severity) == (
        f"{tmp_path}/t/{rank}.txt",
        line,
        "error",
    )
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
    assert [warning in each.message and each.severity for each in result.problems] == [
        "warning"
    ] * bool(warning)


def test_a_missing_init_before_a_message_is_an_error(tmp_path):
    case = make_case(tmp_path, ["", "recv 0 0 8"], files={"t/0.txt": "0 send 1 0 8\n"})
    assert "start its trace with `0 init`" in run_case(case).problems[0].message


def test_ranks_must_agree_with_the_traces(tmp_path):
    assert (
        "hold 2 ranks"
        in run_case(make_case(tmp_path, ["", ""], manifest="ranks = 1")).problems[0].message
    )


def test_an_expected_deadlock_is_only_a_warning(tmp_path):
    case = shutil.copytree(INPUTS / "recv-without-send", tmp_path / "case")
    (case / "case.toml").write_text('[[expect]]\ninvariant = "completes"\noutcome = "deadlock"\n')
    result = run_case(case)
    assert (result.verdict, [each.severity for each in result.problems]) == (
        "reproduced",
        ["warning"],
    )


@pytest.mark.parametrize("routing", ["Full", "Floyd"])
def test_every_missing_route_is_found(tmp_path, routing):
    files = {
        "platform.xml": platform(
            '<host id="c" speed="1Gf"/><host id="d" speed="1Gf"/>' + PAIR, routing=routing
        )
    }
    traces = ["send 2 0 8; send 1 0 8; send 3 0 8", *["recv 0 0 8"] * 3]
    assert [
        each.line for each in run_case(make_case(tmp_path, traces, "a b c d", files=files)).problems
    ] == [2, 4]


def test_a_collective_needs_its_hosts_connected(tmp_path):
    result = run_case(
        make_case(tmp_path, ["barrier"] * 3, "a b c", '<host id="c" speed="1Gf"/>' + PAIR)
    )
    assert (result.verdict, "which the collectives need" in result.problems[0].message) == (
        "invalid",
        True,
    )


def test_the_command_lists_everything_at_once_and_caps_repeats(tmp_path):
    make_case(
        tmp_path,
        ["compte 1; send 7 0 1", "".join(f"compute x{each};" for each in range(500))],
        "a zz",
    )
    done = cli("lint", ".", cwd=tmp_path)
    lines = done.stdout.splitlines()
    assert done.returncode == 2
    assert [line.partition(": error: ")[0] for line in lines[:4]] == [
        "hostfile:2",
        "t/0.txt:2",
        "t/0.txt:3",
        "t/1.txt:2",
    ]
    assert "and 480 more" in lines[-2]
    assert cli("lint", INPUTS / "clean").returncode == 0


def test_sixteen_thousand_ranks_are_within_the_limits(tmp_path, simgrid):
    ranks = 16_384
    ring = "".join(
        f"{rank} init\n{rank} isend {(rank + 1) % ranks} 0 8\n{rank} recv {(rank - 1) % ranks} 0 8\n{rank} barrier\n"
        for rank in range(ranks)
    )
    zone = f'<cluster id="c" prefix="n" suffix="" radical="0-{ranks - 1}" speed="1Gf" bw="1GBps" lat="0s"/>'
    hosts = " ".join(f"n{rank}" for rank in range(ranks))
    linted = lint(
        read_case(
            make_case(tmp_path, [], hosts, zone, files={"trace_files.txt": "all\n", "all": ring})
        ),
        simgrid,
    )
    assert (linted.problems, len(linted.inventory.hosts), len(linted.demand.messages)) == (
        (),
        ranks,
        ranks,
    )


def test_every_public_trace_set_runs_or_is_refused_with_its_true_cause(corpus, tmp_path):
    lists = [
        path
        for path in (corpus / "ti").rglob("*")
        if path.name in ("traces.txt", "smpi_replay.txt")
    ]
    shared = list((corpus / "ti").glob("*/actions_*.txt"))
    for folder in (corpus / "ti").glob("simgrid-*-replay*"):
        lists.append(tmp_path / f"{folder.name}.txt")
        lists[-1].write_text(f"{folder}/actions0.txt\n{folder}/actions1.txt\n")
    refused = {}
    for path in [*lists, *shared]:
        result = run_case(make_case(tmp_path / "case", [], manifest=f'traces = "{path}"'))
        if result.outcome != "completed":
            refused[path.parent.name] = next(
                each.message for each in result.problems if each.severity == "error"
            )
    assert len(lists + shared) > 25
    assert refused.keys() == {"batsim-usage-trace", "mixed_comm_comp"}
    assert "unknown action 'm_usage'" in refused["batsim-usage-trace"]
    assert "wraps counts" in refused["mixed_comm_comp"]


def test_every_public_platform_runs_or_is_refused_with_its_true_cause(corpus, tmp_path, simgrid):
    refused = {}
    for path in (corpus / "platforms").iterdir():
        manifest = (
            f'platform = "{path}"\n[config]\n"tracing" = "no"\n"tracing/uncategorized" = "no"\n'
        )
        case = read_case(make_case(tmp_path, ["compute 1e6"], manifest=manifest))
        hosts = list(take_inventory(simgrid, case.platform).hosts) if case.platform else ["a"]
        result = run_case(make_case(tmp_path, ["compute 1e6"], hosts[0], manifest=manifest))
        if result.outcome != "completed":
            refused[path.name] = result.problems[0].message
    assert "refuses the option" in refused.pop("batsim-graphene.xml")
    assert "option network/coordinates" in refused.pop(
        "batsim-energy_platform_homogeneous_no_net.xml"
    )
    assert sorted(name.split("-")[1] for name in refused) == ["3.12", "3.12", "3.5"]
    assert all("simgrid_update_xml" in message for message in refused.values())
