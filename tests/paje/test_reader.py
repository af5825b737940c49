"""The Paje reader."""

import bz2
import gzip
import lzma
import shutil
from unittest.mock import patch

import numpy as np
import pytest
import reference_paje
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, EVENTS, FIRST_EVENT_LINE, HEADER, TYPES, write_paje

from smpi_repro import InputError, read_paje
from smpi_repro.paje import source, spool
from smpi_repro.paje.tokens import Tokens


def test_the_dialects_of_other_producers():
    trace = read_paje(DATA / "dialects.paje")
    assert trace.containers.rows() == [
        ("0", "0", None, 0, 6),
        ("Process A", "Process", "0", -1.5, 5),
        ("B", "Process", "0", 0, 6),
        ("worker", "Thread", "Process A", 0, 5),
    ]
    assert trace.states.drop("type").rows() == [
        ("Process A", 1, 3, 0, "Running hard", "64", "two # words"),
        ("Process A", 2, 2.5, 1, "inner", None, None),
        ("Process A", 3, 3.5, 0, "first", None, None),
        ("Process A", 3.25, 3.5, 1, "second", None, None),
        ("B", 1, 4, 0, "idle", None, None),
        ("B", 4, 6, 0, "busy", None, None),
    ]
    assert trace.variables.select("start", "end", "value").rows() == [
        (-1, 0.1, 5),
        (0.1, 2, 7.5),
        (2, 5, 7),
    ]
    assert trace.links.rows() == [("0", "Message", 1, 2, "m", "Process A", "B", "k1", "99")]
    assert (trace.events.rows(), trace.findings) == ([("Process A", "Signal", 2, "ping")], ())


WORDS = st.sampled_from(["x", "two words", "é", "a#b", "", "long-" * 5, "wide" * 40])
# Quarters are exact, so sums can be compared exactly.
TIMES = st.integers(0, 24).map(lambda quarters: quarters / 4)
RANKS = st.sampled_from(["r0", "rank one"])


def event(kinds, **fields):
    return st.tuples(st.sampled_from(kinds), st.fixed_dictionaries({"Time": TIMES, **fields}))


ANY_EVENT = st.one_of(
    event(
        ["set", "add", "sub"],
        Type=st.sampled_from(["used", "speed"]),
        Container=st.just("a"),
        Value=st.integers(-2, 2),
    ),
    event(
        ["state", "push", "push", "pop", "pop", "reset"],
        Type=st.just("S"),
        Container=RANKS,
        Value=WORDS,
    ),
    event(["event"], Type=st.just("E"), Container=RANKS, Value=WORDS),
    event(
        ["start", "end"],
        Type=st.just("M"),
        Container=st.just("0"),
        Value=WORDS,
        StartContainer=RANKS,
        EndContainer=RANKS,
        Key=WORDS,
    ),
)


@given(
    events=st.lists(ANY_EVENT, min_size=10, max_size=80),
    random=st.randoms(),
    block=st.sampled_from([64, 300, 1 << 20]),
    blank=st.sampled_from([" ", "\t", "  "]),
    newline=st.sampled_from(["\n", "\r\n", " # why\n\n"]),
)
def test_whatever_is_written_reads_like_the_reference(
    tmp_path_factory, events, random, block, blank, newline
):
    text = HEADER + TYPES
    text += 'create 0 a H 0 a\ncreate 0 r0 R 0 rank-0\ncreate 0 "rank one" R 0 rank-1\n'
    # Define each kind of event anew, with its fields shuffled.
    orders = {}
    for kind in dict.fromkeys(kind for kind, _ in events):
        paje_name, field_names = EVENTS[kind]
        orders[kind] = random.sample(field_names.split(), len(field_names.split()))
        text += f"%EventDef {paje_name} my-{kind}\n"
        text += "".join(f"% {name} string\n" for name in orders[kind])
        text += "%EndEventDef\n"
    for kind, fields in events:
        words = [str(fields[name]) for name in orders[kind]]
        quoted = [word if word.isalnum() else f'"{word}"' for word in words]
        text += blank.join([f"my-{kind}", *quoted]) + newline
    path = tmp_path_factory.getbasetemp() / "generated.paje"
    path.write_bytes(text.encode())
    with (
        patch.object(source, "BLOCK_SIZE", block),
        patch.multiple(spool, RUN_LENGTH=5, EVENTS_PER_SERIES=0),
    ):
        trace = read_paje(path)
    found = [
        sorted(frame.rows()) for frame in (trace.states, trace.variables, trace.links, trace.events)
    ]
    assert found == reference_paje.read(text)


@pytest.mark.parametrize("layout", ["{:.9f}", "{:.12f}", "{:016.3f}", "{:e}", "{:.0f}", "{!r}"])
@pytest.mark.parametrize("span", [(10, 99), (0, 1e4), (-5, 5)])
def test_numbers_are_read_exactly_as_python_reads_them(layout, span):
    texts = list(map(layout.format, np.random.default_rng(0).uniform(*span, 3000).tolist()))
    tokens = Tokens("".join(f"{text}\n" for text in texts).encode())
    assert tokens.column(tokens.first).numbers().tolist() == list(map(float, texts))


