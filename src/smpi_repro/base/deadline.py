"""A limit on the time of our own long computations, which no watchdog can end."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from smpi_repro.base.errors import Unchecked
from smpi_repro.base.processes import check_not_stopped

_deadline = ContextVar("deadline", default=(math.inf, ""))  # with the reason to give


@contextmanager
def time_limit(seconds: float, reason: str) -> Iterator[None]:
    """For this thread. Once it is over, `check_in_time` raises `Unchecked` with the reason."""
    token = _deadline.set((time.monotonic() + seconds, reason))
    try:
        yield
    finally:
        _deadline.reset(token)


def check_in_time() -> None:
    """Also that the work has not been called off."""
    check_not_stopped()
    deadline, reason = _deadline.get()
    if time.monotonic() > deadline:
        raise Unchecked(reason)
