"""Compile our C++ with a build's own `smpicxx`, once, into the cache."""

from __future__ import annotations

import hashlib
import re
import shutil
import signal
from functools import cache
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import atomic_output, cache_folder, locked, scratch_folder
from smpi_repro.base.processes import capture
from smpi_repro.base.records import record
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.smpirun import environment

_INSTALL_ONE = "install one, on Debian or Ubuntu with `sudo apt-get install g++`"
# Seconds. It is done once for all cases, so a verdict must not hang on which one comes first.
_LEAST_PATIENCE = 120


class CannotCompile(SmpiReproError):
    """This machine cannot build our replayer or our recorder."""


@record
class NativeCode:
    name: str  # NAME.cpp includes the folder's other files
    folder: Path
    flags: tuple[str, ...]
    headers: tuple[Path, ...] = ()  # from other folders, included by their bare names

    @property
    def main(self) -> Path:
        return self.folder / f"{self.name}.cpp"

    @property
    def sources(self) -> list[Path]:
        return [*sorted(self.folder.glob("*.?pp")), *self.headers]


def compiled(code: NativeCode, build: Build, timeout: float = 600) -> Path:
    seconds = max(timeout, _LEAST_PATIENCE)
    binary = cache_folder() / f"{code.name}s" / f"{build.id}-{_digest(code)}"
    try:
        if not binary.exists():
            with locked(binary.with_name(f"{binary.name}.lock")):
                # Another process may have compiled it while this one waited.
                if not binary.exists() and (
                    failure := _failure_to_compile(code, build, binary, seconds)
                ):
                    raise CannotCompile(failure)
    except OSError as error:
        raise CannotCompile(
            f"our {code.name} cannot be kept in {binary.parent} ({error.strerror}); "
            "set SMPI_REPRO_CACHE to a folder that you can write to"
        ) from None
    return binary


@cache
def _digest(code: NativeCode) -> str:
    content = b"".join(path.read_bytes() for path in code.sources)
    return hashlib.sha256(content + " ".join(code.flags).encode()).hexdigest()[:12]


@cache
def _failure_to_compile(code: NativeCode, build: Build, binary: Path, seconds: float) -> str | None:
    """Cached, so that a suite does not try again for every case."""
    ours, smpicxx = f"our {code.name}", build.tool("smpicxx")
    if not smpicxx.is_file():
        return f"{ours} needs a compiler, SimGrid's smpicxx, and there is no {smpicxx}"
    # smpicxx wraps the compiler that SimGrid was built with, which this machine may lack.
    script = smpicxx.read_text(encoding="utf-8", errors="replace")
    for compiler in re.findall(r'^CXX="?([^\s"$]+)', script, re.MULTILINE):
        if not shutil.which(compiler):
            return f"{ours} needs a C++ compiler, and there is no {compiler}; {_INSTALL_ONE}"

    with scratch_folder() as folder:
        (folder / "tmp").mkdir()
        for source in code.sources:
            shutil.copyfile(source, folder / source.name)
        status, output = capture(
            [smpicxx, *code.flags, "-w", code.main.name, "-o", code.name],
            cwd=folder,
            env=environment(),
            timeout=seconds,
        )
        if status == 0:
            with atomic_output(binary, replace=True) as draft:
                shutil.copy(folder / code.name, draft)
            return None
    if status == -signal.SIGKILL:
        return f"{ours} did not compile in {seconds:g} s; pass a longer --timeout once"
    log = binary.with_name(f"{binary.name}.log")
    log.write_text(output, encoding="utf-8")
    return (
        f"{ours} does not compile with {smpicxx}. It needs a C++17 compiler and Boost's "
        f"headers (on Debian or Ubuntu: `sudo apt-get install g++ libboost-dev`); see {log}"
    )
