"""Routes and latencies in the inventory."""

import pytest
from support import platform

from smpi_repro.case.platform_reading import read_platform_file
from smpi_repro.simgrid.inventory import take_inventory

CHAIN = """<host id="a" speed="1Gf"/><host id="b" speed="1Gf"/><host id="c" speed="1Gf"/>
<link id="near" bandwidth="1GBps" latency="2ms" sharing_policy="SPLITDUPLEX"/>
<link id="far" bandwidth="1GBps" latency="30ms"/>
<route src="a" dst="b"><link_ctn id="near" direction="UP"/><link_ctn id="far"/></route>"""


def test_a_route_has_the_sum_of_its_links_latencies(tmp_path, simgrid):
    (tmp_path / "platform.xml").write_text(platform(CHAIN))
    pairs = [("a", "c"), ("a", "b"), ("a", "a")]
    inventory = take_inventory(simgrid, read_platform_file(tmp_path / "platform.xml"), pairs)
    assert inventory.routes == {
        ("a", "c"): None,
        ("a", "b"): ("near_UP", "far"),
        ("a", "a"): ("__loopback__",),
    }
    assert inventory.latencies["a", "b"] == pytest.approx(0.032)
    assert ("a", "c") not in inventory.latencies
    assert inventory.loopback.fatpipe
