"""What a trace of SimGrid's, or of ours, tells of the run that made it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from smpi_repro.base.errors import excerpt
from smpi_repro.paje.reader import PajeFile
from smpi_repro.paje.scan import Defect
from smpi_repro.simgrid.options import Options

DEFAULT_DECIMALS = 6

_RANK = re.compile(r"rank-([0-9]{1,9})")


def options_in_header(comments: Iterable[str]) -> Options:
    """Releases before 4.1 write their command line at the top of the trace, and so do we."""
    command = " ".join(comment for comment in comments if comment.startswith("#["))
    return Options(dict(re.findall(r"--cfg=([^\s:]+):(\S+)", command)))


def release_in_header(comments: Iterable[str]) -> str | None:
    """From SimGrid's "using SimGrid-3.32.0", or from our own "solver of SimGrid 3.32"."""
    pattern = r"(?:using SimGrid-|solver of SimGrid )(\d+\.\d+(?:\.[1-9]\d*)?)"
    found = re.search(pattern, "\n".join(comments))
    return found[1] if found else None


def rank_number(container: str) -> int | None:
    found = _RANK.fullmatch(container)
    return int(found[1]) if found else None


def missing_end(trace: PajeFile, options: Options, *, are_all_known: bool) -> Defect | None:
    """A whole trace destroys each container, unless an option keeps them."""
    if trace.is_cut_off or options.keeps_containers or _is_a_drawing(trace):
        return None
    _root, *containers = trace.hierarchy.containers
    left = [container for container in containers if container.destroyed is None]
    if not left:
        return None
    message = f"the trace is cut off here: it never reaches the end of {excerpt(left[-1].name)}"
    is_certain = are_all_known or trace.hierarchy.destructions
    return Defect("cut-off" if is_certain else "maybe-cut-off", trace.lines, message)


def _is_a_drawing(trace: PajeFile) -> bool:
    """SimGrid can also write a platform alone, with no ranks and no simulation."""
    return trace.end == 0 and all(type_.name != "MPI" for type_ in trace.hierarchy.types)
