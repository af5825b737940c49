"""A bug that stops a replay is named where the case fits it, and not for its symptom alone."""

import pytest
from support import CASES, PAIR, make_case, older_than

from smpi_repro import run_case

SHARED_FILE = """<host id="a" speed="1Gf"/><host id="b" speed="1Gf"/>
<trace id="t" file="speed.txt" periodicity="-1"/>
<trace_connect kind="SPEED" trace="t" element="a"/>
<trace_connect kind="SPEED" trace="t" element="b"/>"""


def known(result):
    return {cause.id for cause in result.causes if cause.known}


def test_an_algorithm_that_is_asked_for_by_name_is_right_to_refuse():
    result = run_case(CASES / "alltoallv-three-ranks", config={"smpi/alltoallv": "pair"})
    assert (result.outcome, known(result)) == ("crash", set())


def test_a_crash_of_one_bug_is_not_blamed_on_another_that_the_case_could_have():
    result = run_case(CASES / "replay-buffers", config={"smpi/reduce": "mpich"})
    assert known(result) == {"replay-buffers"}


@pytest.mark.parametrize(("stated", "bugs"), [(2, {"trace-two-hosts"}), (1.5, set()), (3, set())])
def test_a_cure_must_give_the_stated_time(tmp_path, stated, bugs):
    manifest = f'invariants = ["simulated-time"]\nsimulated_time = {stated}\ntracer = "solver"'
    files = {"speed.txt": "0 0.5\n"}
    result = run_case(make_case(tmp_path, ["compute 1e9"], "b", SHARED_FILE, manifest, files))
    assert (result.verdict, known(result)) == ("fail", bugs)


def collective_case(folder, action, hosts, options, zone=PAIR):
    config = "".join(f'"smpi/{name}" = "{value}"\n' for name, value in options.items())
    manifest = f'invariants = ["completes"]\n[config]\n{config}'
    return make_case(folder, [action] * len(hosts.split()), hosts, zone, manifest)


NOT_DETACHED = {"send-is-detached-thresh": 0}


@pytest.mark.parametrize(
    ("action", "hosts", "options", "bug"),
    [
        ("allreduce 0 0", "a a", {"coll-selector": "impi"} | NOT_DETACHED, "empty-allreduce"),
        ("reduce 1 0 0", "a b", {"coll-selector": "mpich"} | NOT_DETACHED, "null-operation"),
        ("bcast 1 0", "a b", {"bcast": "ompi_split_bintree"} | NOT_DETACHED, "linear-bcast"),
        ("gather 1 1 0", "a a b", {"gather": "automatic"} | NOT_DETACHED, "two-level-gather"),
    ],
)
def test_a_bug_is_named_behind_whatever_chose_its_algorithm(tmp_path, action, hosts, options, bug):
    if older_than("3.32"):
        pytest.skip("the selectors' tables were read in 3.32 and 4.1")
    assert known(run_case(collective_case(tmp_path, action, hosts, options))) == {bug}


def test_a_placement_that_is_irregular_is_rightly_refused(tmp_path):
    options = {"allgather": "mvapich2_smp"} | NOT_DETACHED
    for hosts in ("a b a b", "a a b"):
        result = run_case(collective_case(tmp_path / hosts, "allgather 1 1", hosts, options))
        assert (result.outcome, known(result)) == ("crash", set())


def test_damage_to_memory_is_named_though_its_cure_leads_to_a_null_pointer(tmp_path):
    case = collective_case(tmp_path, "allreduce 1 0", "a b", {"coll-selector": "mpich"})
    result = run_case(case)
    is_segfault = "SIGSEGV" in result.invariants["completes"].violations[0].message
    assert known(result) == {"null-operation" if is_segfault else "smp-collectives"}


def test_a_crash_while_loading_is_named_though_the_ranks_then_crash_alike(tmp_path):
    if older_than("4.1"):
        pytest.skip("the tracer takes a router")
    zone = f'<router id="r"/>{PAIR}'
    case = collective_case(tmp_path, "alltoall 1 1", "a b", {"alltoall": "pair_rma"}, zone)
    assert known(run_case(case)) == {"router"}
