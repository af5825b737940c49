"""A bug that stops a replay is named where the case fits it, and not for its symptom alone."""

import pytest
from support import CASES, make_case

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
