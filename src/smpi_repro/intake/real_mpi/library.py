"""The MPI library that a program uses, and our code for it, compiled once into the cache."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.files import (
    atomic_output,
    cache_folder,
    locked,
    scratch_folder,
    short_digest,
    write_files,
)
from smpi_repro.base.processes import capture
from smpi_repro.base.records import record
from smpi_repro.intake.launchers.launcher import CommandLine, Meaning
from smpi_repro.intake.recorder.handlers import HANDLERS, NATIVE

Environment = Mapping[str, str]

_SECONDS = 600  # for a compiler
_IN_LDD = re.compile(r"^\s*(?P<name>libmpi(?:ch)?\.so\S*) => (?P<path>.+?)(?: \(0x\w+\))?$", re.M)
_PYTHON = re.compile(r"python[\d.]*")
_FIND_MPI4PY = "import importlib.util as u; print(u.find_spec('mpi4py.MPI').origin)"
_SMALLEST_PROGRAM = b"#include <mpi.h>\nint main(void) { return MPI_Finalize(); }\n"


@record
class Code:
    main: Path
    flags: tuple[str, ...]  # which follow the source
    others: tuple[Path, ...] = ()  # included by their bare names


_REAL = NATIVE / "real"
# What a C compiler does not link by itself. mpicxx would bring in MPI's C++ bindings too.
_RUNTIME = ("-lstdc++", "-lm", "-ldl", "-pthread")
INTERPOSER = Code(
    _REAL / "interposer.cpp",
    ("-std=gnu++17", "-O1", "-fPIC", "-shared", "-Wl,--version-script=exports.map", *_RUNTIME),
    (*HANDLERS, *sorted(_REAL.glob("*.hpp")), _REAL / "exports.map"),
)
PING_PONG = Code(_REAL / "ping_pong.c", ("-std=gnu11", "-O2"))


@record
class Library:
    file: Path
    environment: Environment  # in which the program finds it

    def compiled(self, code: Code) -> Path:
        sources = {path.name: path.read_bytes() for path in (code.main, *code.others)}
        installed = self.file, self.file.stat().st_mtime_ns
        digest = short_digest(*installed, sources, code.flags)
        binary = cache_folder() / "real-mpi" / f"{code.main.stem}-{self.file.name}-{digest}"
        if not binary.exists():
            with locked(binary.with_name(f"{binary.name}.lock")), scratch_folder() as folder:
                if not binary.exists():
                    write_files(folder, sources)
                    self._compile(code, folder, binary)
        return binary

    def _compile(self, code: Code, folder: Path, binary: Path) -> None:
        mpicc = self._mpicc(folder)
        command = [mpicc, "-w", code.main.name, *code.flags, "-o", "binary"]
        status, output = capture(command, cwd=folder, env=self.environment, timeout=_SECONDS)
        if status:
            log = binary.with_name(f"{binary.name}.log")
            log.write_text(output, encoding="utf-8")
            raise SmpiReproError(
                f"our recorder does not compile with {mpicc}. It needs MPI 3 and C++17, as in GCC "
                f"11 (on Debian or Ubuntu: `sudo apt-get install g++`); see {log}"
            )
        with atomic_output(binary, replace=True) as draft:
            shutil.copy(folder / "binary", draft)

    def _mpicc(self, folder: Path) -> str:
        """A machine may have several, and each library's mpi.h fits that library alone."""
        write_files(folder, {"smallest.c": _SMALLEST_PROGRAM})
        for mpicc in self._compilers():
            command = [mpicc, "smallest.c", "-o", "smallest"]
            status, _ = capture(command, cwd=folder, env=self.environment, timeout=_SECONDS)
            linked = None if status else _linked_by(folder / "smallest", self.environment, folder)
            if linked and Path(linked["path"]).resolve() == self.file:
                return mpicc
        raise SmpiReproError(
            f"the program uses {self.file}, and no mpicc here links to that; set MPICC to its "
            "own (on Debian or Ubuntu: `sudo apt-get install libopenmpi-dev` or `libmpich-dev`)"
        )

    def _compilers(self) -> Iterator[str]:
        beside_it = self.file.parent.parent / "bin/mpicc"
        names = [self.environment.get("MPICC"), beside_it, "mpicc", "mpicc.openmpi", "mpicc.mpich"]
        for name in filter(None, names):
            if found := shutil.which(name, path=self.environment.get("PATH")):
                yield str(Path(found).absolute())


@record
class Lookup:
    """Finds a program as Open MPI does: along `--path` and PATH, and then where it is to run."""

    environment: Environment
    directory: Path
    first: str | None  # folders, as in PATH

    @classmethod
    def of(cls, line: CommandLine, environment: Environment = os.environ) -> Lookup:
        directory = Path(line.last(Meaning.DIRECTORY) or "").absolute()
        # The launcher may have a folder that only the nodes have, or else will tell of it.
        directory = directory if directory.is_dir() else Path.cwd()
        return cls(environment, directory, line.last(Meaning.SEARCH_PATH))

    def executable(self, word: str) -> Path | None:
        return self._among(word, self.first, self._path, ".")

    def for_a_shell(self, word: str) -> str:
        """The same program, to one that looks along PATH alone."""
        found = self.executable(word)
        return word if found == self._among(word, self._path) else str(found)

    @property
    def _path(self) -> str:
        return self.environment.get("PATH", os.defpath)

    def _among(self, word: str, *paths: str | None) -> Path | None:
        folders = ["."] if "/" in word else ":".join(filter(None, paths)).split(":")
        places = (self.directory / folder / word for folder in folders)
        return next(filter(shutil.which, places), None)

    def is_real_program(self, word: str) -> bool:
        return self._linked_by(word) is not None

    def library_of(self, word: str) -> Library | None:
        """None unless the word names a program that is linked to one, or a Python with mpi4py."""
        if not (linked := self._linked_by(word)):
            return None
        if not (file := self.directory / linked["path"]).is_file():
            raise SmpiReproError(
                f"{word} needs {linked['name']}, which is not found; "
                "load its MPI module, or set LD_LIBRARY_PATH"
            )
        return Library(file.resolve(), self.environment)

    def _linked_by(self, word: str) -> re.Match[str] | None:
        path = self.executable(word)
        if path and _PYTHON.fullmatch(path.name):
            asking: list[str | Path] = [path, "-c", _FIND_MPI4PY]
            status, output = capture(
                asking, cwd=self.directory, env=self.environment, timeout=_SECONDS
            )
            path = None if status else Path(output.splitlines()[-1])
        return _linked_by(path, self.environment, self.directory) if path else None


def _linked_by(binary: Path, environment: Environment, directory: Path) -> re.Match[str] | None:
    """Through other libraries too."""
    _, output = capture(["ldd", binary], cwd=directory, env=environment, timeout=_SECONDS)
    return _IN_LDD.search(output)
