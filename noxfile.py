"""Each session does all of its own set-up. `nox -l` lists them."""

from __future__ import annotations

import os
import platform
import shutil
from itertools import chain
from pathlib import Path

import nox

nox.needs_version = ">=2024.4.15"
nox.options.sessions = ["tests", "lint", "types", "native"]
nox.options.reuse_venv = "yes"
nox.options.error_on_external_run = False

# shell.nix provides everything, and nothing may be installed in it.
IN_NIX_SHELL = "SMPI_REPRO_SOURCE" in os.environ
nox.options.default_venv_backend = "none" if IN_NIX_SHELL else "uv|virtualenv"

FALLBACK_RELEASE = "4.1"
MATRIX = ["3.22.4", "3.28", "3.32", "3.35", "4.1"]
REAL_MPI = {
    "mpiexec.openmpi": "openmpi-bin",
    "/usr/share/doc/libopenmpi-dev": "libopenmpi-dev",
    "mpiexec.mpich": "mpich",
    "/usr/share/doc/libmpich-dev": "libmpich-dev",
    "gfortran": "gfortran",
}
REAL_PROGRAMS = {"lmp": "lammps", "gmx_mpi": "gromacs", "hpcc": "hpcc"}
# The Debian package of each program. ViTE is given by its path, since a web tool has its name.
TOOLS = {
    **REAL_MPI,
    "pj_dump": "pajeng",
    "/usr/bin/vite": "vite",
    "chromium": "chromium",
    "gdb": "gdb",
    "nix-shell": "nix-bin",
    "cmake": "cmake",
    "otf2-print": "otf2-tools",
}
BUILD_TOOLS = {
    "g++": "g++",
    "cmake": "cmake",
    "ninja": "ninja-build",
    "git": "git",
    "pj_dump": "pajeng",
}
BUILD_HEADERS = {"/usr/include/boost": "libboost-dev", "/usr/include/eigen3": "libeigen3-dev"}
PROOF_TOOLS = {"ccache": "ccache", "git-clang-format": "clang-format"}
SLURM = {"slurmctld": "slurm-wlm", "munged": "munge"}
# Hatchet checks the TAU profiles, and Playwright drives Chromium. pip checks the packaging, and
# uv's environments lack it.
TEST_PACKAGES = ["llnl-hatchet", "playwright", "pip"]


def install(session: nox.Session, *requirements: str) -> None:
    if not IN_NIX_SHELL:
        session.install(*requirements)


def can_use_apt() -> bool:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return False
    family = f"{release['ID']} {release.get('ID_LIKE', '')}".split()
    return not IN_NIX_SHELL and os.geteuid() == 0 and bool({"debian", "ubuntu"} & {*family})


def is_there(command_or_folder: str) -> bool:
    return bool(shutil.which(command_or_folder)) or Path("/", command_or_folder).is_dir()


def apt_install(session: nox.Session, packages: dict[str, str]) -> None:
    """As root on Debian or Ubuntu, install the package of each missing command or folder."""
    missing = [package for sign, package in packages.items() if not is_there(sign)]
    if not missing or not can_use_apt():
        return
    session.log(f"Installing {', '.join(missing)} with apt-get.")
    quietly = {"env": {"DEBIAN_FRONTEND": "noninteractive"}, "silent": True, "external": True}
    session.run("apt-get", "update", **quietly)
    session.run("apt-get", "install", "--yes", "--no-install-recommends", *missing, **quietly)


def provide_simgrid(session: nox.Session) -> None:
    """With the compiler that our replayer needs."""
    is_chosen = bool(os.getenv("SMPI_REPRO_SIMGRID"))
    apt_install(
        session, {"g++": "g++"} if is_chosen else {"g++": "g++", "smpirun": "libsimgrid-dev"}
    )
    if is_chosen or shutil.which("smpirun"):
        return
    session.log(
        f"There is no smpirun on PATH, so SimGrid {FALLBACK_RELEASE} is built into your cache, "
        "once, in a few minutes. With root, `sudo apt-get install libsimgrid-dev` is quicker."
    )
    session.run("smpi-repro", "simgrid", "install", FALLBACK_RELEASE)
    session.env["SMPI_REPRO_SIMGRID"] = FALLBACK_RELEASE


@nox.session
def reproduce(session: nox.Session) -> None:
    """Show hosts used beyond their capacity in SimGrid's trace, and then the true figures."""
    install(session, "-e", ".")
    provide_simgrid(session)
    session.run("smpi-repro", "run", "cases/usage-exceeds-capacity", *session.posargs)
    if not session.posargs:
        session.run("smpi-repro", "usage", "cases/usage-exceeds-capacity")


def run_tests(session: nox.Session, *arguments: str) -> None:
    provide_simgrid(session)
    apt_install(session, {"git": "git"})
    # Many tests wait for a process or a timer, so a spare worker keeps the cores busy.
    workers = str((os.cpu_count() or 1) + 1)
    session.run("pytest", "-n", workers, "--dist", "worksteal", *(session.posargs or arguments))


@nox.session
def tests(session: nox.Session) -> None:
    """Run the test suite and the catalogue of cases. Arguments after `--` go to pytest."""
    install(session, "-e", ".[test,cluster,otf2]", *TEST_PACKAGES)
    run_tests(session)


@nox.session
def unit(session: nox.Session) -> None:
    """Run the tests that need no SimGrid."""
    install(session, "-e", ".[test,cluster,otf2]", *TEST_PACKAGES)
    session.run("pytest", "-n", "auto", "--without-simgrid", *session.posargs)


