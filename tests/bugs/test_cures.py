"""A cure changes a case only where it has something of the kind."""

import pytest
from support import PAIR, UNEQUAL, make_case, platform

from smpi_repro.bugs.bug import known_bug
from smpi_repro.case.case import read_case

BUGS = {
    "topology": "zone-nesting",
    "internals": "message-ends",
    "optim": "cross-traffic-penalty",
    "automatic": "automatic-events",
    "tracing": "router-zone",
}
UNTRACED = dict.fromkeys(
    ("tracing/uncategorized", "tracing/categorized", "tracing/platform", "tracing/smpi/group"), "no"
)


@pytest.mark.parametrize(
    ("cure", "in_platform", "options"),
    [
        ("topology", {}, {"tracing/platform/topology": "no"}),
        ("topology", {"tracing/platform/topology": "no"}, None),
        ("topology", {"tracing/platform/topology": "off"}, None),
        ("internals", {}, None),
        ("internals", {"tracing/smpi/internals": "yes"}, {"tracing/smpi/internals": "no"}),
        ("optim", {}, None),
        ("optim", {"network/optim": "Full"}, {"network/optim": "Lazy"}),
        ("automatic", {"smpi/bcast": "NTSL"}, None),
        ("automatic", {"smpi/bcast": "automatic"}, {"smpi/bcast": "default"}),
        ("tracing", {}, UNTRACED),
    ],
)
def test_a_cure_by_an_option(tmp_path, cure, in_platform, options):
    props = "".join(f'<prop id="{name}" value="{value}"/>' for name, value in in_platform.items())
    files = {"platform.xml": platform(config=f"<config>{props}</config>")}
    built = known_bug(BUGS[cure]).cures[0]
    cured = built.apply(read_case(make_case(tmp_path, UNEQUAL, files=files)))
    assert (cured and cured.manifest.config) == options
    assert cure in built.wording


def test_workarounds_are_turned_on_once(tmp_path):
    case = read_case(make_case(tmp_path, UNEQUAL, manifest="workarounds = false"))
    [cure] = known_bug("smpirun-ptask").cures
    cured = cure.apply(case)
    assert (cured.manifest.workarounds, cure.apply(cured)) == (True, None)


def test_fatpipes_become_shared_once(tmp_path):
    zone = PAIR.replace('id="l" band', 'id="l" sharing_policy="FATPIPE" band')
    [cure] = known_bug("fatpipe-ceiling").cures
    cured = cure.apply(read_case(make_case(tmp_path, UNEQUAL, zone=zone)))
    assert b'sharing_policy="SHARED"' in cured.platform.text
    assert cure.apply(cured) is None
