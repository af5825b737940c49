"""Names, defaults and models of SimGrid's options."""

import re
import subprocess

import pytest
from packaging.version import Version

from smpi_repro.simgrid.options import Model, Option, Options


@pytest.mark.parametrize(
    ("given", "model", "cross_traffic", "has_routes"),
    [
        ({}, Model.SMPI, 0.05, True),
        ({"host/model": "ptask_L07", "network/model": "Constant"}, Model.PTASK_L07, 0, True),
        ({"host/model": "default", "network/model": "Constant"}, Model.CONSTANT, 0.05, False),
        ({"network/model": "raw"}, Model.RAW, 0, True),
        ({"network/model": "raw", "network/crosstraffic": "ON"}, Model.RAW, 0.05, True),
        ({"network/model": "ns-3"}, Model.NS_3, 0.05, False),
    ],
)
def test_the_model_that_options_select(given, model, cross_traffic, has_routes):
    found = Options(given)
    assert (found.model, found.cross_traffic, found.has_routes) == (
        model,
        cross_traffic,
        has_routes,
    )


def test_of_two_names_for_one_option_the_last_wins():
    old, new = {"surf/precision": "1e-3"}, {"precision/timing": "1e-6"}
    assert Options(old | new).timing_precision == 1e-6
    assert Options(new | old).timing_precision == 1e-3


def test_an_old_release_ignores_the_factor_of_another_model():
    options = Options({"network/model": "LV08", "smpi/bw-factor": "0.5"})
    assert options.factors_on(Options.bandwidth_factors, Version("3.32")) == "0.97"
    assert options.factors_on(Options.bandwidth_factors, Version("4.1")) == "0.5"
    assert options.same_factors(Version("3.32"), on=Version("4.1")) == {"smpi/bw-factor": "0.97"}


def test_simgrid_knows_each_option_by_one_of_its_names(simgrid):
    smpimain = re.search(r'"([^"\n]*/smpimain)"', simgrid.smpirun.read_text())[1]
    command = [smpimain, "program", "--help"]
    listed = subprocess.run(command, capture_output=True, text=True)
    known = set(re.findall(r"^\s+([\w/-]+): ", listed.stdout + listed.stderr, re.MULTILINE))
    options = [value for value in vars(Options).values() if isinstance(value, Option)]
    assert [option.name for option in options if known.isdisjoint(option.names)] == []
