"""Read an archive with `_otf2`, the lower of the two layers of the makers' package.

The upper one makes an object of each event, and keeps every thread's file open at once.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import _otf2

from smpi_repro.base.errors import refusal
from smpi_repro.base.otf2 import damaged
from smpi_repro.intake.otf2.definitions import KINDS, Definitions, Location, Records

# Names and paths need not be UTF-8, on which the library insists. Latin-1 carries any bytes.
_otf2.Config.encoding = _BYTES = "latin-1"

_BATCH = 1000  # events
_END_OF_FILE = b"\x02\x01"


class Event(NamedTuple):
    time: int  # in ticks
    location: int
    position: int  # among that location's events
    kind: str  # its name in OTF2's manual
    fields: tuple[Any, ...]  # in the manual's order


class Archive:
    """A context manager. What the library refuses raises `_otf2.Error`."""

    def __init__(self, anchor: Path) -> None:
        self.anchor = anchor
        self._reader = _otf2.Reader_Open(os.fsencode(anchor).decode(_BYTES))
        self._with_own_definitions: set[int] = set()

    def __enter__(self) -> Archive:
        reader = self._reader
        _otf2.Reader_SetSerialCollectiveCallbacks(reader)
        if _otf2.Reader_GetFileSubstrate(reader) != _otf2.SUBSTRATE_POSIX:
            message = "it is packed with SIONlib; trace again with SCOREP_TRACING_USE_SION=false"
            raise refusal(self.anchor, None, message)
        self.creator: str = _otf2.Reader_GetCreator(reader) or ""
        self.definitions = Definitions(self._global_definitions())
        for threads in self.definitions.threads:
            for thread in threads:
                _otf2.Reader_SelectLocation(reader, thread.id)
        _otf2.Reader_OpenDefFiles(reader)
        _otf2.Reader_OpenEvtFiles(reader)
        return self

    def __exit__(self, *_: object) -> None:
        _otf2.Reader_Close(self._reader)

    def events(self, location: Location, kinds: Iterable[str]) -> Iterator[Event]:
        """Those of these kinds. Only one that is read to its end is known to be whole."""
        file = self._whole(self._file_of(location, ".evt"))
        self._read_own_definitions(location)
        batch: list[Event] = []
        flushes = 0

        def keeper(kind: str) -> Callable[..., None]:
            def keep(at: int, time: int, position: int, _: None, __: object, *fields: Any) -> None:
                batch.append(Event(time, at, position, kind, fields))

            return keep

        # The library holds no reference to them.
        keepers = {kind: keeper(kind) for kind in {*kinds, "BufferFlush"}}
        source, callbacks = self._event_reader(location, file), _otf2.EvtReaderCallbacks_New()
        for kind, keep in keepers.items():
            getattr(_otf2, f"EvtReaderCallbacks_Set{kind}Callback")(callbacks, keep)
        _otf2.Reader_RegisterEvtCallbacks(self._reader, source, callbacks, None)
        _otf2.EvtReaderCallbacks_Delete(callbacks)

        read, count = 0, _BATCH
        # Not every writer counts the flushes. In a damaged file the library may never stop.
        while count == _BATCH and read - flushes <= location.events:
            try:
                count = _otf2.Reader_ReadLocalEvents(self._reader, source, _BATCH)
            except _otf2.Error as error:
                raise damaged(file, f"its events cannot be read ({error.description})") from None
            read += count
            flushes += sum(event.kind == "BufferFlush" for event in batch)
            yield from batch
            batch.clear()
        _otf2.Reader_CloseEvtReader(self._reader, source)
        if not read - flushes <= location.events <= read:
            raise damaged(file, f"this file does not have the {location.events:,} events it should")

    def _event_reader(self, location: Location, file: Path) -> Any:
        if source := _otf2.Reader_GetEvtReader(self._reader, location.id):
            return source
        raise damaged(file, "this file cannot be opened")

    def _global_definitions(self) -> Records:
        file = self._whole(self.anchor.with_suffix(".def"))
        records: dict[str, list[tuple[Any, ...]]] = {kind: [] for kind in KINDS}

        def keep(kind: str, _: None, *fields: Any) -> None:
            records[kind].append(fields)

        keepers = {kind: partial(keep, kind) for kind in KINDS}
        source = _otf2.Reader_GetGlobalDefReader(self._reader)
        callbacks = _otf2.GlobalDefReaderCallbacks_New()
        for kind, keeper in keepers.items():
            getattr(_otf2, f"GlobalDefReaderCallbacks_Set{kind}Callback")(callbacks, keeper)
        _otf2.Reader_RegisterGlobalDefCallbacks(self._reader, source, callbacks, None)
        _otf2.GlobalDefReaderCallbacks_Delete(callbacks)
        expected = _otf2.Reader_GetNumberOfGlobalDefinitions(self._reader)
        if _otf2.Reader_ReadGlobalDefinitions(self._reader, source, expected + 1) != expected:
            raise damaged(file, f"this file does not have the {expected:,} definitions it should")
        _otf2.Reader_CloseGlobalDefReader(self._reader, source)
        return records

    def _read_own_definitions(self, location: Location) -> None:
        """They correct its clock and renumber what its events refer to, from then on."""
        file = self._file_of(location, ".def")
        is_needed = self.creator.startswith("Score-P")  # another writer may have none
        if location.id in self._with_own_definitions or not (is_needed or file.exists()):
            return
        self._with_own_definitions.add(location.id)
        self._whole(file)
        source = _otf2.Reader_GetDefReader(self._reader, location.id)
        _otf2.Reader_ReadAllLocalDefinitions(self._reader, source)
        _otf2.Reader_CloseDefReader(self._reader, source)

    def _file_of(self, location: Location, suffix: str) -> Path:
        return self.anchor.with_suffix("") / f"{location.id}{suffix}"

    @staticmethod
    def _whole(file: Path) -> Path:
        """Past the end of a file that is cut, the library reads whatever its buffer held."""
        if not file.is_file():
            raise damaged(file, "this file is missing")
        with file.open("rb") as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - len(_END_OF_FILE)))
            if stream.read() != _END_OF_FILE:
                raise damaged(file, "this file is cut short")
        return file
