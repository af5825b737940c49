"""A cure changes a case only where it has something of the kind."""

import pytest
from support import PAIR, UNEQUAL, make_case, platform

from smpi_repro.bugs import cures
from smpi_repro.case.case import read_case

# A cure that is built by a function is built anew in each test, so that mutants of it are reached.
CURES = {
    "topology": lambda: cures.turning_off("tracing/platform/topology", default="yes"),
    "internals": lambda: cures.turning_off("tracing/smpi/internals"),
    "optim": lambda: cures._replacing("network/optim", "Full", "Lazy"),
    "automatic": lambda: cures.NO_AUTOMATIC,
    "tracing": lambda: cures.NO_PLATFORM_TRACING,
}
UNTRACED = dict.fromkeys(
    ("tracing/uncategorized", "tracing/categorized", "tracing/platform", "tracing/smpi/group"), "no"
)


@pytest.mark.parametrize(
    ("cure", "in_platform", "options"),
    [
        ("topology", {}, {"tracing/platform/topology": "no"}),
        ("topology", {"tracing/platform/topology": "no"}, None),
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
    built = CURES[cure]()
    cured = built.apply(read_case(make_case(tmp_path, UNEQUAL, files=files)))
    assert (cured and cured.manifest.config) == options
    assert cure in built.change


def test_workarounds_are_turned_on_once(tmp_path):
    case = read_case(make_case(tmp_path, UNEQUAL, manifest="workarounds = false"))
    cured = cures.WORKAROUNDS.apply(case)
    assert (cured.manifest.workarounds, cures.WORKAROUNDS.apply(cured)) == (True, None)


def test_fatpipes_become_shared_once(tmp_path):
    zone = PAIR.replace('id="l" band', 'id="l" sharing_policy="FATPIPE" band')
    cured = cures.SHARED_LINKS.apply(read_case(make_case(tmp_path, UNEQUAL, zone=zone)))
    assert b'sharing_policy="SHARED"' in cured.platform.text
    assert cures.SHARED_LINKS.apply(cured) is None
