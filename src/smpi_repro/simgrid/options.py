"""SimGrid's `--cfg` options: the names and default of each, and the model that they select."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Generic, TypeVar, overload

from packaging.version import Version

from smpi_repro.base.numbers import leading_number, number
from smpi_repro.base.records import record
from smpi_repro.case.options import PTASK_L07, translated

Value = TypeVar("Value")
FactorSteps = list[tuple[float, float]]  # a size in bytes, and the factor for larger messages

SMPI_BANDWIDTH_FACTOR = 1.08739  # the largest of SMPI's own
_CROSS_TRAFFIC = 0.05
_ONE_NAME_FOR_ALL_FACTORS = Version("3.34")
_FLOPS = {f"{prefix}f": 1000**power for power, prefix in enumerate(["", *"kMGTPE"])}

# The name that an option had until the release that brought today's.
EARLIER_NAMES = {
    "debug/breakpoint": ("simix/breakpoint", "3.23"),
    "debug/clean-atexit": ("clean-atexit", "3.23"),
    "debug/verbose-exit": ("verbose-exit", "3.23"),
    "tracing/actor": ("tracing/msg/process", "3.26"),
    "precision/timing": ("surf/precision", "3.34"),
    "precision/work-amount": ("maxmin/precision", "3.34"),
    "smpi/barrier-finalization": ("smpi/finalization-barrier", "3.34"),
    "ns3/NetworkModel": ("ns3/TcpModel", "3.34"),
}


class Model(Enum):
    """What times the messages. ptask_L07 is a host model, which brings a network of its own."""

    PTASK_L07 = PTASK_L07
    SMPI = "SMPI"
    IB = "IB"
    LV08 = "LV08"
    CM02 = "CM02"
    RAW = "raw"
    CONSTANT = "Constant"
    NS_3 = "ns-3"
    OTHER = "other"


# Where a model has its own default for an option.
_DEFAULTS_BY_MODEL = {
    Model.SMPI: {
        "network/weight-S": "8775",
        "network/latency-factor": "0:2.01467;257:1.95341;732:1.9503;1426:1.61075;3484:1.88101;"
        "5776:2.18796;9376:2.59299;15424:3.48845;65472:11.6436",
        "network/bandwidth-factor": "0:0.812084;257:0.338112;732:0.341987;1426:0.608902;"
        "3484:0.77493;5776:1.08739;9376:0.58729;15424:0.697866;65472:0.940694",
    },
    Model.LV08: {
        "network/weight-S": "20537",
        "network/latency-factor": "13.01",
        "network/bandwidth-factor": "0.97",
    },
    Model.RAW: {"network/TCP-gamma": "0", "network/crosstraffic": "no"},
}


# Where only some models read an option. ptask_L07 does read network/TCP-gamma.
_SHARING_LINKS = {Model.SMPI, Model.IB, Model.LV08, Model.CM02, Model.RAW}
_BUT_L07 = {*Model} - {Model.PTASK_L07}
_READ_BY = {
    "network/model|cpu/(model|optim|solver|maxmin-selective-update)": _BUT_L07,
    "network/latency-factor|smpi/lat-factor": _BUT_L07,
    "network/(bandwidth-factor|crosstraffic|weight-S|optim|solver|maxmin-selective-update)"
    "|smpi/bw-factor": _BUT_L07 - {Model.CONSTANT},
    "network/(TCP-gamma|loopback-bw|loopback-lat)": {*Model} - {Model.CONSTANT},
    "smpi/IB-penalty-factors": {Model.IB},
    "ns3/.*": {Model.NS_3},
    "host/solver": {Model.PTASK_L07},
}


def value_on(release: Version, name: str, value: str) -> str:
    """An option's value as this release takes it."""
    if (name, value) == ("network/model", "ns-3") and release < Version("3.23"):
        return "NS3"
    if (name, value) == ("host/model", "compound") and release >= Version("3.34"):
        return "default"  # which has been compound wherever a network model is named
    if name == "smpi/host-speed" and release < Version("3.26"):
        speed, unit = leading_number(value)
        return f"{speed * _FLOPS[unit]:.17g}" if speed and unit in _FLOPS else value
    return value


def is_on(text: str) -> bool:
    return text.lower() in ("yes", "on", "true", "1")


def factor_steps(text: str) -> FactorSteps:
    """One factor, or steps such as "65472:0.94;15424:0.7"."""
    steps = (step.rpartition(":") for step in text.split(";") if step)
    return sorted((number(size or "-1"), number(factor)) for size, _, factor in steps)


