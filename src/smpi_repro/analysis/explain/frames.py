"""An anatomy as Polars frames. Polars is loaded only when one is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from smpi_repro.analysis.explain.anatomy import Anatomy, Portion
from smpi_repro.analysis.explain.calls import Calls
from smpi_repro.analysis.explain.critical_path import PARTS
from smpi_repro.analysis.explain.waits import CAUSES
from smpi_repro.simgrid.activity import ACTION_NAMES, NONE, Table

if TYPE_CHECKING:
    import polars as pl


def path(anatomy: Anatomy) -> pl.DataFrame:
    import polars as pl

    segments, resources = anatomy.path, anatomy.resources
    columns = {
        "start": segments["start"],
        "end": segments["end"],
        "part": _texts(PARTS, segments["part"]),
        **_of_calls(anatomy.calls, segments["call"]),
        "peer": _numbers(anatomy.peers),
        "resource": _texts([it.name for it in resources], anatomy.resource_numbers),
        "kind": _texts([it.kind for it in resources], anatomy.resource_numbers),
        "shared": anatomy.shared,
    }
    return pl.DataFrame(columns, nan_to_null=True)


def by_rank(anatomy: Anatomy) -> pl.DataFrame:
    return _of_portions(anatomy.by_rank, {"rank": int})


def by_call(anatomy: Anatomy) -> pl.DataFrame:
    return _of_portions(anatomy.by_call, {"call": str})


def by_resource(anatomy: Anatomy) -> pl.DataFrame:
    return _of_portions(anatomy.by_resource, {"name": str, "kind": str})


def waits(anatomy: Anatomy) -> pl.DataFrame:
    import polars as pl

    found, calls = anatomy.waits, anatomy.calls
    culprits = _of_calls(calls, found["culprit"])
    columns = {
        "kind": _texts(CAUSES, found["cause"]),
        "start": calls.start[found["call"]],
        "time": found["time"],
        **_of_calls(calls, found["call"]),
        "culprit": culprits.pop("rank"),
        **{f"culprit_{name}": column for name, column in culprits.items()},
    }
    return pl.DataFrame(columns)


def _of_portions(portions: Sequence[Portion], owner: dict[str, type]) -> pl.DataFrame:
    import polars as pl

    schema = owner | dict.fromkeys(("time", *PARTS, "shared"), float)
    return pl.DataFrame([{**it.owner, **it.figures} for it in portions], schema)


def _of_calls(calls: Calls, slots: Table) -> dict[str, pl.Series]:
    return {
        "rank": _numbers(calls.rank[slots]),
        "call": _texts(ACTION_NAMES, calls.name[slots]),
        "file": _texts(calls.files, calls.rank[slots]),
        "line": _numbers(calls.line[slots]),
    }


def _numbers(values: Table) -> pl.Series:
    import polars as pl

    return pl.Series(values, dtype=pl.Int64).replace(NONE, None)


def _texts(names: Sequence[str], places: Table) -> pl.Series:
    import polars as pl

    return pl.Series([*names, None], dtype=pl.String).gather(places.astype("i8") % (len(names) + 1))
