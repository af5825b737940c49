"""A record behaves as a frozen dataclass does."""

import pickle
from dataclasses import dataclass, field, replace

import pytest

from smpi_repro.base.records import record


@record
class Point:
    x: int
    note: str = field(default="", compare=False)
    cache: object = field(default=None, repr=False)


@dataclass(frozen=True)
class Standard:
    x: int
    note: str = field(default="", compare=False)
    cache: object = field(default=None, repr=False)


@pytest.mark.parametrize("kind", [Point, Standard])
def test_it_compares_hashes_prints_and_travels_by_its_fields(kind):
    assert kind(1, "a") == kind(1, "b") != kind(2, "b")
    assert kind(1, cache=2) != kind(1, cache=3)
    assert len({kind(1, "a"), kind(1, "b"), kind(2)}) == 2
    assert repr(replace(kind(1, "a", 2), x=3)) == f"{kind.__name__}(x=3, note='a')"
    assert pickle.loads(pickle.dumps(kind(1))) == kind(1) != (1, "", None)