@record
class Option(Generic[Value]):
    """`options.x` is its value, and `Options.x` the option itself."""

    name: str
    default: str
    read: Callable[[str], Value]
    former_name: str = ""  # later releases still take it

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, self.former_name) if self.former_name else (self.name,)

    def text_in(self, options: Options, names: tuple[str, ...] = ()) -> str:
        """Of two names for one option, the last that is given wins."""
        given = [text for name, text in options.items() if name in (names or self.names)]
        by_model = _DEFAULTS_BY_MODEL.get(options.model, {})
        return given[-1] if given else by_model.get(self.name, self.default)

    def __set_name__(self, owner: type, attribute: str) -> None:
        vars(self)["_attribute"] = attribute

    @overload
    def __get__(self, options: None, owner: type) -> Option[Value]: ...
    @overload
    def __get__(self, options: Options, owner: type) -> Value: ...
    def __get__(self, options: Options | None, owner: type) -> Option[Value] | Value:
        if options is None:
            return self
        # Options never change, and the attribute that is stored hides this one from then on.
        value = vars(options)[vars(self)["_attribute"]] = self.read(self.text_in(options))
        return value


def _a_precision(text: str) -> float:
    return number(text) if number(text) > 0 else 1e-9


class Options(Mapping[str, str]):
    """Those of one run: text by name, as they were given, and typed, with their defaults."""

    host_model = Option("host/model", "default", str)
    # Durations below it are nothing to the solver. The default is smpirun's.
    timing_precision = Option("precision/timing", "1e-9", _a_precision, "surf/precision")
    work_precision = Option("precision/work-amount", "1e-5", number, "maxmin/precision")
    host_solver = Option("host/solver", "fairbottleneck", str)
    cpu_update = Option("cpu/optim", "Lazy", str)
    network_update = Option("network/optim", "Lazy", str)
    concurrency_limit = Option("maxmin/concurrency-limit", "-1", number)

    eager_below = Option("smpi/async-small-thresh", "0", number)
    detached_below = Option("smpi/send-is-detached-thresh", "65536", number)
    tcp_window = Option("network/TCP-gamma", "4194304", number)
    weight_s = Option("network/weight-S", "0", number)
    has_cross_traffic = Option("network/crosstraffic", "yes", is_on)
    latency_factors = Option("network/latency-factor", "1", factor_steps, "smpi/lat-factor")
    bandwidth_factors = Option("network/bandwidth-factor", "1", factor_steps, "smpi/bw-factor")
    loopback_bandwidth = Option("network/loopback-bw", "10e9", number)
    loopback_latency = Option("network/loopback-lat", "0", number)

    simulates_computation = Option("smpi/simulate-computation", "yes", is_on)
    errors_are_fatal = Option("smpi/errors-are-fatal", "yes", is_on)
    ends_in_a_barrier = Option(
        "smpi/barrier-finalization", "no", is_on, "smpi/finalization-barrier"
    )
    test_seconds = Option("smpi/test", "1e-4", number)
    probe_seconds = Option("smpi/iprobe", "1e-4", number)
    host_speed = Option("smpi/host-speed", "20000f", str)  # of the machine that runs the program
    displays_timing = Option("smpi/display-timing", "no", is_on)
    threads = Option("contexts/nthreads", "1", number)

    is_traced = Option("tracing", "no", is_on)
    draws_topology = Option("tracing/platform/topology", "yes", is_on)
    traces_sleeping = Option("tracing/smpi/sleeping", "no", is_on)
    trace_decimals = Option("tracing/precision", "", number)
    traces_usage = Option("tracing/uncategorized", "no", is_on)
    traces_computing = Option("tracing/smpi/computing", "no", is_on)
    traces_internals = Option("tracing/smpi/internals", "no", is_on)
    keeps_containers = Option("tracing/disable-destroy", "no", is_on)

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        self._given = translated(given or {})
        network = self.get("network/model", Model.SMPI.value)
        self.model = next((known for known in Model if known.value == network), Model.OTHER)
        if self.get("host/model") == PTASK_L07:
            self.model = Model.PTASK_L07

    def __getitem__(self, name: str) -> str:
        return self._given[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)

    def __repr__(self) -> str:
        return repr(self._given)

    def __or__(self, changes: Mapping[str, str]) -> Options:
        return Options({**self, **changes})

    def untraced(self) -> Options:
        return Options({name: self[name] for name in self if not name.startswith("tracing")})

    @property
    def is_l07(self) -> bool:
        """The other models weigh flows, scale their rates and add cross-traffic."""
        return self.model is Model.PTASK_L07

    @property
    def model_name(self) -> str | None:
        """The host and network models, such as "default+SMPI". None if neither is told."""
        if self.is_l07:
            return PTASK_L07
        if self.keys().isdisjoint({"host/model", "network/model"}):
            return None
        return f"{self.host_model}+{self.get('network/model', Model.SMPI.value)}"

    @property
    def has_routes(self) -> bool:
        """ns-3 finds its own, over the routes of one link."""
        return self.model not in (Model.CONSTANT, Model.NS_3)

    @property
    def hosts_have_a_load(self) -> bool:
        """The trace-integration model of processors has no solver."""
        return self.is_l07 or self.cpu_update != "TI"

    @property
    def cross_traffic(self) -> float:
        """The share of each flow that the model adds on the way back, for its acknowledgements."""
        return _CROSS_TRAFFIC if self.has_cross_traffic and not self.is_l07 else 0

    @property
    def highest_bandwidth_factor(self) -> float | None:
        """How far above its bandwidth a flow may go, on any release. None if no model is told."""
        names = Options.bandwidth_factors.names
        if self.keys().isdisjoint({"host/model", "network/model", *names}):
            return None
        if self.is_l07:
            return 1.0
        factors = [factor for name in names for _, factor in factor_steps(self.get(name, ""))]
        if self.model in (Model.SMPI, Model.IB) and "smpi/bw-factor" not in self:
            factors.append(SMPI_BANDWIDTH_FACTOR)
        return max([1.0, *filter(math.isfinite, factors)])

    def factor_names(self, factors: Option[FactorSteps], release: Version) -> tuple[str, ...]:
        """Those by which a release sets these factors of this model. It ignores the other."""
        if release >= _ONE_NAME_FOR_ALL_FACTORS:
            return factors.former_name, factors.name
        return (factors.former_name if self.model in (Model.SMPI, Model.IB) else factors.name,)

    def is_read_by_the_model(self, name: str) -> bool:
        readers = (models for names, models in _READ_BY.items() if re.fullmatch(names, name))
        return self.model in next(readers, {self.model})

    def name_read_instead(self, name: str, release: Version) -> str | None:
        """For a factor under a name that this release keeps for other models."""
        if name == Options.bandwidth_factors.name and release < Version("3.28"):
            return None  # it scales each link there, under any model
        for factors in (Options.latency_factors, Options.bandwidth_factors):
            if name in factors.names and name not in (read := self.factor_names(factors, release)):
                return read[0]
        return None

    def factors_on(self, factors: Option[FactorSteps], release: Version) -> str:
        return factors.text_in(self, self.factor_names(factors, release))

    def same_factors(self, release: Version, *, on: Version) -> dict[str, str]:
        """The options that give another release the factors that this one has."""
        if self.model not in FLOW_MODELS:
            return {}
        return {
            name: text
            for factors in (Options.latency_factors, Options.bandwidth_factors)
            for text in [self.factors_on(factors, release)]
            for name in self.factor_names(factors, on)
            if self.get(name, text) != text
        }

    def algorithm(self, collective: str) -> str:
        """The algorithm that is named for it, or else the selector."""
        return self.get(f"smpi/{collective}", self.get("smpi/coll-selector", "default"))

    @property
    def has_default_algorithms(self) -> bool:
        return all(self.get(f"smpi/{name}", "default") == "default" for name in _WITH_ALGORITHMS)

    @property
    def collectives_that_poll(self) -> set[str]:
        """Those that serve ranks as they arrive. `automatic` tries such an algorithm first."""
        polling = ("arrival_", "automatic")
        return {name for name in ("bcast", "reduce") if self.algorithm(name).startswith(polling)}


# Those whose flows share links by weighted max-min fairness, and by no further rule.
FLOW_MODELS = (Model.SMPI, Model.LV08, Model.CM02, Model.RAW)

_WITH_ALGORITHMS = (
    *("coll-selector", "barrier", "bcast", "reduce", "allreduce", "gather", "scatter"),
    *("allgather", "allgatherv", "alltoall", "alltoallv", "reduce_scatter"),
)
