"""A case's files: what is repaired, what is refused, and what a stranger cannot do with them."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import INPUTS, PAIR, UNEQUAL, make_case, platform, snapshot, statuses

from smpi_repro import run_case
from smpi_repro.case import limits
from smpi_repro.case.case import case_from_files, read_case
from smpi_repro.case.staging import stage

CLEAN = snapshot(INPUTS / "clean")
TEXT_FILES = ["hostfile", "trace_files.txt", "t/0.txt", "t/1.txt"]
HABITS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text.lstrip("\ufeff"),
    "unterminated": lambda text: text.rstrip(),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "comments": lambda text: text.replace("\n", " # why\n# note\n"),
    "tabs": lambda text: text.replace(" ", " \t").replace("\n", " \n"),
    "capitals": lambda text: text.replace("send", "Send").replace("compute", "COMPUTE"),
}


@given(
    st.fixed_dictionaries({name: st.sets(st.sampled_from(list(HABITS))) for name in TEXT_FILES}),
    st.booleans(),
)
def test_any_mix_of_habits_is_staged_like_the_clean_files(habits, wide):
    files = dict(CLEAN)
    for name, chosen in habits.items():
        text = CLEAN[name].decode()
        for habit in reversed(HABITS):
            if habit in chosen:
                text = HABITS[habit](text)
        files[name] = text.encode("utf-16-le" if wide and "bom" in chosen else "utf-8")
    case = case_from_files("case", files)
    assert (stage(case), case.problems) == (stage(case_from_files("case", CLEAN)), ())
    assert bool(case.repairs) == (files != CLEAN)


@pytest.mark.parametrize(
    ("hostfile", "hosts"),
    [
        ("a:2\nb\n", "a a b"),
        ("a slots=2 max_slots=4\nb slots=1\n", "a a b"),
        ("a:0\nb:3\n", "b b b"),
        ("a\nb\n", "a b a"),
    ],
)
def test_slots(tmp_path, hostfile, hosts):
    case = read_case(make_case(tmp_path, ["", "", ""], files={"hostfile": hostfile}))
    assert case.hosts == hosts.split()


def test_a_host_whose_name_has_a_colon(tmp_path):
    case = make_case(tmp_path, UNEQUAL, "n:1 b", PAIR.replace('"a"', '"n:1"'))
    assert run_case(case).simulated_time == 2


@pytest.mark.parametrize("entry", ["{}.txt", "t/{}.txt", "t\\{}.txt"])
def test_a_list_may_be_relative_to_itself_or_to_the_case(tmp_path, entry):
    files = {"t/list": "".join(entry.format(rank) + "\n" for rank in (0, 1))}
    case = make_case(tmp_path, UNEQUAL, manifest='traces = "t/list"', files=files)
    assert run_case(case).simulated_time == 2


@pytest.mark.parametrize("path", ["t/run#1.txt", "run #2/1.txt", "#3.txt"])
@pytest.mark.parametrize("comment", ["", " # rank 1"])
def test_a_hash_within_a_listed_path_is_part_of_it(tmp_path, path, comment):
    notes = f"#t/1.txt\n# ../../t/1.txt\n# {'long ' * 99}\n"
    files = {"trace_files.txt": f"{notes}t/0.txt # rank 0\n{path}{comment}\n", path: "1 init\n"}
    case = read_case(make_case(tmp_path, UNEQUAL, files=files))
    assert (case.trace_files, case.problems) == (["t/0.txt", path], ())


@pytest.mark.parametrize("line", ["a{}:2", "a{}slots{}=2", "a:2{}max_slots=4", "a:{}2"])
def test_a_hostfile_line_may_have_any_number_of_blanks(tmp_path, line):
    files = {"hostfile": line.replace("{}", " " * 400_000)}
    assert read_case(make_case(tmp_path, UNEQUAL, files=files)).hosts == ["a", "a"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            ["Isend 1 1e6; wait", "Irecv 0 1e6; test; wait"],
            ["isend 1 0 1e6; wait 0 1 0", "irecv 0 0 1e6; test 0 1 0; wait 0 1 0"],
        ),
        (["send 1 1e6 0", "recv 0 1e6 0"], ["send 1 0 1e6 0", "recv 0 0 1e6 0"]),
        (
            ["send 1 100 0; send 1 5", "recv 0 100 0; recv 0 5"],
            ["send 1 0 100 0; send 1 0 5", "recv 0 0 100 0; recv 0 0 5"],
        ),
        (["send 1 100 8", "recv 0 100 8"], ["send 1 100 8", "recv 0 100 8"]),
    ],
)
def test_old_syntax_is_converted_where_it_has_one_meaning(tmp_path, old, new):
    case = read_case(make_case(tmp_path, old))
    assert ["; ".join(map(str, trace.actions[1:-1])) for trace in case.traces] == new


def test_a_platform_is_repaired_and_its_files_travel_with_it(tmp_path):
    zone = PAIR.replace('id="a"', 'id="a" speed_file="../my profiles/half.txt"')
    _, _, text = platform(zone).partition('.dtd">')
    files = {"p/p.xml": "\ufeff" + text.replace("\n", "\r\n"), "my profiles/half.txt": "0 0.5\r\n"}
    result = run_case(
        make_case(tmp_path, ["compute 1e9"], manifest='platform = "p/p.xml"', files=files)
    )
    assert (result.simulated_time, statuses(result)["host-capacity"]) == (2, "holds")


def test_verbatim_gives_simgrid_the_bytes(tmp_path):
    case = shutil.copytree(INPUTS / "no-final-newline", tmp_path / "case")
    (case / "case.toml").write_bytes(b"verbatim = true")
    result = run_case(case)
    # SimGrid drops rank 1's last 2 s of work.
    assert (result.mends, result.simulated_time) == ((), pytest.approx(2.01000016))
    assert result.invariants["work-conserved"].violations[0].resource == "b"


@pytest.mark.parametrize(
    ("name", "content", "line", "message"),
    [
        ("case.toml", 'title = "x"\ntimout = 3', 2, "did you mean 'timeout'?"),
        (
            "case.toml",
            '[[expect]]\ninvariant = "completes"\noutcome = "crash"\n'
            '[[expect]]\ninvariant = "well-formed"\nratio = 2',
            6,
            "did you mean 'peak_ratio'?",
        ),
        ("case.toml", '\n[[expect]]\ninvariant = "completes"', 2, "add outcome"),
        ("case.toml", '\ninvariants = ["host-capacty"]', 2, "did you mean 'host-capacity'?"),
        ("case.toml", "\ntitle = unquoted", 2, "not valid TOML"),
        ("case.toml", 'ranks = "two"', 1, "valid integer"),
        ("case.toml", 'invariants = ["well-formed"]\nignore = ["well-formed"]', 1, "in both"),
        ("case.toml", "timeout = -1", 1, "greater than 0"),
        ("case.toml", "format = 2", 1, "upgrade smpi-repro"),
        ("case.toml", 'simgrid = "3.32"', 1, "not a range"),
        ("case.toml", '\nplatform = "gone.xml"', 2, "no file 'gone.xml'"),
        ("case.toml", "[config]\ntimeout = 3", 2, "move it above"),
        ("case.toml", '[config]\n"tracing/filename" = "x"', 2, "smpi-repro alone sets it"),
        ("case.toml", '[config]\n"smpi/privatize_libs" = "x"', 2, "smpi-repro alone sets it"),
        (
            "case.toml",
            '[config]\n"tracing/precision" = "9 tracing/filename:x"',
            2,
            "several options",
        ),
        ("case.toml", '[config]\n"tracing/precision" = "9,smpi/tmpdir:x"', 2, "several options"),
        ("case.toml", '[config]\n"a:b smpi/tmpdir" = "x"', 2, "not an option's name"),
        ("hostfile", "a\nb:x\n", 2, "not a number of slots"),
        ("hostfile", "# none\n", 1, "has no slot"),
        ("hostfile", "a:2000000\n", 1, "over the limit"),
        ("trace_files.txt", "", 1, "the list is empty"),
        ("trace_files.txt", "t/0.txt\nt/9.txt\n", 2, "no trace at 't/9.txt'"),
        ("trace_files.txt", "t/0.txt\n" * (limits.RANKS + 1), limits.RANKS + 1, "over the limit"),
        ("t/0.txt", "0 init\n" + "x" * (limits.LINE_LENGTH + 1), 2, "over the limit"),
        ("t/0.txt", "0 init\ncompute 1\n", 2, "not an action"),
        ("t/0.txt", b"\x7fELF\x00\xff\n", 1, "not an action"),
        ("platform.xml", platform().replace('"4.1"', '"3"'), 3, "simgrid_update_xml platform.xml"),
        ("platform.xml", platform().replace("</zone>", "</zne>"), 9, "not well-formed"),
        ("platform.xml", platform().replace("100MBps", "100Mxps"), 7, "unknown unit"),
        (
            "platform.xml",
            platform().replace('.dtd">', '.dtd" [<!ENTITY a "b">]>'),
            2,
            "entity declarations",
        ),
        (
            "platform.xml",
            platform(PAIR.replace('id="b"', 'id="b" speed_file="gone"')),
            6,
            "'gone', which is not there",
        ),
        ("platform.xml", platform('<cluster id="c" radical="0-999999999"/>'), 5, "over the limit"),
        (
            "platform.xml",
            platform(config='<config><prop id="smpi/os" value="0 tracing/filename:x"/></config>'),
            3,
            "several options",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refused_with_file_line_and_remedy(tmp_path, name, content, line, message):
    result = run_case(make_case(tmp_path, UNEQUAL, files={name: content}))
    problem = next(problem for problem in result.problems if problem.severity == "error")
    assert (result.verdict, problem.file, problem.line) == ("invalid", str(tmp_path / name), line)
    assert message in problem.message


def test_too_many_actions_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ACTIONS", 5)
    assert "over the limit of 5 lines" in run_case(make_case(tmp_path, UNEQUAL)).problems[0].message


@pytest.mark.parametrize(("verbatim", "verdict"), [("false", "pass"), ("true", "invalid")])
def test_a_platform_cannot_choose_where_files_go(tmp_path, verbatim, verdict):
    target = tmp_path / "elsewhere"
    props = f'<prop id="tracing" value="yes"/><prop id="tracing/filename" value="{target}"/>'
    config = f"<config>{props}</config>"
    case = make_case(
        tmp_path / "case",
        UNEQUAL,
        manifest=f"verbatim = {verbatim}",
        files={"platform.xml": platform(config=config)},
    )
    assert (run_case(case).verdict, target.exists()) == (verdict, False)


@pytest.mark.parametrize("name", ["../outside.txt", "re.py", "tmp/libsimgrid.so.3.32"])
def test_verbatim_stages_nothing_outside_or_loadable(tmp_path, name):
    files = {"trace_files.txt": f"{name}\n", name: "0 init\n"}
    result = run_case(make_case(tmp_path / "case", [], manifest="verbatim = true", files=files))
    assert "cannot be staged" in result.problems[0].message
