"""A replay has one communicator, so tags keep apart whatever must not match."""

from __future__ import annotations

import re

# The program's own tags on the world are below the first of these.
OF_COMMUNICATORS = 1_000_000_000  # native/communicators.hpp has it too
OF_COLLECTIVES = 1_250_000_000
OF_ONE_SIDED = 1_500_000_000
OF_PASSED_OVER = 2**31 - 1  # and down from there

_ON_A_COMMUNICATOR = re.compile(rb" -?\d+@\d+")


class OwnTags:
    """Numbers each TAG@ID, alike for all ranks."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, bytes] = {}

    def put_into(self, trace: bytes) -> bytes:
        return _ON_A_COMMUNICATOR.sub(self._number, trace) if b"@" in trace else trace

    def _number(self, found: re.Match[bytes]) -> bytes:
        return self._numbers.setdefault(found[0], b" %d" % (OF_COMMUNICATORS + len(self._numbers)))
