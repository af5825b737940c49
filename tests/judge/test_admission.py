"""Whether a case can be replayed at all, and what a request changes in it."""

import pytest
from support import CASES, UNEQUAL, fake_smpirun, make_case, platform
from written import execution, written

from smpi_repro import InputError, SmpiReproError, run_case, trace_case, usage
from smpi_repro.base.errors import ReplayFailed
from smpi_repro.case.case import Outline, read_case
from smpi_repro.judge import admission
from smpi_repro.judge.observing import observing
from smpi_repro.judge.request import Request
from smpi_repro.judge.trust import Shown


def places(problems, folder):
    return [(problem.file.removeprefix(f"{folder}/"), problem.line) for problem in problems]


@pytest.mark.parametrize(
    ("manifest", "hosts", "files", "faults"),
    [
        ("", "a b", {}, []),
        ("", "a zz", {}, [("hostfile", 2)]),
        ('invariants = ["x"]\nignore = ["y"]', "a b", {}, [("case.toml", 1), ("case.toml", 2)]),
        ('[[expect]]\ninvariant = "x"', "a zz", {}, [("case.toml", 2), ("hostfile", 2)]),
        # A verbatim case may hold any fault, if only it has its files.
        ("verbatim = true", "a b", {"t/0.txt": "0 init\n0 dance\n", "hostfile": "a:x\n"}, []),
        ('verbatim = true\nhostfile = "./hostfile"', "a:x", {}, []),
        ('verbatim = true\nhostfile = "none"', "a b", {}, [("case.toml", 2)]),
        ('verbatim = true\nplatform = "none"', "a b", {}, [("case.toml", 2)]),
        ('verbatim = true\ntraces = "none"', "a b", {}, [("case.toml", 2)]),
    ],
)
def test_the_faults_of_a_case(tmp_path, simgrid, manifest, hosts, files, faults):
    case = read_case(make_case(tmp_path, UNEQUAL, hosts, manifest=manifest, files=files))
    assert places(admission.lint_case(case, simgrid).problems, tmp_path) == faults


def test_an_unknown_invariant_stops_a_run_and_not_a_look_at_the_usage(tmp_path):
    case = make_case(
        tmp_path, UNEQUAL, manifest='title = "t"\nsimgrid = ">=3"\ninvariants = ["complete"]'
    )
    result = run_case(case)
    assert (result.verdict, result.case, result.title) == ("invalid", str(case), "t")
    assert "did you mean 'completes'?" in result.problems[0].message
    assert usage(case).simulated_time == 2


def test_a_case_for_other_releases_is_skipped_whatever_its_faults(tmp_path):
    case = make_case(tmp_path, UNEQUAL, "a zz", manifest='simgrid = "<3"')
    result = run_case(case)
    assert (result.verdict, result.reasons) == ("skipped", ("the case is for SimGrid <3",))
    with pytest.raises(SmpiReproError, match="is for SimGrid <3"):
        trace_case(case)


BAD_KEY = "[root/CRITICAL] Bad config key: smpi/bcastt\n  smpi/bcast: (string)\n"
MISTYPED = '[config]\n"smpi/bcastt" = "x"\n'
IN_PLATFORM = {
    "platform.xml": platform(config='<config><prop id="smpi/bcastt" value="x"/></config>')
}


@pytest.mark.parametrize(
    ("manifest", "files", "outcome", "output", "faults"),
    [
        (MISTYPED, {}, "crash", BAD_KEY, [("case.toml", 2)]),
        ("", IN_PLATFORM, "crash", BAD_KEY, [("platform.xml", 3)]),
        (MISTYPED, {}, "timeout", BAD_KEY, []),
        (MISTYPED, {}, "crash", "Segmentation fault", []),
        (
            MISTYPED + '[[expect]]\ninvariant = "completes"\noutcome = "crash"\nsimgrid = ">3"',
            {},
            "crash",
            BAD_KEY,
            [],
        ),
    ],
)
def test_a_mistyped_option_is_bad_input(
    tmp_path, simgrid, manifest, files, outcome, output, faults
):
    evidence = written(
        case=read_case(make_case(tmp_path, UNEQUAL, manifest=manifest, files=files)),
        build=simgrid,
        execution=execution(outcome, output=output),
    )
    problems = ()
    try:
        admission.refuse_mistyped_option(evidence)
    except InputError as error:
        problems = error.problems
    assert places(problems, tmp_path) == faults
    for problem in problems:
        assert "(Bad config key: smpi/bcastt); did you mean 'smpi/bcast'?" in problem.message


@pytest.mark.since("3.31", reason="this release has no host/solver")
def test_a_bug_of_the_bmf_solver_is_skipped_on_a_build_without_it(tmp_path):
    said = "[root/CRITICAL] Cannot use the BMF solver without installing Eigen3."
    smpirun = fake_smpirun(tmp_path, f"echo '{said}'; exit 134")
    result = run_case(CASES / "bmf-gives-up", simgrid=str(smpirun))
    assert (result.verdict, "without Eigen" in result.reasons[0]) == ("skipped", True)


def test_a_request_overrides_the_manifest_only_where_it_says_something(tmp_path):
    manifest = 'timeout = 9\nmemory = 8\ninvariants = ["x"]\nignore = ["y"]'
    case = read_case(make_case(tmp_path, UNEQUAL, manifest=manifest))
    assert Request().applied_to(case).manifest == case.manifest
    request = Request(timeout=1, memory=2, invariants=("y",), options={"cpu/optim": "Full"})
    assert request.applied_to(case).manifest == case.manifest.changed(
        timeout=1, memory=2, invariants=["y"], ignore=[], config={"cpu/optim": "Full"}
    )


def test_a_request_takes_only_the_two_tracers():
    assert [Request(tracer=name).tracer for name in ("simgrid", "solver")] == ["simgrid", "solver"]
    with pytest.raises(SmpiReproError, match="'ours' is no tracer"):
        Request(tracer="ours")


@pytest.mark.since("3.34", reason="ptask_L07 ignores the option")
def test_a_network_model_beside_ptask_l07_is_bad_input(tmp_path):
    result = run_case(make_case(tmp_path, UNEQUAL), config={"network/model": "CM02"})
    assert result.verdict == "invalid"
    assert "--cfg host/model:default" in result.problems[0].message


def test_a_replay_that_does_not_complete_is_not_observed(tmp_path):
    case = make_case(tmp_path, ["recv 1 0 8; send 1 0 1e6", "recv 0 0 1e6; send 0 0 8"])
    with pytest.raises(ReplayFailed, match=r"did not complete: .*rank 0"):
        trace_case(case)
    with pytest.raises(InputError, match="refuses the option"):
        trace_case(make_case(tmp_path, UNEQUAL), config={"smpi/bcastt": "x"})


@pytest.mark.parametrize(("shown", "is_traced"), [(Shown.DURATIONS, False), (Shown.TIMES, True)])
def test_an_idle_host_is_only_in_the_trace_that_is_written(tmp_path, shown, is_traced):
    case = read_case(make_case(tmp_path, ["compute 1e9"], "a"))
    with observing(Outline(case), None, Request(), shown, command="") as seen:
        assert bool(seen.evidence.variables_of("b")) == is_traced


def test_usage_needs_no_trace(tmp_path):
    case = read_case(make_case(tmp_path, ["compute 1e9"], "a"))
    with observing(Outline(case), None, Request(), Shown.TABLE, command="") as seen:
        assert [row.total for row in seen.usage.rows] == [1e9]
        assert not seen.evidence.trace_path.exists()
