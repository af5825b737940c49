"""What a release of SimGrid and a case's options decide about a replay."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto

from smpi_repro.base.records import record
from smpi_repro.mpi.actions import BYTE


class Fault(Enum):
    """Of a message. Only some releases abort on each."""

    RECEIVER_GONE = auto()  # it is sent to a rank that has ended
    TRUNCATION = auto()  # it is too large for its receive
    OTHER_DATATYPE = auto()


def _on_any(_: Fault) -> bool:
    return True


@record
class ReplayRules:
    """The defaults serve a reader that knows no release, and take each element for a byte."""

    # By release
    datatype_sizes: Sequence[int] = ()  # bytes, by the number that a trace gives the type
    empty_receive_polls: bool = False  # as one with a negative count does, to learn its size
    queues_requests: bool = True  # or else it forgets a second one on a channel
    aborts_on: Callable[[Fault], bool] = _on_any  # may take a replay, so ask it last
    # By options
    errors_are_fatal: bool = True
    detached_below: float = 65_536  # bytes
    eager_below: float = 0
    default_algorithms: bool = True
    final_barrier: bool = False
    usual_timing: bool = True  # no option changes which actions take time

    @property
    def needs_its_receiver(self) -> bool:
        return self.aborts_on(Fault.RECEIVER_GONE)

    @property
    def misfits_are_fatal(self) -> bool:
        """A message too large for its receive, or of another datatype."""
        return self.errors_are_fatal and self.aborts_on(Fault.TRUNCATION)

    def size_of(self, datatype: int) -> int:
        return self.datatype_sizes[datatype] if 0 <= datatype < len(self.datatype_sizes) else 1

    def datatypes_clash(self, one: int, other: int) -> bool:
        packed = len(self.datatype_sizes) - 3  # MPI_PACKED, which like MPI_BYTE fits any
        differ = one != other and {one, other}.isdisjoint({BYTE, packed})
        return differ and self.aborts_on(Fault.OTHER_DATATYPE)

    def is_detached(self, size: int) -> bool:
        """Whether such a send returns at once, received or not."""
        return _as_c_int(size) < self.detached_below

    def is_eager(self, size: int) -> bool:
        """Whether such a message leaves before its receive is posted."""
        return self.eager_below != 0 and _as_c_int(size) < self.eager_below


def _as_c_int(size: int) -> int:
    """SimGrid holds this against its thresholds, so a message of 2 to 4 GiB counts as small."""
    return (size + 2**31) % 2**32 - 2**31
