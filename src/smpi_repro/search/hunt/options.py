"""Random options of SimGrid: the model, the algorithms of collectives, and what is traced."""

from __future__ import annotations

import re
from random import Random

from smpi_repro.search.hunt.resources import weighted

Config = dict[str, str]

_DEFAULT_MODEL = {"host/model": "default"}
_MODELS: list[tuple[Config, float]] = [
    ({}, 12),
    (_DEFAULT_MODEL, 6),
    (_DEFAULT_MODEL | {"cpu/optim": "Full", "network/optim": "Full"}, 1),
    (_DEFAULT_MODEL | {"network/model": "CM02"}, 0.5),
    (_DEFAULT_MODEL | {"network/model": "LV08"}, 0.5),
    (_DEFAULT_MODEL | {"network/crosstraffic": "0"}, 0.5),
]
_TUNINGS = {
    "smpi/async-small-thresh": "8192",
    "smpi/send-is-detached-thresh": "20000",
    "smpi/os": "0:1e-6:1e-10",
    "smpi/or": "0:1e-6:1e-10",
    "network/TCP-gamma": "65536",
}
_TRACING = ("computing", "sleeping", "group", "internals", "display-sizes")
_CHANCE_OF_EACH = 0.04  # tuning, and part of the trace

SELECTORS = ("default", "ompi", "mpich", "mvapich2", "impi")
# Those of SimGrid 4.1, by the name of their option. Each collective also has `automatic`.
_ALGORITHMS = {
    "allgather": "2dmesh 3dmesh bruck GB loosely_lr NTSLR NTSLR_NB pair rdb rhv ring SMP_NTS "
    "smp_simple spreading_simple ompi_neighborexchange mvapich2_smp",
    "allgatherv": "GB pair ring ompi_neighborexchange ompi_bruck mpich_rdb mpich_ring",
    "allreduce": "lr rab1 rab2 rab_rdb rdb smp_binomial smp_binomial_pipeline smp_rdb smp_rsag "
    "smp_rsag_lr smp_rsag_rab redbcast ompi_ring_segmented mvapich2_rs "
    "mvapich2_two_level rab",
    "alltoall": "2dmesh 3dmesh basic_linear bruck pair pair_rma pair_light_barrier "
    "pair_mpi_barrier pair_one_barrier rdb ring ring_light_barrier "
    "ring_mpi_barrier ring_one_barrier mvapich2_scatter_dest",
    "alltoallv": "bruck pair pair_light_barrier pair_mpi_barrier pair_one_barrier ring "
    "ring_light_barrier ring_mpi_barrier ring_one_barrier ompi_basic_linear",
    "barrier": "ompi_basic_linear ompi_two_procs ompi_tree ompi_bruck ompi_recursivedoubling "
    "ompi_doublering mpich_smp mvapich2_pair",
    "bcast": "arrival_pattern_aware arrival_pattern_aware_wait arrival_scatter "
    "binomial_tree flattree flattree_pipeline NTSB NTSL NTSL_Isend "
    "scatter_LR_allgather scatter_rdb_allgather SMP_binary SMP_binomial "
    "SMP_linear ompi_split_bintree ompi_pipeline mvapich2_inter_node "
    "mvapich2_intra_node mvapich2_knomial_intra_node",
    "gather": "ompi_basic_linear ompi_binomial ompi_linear_sync mvapich2_two_level",
    "reduce": "arrival_pattern_aware binomial flat_tree NTSL scatter_gather ompi_chain "
    "ompi_pipeline ompi_basic_linear ompi_in_order_binary ompi_binary "
    "ompi_binomial mvapich2_knomial mvapich2_two_level rab",
    "reduce_scatter": "ompi_basic_recursivehalving ompi_ring ompi_butterfly mpich_pair mpich_rdb "
    "mpich_noncomm",
    "scatter": "ompi_basic_linear ompi_linear_nb ompi_binomial mvapich2_two_level_binomial "
    "mvapich2_two_level_direct",
}
ALGORITHMS = {name: [*words.split(), "automatic"] for name, words in _ALGORITHMS.items()}

# These say that they refuse some numbers of ranks, hosts with unequal shares of them, unequal
# counts or some datatypes.
_NEEDS_REGULARITY = re.compile(
    r"smpi/(all(gather|toall)v?:(pair|[23]dmesh|rhv|loosely_lr|SMP_NTS|smp_simple|mvapich2_smp).*"
    r"|allreduce:(rab1|smp_rsag_rab)|(all)?reduce:rab|reduce_scatter:mpich_noncomm)"
)


def random_model(random: Random) -> Config:
    models, weights = zip(*_MODELS, strict=True)
    tunings = {name: value for name, value in _TUNINGS.items() if random.random() < _CHANCE_OF_EACH}
    return {**random.choices(models, weights)[0], **tunings}


def random_tracing(random: Random) -> Config:
    return {f"tracing/smpi/{name}": "yes" for name in _TRACING if random.random() < _CHANCE_OF_EACH}


def random_algorithm(random: Random, collective: str) -> Config:
    """A selector, or one algorithm for this action, or SimGrid's own choice."""
    option = "reduce_scatter" if collective == "reducescatter" else collective
    how = weighted(random, {"unset": 1, "selector": 4, "named": 5 * (option in ALGORITHMS)})
    if how == "selector":
        return {"smpi/coll-selector": random.choice(SELECTORS)}
    if how == "named":
        return {f"smpi/{option}": random.choice(ALGORITHMS[option])}
    return {}


def needs_two_ranks(options: Config) -> bool:
    return options.get("smpi/barrier") == "ompi_two_procs"


def needs_regularity(options: Config) -> bool:
    return any(_NEEDS_REGULARITY.fullmatch(f"{name}:{value}") for name, value in options.items())
