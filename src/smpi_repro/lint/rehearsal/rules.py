"""What a release and a case's options decide about a replay."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from smpi_repro.case.options import is_on
from smpi_repro.mpi.actions import number
from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.build.installed import Build

_ALGORITHM_OPTIONS = (
    *("coll-selector", "barrier", "bcast", "reduce", "allreduce", "gather", "scatter"),
    *("allgather", "allgatherv", "alltoall", "alltoallv", "reduce_scatter", "reduce-scatter"),
)
_FINAL_BARRIER_OPTIONS = ("smpi/finalization-barrier", "smpi/barrier-finalization")
# These change which actions take time.
_TIMING_OPTIONS = ("smpi/os", "smpi/or", "smpi/ois", "smpi/test", "smpi/simulate-computation")
# From here on, a message between every two ranks would cost more than reading the traces does.
_MANY_RANKS = 16


@dataclass(frozen=True)
class Rules:
    replayer: dialect.Replayer
    detached_below: float  # bytes; a smaller send returns at once, received or not
    misfits_are_fatal: bool
    default_algorithms: bool
    follows_every_message: bool  # of the collectives
    final_barrier: bool
    usual_timing: bool

    @classmethod
    def of(cls, build: Build, options: Mapping[str, str], ranks: int) -> Rules:
        replayer = dialect.replayer(build)
        default = all(
            options.get(f"smpi/{name}", "default") == "default" for name in _ALGORITHM_OPTIONS
        )
        errors_are_fatal = is_on(options.get("smpi/errors-are-fatal", "yes"))
        return cls(
            replayer=replayer,
            detached_below=number(options.get("smpi/send-is-detached-thresh", "65536")),
            misfits_are_fatal=replayer.aborts_on_misfit and errors_are_fatal,
            default_algorithms=default,
            follows_every_message=default and ranks < _MANY_RANKS,
            final_barrier=any(is_on(options.get(name, "no")) for name in _FINAL_BARRIER_OPTIONS),
            usual_timing=options.keys().isdisjoint(_TIMING_OPTIONS),
        )

    def detaches(self, size: int) -> bool:
        as_c_int = (size + 2**31) % 2**32 - 2**31
        return as_c_int < self.detached_below
