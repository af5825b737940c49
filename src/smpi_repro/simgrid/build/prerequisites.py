"""What a machine needs before SimGrid can be built on it."""

from __future__ import annotations

import os
import re
import shlex
import shutil

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import scratch_folder
from smpi_repro.base.processes import capture

OLDEST_CMAKE = (3, 19)  # for tune.cmake


def require_build_tools() -> None:
    compiler = _cxx()
    missing = {}  # what each Debian package would give
    if not shutil.which(compiler[0]):
        missing["g++"] = "a C++ compiler"
    elif not _finds_boost(compiler):
        missing["libboost-dev"] = "Boost's headers"
    if _cmake_version() < OLDEST_CMAKE:
        missing["cmake"] = "CMake {}.{} or later".format(*OLDEST_CMAKE)
    if not (shutil.which("ninja") or shutil.which("make")):
        missing["make"] = "make or ninja"
    if not shutil.which("pod2man"):
        missing["perl"] = "Perl"
    if missing:
        raise SmpiReproError(
            f"building SimGrid needs {', '.join(missing.values())}. On Debian or Ubuntu: "
            f"sudo apt-get install {' '.join(missing)}. "
            "On a cluster, load the modules that give them"
        )


def working_gfortran() -> str | None:
    """Its path, if it compiles, and the C++ compiler finds its library, which SimGrid links."""
    gfortran = shutil.which("gfortran")
    if not gfortran or not shutil.which(_cxx()[0]):
        return None
    with scratch_folder() as folder:
        (folder / "empty.f90").write_text("end\n", encoding="utf-8")
        for command in ([gfortran, "-c", "empty.f90"], [*_cxx(), "empty.o", "-lgfortran"]):
            status, _ = capture(command, cwd=folder, timeout=60)
            if status != 0:
                return None
    return gfortran


def _cxx() -> list[str]:
    return shlex.split(os.getenv("CXX") or "c++")


def _cmake_version() -> tuple[int, ...]:
    if not shutil.which("cmake"):
        return ()
    _, output = capture(["cmake", "--version"], timeout=60)
    found = re.search(r"(\d+)\.(\d+)", output)
    return tuple(map(int, found.groups())) if found else ()


def _finds_boost(compiler: list[str]) -> bool:
    # CMake also looks under these variables, which environment modules set.
    roots = os.getenv("BOOST_ROOT", "").split(":") + os.getenv("CMAKE_PREFIX_PATH", "").split(":")
    includes = [f"-I{root}/include" for root in roots if root]
    with scratch_folder() as folder:
        (folder / "boost.cpp").write_text("#include <boost/version.hpp>\n", encoding="utf-8")
        status, _ = capture([*compiler, *includes, "-E", "boost.cpp"], cwd=folder, timeout=60)
    return status == 0
