"""The evidence of a Paje file that already exists."""

from __future__ import annotations

from collections.abc import Mapping, Set
from pathlib import Path

from smpi_repro.base.errors import Unchecked, excerpt, refusal
from smpi_repro.base.lazy import lazy
from smpi_repro.case.platform import Platform
from smpi_repro.case.platform_reading import read_platform_file
from smpi_repro.evidence.capacity import KINDS
from smpi_repro.evidence.evidence import NO_INVENTORY, Evidence, Malformed
from smpi_repro.evidence.writers import Writer, foreign_writer, our_writer
from smpi_repro.paje.header import FAMILIES, Family
from smpi_repro.paje.reader import MalformedEvent, PajeFile, read_events
from smpi_repro.paje.source import OnProgress
from smpi_repro.simgrid.build.installed import find_build
from smpi_repro.simgrid.inventory import Inventory, take_inventory
from smpi_repro.simgrid.library_server import LOOPBACK
from smpi_repro.simgrid.options import Options
from smpi_repro.simgrid.replayer import is_our_trace
from smpi_repro.simgrid.traces import missing_end, options_in_header, release_in_header


class FileEvidence(Evidence):
    """Standard input can be read only once, so `read` is told all that will be wanted of it."""

    def __init__(
        self,
        path: str | Path,
        *,
        platform: Path | None = None,
        options: Mapping[str, str] | None = None,
        simgrid: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        self.path, self.platform_path = path, platform
        self._stated_options, self._simgrid = options or {}, simgrid
        self._on_progress = on_progress
        self._file: PajeFile | Malformed | None = None

    def read(
        self,
        families: Set[Family] = FAMILIES,
        *,
        extras: bool = False,
        accept_malformed: bool = False,
    ) -> None:
        """Raises for a file or a platform that cannot be used. Only the first call counts."""
        if self._file is not None:
            return
        inventory = self.known_inventory  # first, since a bad platform is much quicker to find
        try:
            file = read_events(self.path, families, extras=extras, on_progress=self._on_progress)
        except MalformedEvent as error:
            if not accept_malformed:
                raise
            self._file = Malformed(error)
            return
        if inventory:
            self._require_same_resources(file, inventory)
        self._file = file
        is_stated = Options.keeps_containers.name in self.options
        are_known = is_stated or bool(options_in_header(file.comments))
        defect = missing_end(file, self.options, are_all_known=are_known)
        if defect and self.is_from_simgrid:
            file.report(defect)

    @property
    def paje(self) -> PajeFile:
        self.read()
        assert self._file is not None
        if isinstance(self._file, Malformed):
            raise self._file
        if self._file.is_empty:
            why = ": it is cut off before its first" if self.is_from_simgrid else ""
            raise Unchecked(f"the trace holds no event{why}")
        return self._file

    @lazy
    def options(self) -> Options:
        in_platform = self._platform.config if self._platform else {}
        return Options(in_platform) | options_in_header(self._comments) | self._stated_options

    @lazy
    def inventory(self) -> Inventory:
        if self._platform is None:
            raise Unchecked("no --platform was given")
        if inventory := take_inventory(find_build(self._simgrid), self._platform):
            return inventory
        raise Unchecked(NO_INVENTORY)

    @property
    def simulated_time(self) -> float:
        return self.paje.end

    @property
    def release(self) -> str | None:
        """That of the SimGrid that made the file."""
        return release_in_header(self._comments)

    @lazy
    def writer(self) -> Writer:
        if is_our_trace(self._comments):
            return our_writer(self.options)
        return foreign_writer(self.options, self.paje.decimals if self.has_trace else None)

    @property
    def is_from_simgrid(self) -> bool:
        return self.release is not None

    @lazy
    def _platform(self) -> Platform | None:
        path = self.platform_path
        return read_platform_file(path, keeps_bytes=True) if path else None

    @property
    def _comments(self) -> list[str]:
        self.read()
        return self._file.comments if isinstance(self._file, PajeFile) else []

    def _require_same_resources(self, file: PajeFile, inventory: Inventory) -> None:
        for container, type_ in file.places:
            for kind in KINDS:
                is_known = container.name in kind.of(inventory) or container.name == LOOPBACK
                if type_.name in kind.usage and not is_known:
                    message = (
                        f"the trace uses the {kind.noun} {excerpt(container.name)}, which this "
                        "platform lacks; give the one that the trace was made on"
                    )
                    raise refusal(self.platform_path, None, message)
