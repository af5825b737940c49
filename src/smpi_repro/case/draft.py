"""A case in the form that a reduction edits."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

from smpi_repro.base.records import record
from smpi_repro.case.case import DEFAULT, Case
from smpi_repro.case.manifest import Manifest
from smpi_repro.case.staging import case_files, trace_text
from smpi_repro.mpi.actions import Action


@record
class Draft:
    """The parts of a case that decide its replay."""

    hosts: tuple[str, ...]  # by rank
    traces: tuple[tuple[Action, ...], ...]
    platform: bytes
    attachments: Mapping[str, bytes]
    config: Mapping[str, str]

    @staticmethod
    def of(case: Case) -> Draft:
        assert case.platform
        return Draft(
            hosts=tuple(case.hosts),
            traces=tuple(tuple(trace.actions) for trace in case.traces),
            platform=case.platform.text,
            attachments=case.platform.attachments,
            config=case.manifest.config,
        )

    @property
    def actions(self) -> int:
        return sum(map(len, self.traces))

    @cached_property
    def size(self) -> tuple[int, int, int]:
        """Ranks, actions and bytes. Only a smaller draft is ever taken, so a reduction ends."""
        total_bytes = sum(map(len, self.files(Manifest()).values()))
        return len(self.hosts), self.actions, total_bytes

    def files(self, manifest: Manifest) -> dict[str, bytes]:
        platform = {DEFAULT.platform: self.platform}
        for name, content in self.attachments.items():
            if name.encode() in self.platform:
                platform[name] = content
        traces = [trace_text(rank, actions) for rank, actions in enumerate(self.traces)]
        return case_files(manifest.changed(config=dict(self.config)), platform, self.hosts, traces)
