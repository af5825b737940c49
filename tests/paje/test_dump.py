"""`dump`, held against pj_dump."""

import gzip
import json
import subprocess
from collections import Counter

import polars as pl
import pytest
from support import CASES, COMMAND, DATA, cli, make_case, need_program, write_paje

from smpi_repro import read_paje

SAMPLE = DATA / "dialects.paje"
EVENTS = (
    "set 0 used a 5; add 1 used a 1.5; add 1 used a 1; sub 2.5 used a 0.25; set 4 used a 1;"
    "push 1 S r0 x; push 1.5 S r0 y; pop 2 S r0; pop 2 S r0; state 3 S r0 z;"
    "event 1 E r1 p; event 2 E r1 q; event 4 E r1 r;"
    "start 1 M 0 PTP r0 k; end 2 M 0 PTP r1 k; destroy 1234567.25 H a"
)


def theirs(*arguments):
    done = subprocess.run([need_program("pj_dump"), *arguments], capture_output=True, text=True)
    return None if done.returncode or done.stderr else done.stdout.splitlines()


def assert_same_but_for_rounding(ours, reference):
    """pj_dump holds a variable's value as a 32-bit float."""

    def split(lines):
        variables = sorted(
            line.rpartition(", ")[::2] for line in lines if line.startswith("Variable")
        )
        others = Counter(line for line in lines if not line.startswith("Variable"))
        return others, [key for key, _ in variables], [float(value) for _, value in variables]

    (others, keys, values), (their_others, their_keys, their_values) = split(ours), split(reference)
    # Of a series' rows that start at the very end of the trace, pj_dump prints only the first.
    end = float(ours[0].split(", ")[4])
    only_ours = [line for line in others - their_others if float(line.split(", ")[3]) != end]
    assert (only_ours, their_others - others, keys) == ([], Counter(), their_keys)
    assert values == pytest.approx(
        their_values, rel=1e-6, abs=1e-6 * max(map(abs, values), default=0)
    )


@pytest.mark.parametrize(
    "flags",
    ["", "-l 9", "--float-precision=0", "--header", "-n -z", "-s 2.2 -e 2.7", "-s 2 -e 3", "-e 1"],
)
def test_the_rows_are_pj_dumps(tmp_path, flags):
    path = write_paje(tmp_path, EVENTS)
    # pj_dump wants numbers for events, and the usual types for fields.
    lines, numbers = [], {}
    for line in path.read_text(encoding="utf-8").splitlines():
        words = line.replace("Time string", "Time date").split()
        if words[0] == "%EventDef":
            words[2] = numbers.setdefault(words[2], str(len(numbers)))
        words[0] = numbers.get(words[0], words[0])
        lines.append(" ".join(words) + "\n")
    path.write_text("".join(lines), encoding="utf-8")
    ours = cli("dump", *flags.split(), path).stdout.splitlines()
    assert sorted(ours) == sorted(theirs(*flags.split(), path))


def test_out_of_core_gives_pj_dumps_rows_with_names_as_written():
    path = DATA / "namesakes.paje"
    ours = cli("dump", "-o", "--header", path).stdout.splitlines()
    assert sorted(ours) == sorted(theirs("-o", "--header", path))


def test_the_trees_of_containers_and_types_are_pj_dumps(tmp_path):
    path, types, reference = DATA / "namesakes.paje", tmp_path / "ours", tmp_path / "theirs"
    ours = cli("dump", "-c", f"--type-hierarchy={types}", path).stdout.splitlines()
    assert ours == theirs("-c", path)
    theirs(f"--type-hierarchy={reference}", path)
    assert types.read_bytes() == reference.read_bytes()


def test_the_type_hierarchy_replaces_no_other_file(tmp_path):
    path = write_paje(tmp_path, EVENTS)
    before = path.read_bytes()
    assert cli("dump", "--type-hierarchy", path, path).returncode == 2
    assert path.read_bytes() == before


def test_quiet_prints_findings_and_no_rows(tmp_path):
    done = cli("dump", "-q", write_paje(tmp_path, "start 1 M 0 PTP r0 k"))
    assert (done.returncode, done.stdout, "no other half" in done.stderr) == (1, "", True)


def test_a_sum_that_cancels_prints_as_zero(tmp_path):
    """In floating point, 0.3 - 0.1 - 0.2 is just under zero."""
    events = "set 0 used a 0.3; sub 1 used a 0.1; sub 2 used a 0.2; sub 3 used a 1e-6"
    rows = cli("dump", write_paje(tmp_path, events)).stdout.splitlines()
    values = [row.split(", ")[-1] for row in rows if row.startswith("Variable")]
    assert values == ["0.300000", "0.200000", "0.000000", "-0.000001"]


