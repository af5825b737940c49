"""What the name of an MPI function tells, where its events do not."""

from __future__ import annotations

import re
from functools import cache

from smpi_repro.intake.events.losses import Loss


def _named(names: str) -> frozenset[str]:
    return frozenset(f"MPI_{name}" for name in names.split())


INITS = _named("Init Init_thread")
FINALIZE = "MPI_Finalize"
EXCHANGES = _named("Sendrecv Sendrecv_replace")
BLOCKING_SENDS = _named("Send Rsend Ssend")
BLOCKING_RECEIVES = _named("Recv") | EXCHANGES
BUFFERED_SENDS = _named("Bsend Ibsend")
SYNCHRONOUS_SENDS = _named("Ssend Issend")
WAITS = _named("Wait Waitall Waitany Waitsome")
CHOICES = _named("Waitany Waitsome Testany Testsome")
TESTS = _named("Test Testall Testany Testsome Request_get_status")
POLLS = TESTS | _named("Iprobe Improbe")
PROBES = _named("Probe Mprobe")

# Those that involve other ranks or a disk, so that a call with no events has lost something.
# A send or a receive is not among them: it has none if its peer is MPI_PROC_NULL.
_LOSSES = {
    r"File_.*": Loss.FILES,
    r"[BS]send_init": Loss.AS_STANDARD,  # MPI_Start does not tell the mode
    r"Win_(lock.*|post|start|complete|wait|test)": Loss.LOCKED,
    r"I?(neighbor_.*|barrier|bcast|(all)?(gather|reduce|toall)[vw]?|scatterv?|(ex)?scan)"
    r"|I?(reduce_scatter.*|mrecv)|Isendrecv.*|P(send|recv)_init|Win_(fence|create.*|allocate.*)"
    r"|Comm_(i?dup.*|split.*|create|create_group|spawn.*|accept|connect|join)|Intercomm_.*"
    r"|(Cart|Graph|Dist_graph)_(create.*|sub)": Loss.UNKNOWN,
}


@cache
def loss_without_events(function: str) -> Loss | None:
    name = function.removeprefix("MPI_")
    fitting = (loss for it, loss in _LOSSES.items() if re.fullmatch(it, name, re.IGNORECASE))
    return next(fitting, None)
