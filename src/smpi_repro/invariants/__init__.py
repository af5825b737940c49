"""Invariants: functions from evidence to a finding."""

from importlib import import_module

# Importing a module registers its invariants, and results list them in this order.
for _module in (
    "completion",
    "capacity",
    "work",
    "traffic",
    "stated",
    "structure",
    "tracing",
    "timing",
    "solver",
    "possible",
    "matches_model",
    "relations",
):
    import_module(f"{__name__}.{_module}")
