"""The hunt's random cases, under more models than it can judge."""

from random import Random

from smpi_repro.case.staging import stage
from smpi_repro.search.hunt.generation import random_case
from smpi_repro.simgrid.options import Options
from tools.differences.program import Program

_OTHER_MODELS = [
    {"host/model": "default", "network/model": "IB"},
    {"host/model": "default", "network/model": "raw"},
    {"host/model": "ptask_L07", "host/solver": "bmf"},
]
_SHARE_OF_OTHER_MODELS = 0.15
_SHARE_TRACED = 0.15  # each meets several fixes, and so takes many runs
_TRACING = {"tracing": "yes", "tracing/smpi": "yes", "tracing/uncategorized": "yes"}


def random_replay(seed: int, index: int) -> Program:
    random, case = Random(f"replay {seed}/{index}"), random_case(seed, index)
    options = case.options
    if random.random() < _SHARE_OF_OTHER_MODELS:
        options.pop("network/model", None)
        options |= random.choice(_OTHER_MODELS)
    if options["host/model"] != "ptask_L07":
        options = {"network/model": "SMPI"} | options
    is_traced = random.random() < _SHARE_TRACED
    options = Options(options | _TRACING) if is_traced else Options(options).untraced()

    traits = {"replay", "plain-activity"}
    traits |= {f"action:{action.name}" for trace in case.traces for action in trace.actions}
    if len(set(case.hosts)) < case.ranks:
        traits |= {"fatpipe", "no-latency"}  # the loopback
    return Program(stage(case), options, case.ranks, frozenset(traits))