def test_a_real_trace_agrees_with_pj_dump(tmp_path):
    case = make_case(
        tmp_path / "case",
        ["compute 1e9; send 1 0 1e6; barrier", "recv 0 0 1e6; barrier; compute 1e8"],
    )
    cli("run", case, "--out", tmp_path / "out", "--cfg", "tracing/smpi/computing:yes")
    path = tmp_path / "out/case/trace.paje"
    assert_same_but_for_rounding(
        cli("dump", "-l", "9", path).stdout.splitlines(), theirs("-l", "9", path)
    )


def test_every_public_trace_is_read_and_agrees_with_pj_dump(corpus):
    compared = 0
    for path in sorted((corpus / "paje").iterdir()):
        ours, reference = cli("dump", "-znu", path), theirs("-znu", path)
        assert (ours.returncode, len(ours.stdout.splitlines()) > 1) == (0, True)
        assert "-0.000000" not in ours.stdout
        if reference:
            assert_same_but_for_rounding(ours.stdout.splitlines(), reference)
            compared += 1
    assert compared >= 12


def test_user_defined_fields_follow_the_row():
    rows = cli("dump", "-u", "-l", "1", SAMPLE).stdout.splitlines()
    assert "State, Process A, Activity, 1.0, 3.0, 2.0, 0.0, Running hard, 64, two # words" in rows
    assert "State, Process A, Activity, 2.0, 2.5, 0.5, 1.0, inner" in rows
    assert "Link, 0, Message, 1.0, 2.0, 1.0, m, Process A, B, k1, 99" in rows


def test_it_reads_the_trace_that_pj_dump_refuses(tmp_path):
    cli("run", CASES / "two-ranks", "--out", tmp_path)
    done = cli("dump", tmp_path / "two-ranks/trace.paje")
    assert (
        "Variable, a, speed_used, 0.000000, 2.000000, 2.000000, 1500000000.000000"
        in done.stdout.splitlines()
    )
    assert (done.returncode, "goes back from 2 to 0" in done.stderr) == (0, True)


def test_incomplete_links_exit_1_unless_ignored(tmp_path):
    path = write_paje(tmp_path, "start 1 M 0 PTP r0 k; set 0 used a 1")
    strict, lenient = cli("dump", path), cli("dump", "--ignore-incomplete-links", path)
    assert (strict.returncode, lenient.returncode) == (1, 0)
    assert (lenient.stdout, lenient.stderr) == (strict.stdout, "")


def test_gzip_on_standard_input():
    piped = subprocess.run(
        [*COMMAND, "dump"],
        input=gzip.compress(SAMPLE.read_bytes()),
        capture_output=True,
        check=True,
    )
    assert piped.stdout.decode() == cli("dump", SAMPLE).stdout != ""


def test_a_closed_pipe_is_no_error_message(tmp_path):
    path = write_paje(tmp_path, ";".join(f"set {time} used a 1" for time in range(20_000)))
    done = subprocess.run(
        ["sh", "-c", '"$@" | head -1', "sh", *COMMAND, "dump", path], capture_output=True, text=True
    )
    assert (done.stdout.startswith("Container"), done.stderr) == (True, "")


def test_parquet_holds_the_tables_and_overwrites_nothing(tmp_path):
    assert cli("dump", SAMPLE, "--out", tmp_path / "t.parquet").returncode == 0
    assert cli("dump", SAMPLE, "--out", tmp_path / "t.parquet").returncode == 2
    for name in ("containers", "states", "variables", "links", "events"):
        assert pl.read_parquet(tmp_path / f"t.parquet/{name}.parquet").equals(
            getattr(read_paje(SAMPLE), name)
        )


def test_chrome_json_has_slices_counters_and_arrows():
    events = json.loads(cli("dump", SAMPLE, "--format", "chrome").stdout)["traceEvents"]
    phases = Counter(event["ph"] for event in events)
    assert phases == {"M": 6, "X": 6, "C": 3, "i": 1, "s": 1, "f": 1}
    processes = {
        event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"
    }
    inner = next(event for event in events if event["name"] == "inner")
    start = next(event for event in events if event["ph"] == "s")
    assert (processes[inner["pid"]], inner["ts"], inner["dur"]) == ("Process A", 2e6, 5e5)
    assert (start["tid"], start["ts"]) == (inner["tid"], 1e6)
