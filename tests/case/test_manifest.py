"""Writing case.toml."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CASES

from smpi_repro import InputError
from smpi_repro.case.manifest import Expectation, Manifest, parse_manifest


@given(st.text(), st.floats(0.001, 1e9))
def test_a_written_manifest_reads_back(text, figure):
    expectation = Expectation(
        invariant="host-capacity", reason=text, resource=text, peak_ratio=figure
    )
    manifest = Manifest(
        title=text, timeout=figure, config={"smpi/os": "0:1;2:3"}, expect=[expectation]
    )
    assert parse_manifest(manifest.to_toml(), "case.toml") == manifest


def test_every_manifest_in_the_catalogue_is_written_as_it_was_read():
    for path in CASES.glob("*/case.toml"):
        manifest = parse_manifest(path.read_text(encoding="utf-8"), str(path))
        assert parse_manifest(manifest.to_toml(), "case.toml") == manifest


def test_a_manifest_is_written_in_tables_that_are_easy_to_add_to():
    expectations = [Expectation(invariant="host-capacity"), Expectation(invariant="time-ordered")]
    manifest = Manifest(title="Zoë", config={"host/model": "default"}, expect=expectations)
    assert manifest.to_toml().split("\n\n") == [
        'format = 1\ntitle = "Zoë"',
        '[config]\n"host/model" = "default"',
        '[[expect]]\ninvariant = "host-capacity"',
        '[[expect]]\ninvariant = "time-ordered"\n',
    ]


@pytest.mark.parametrize(
    ("text", "line", "remedy"),
    [
        ('[[approximation]]\neffect = "x"\ntimeout = 1', 3, "move it above the first table"),
        ('[[approximation]]\neffect = "x"\ncals = "y"', 3, "did you mean 'calls'"),
        ('[[approximation]]\neffect = "x"\n[[approximation]]', 3, "effect: Field required"),
        ("expect = [1]", 1, "under a line [[expect]]"),
        ('[expect]\ninvariant = "x"', 1, "under a line [[expect]]"),
    ],
)
def test_a_fault_in_a_table_has_its_line_and_its_remedy(text, line, remedy):
    with pytest.raises(InputError) as refused:
        parse_manifest(text, "case.toml")
    [problem] = refused.value.problems
    assert (problem.line, remedy in problem.message) == (line, True)
