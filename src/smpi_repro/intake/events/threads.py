"""A replayed rank has one core, so what its threads did becomes one computation that is as long.

A rank tells three amounts, in flops: what the work takes with a core for each thread, what all
threads did together, and the time that went by. Whether they had a core each depends on the other
ranks of the host, which no rank knows.
"""

from __future__ import annotations

import re

_EVENT = re.compile(rb" threads (\d+) (\d+) (\d+)$", re.MULTILINE)


def as_computations(trace: bytes, cores: float) -> bytes:
    """`cores` is the rank's share of its host's."""

    def computation(found: re.Match[bytes]) -> bytes:
        least, together, elapsed = map(int, found.groups())
        # Below one core, it is the replay that makes the ranks share. The elapsed time is less
        # where a rank used the cores of others that were idle.
        return b" compute %d" % max(least, min(together / max(cores, 1), elapsed))

    return _EVENT.sub(computation, trace)
