"""The grammar of wattages."""

import pytest

from smpi_repro.case.wattages import (
    BadWattage,
    host_wattage,
    is_meant_as_a_wattage,
    link_wattage,
)


@pytest.mark.parametrize(
    ("name", "value", "cores", "power"),
    [
        ("wattage_per_state", "50:60:100", 4, (50, 60, 100)),
        ("wattage_per_state", " 5e1 : 100.0 ", 1, (50, 50, 100)),
        # One core draws 70 W, and each of three more adds 10.
        ("watt_per_state", "50:70:100", 4, (50, 60, 100)),
        ("watt_per_state", "50:100", 4, (50, 50, 100)),
        ("watt_per_state", "50:70:100", 1, (50, 100, 100)),
        ("watt_per_state", "50:100", 1, (50, 100, 100)),
    ],
)
def test_each_form_of_a_hosts_wattage(name, value, cores, power):
    assert host_wattage({name: value}, cores, 1) == ((power,), 0)


def test_the_later_name_holds_where_both_are_stated():
    stated = {"watt_range": "1:2", "wattage_range": "3:4", "watt_off": "5", "wattage_off": "6"}
    assert link_wattage(stated) == (((3, 3, 4),), 6)


@pytest.mark.parametrize(
    ("value", "pstates", "cause"),
    [
        ("50,5:100", 1, "if 50,5 is one number, write 50.5"),
        ("50:100,5", 2, "if 100,5 is one number, write 100.5"),
        ("50:100", 2, "the host has 2 pstates"),
        ("50:100, 40:80", 1, "the host has 1 pstate;"),
        ("1:2:3:4", 1, "Idle:Epsilon:AllCores"),
        ("", 1, "Idle:Epsilon:AllCores"),
        ("50W:100W", 1, "'50W' has a unit"),
        ("50:0.1 kW", 1, "'0.1 kW' has a unit"),
        ("50:1 000", 1, "'1 000' is no number"),
        ("50::100", 1, "'' is no number"),
        ("-50:100", 1, "'-50' is no power"),
        ("nan:100", 1, "'nan' is no power"),
        ("50:1e999", 1, "'1e999' is no power"),
    ],
)
def test_a_hosts_malformed_wattage_has_its_cause(value, pstates, cause):
    with pytest.raises(BadWattage) as raised:
        host_wattage({"wattage_per_state": value}, 1, pstates)
    assert cause in raised.value.cause


@pytest.mark.parametrize(
    ("stated", "name", "cause"),
    [
        # SimGrid's plugin reads this one as 5:30.
        ({"wattage_range": "10:20,5:30"}, "wattage_range", "write 20.5"),
        ({"wattage_range": "1:2:3"}, "wattage_range", "write Idle:Busy"),
        ({"wattage_range": "1:2", "wattage_off": "2,5"}, "wattage_off", "a decimal point"),
        ({"wattage_range": "1:2", "wattage_of": "2"}, "wattage_of", "did you mean 'wattage_off'"),
        ({"wattage_off": "2"}, "wattage_off", "add wattage_range"),
        ({"wifi_watt_values": "1:2:3:4"}, "wifi_watt_values", "for each station"),
    ],
)
def test_a_links_fault_names_its_property(stated, name, cause):
    with pytest.raises(BadWattage) as raised:
        link_wattage(stated)
    assert (raised.value.name, cause in raised.value.cause) == (name, True)


def test_a_misspelling_is_meant_as_a_wattage_and_a_users_own_property_is_not():
    assert all(map(is_meant_as_a_wattage, ["Wattage_Per_State", "wattage-per-state", "watts_off"]))
    assert not any(map(is_meant_as_a_wattage, ["watts", "wattmeter", "sleep_pstates", "role"]))