@nox.session(name="test-tools", venv_backend="none")
def test_tools(session: nox.Session) -> None:
    """Install the programs without which some tests skip."""
    if not can_use_apt():
        session.error(
            f"Run this as root on Debian or Ubuntu, or install {', '.join(TOOLS.values())}."
        )
    apt_install(session, TOOLS)


@nox.session
def lowest(session: nox.Session) -> None:
    """Run the tests on the lowest versions that pyproject.toml allows."""
    project = nox.project.load_toml("pyproject.toml")["project"]
    declared = chain(project["dependencies"], *project["optional-dependencies"].values())
    oldest = [requirement.replace(">=", "==") for requirement in declared]
    install(session, "-e", ".", "pip", "playwright", *oldest)
    run_tests(session)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, and that imports point one way."""
    install(session, "--no-deps", "-e", ".")
    install(session, "ruff", "import-linter")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports")


@nox.session
def types(session: nox.Session) -> None:
    """Run mypy, strictly, on the source."""
    install(session, "-e", ".[test]", "mypy", "types-psutil")
    session.run("mypy")


@nox.session
def native(session: nox.Session) -> None:
    """Compile the C and C++ with warnings as errors, and check their format."""
    install(session, "-e", ".")
    provide_simgrid(session)
    apt_install(session, {"clang-format": "clang-format", **REAL_MPI})
    session.run("python", "tools/check_native.py", session.create_tmp())


@nox.session
def nix(session: nox.Session) -> None:
    """Run a real `nix-shell --pure` on shell.nix, with a stand-in for nixpkgs."""
    install(session, "-e", ".[test,cluster]")
    apt_install(session, {"nix-shell": "nix-bin"})
    if not shutil.which("nix-shell"):
        session.error("This needs Nix: `sudo apt-get install nix-bin`.")
    run_tests(session, "tests/simgrid/build/test_nix.py")


@nox.session
def slurm(session: nox.Session) -> None:
    """Start a real Slurm on the loopback, and test placement, Dask and scancel on it."""
    if os.geteuid() != 0:
        session.error("Run this as root, which Slurm's daemons need.")
    install(session, "-e", ".[test,cluster]")
    provide_simgrid(session)
    apt_install(session, SLURM | REAL_MPI | REAL_PROGRAMS)
    if not all(map(is_there, SLURM)):
        session.error("This needs Slurm and MUNGE: `apt-get install slurm-wlm munge`.")
    session.run("pytest", "tests/test_slurm.py", *session.posargs, env={"SMPI_REPRO_SLURM": "1"})


@nox.session(name="real-mpi")
def real_mpi(session: nox.Session) -> None:
    """Record every test program under Open MPI and MPICH, and LAMMPS, GROMACS and hpcc."""
    install(session, "-e", ".[test]")
    provide_simgrid(session)
    mpi4py = {"/usr/lib/python3/dist-packages/mpi4py": "python3-mpi4py"}
    apt_install(session, REAL_MPI | REAL_PROGRAMS | mpi4py)
    tests = session.posargs or ["tests/intake/real_mpi"]
    session.run("pytest", *tests, env={"SMPI_REPRO_REAL_MPI": "1"})


@nox.session
def matrix(session: nox.Session) -> None:
    """Run every case on these releases, or on `all`, and write docs/known-bugs.md."""
    install(session, "-e", ".")
    session.run("python", "tools/known_bugs.py", *(session.posargs or MATRIX))


@nox.session
def proof(session: nox.Session) -> None:
    """Show that our fixes work. Takes the parts that docs/contributing/validation.md names."""
    install(session, "-e", ".")
    apt_install(session, BUILD_TOOLS | BUILD_HEADERS | PROOF_TOOLS)
    session.run("python", "-m", "tools.proof", str(session.cache_dir / "proof"), *session.posargs)


@nox.session
def differences(session: nox.Session) -> None:
    """Run random programs with and without each fix. Takes their number, and a seed."""
    install(session, "-e", ".")
    apt_install(session, BUILD_TOOLS | BUILD_HEADERS | PROOF_TOOLS)
    folder = str(session.cache_dir / "proof")
    session.run("python", "-m", "tools.differences", folder, *session.posargs)


@nox.session
def fuzz(session: nox.Session) -> None:
    """Fuzz each of our parsers. Takes the seconds for each."""
    install(session, "-e", ".", "atheris")
    for target in ("paje", "case", "traces", "hostfile", "launcher"):
        corpus = Path(session.create_tmp(), target)
        corpus.mkdir(exist_ok=True)
        session.run("python", "tools/fuzz.py", target, str(corpus), *(session.posargs or ["60"]))


@nox.session
def mutants(session: nox.Session) -> None:
    """Test the tests of invariants and verdicts by mutation. Takes globs, or `--survivors`."""
    install(session, "-e", ".[test]", "mutmut==3.10.0")
    provide_simgrid(session)
    apt_install(session, {"g++": "g++"})
    copy = session.cache_dir / "mutants"
    session.run("python", "tools/mutants.py", str(copy), *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Time smpi-repro beside its peers. Takes the parts that docs/performance.md names."""
    # picire imports pkg_resources.
    install(session, "-e", ".", "picire==21.8", "setuptools<80", "playwright")
    provide_simgrid(session)
    apt_install(session, BUILD_TOOLS | BUILD_HEADERS | REAL_MPI | REAL_PROGRAMS)
    apt_install(session, {"chromium": "chromium"})
    if not session.posargs or {"check", "scale", "tracer"} & {*session.posargs}:
        session.run("smpi-repro", "simgrid", "install", "4.1", "--fix", "all")
    session.run("python", "-m", "benchmarks", *session.posargs)
