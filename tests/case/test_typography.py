"""Files and commands as they come out of a web page, a word processor or a failed export."""

import pytest
from support import PAIR, make_case, platform

from smpi_repro import SmpiReproError, run_case
from smpi_repro.intake.launchers.command_line import parse_command

LATIN_1 = platform('<host id="né" speed="1Gf"/>' + PAIR).encode("latin-1")


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("case.toml", "```toml\nformat = 1\n```\n", 1, "code fence"),
        ("case.toml", "format = 1\nranks =\u00a02\n", 2, "no-break space"),
        ("case.toml", "title = \u201cTwo\u201d\n", 1, "curly quote"),
        ("case.toml", 'ranks = "2"\n', 1, "without quotes"),
        ("platform.xml", platform(PAIR.replace('"b"', "\u201cb\u201d")), 6, "curly quote"),
        ("platform.xml", platform(PAIR.replace("<link ", "\u00a0<link ")), 7, "no-break space"),
        ("platform.xml", LATIN_1, 5, "save it as UTF-8"),
        ("s", "", 1, "has no event"),
    ],
)
def test_the_cause_is_named(tmp_path, name, content, line, cause):
    zone = PAIR.replace('id="b" ', 'id="b" speed_file="s" ')
    make_case(tmp_path, ["compute 1e9", ""], zone=zone, files={"s": "0 1", name: content})
    [problem] = run_case(tmp_path).problems
    assert (problem.file, problem.line) == (str(tmp_path / name), line)
    assert cause in problem.message


@pytest.mark.parametrize(
    ("command", "cause"),
    [("mpirun \u2013np 4 ./a", "long dash"), ("mpirun -x A=\u201cx y\u201d ./a", "curly quote")],
)
def test_a_command_from_a_web_page_is_not_misread(command, cause):
    with pytest.raises(SmpiReproError, match=cause):
        parse_command([command])
