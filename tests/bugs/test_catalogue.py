"""The one replay of the whole catalogue, and what cases and bugs say of each other."""

import tomllib
from itertools import combinations

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version
from support import CASES

from smpi_repro import run_case
from smpi_repro.bugs import cases_cured_by
from smpi_repro.bugs.bug import known_bug, known_bugs
from smpi_repro.bugs.causes import prevailing, suspects_of
from smpi_repro.bugs.history import history
from smpi_repro.bugs.signs import Symptom
from smpi_repro.invariants.registry import named
from smpi_repro.report.terminal import details
from smpi_repro.simgrid.build.fixes import WRITTEN_FOR, chosen_fixes

NAMES = sorted(case.name for case in CASES.iterdir())


def expectations(case):
    """Those that always apply."""
    manifest = tomllib.loads((CASES / case / "case.toml").read_text("utf-8"))
    return [entry for entry in manifest.get("expect", []) if not entry.get("if_checked")]


def bugs_of(case):
    return [bug for bug in known_bugs() if case in bug.cases]


def fixes_of(case):
    return {fix for entry in expectations(case) for fix in entry.get("fixed_by", [])}


@pytest.mark.parametrize("case", NAMES)
def test_the_verdict_and_the_causes_of_each_case(case, simgrid):
    result = run_case(CASES / case)
    assert result.ok, details(result).plain
    found = {cause.root for cause in result.causes}
    if result.verdict != "reproduced":
        assert found == set()
        return

    def recorded(group):
        return {
            bug.root
            for bug in bugs_of(case)
            if simgrid.version in map(Version, getattr(bug.releases.get(case), group, ()))
        }

    own = {bug.root for bug in bugs_of(case)}
    beside = {bug.root for bug in known_bugs() if bug.root.fix in fixes_of(case)}
    hiding = {known_bug(bug.hidden_by).root for bug in bugs_of(case) if bug.hidden_by}
    if simgrid.is_stock and recorded("unconfirmed") == own:
        assert found in ({None}, hiding)
    elif simgrid.is_stock and recorded("affected"):
        assert recorded("affected") <= found <= recorded("affected") | (beside - own)
    else:
        assert found & (own | hiding)
        assert found <= own | hiding | beside


def test_each_case_that_expects_a_violation_belongs_to_a_bug():
    assert [case for case in NAMES if bool(expectations(case)) != bool(bugs_of(case))] == []


@pytest.mark.parametrize("case", NAMES)
def test_a_case_names_the_fixes_that_its_bugs_name(case):
    """It may name more, for the other bugs that it shows on its way."""
    for entry in expectations(case):
        if WRITTEN_FOR in SpecifierSet(entry.get("simgrid", "")):
            assert entry.get("fixed_by"), "the newest release has this, so it needs `fixed_by`"
    for bug in bugs_of(case):
        if bug.hidden_by:
            assert bug.root.fix in {fix.name for fix in chosen_fixes(fixes_of(case))}
        elif case in bug.releases and WRITTEN_FOR in bug.releases[case].affected:
            assert bug.root.fix in fixes_of(case)


def test_the_history_tells_which_release_brought_a_bug():
    router = history(known_bug("router-zone").root)
    assert (router.affected, router.passing[-1]) == (["4.1"], "4.0")


def test_a_fix_cures_the_cases_of_each_bug_that_names_it():
    assert cases_cured_by("replay-buffers") == ["replay-buffers", "empty-gather", "empty-scatter"]


def test_whichever_two_signs_are_confirmed_the_order_of_the_bugs_decides_nothing():
    signs = [sign for bug in known_bugs() for effect in bug.effects for sign in effect.signs]
    for violated in {violated for sign in signs for violated in sign.violates}:
        invariant, _, kind = violated.partition(": ")
        suspects = suspects_of(Symptom(named(invariant), kind, None, (), None))
        yielded_to = {name for suspect in suspects for name in suspect.sign.yields_to}
        for confirmed in combinations(suspects, 2):
            # The others bear on nothing here, and would make this slow.
            forwards = [it for it in suspects if it in confirmed or it.bug.name in yielded_to]
            backwards = sorted(forwards, key=lambda suspect: suspect.bug.name, reverse=True)
            found = prevailing(forwards, confirmed.__contains__)
            assert found, "they yield to each other"
            assert set(prevailing(backwards, confirmed.__contains__)) == set(found)
