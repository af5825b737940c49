"""Whether a trace of SimGrid's, or of ours, lacks its end. A whole one destroys each container."""

from __future__ import annotations

from collections.abc import Mapping

from smpi_repro.base.errors import excerpt
from smpi_repro.case.options import is_on
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.scan import Defect
from smpi_repro.simgrid.options import options_in_header

KEEPS_CONTAINERS = "tracing/disable-destroy"


def missing_end(trace: PajeFile, options: Mapping[str, str]) -> Defect | None:
    if trace.is_cut_off or is_on(options.get(KEEPS_CONTAINERS, "no")) or _is_a_drawing(trace):
        return None
    _root, *containers = trace.hierarchy.containers
    left = [container for container in containers if container.destroyed is None]
    if not left:
        return None
    message = f"the trace is cut off here: it never reaches the end of {excerpt(left[-1].name)}"
    options_are_known = KEEPS_CONTAINERS in options or options_in_header(trace.comments)
    is_certain = options_are_known or trace.hierarchy.destructions
    return Defect("cut-off" if is_certain else "maybe-cut-off", trace.lines, message)


def _is_a_drawing(trace: PajeFile) -> bool:
    """SimGrid can also write a platform alone, with no ranks and no simulation."""
    return trace.end == 0 and all(type_.name != "MPI" for type_ in trace.hierarchy.types)
