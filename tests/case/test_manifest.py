"""Writing case.toml."""

from hypothesis import given
from hypothesis import strategies as st
from support import CASES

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
