"""Series that are worked on together give what each gives alone."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write_paje
from written import booked, written

from smpi_repro import check_trace, read_paje, usage
from smpi_repro.invariants import stretches
from smpi_repro.invariants.finding import LISTED
from smpi_repro.paje import segments
from smpi_repro.paje.segments import Segments, in_batches

SERIES = st.lists(st.lists(st.sampled_from([0, 0.1, 1, -3, 1e17]), max_size=5), min_size=1)
HOSTS = "abc"
CONTAINERS = "".join(f"create 0 {name} H 0 {name}\n" for name in HOSTS)
EVENT = st.builds(
    "{} {} {} {} {}".format,
    st.sampled_from(["set", "add", "sub"]),
    st.sampled_from([0, 1e-9, 1, 2, 3]),
    st.sampled_from(["used", "used", "speed"]),
    st.sampled_from(HOSTS),
    st.sampled_from([0, 50, 100, 150, 1e18]),
)
INVARIANTS = "host-capacity", "non-negative", "capacity-traced", "well-formed", "time-ordered"


@given(SERIES)
def test_each_operation_is_numpys_own_on_each_segment(series):
    parts = [np.array(one, float) for one in series]
    rows, own = np.concatenate(parts), Segments.of(parts)
    assert own.running_sum(rows).tolist() == [it for part in parts for it in part.cumsum()]
    assert own.max(rows, -9).tolist() == [max(one, default=-9) for one in series]
    assert own.kept(rows > 0).sizes.tolist() == [sum(it > 0 for it in one) for one in series]
    in_order = rows[own.order(rows)]
    assert in_order.tolist() == [it for one in series for it in sorted(one)]
    below = own.search(in_order, rows, own) - own.spread(own.firsts)
    assert below.tolist() == [sum(other < it for other in one) for one in series for it in one]


def test_short_series_come_together_and_a_long_one_alone(monkeypatch):
    monkeypatch.setattr(segments, "BATCH_ROWS", 80)
    found = in_batches([1, 2, 11, 3, *[10] * 8])
    assert [(some.start, some.stop) for some in found] == [(0, 2), (2, 3), (3, 10), (10, 12)]
    assert list(in_batches([])) == []


@given(st.lists(EVENT, min_size=1, max_size=25).map(";".join))
def test_findings_and_tables_do_not_depend_on_a_series_neighbours(tmp_path_factory, events):
    path = write_paje(tmp_path_factory.getbasetemp(), events, CONTAINERS)

    def outcome():
        evidence = written(events, containers=CONTAINERS)
        findings = [evidence.finding(name) for name in INVARIANTS]
        listed = [
            (it.status, it.count, {*it.violations}, it.unchecked_resources) for it in findings
        ]
        return listed, read_paje(path).variables.rows()

    together = outcome()
    with patch.object(segments, "BATCH_ROWS", 1):
        assert together == outcome()


def crowd(hosts):
    """Host number n has n + 101 for its 100, twice."""
    containers = "".join(f"create 0 n{host} H 0 n{host}\n" for host in range(hosts))
    events = "".join(
        f"set 0 speed n{host} 100; set 0 cores n{host} 1;"
        + booked("a", (0, 1, host + 101), (2, 3, host + 101)).replace(" a ", f" n{host} ")
        for host in range(hosts)
    )
    return events, containers


def test_thousands_are_all_counted_and_worded_only_when_read(monkeypatch):
    worded = []
    monkeypatch.setattr(stretches, "ratio_text", lambda ratio: worded.append(ratio) or "so many")
    events, containers = crowd(3000)
    evidence = written(events, containers=containers, inventory=None)
    finding = evidence.finding("host-capacity")
    # The worst hundred are both stretches of fifty hosts, and each other host has its first.
    assert (finding.count, len(finding.violations)) == (6000, LISTED + 2950)
    assert worded == []
    assert finding.violations[0].message.startswith("n2999: speed_used is 3.1 kflop/s, so many")
    assert worded == [31]


def test_each_of_thousands_has_its_own_shares(tmp_path):
    found = usage(write_paje(tmp_path, *crowd(3000))).rows
    peaks = [(host + 101) / 100 for host in reversed(range(3000))]
    assert [row.peak for row in found] == pytest.approx(peaks)
    assert [row.mean for row in found] == pytest.approx([peak * 2 / 3 for peak in peaks])


def test_a_script_gets_plain_fields(tmp_path):
    result = check_trace(write_paje(tmp_path, *crowd(1)))
    fields = vars(result.invariants["host-capacity"].violations[0])
    assert fields["message"].startswith("n0: speed_used is 101 flop/s")
