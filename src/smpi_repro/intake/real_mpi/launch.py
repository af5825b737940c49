"""Run the user's launcher, with its options as they were typed.

Launchers differ in which variables they pass to other nodes, and LD_PRELOAD in their own
environment would load an MPI library into ssh and Slurm. So a shell is put before the program, and
that sets the variables on each rank's node.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.base.numbers import number
from smpi_repro.base.records import record
from smpi_repro.intake.events.writer import FLOPS_PER_SECOND
from smpi_repro.intake.launchers.launcher import CommandLine
from smpi_repro.intake.machine import Network
from smpi_repro.intake.real_mpi.library import INTERPOSER, PING_PONG, Library, Lookup
from smpi_repro.intake.real_mpi.outcome import WRONG_LAUNCHER, Unrecorded

_RECORDER = "smpi-repro-recorder.so"
_SECONDS_TO_END = 20  # for a launcher to end its ranks
# After a mere exit, Hydra would let the other ranks wait in MPI_Init for ever.
_REQUIRE_THE_FOLDER = """\
if ! test -w "$SMPI_REPRO_FOLDER"; then
  echo "smpi-repro: $(uname -n) cannot write in $SMPI_REPRO_FOLDER;" \\
    "put the case in a folder that all nodes share" >&2
  kill $$
fi"""
# OpenMP's idle threads would spin, and that would count as work.
_PRELOAD = """\
export SMPI_REPRO_OTHER_PRELOADS="$LD_PRELOAD" OMP_WAIT_POLICY="${OMP_WAIT_POLICY:-passive}"
export LD_PRELOAD="$recorder${LD_PRELOAD:+:$LD_PRELOAD}\""""
_SEARCH_THE_FOLDER = (
    'export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$SMPI_REPRO_FOLDER"'
)


@record
class Launch:
    line: CommandLine
    library: Library
    folder: Path  # which all nodes can reach
    timeout: float | None

    def __post_init__(self) -> None:
        if set(str(self.folder)) & set(":;$"):
            raise SmpiReproError(
                f"Linux cannot preload a library from {self.folder.parent}; "
                "put the case in a folder whose path has no `:`, `;` or `$`"
            )

    def ping_pong(self) -> tuple[Network | None, Network | None]:
        """Within a node and between nodes. It comes first, as it overwrites `srun -o FILE`."""
        program, results = self.folder / "ping-pong", self.folder / "network"
        shutil.copy(self.library.compiled(PING_PONG), program)
        status = self._run([], [str(program), str(results)], stream=subprocess.DEVNULL)
        program.unlink()
        if status or not results.exists():
            raise Unrecorded(
                f"{self.line.name} ended with status {status} on our ping-pong, so the program "
                "was not started; see its words above. With --platform there is no ping-pong",
                status,
            )
        lines = [line.split() for line in results.read_text(encoding="ascii").splitlines()]
        if lines.count(["started"]) > 1:
            raise SmpiReproError(f"each rank would run alone, as rank 0; {WRONG_LAUNCHER}")
        found = {kind: Network(*map(number, figures)) for kind, *figures in lines if figures}
        return found.get("within"), found.get("between")

    def program(self, *, replayer_has_scans: bool) -> int:
        """Returns the launcher's status. native/real/library.hpp reads the settings."""
        recorder = self.folder / _RECORDER
        shutil.copy(self.library.compiled(INTERPOSER), recorder)
        # The loader splits LD_PRELOAD at spaces, and LD_LIBRARY_PATH only at colons.
        has_space = " " in str(recorder)
        script = [
            f"export SMPI_REPRO_HOST_SPEED={FLOPS_PER_SECOND!r}",
            f"export SMPI_REPRO_SCANS={'yes' if replayer_has_scans else 'no'}",
            f"recorder={shlex.quote(_RECORDER if has_space else str(recorder))}",
            *([_SEARCH_THE_FOLDER] if has_space else []),
            _PRELOAD,
        ]
        name, *arguments = self.line.typed_program
        name = Lookup.of(self.line, self.library.environment).for_a_shell(name)
        try:
            return self._run(script, [name, *arguments], stream=None)
        finally:
            recorder.unlink(missing_ok=True)

    def _run(self, script: Sequence[str], program: Sequence[str], stream: int | None) -> int:
        """`stream` is for standard input and output. It stays in our group, for the terminal."""
        folder = f"export SMPI_REPRO_FOLDER={shlex.quote(str(self.folder))}"
        text = "\n".join([folder, _REQUIRE_THE_FOLDER, *script, 'exec "$@"'])
        command = [*self.line.typed_launcher, "/bin/sh", "-c", text, "sh", *program]
        environment = {**os.environ, **self.line.assignments}
        try:
            process = subprocess.Popen(
                command, env=environment, stdin=stream, stdout=stream, close_fds=False
            )
        except OSError as error:
            raise SmpiReproError(
                f"cannot run {command[0]} ({error.strerror}); load its module, or give its path"
            ) from None
        try:
            status = process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            raise SmpiReproError("the program ran out of time; raise --timeout") from None
        finally:
            _end(process)
        return status if status >= 0 else 128 - status


def _end(launcher: subprocess.Popen[bytes]) -> None:
    """Gently at first, since only the launcher can end the ranks on other nodes."""
    launcher.terminate()
    with suppress(subprocess.TimeoutExpired):
        launcher.wait(_SECONDS_TO_END)
    launcher.kill()
    launcher.wait()
