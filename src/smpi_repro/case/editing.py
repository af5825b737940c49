"""A case in the form that passes edit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from smpi_repro.case.manifest import Manifest
from smpi_repro.case.model import Case
from smpi_repro.case.staging import case_files, trace_text
from smpi_repro.mpi.actions import Action


@dataclass(frozen=True)
class Draft:
    hosts: tuple[str, ...]  # by rank
    traces: tuple[tuple[Action, ...], ...]
    platform: bytes
    attachments: Mapping[str, bytes]
    config: Mapping[str, str]

    @staticmethod
    def of(case: Case) -> Draft:
        assert case.platform
        traces = tuple(tuple(trace.actions) for trace in case.traces)
        return Draft(
            tuple(case.hosts),
            traces,
            case.platform.text,
            case.platform.attachments,
            case.manifest.config,
        )

    @property
    def actions(self) -> int:
        return sum(map(len, self.traces))

    @cached_property
    def size(self) -> tuple[int, int, int]:
        """Only a smaller draft is ever taken, so a reduction ends."""
        return len(self.hosts), self.actions, sum(map(len, self.files(Manifest()).values()))

    def files(self, manifest: Manifest) -> dict[str, bytes]:
        attachments = {
            name: content
            for name, content in self.attachments.items()
            if name.encode() in self.platform
        }
        traces = [trace_text(rank, actions) for rank, actions in enumerate(self.traces)]
        platform = {"platform.xml": self.platform, **attachments}
        return case_files(manifest.changed(config=dict(self.config)), platform, self.hosts, traces)