def test_values_keep_64_bits(tmp_path):
    trace = read_paje(write_paje(tmp_path, "set 0 bandwidth l 12500000000.000001"))
    assert trace.variables["value"][0] == 12500000000.000001


def test_a_defect_that_spans_blocks_is_counted_as_one(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 64)
    events = ["set 1 used a 1 spare"] * 20 + ["add 1 used a 1 spare"] * 3
    events += ["set 1 used r0 1", "set 1 used r1 1", "set 1 used l 1"]
    trace = read_paje(write_paje(tmp_path, ";".join(events)))
    assert [(defect.kind, defect.count) for defect in trace.findings] == [
        ("field-count", 20),
        ("field-count", 3),
        ("misplaced-type", 2),
        ("misplaced-type", 1),
    ]


def test_disorder_and_unpaired_links_give_tables_and_findings(tmp_path):
    trace = read_paje(
        write_paje(tmp_path, "set 1 used a 0; add 1 used a 5; add 0 used a 2; start 3 M 0 PTP r0 k")
    )
    assert trace.variables.select("start", "value").rows() == [(0, 2), (1, 7)]
    assert [(defect.kind, defect.line - FIRST_EVENT_LINE) for defect in trace.findings] == [
        ("disorder", 2),
        ("unpaired-link", 3),
    ]


@pytest.mark.parametrize("compress", [False, True])
def test_a_file_cut_anywhere_still_gives_tables(tmp_path, compress):
    path = write_paje(tmp_path, ";".join(f"set {time} used a {time}00" for time in range(1, 400)))
    whole = gzip.compress(path.read_bytes()) if compress else path.read_bytes()
    for missing in (2, 5, 10, 12):
        path.write_bytes(whole[:-missing])
        trace = read_paje(path)
        assert [defect.kind for defect in trace.findings] == ["cut-off"]
        assert trace.variables.height > 390
        assert (trace.variables["value"] == trace.variables["start"] * 100).all()


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ("frob 1", "no %EventDef defines the event 'frob'"),
        ("set x used a 1", "the time 'x' is not a number"),
        ("set 1 used a nan", "the value 'nan' is not a number"),
        ("set 1 used a", "defined with 4 fields"),
        ("set 1 used b 1; create 2 b H 0 b", "unknown container 'b'"),
        ("set 1 heat a 1", "unknown type 'heat'"),
        ("push 1 used a x", "is for variables, not for states"),
        ("start 1 M 0 PTP nobody k", "unknown container 'nobody'"),
        ("create 1 a H 0 again", "exists since line"),
        ("%EventDef PajeSetVariabel 99", "did you mean 'PajeSetVariable'?"),
    ],
)
def test_a_malformed_line_is_named(tmp_path, events, cause):
    with pytest.raises(InputError) as raised:
        read_paje(write_paje(tmp_path, f"set 0 used a 1; {events}; set 9 used a 1"))
    [problem] = raised.value.problems
    assert (problem.line, cause in problem.message) == (FIRST_EVENT_LINE + 1, True)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\n\n",
        b"0 init\n0 finalize\n",
        b"\x89PNG\x00\xff" * 99,
        b"\x1f\x8b garbage",
        b"%PDF-1.7\n",
    ],
)
def test_what_is_not_paje_is_an_error(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=r"not a Paje|damaged gzip"):
        read_paje(tmp_path / "file")


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (lambda text: text.encode("utf-16-le"), "UTF-16"),
        (lambda text: text.encode("utf-16-be"), "UTF-16"),
        (lambda text: gzip.compress(text.encode("utf-16")), "UTF-16"),
        (lambda text: text.encode("utf-32"), "UTF-32"),
        (lambda text: text.replace("\n", "\r").encode(), "CR alone"),
        (lambda text: bz2.compress(text.encode()), "bzip2 -dc"),
        (lambda text: lzma.compress(text.encode()), "xz -dc"),
        (lambda text: lzma.compress(text.encode(), lzma.FORMAT_ALONE), "lzma -dc"),
        (lambda text: gzip.compress(gzip.compress(text.encode())), "gzipped twice"),
    ],
)
def test_a_trace_saved_in_a_form_that_is_not_read_is_named_as_such(tmp_path, saved, cause):
    (tmp_path / "file").write_bytes(saved(HEADER + TYPES))
    with pytest.raises(InputError, match=cause):
        read_paje(tmp_path / "file")


@pytest.mark.parametrize(("form", "cause"), [("zip", "zip archive"), ("gztar", "tar archive")])
def test_an_archive_is_named_as_such(tmp_path, form, cause):
    archive = shutil.make_archive(tmp_path / "traces", form, DATA, "dialects.paje")
    with pytest.raises(InputError, match=cause):
        read_paje(archive)


def test_the_old_header_of_a_destruction_is_read():
    trace = read_paje(DATA / "old-destroy-header.paje")
    assert (trace.containers.row(1), trace.findings) == (("one", "PROC", "0", 0, 1), ())
