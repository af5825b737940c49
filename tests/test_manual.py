"""The manual is true: its commands print what it shows, its links resolve, and it names every flag.

In the README and the tutorial, each `$ ` line of a `console` block is run, in the page's order.
In its output, a line of `...` stands for any lines, and `...` within a line for any text.
An `sh` block is not run, so it may hold only what installs or builds.
"""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass

import pytest
from support import COMMAND, ROOT, cli

from smpi_repro import SmpiReproError
from smpi_repro.simgrid.build.installed import find_build

SHOWN_RELEASE = "3.32"
WALKTHROUGHS = ["README.md", "docs/tutorial.md"]
MANUAL = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))]
NOT_RUN = ("pip install ", "nox ", "smpi-repro simgrid install ")
OPEN_MPI_ANYWHERE = dict.fromkeys(
    (
        "OMPI_ALLOW_RUN_AS_ROOT",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
        "OMPI_MCA_rmaps_base_oversubscribe",
    ),
    "1",
)
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Step:
    command: str
    shown: str


def read(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, language):
    return [body for name, body in FENCE.findall(read(page)) if name == language]


def steps(page):
    for block in blocks(page, "console"):
        before, *prompts = re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)
        assert not before, f"{page} shows output with no command: {before}"
        for prompt in prompts:
            yield Step(*prompt.split("\n", 1))


def fits(shown, printed):
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in shown.splitlines()
    )
    lines = "".join(f"{line.rstrip()}\n" for line in printed.splitlines())
    return re.fullmatch(pattern, lines) is not None


class Terminal:
    """A reader's shell, in a folder that has what a clone offers them."""

    def __init__(self, folder, build):
        self._clone, self._status = folder / "clone", 0
        shutil.copytree(ROOT / "examples", self._clone / "examples")
        (self._clone / "cases").symlink_to(ROOT / "cases")
        launcher = folder / "bin/smpi-repro"
        launcher.parent.mkdir()
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n', "utf-8")
        launcher.chmod(0o755)
        # The program must be compiled by the SimGrid that is under test.
        (launcher.parent / "smpicc").symlink_to(build.tool("smpicc"))
        self._environment = os.environ | {"PATH": f"{launcher.parent}:{os.environ['PATH']}"}
        self._environment |= OPEN_MPI_ANYWHERE

    def enter(self, command):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f"(exit {self._status}); {command}"],
            cwd=self._clone,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        self._status = done.returncode
        return done


def is_installed(name):
    try:
        find_build(name)
    except SmpiReproError:
        return False
    return True


def missing_builds(command):
    if re.search(r"^mpicc |^mpirun |real-halo", command) and not shutil.which("mpicc"):
        return ["Open MPI or MPICH"]
    return [name for name in re.findall(r"--simgrid (\S+)", command) if not is_installed(name)]


@pytest.mark.parametrize("page", WALKTHROUGHS)
def test_the_commands_print_what_the_page_shows(page, simgrid, source_4_1, tmp_path, monkeypatch):
    monkeypatch.setenv("NAS", str(source_4_1 / "examples/smpi/NAS"))
    assert f"SimGrid {SHOWN_RELEASE}" in FENCE.sub("", read(page))
    is_shown = str(simgrid.version) == SHOWN_RELEASE and not simgrid.bug_fixes
    terminal, left_out = Terminal(tmp_path, simgrid), []
    for step in steps(page):
        if missing := missing_builds(step.command):
            left_out.append(f"`{step.command}` needs {' and '.join(missing)}")
            continue
        done = terminal.enter(step.command)
        transcript = f"$ {step.command}\n{done.stdout}"
        assert "Traceback" not in done.stdout, transcript
        # Our fixes leave the tutorial no violation to reduce.
        assert done.returncode in (0, 1) or simgrid.bug_fixes, transcript
        if is_shown:
            assert fits(step.shown, done.stdout), f"{transcript}\n{page} shows:\n{step.shown}"
    if not is_shown:
        pytest.skip(f"the commands ran, but the outputs shown are SimGrid {SHOWN_RELEASE}'s")
    if left_out:
        pytest.skip(f"the rest is as shown, but {'; '.join(left_out)}")


@pytest.mark.parametrize("page", WALKTHROUGHS)
def test_only_what_installs_or_builds_is_not_run(page):
    assert list(steps(page))
    assert {language for language, _ in FENCE.findall(read(page))} <= {"console", "sh"}
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    assert [line for line in lines if not line.startswith(NOT_RUN)] == []


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("a\n...\nd\n", "a\nb\nc\nd\n", True),
        ("a\n...\nd\n", "a\nd\n", True),
        ("in ... s\n", "in 0.7 s\n", True),
        ("in ... s\n", "in 1\n2 s\n", False),
        ("a\n", "a\nb\n", False),
        ("1.5\n", "105\n", False),
        ("", "a warning\n", False),
    ],
)
def test_only_dots_stand_for_other_output(shown, printed, expected):
    assert fits(shown, printed) is expected


def anchors(page):
    """As GitHub makes them from the headings."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE):
        anchor = slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{slug}-{repeats}"
        found.add(anchor)
    return found


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = (ROOT / page).parent / path if path else ROOT / page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*MANUAL, "CHANGELOG.md"])
def test_links_resolve(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCE.sub("", read(page)))
    assert [link for link in links if not resolves(page, link)] == []


def commands_and_flags(*command):
    """All that `--help` lists for a command, and for those under it."""
    done = cli(*command, "--help")
    assert done.returncode == 0, done.stderr
    for spellings in re.findall(r"^  (-\S+(?: \S+)*)", done.stdout, re.MULTILINE):
        yield from re.findall(r"(?:^|, | / )(--?[a-z][\w-]*)", spellings)
    for name in re.findall(r"^  ([a-z]+)  +\S", done.stdout, re.MULTILINE):
        yield " ".join([*command, name])
        yield from commands_and_flags(*command, name)


def undocumented(names):
    """A name counts where it is set as code, since `run` and `trace` are plain words too."""
    text = "\n".join(map(read, MANUAL))
    spans = re.findall(r"`([^`]+)`", FENCE.sub("", text))
    code = "\n".join([*spans, *(body for _, body in FENCE.findall(text))])

    def is_named(name):
        start = r"(?<![\w-])" if name.startswith("-") else r"(?:^|smpi-repro )"
        return re.search(rf"{start}{re.escape(name)}(?![\w-])", code, re.MULTILINE)

    return sorted(name for name in names if not is_named(name))


def test_every_command_and_flag_is_documented():
    names = set(commands_and_flags())
    assert {"run", "simgrid install", "--jobs", "-j", "--no-probe"} <= names
    assert undocumented(names) == []


def test_every_pytest_option_is_documented(pytestconfig):
    options = [name for name in vars(pytestconfig.option) if name.startswith("smpi_")]
    assert options
    assert undocumented(f"--{name.replace('_', '-')}" for name in options) == []


def test_the_nox_sessions_name_files_that_are_there():
    paths = re.findall(r'"((?:tests|tools)/[\w/.]+)"', (ROOT / "noxfile.py").read_text("utf-8"))
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
