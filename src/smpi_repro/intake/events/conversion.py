"""The ranks' events, to traces that the stock replayer takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from smpi_repro.base.errors import counted
from smpi_repro.base.records import record
from smpi_repro.case.manifest import Approximation
from smpi_repro.intake.events.collectives import Collectives
from smpi_repro.intake.events.losses import approximations
from smpi_repro.intake.events.one_sided import add_transfers
from smpi_repro.intake.events.pairing import Pairing, pair_messages
from smpi_repro.intake.events.summary import read_summaries
from smpi_repro.intake.events.tags import OwnTags
from smpi_repro.intake.events.threads import as_computations


@record
class Converted:
    traces: Sequence[bytes]  # by rank
    end_time: float  # of the last rank
    approximations: Sequence[Approximation]
    warnings: Sequence[str]
    seconds_of_polling: float  # of all ranks, which the traces have as waits
    seconds_tied: float  # the most that a rank pauses for as long as this platform made it
    # By rank, how the lines differ from the events, in a run that left no collective to us.
    dropped_lines: Mapping[int, Sequence[int]]
    added_lines: Mapping[int, Sequence[int]]


def convert(folder: Path, ranks: int, shares: Mapping[int, float] | None = None) -> Converted:
    """Every rank must have its summary. The files are rewritten, so this can be done once.

    `shares` has the cores that each rank's threads could count on; by default, one.
    """
    summaries = list(read_summaries(folder, ranks).values())
    assert len(summaries) == ranks
    paths = [folder / f"{rank}.events" for rank in range(ranks)]
    has_lone_end = sum(summary.surplus for summary in summaries) != 0
    needs_pairing = has_lone_end or any(summary.needs_pairing for summary in summaries)
    pairing = pair_messages(paths) if needs_pairing else Pairing()
    added_lines = add_transfers(paths, pairing.dropped_lines)
    collectives, own_tags = Collectives(folder), OwnTags()
    traces = []
    for rank, path in enumerate(paths):
        trace = as_computations(path.read_bytes(), shares[rank] if shares else 1)
        traces.append(collectives.put_into(own_tags.put_into(trace), rank))

    losses = [one for summary in summaries for one in summary.losses]
    warnings = []
    if unfinalized := sum(not summary.has_finalized for summary in summaries):
        warnings.append(f"{counted(unfinalized, 'rank')} ended without MPI_Finalize")
    return Converted(
        traces=traces,
        end_time=max(summary.end_time for summary in summaries),
        approximations=list(approximations([*losses, *pairing.losses, *collectives.losses])),
        warnings=warnings,
        seconds_of_polling=sum(summary.seconds_of_polling for summary in summaries),
        seconds_tied=max(summary.seconds_tied for summary in summaries),
        dropped_lines=pairing.dropped_lines,
        added_lines=added_lines,
    )
