"""What a release of SimGrid and a case's options decide about a replay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from smpi_repro.mpi.actions import BYTE


@dataclass(frozen=True)
class ReplayRules:
    """The defaults serve a reader that knows no release, and take each element for a byte."""

    # By release
    datatype_sizes: Sequence[int] = ()  # bytes, by the number that a trace gives the type
    empty_receive_polls: bool = False  # as one with a negative count does, to learn its size
    queues_requests: bool = True  # or else it forgets a second one on a channel
    checks_datatypes: bool = True
    needs_its_receiver: bool = True  # it aborts on a message to a rank that has ended
    # By options
    misfits_are_fatal: bool = True  # a message too large for its receive, or of another datatype
    detached_below: float = 65_536  # bytes
    eager_below: float = 0
    default_algorithms: bool = True
    final_barrier: bool = False
    usual_timing: bool = True  # no option changes which actions take time

    def size_of(self, datatype: int) -> int:
        return self.datatype_sizes[datatype] if 0 <= datatype < len(self.datatype_sizes) else 1

    def datatypes_clash(self, one: int, other: int) -> bool:
        if one == other or not self.checks_datatypes:
            return False
        packed = len(self.datatype_sizes) - 3  # MPI_PACKED, which like MPI_BYTE fits any
        return {one, other}.isdisjoint({BYTE, packed})

    def is_detached(self, size: int) -> bool:
        """Whether such a send returns at once, received or not."""
        return _as_c_int(size) < self.detached_below

    def is_eager(self, size: int) -> bool:
        """Whether such a message leaves before its receive is posted."""
        return self.eager_below != 0 and _as_c_int(size) < self.eager_below


def _as_c_int(size: int) -> int:
    """SimGrid holds this against its thresholds, so a message of 2 to 4 GiB counts as small."""
    return (size + 2**31) % 2**32 - 2**31
