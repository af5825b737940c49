"""What a release and a case's options decide about a replay."""

from __future__ import annotations

from dataclasses import dataclass

from smpi_repro.simgrid import dialect
from smpi_repro.simgrid.build.installed import Build
from smpi_repro.simgrid.options import Options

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
    def of(cls, build: Build, options: Options, ranks: int) -> Rules:
        replayer = dialect.replayer(build)
        default = options.has_default_algorithms
        return cls(
            replayer=replayer,
            detached_below=options.detached_below,
            misfits_are_fatal=replayer.aborts_on_misfit and options.errors_are_fatal,
            default_algorithms=default,
            follows_every_message=default and ranks < _MANY_RANKS,
            final_barrier=options.ends_in_a_barrier,
            usual_timing=options.keys().isdisjoint(_TIMING_OPTIONS),
        )

    def detaches(self, size: int) -> bool:
        as_c_int = (size + 2**31) % 2**32 - 2**31
        return as_c_int < self.detached_below
