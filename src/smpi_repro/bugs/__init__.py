"""SimGrid's known bugs: a folder for each root cause, and beside them the code that they share."""

from smpi_repro.bugs.bug import RootCause, cases_cured_by

__all__ = ["RootCause", "cases_cured_by"]
