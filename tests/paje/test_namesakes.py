"""Containers that share a name stay apart."""

import io
import json

import polars as pl
import pytest
from support import DATA, cli, write_paje

from smpi_repro import check_trace, read_paje, usage
from smpi_repro.analysis.profile.statistics import profile_of
from smpi_repro.paje.chrome import write_chrome
from smpi_repro.paje.reader import read_events
from smpi_repro.paje.tables import Tables

# One works from 0 to 2 s, and the other does input and output from 1 to 3 s.
WORKERS = DATA / "namesakes.paje"


@pytest.fixture
def nodes(tmp_path):
    """Two sites have a host called node. For 2 s, one is at 50% and the other at 150%."""
    containers = """container-type Z 0 SITE
        container-type N Z HOST
        variable-type top N speed
        variable-type count N core_count
        variable-type load N speed_used
        create 0 east Z 0 east
        create 0 west Z 0 west
        create 0 e N east node
        create 0 w N west node
    """
    events = [
        f"set 0 top {host} 100; set 0 count {host} 1; set 0 load {host} {load}; set 2 load {host} 0"
        for host, load in (("e", 50), ("w", 150))
    ]
    ends = ["destroy 2 N e", "destroy 2 N w"]
    return write_paje(tmp_path, ";".join(events + ends), containers)


def test_in_parquet(tmp_path):
    cli("dump", WORKERS, "--out", tmp_path / "t.parquet")
    states = pl.read_parquet(tmp_path / "t.parquet/states.parquet")
    containers = pl.read_parquet(tmp_path / "t.parquet/containers.parquet")
    joined = states.join(containers, left_on="container", right_on="name")
    assert sorted(joined.select("container", "parent", "value").rows()) == [
        ("left/worker", "left", "work"),
        ("right/worker", "right", "io"),
    ]


def test_in_chrome_json():
    stream = io.BytesIO()
    write_chrome(Tables(read_events(WORKERS)), stream)
    events = json.loads(stream.getvalue())["traceEvents"]
    names = {one["pid"]: one["args"]["name"] for one in events if one["name"] == "process_name"}
    slices = {one["name"]: names[one["pid"]] for one in events if one["ph"] == "X"}
    assert slices == {"work": "left/worker", "io": "right/worker"}


def test_in_the_profile():
    profile = profile_of(read_events(WORKERS))
    assert [(rank.name, rank.host, rank.time["io"]) for rank in profile.ranks] == [
        ("left/worker", "left", 0),
        ("right/worker", "right", 2),
    ]


def test_in_usage_and_check(nodes):
    rows = usage(nodes).resources.select("name", "total").rows()
    assert rows == [("west/node", 300), ("east/node", 100)]
    [violation] = check_trace(nodes).invariants["host-capacity"].violations
    assert (violation.resource, violation.value) == ("west/node", 150)


def test_in_the_report(nodes, tmp_path):
    cli("report", nodes, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert ("east/node" in page, "west/node" in page) == (True, True)


@pytest.mark.parametrize(
    ("containers", "names"),
    [
        ("create 0 x H 0 a; create 0 y L 0 a", ["a (HOST)", "a (LINK)"]),
        ("create 0 x H 0 a; create 0 y H 0 a", ["a", "a #2"]),
        ('create 0 x H 0 a; create 0 y H 0 a; create 0 z H 0 "a #2"', ["a", "a #3", "a #2"]),
        ("create 0 x H 0 0", ["0 (HOST)"]),
    ],
)
def test_namesakes_with_one_parent(tmp_path, containers, names):
    trace = read_paje(write_paje(tmp_path, containers, containers=""))
    assert trace.containers["name"].to_list() == ["0", *names]
