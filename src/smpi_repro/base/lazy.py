"""Values that are fetched on first use, and that may turn out not to be there."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from smpi_repro.base.errors import Unchecked

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """An attribute that is computed once. If that raises `Unchecked`, so does each later use.

    Python 3.11's `cached_property` has one lock for all instances, so replays would queue.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self._name = compute, compute.__name__
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        known, lack = vars(instance), f"{self._name} is lacking"
        if lack in known:
            raise known[lack].with_traceback(None)
        try:
            known[self._name] = value = self._compute(instance)
        except Unchecked as error:
            known[lack] = error
            raise
        return value


def if_known(fetch: Callable[[], Value]) -> Value | None:
    """For a caller that can do without."""
    try:
        return fetch()
    except Unchecked:
        return None


def lack_of(fetch: Callable[[], object]) -> Unchecked | None:
    """Why it cannot be had, if it cannot."""
    try:
        fetch()
    except Unchecked as lack:
        return lack
    return None
