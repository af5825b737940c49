"""All the relations. docs/invariants.md describes them."""

from smpi_repro.invariants.relations import layout, profiles, scaling, simulation
from smpi_repro.invariants.relations.relation import Relation

RELATIONS = (
    Relation("scaled", scaling.scaled, speedup=scaling.FACTOR),
    Relation("renamed", layout.renamed, is_exact=True),
    Relation("reordered", layout.reordered),
    Relation("idle-host", layout.with_an_idle_host, is_exact=True),
    Relation("split-computations", simulation.with_split_computations),
    Relation("traced", simulation.traced, is_exact=True),
    Relation("lazy-or-full", simulation.with_other_updates),
    Relation("steady-profiles", profiles.with_steady_profiles),
    Relation("profiles-at-zero", profiles.with_capacities_set_at_zero),
    Relation("brief-peak", profiles.with_a_brief_peak),
)
