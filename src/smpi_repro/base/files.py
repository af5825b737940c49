"""Scratch folders, and output that appears whole or not at all."""

from __future__ import annotations

import errno
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError

BATCH_JOB_VARIABLES = {"slurm": "SLURM_JOB_ID", "pbs": "PBS_JOBID", "oar": "OAR_JOB_ID"}
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# It tries twice, since a simulator that dies with us may still be writing.
_JANITOR = """
trap '' HUP INT TERM
exec 3<&0
{ read -r _ <&3; rm -rf "$1"/smpi-repro-*"$2" || { sleep 1; rm -rf "$1"/smpi-repro-*"$2"; }; } &
"""


def safe_name(text: str) -> str:
    """A file name that no shell and no SimGrid option splits or expands."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip(".-")[:80] or "case"


def short_digest(*parts: object) -> str:
    """Eight hex digits that change with any of the parts, for a name in a cache."""
    text = "\0".join(map(str, parts))
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Named after the batch job, if any, and removed even if this process is killed.

    Slurm kills a cancelled job's processes as soon as the job's shell has died of SIGTERM, and a
    Dask worker dies of that signal itself. So a janitor removes what this process cannot. Where
    the janitor is killed too, the next process to need a scratch folder on the machine does.
    """
    name = "smpi-repro"
    for system, variable in BATCH_JOB_VARIABLES.items():
        if job := os.getenv(variable):
            name = safe_name(f"{name}-{system}-{job}")
            break
    parent = Path(tempfile.gettempdir())
    mark = _mark_of_process(os.getpid(), parent)
    with ExitStack() as stack, tempfile.TemporaryDirectory(mark, f"{name}-", parent) as folder:
        with suppress(OSError):  # some file systems have no locks
            stack.enter_context(_claimed(Path(folder), fcntl.LOCK_EX))
        yield Path(folder)


@cache
def _mark_of_process(_pid: int, parent: Path) -> str:
    """How the names of its scratch folders end. A forked child has its own."""
    # The folder may be shared with machines whose locks cannot be seen from here.
    machine = short_digest(os.uname().nodename)
    for folder in parent.glob(f"smpi-repro-*.{machine}.????????"):
        with suppress(OSError):
            _remove_if_abandoned(folder)
    mark = f".{machine}.{uuid.uuid4().hex[:8]}"
    _start_janitor(parent, mark)
    return mark


def _remove_if_abandoned(folder: Path) -> None:
    # An empty one may be about to be claimed.
    if folder.lstat().st_uid == os.geteuid() and any(folder.iterdir()):
        with _claimed(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(folder)


@contextmanager
def _claimed(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def _start_janitor(parent: Path, mark: str) -> None:
    """It waits for the end of a pipe that we keep open for as long as we live."""
    reading, _kept_open = os.pipe()
    with suppress(OSError):  # the work can go on without one
        subprocess.run(
            ["/bin/sh", "-c", _JANITOR, "janitor", parent, mark],
            stdin=reading,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
    os.close(reading)


def cache_folder() -> Path:
    import platformdirs

    folder = os.getenv("SMPI_REPRO_CACHE") or platformdirs.user_cache_path("smpi-repro")
    return Path(folder).absolute()


@contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Exclude other processes and threads. The lock dies with its holder, so it is never stale."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for parent in {name.rpartition("/")[0] for name in files}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
        if name.endswith(".sh"):
            (folder / name).chmod(0o755)


def require_writable(folder: Path) -> None:
    """Refuse a folder in which nothing can be made, or which cannot be made itself."""
    real = Path(os.path.realpath(folder))
    existing = next(place for place in (real, *real.parents) if os.path.lexists(place))
    try:
        # Permissions do not tell: root has them all, and a file server may have its own.
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise SmpiReproError(
            f"cannot write in {folder} ({error.strerror}); choose another place"
        ) from None


def require_unused(path: Path) -> None:
    """Refuse a destination that holds anything or is unwritable. Call it before the long work."""
    empty_folder = path.is_dir() and not any(path.iterdir())
    empty_file = path.is_file() and path.stat().st_size == 0
    if os.path.lexists(path) and not (empty_folder or empty_file):
        raise SmpiReproError(
            f"{path} already exists and is left as it is; choose another name or remove it"
        )
    require_writable(path if empty_folder else path.parent)


def require_unused_file(path: Path) -> None:
    if path.is_dir():
        raise SmpiReproError(f"{path} is a folder; name a file to write")
    require_unused(path)


def require_unused_folder(path: Path) -> None:
    if path.is_file():
        raise SmpiReproError(f"{path} is a file; name a new or empty folder")
    require_unused(path)


def require_unused_or_ours(path: Path, marker: bytes) -> None:
    """An earlier report of ours may be replaced. It has the marker near its top."""
    if path.is_file():
        with path.open("rb") as file:
            if marker in file.read(512):
                require_writable(path.parent)
                return
    require_unused_file(path)


def write_report(path: Path, content: bytes, marker: bytes) -> None:
    require_unused_or_ours(path, marker)
    with atomic_output(path, replace=True) as draft:
        draft.write_bytes(content)


@contextmanager
def atomic_output(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a path at which to make a file or a folder, which becomes `path` on success."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if not replace:
        require_unused(path)
    # A folder that is there is filled and not replaced, as it may be where the user's shell is.
    is_filled = path.is_dir()
    draft_name = f".{path.name[:80]}.{uuid.uuid4().hex[:8]}.part"
    draft = path / draft_name if is_filled else path.with_name(draft_name)
    try:
        yield draft
        moves = {part: path / part.name for part in draft.iterdir()} if is_filled else {draft: path}
        if not replace:
            for destination in moves.values():
                require_unused(destination)  # it may have appeared during the work
        for part, destination in moves.items():
            part.replace(destination)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        message = f"cannot write {path} ({error.strerror}); make room, or choose another place"
        raise SmpiReproError(message) from None
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def write_new_file(path: Path, content: bytes) -> None:
    with atomic_output(path) as draft:
        draft.write_bytes(content)


def write_new_folder(path: Path, files: Mapping[str, bytes]) -> None:
    with atomic_output(path) as draft:
        write_files(draft, files)


def write_numbered_folder(path: Path, files: Mapping[str, bytes]) -> Path:
    """Write a new folder at `path`, or at `path-2`, `path-3`... where that is taken."""
    chosen, number = path, 1
    while os.path.lexists(chosen):
        number += 1
        chosen = path.with_name(f"{path.name}-{number}")
    write_new_folder(chosen, files)
    return chosen
