"""What a rank writes as it ends: a line of figures, and then a line for each kind of loss."""

from __future__ import annotations

from dataclasses import field
from pathlib import Path

from smpi_repro.base.numbers import number
from smpi_repro.base.records import record
from smpi_repro.intake.events.losses import Loss, Occurrences


@record
class Summary:
    end_time: float
    has_finalized: bool = True
    needs_pairing: bool = True
    surplus: int = 0  # sends less receives
    seconds_of_polling: float = 0
    seconds_tied: float = 0  # in pauses that are as long as this platform made them
    losses: list[Occurrences] = field(default_factory=list)

    def __str__(self) -> str:
        ending = "finalized" if self.has_finalized else "unfinalized"
        state = "unpaired" if self.needs_pairing else "paired"
        polling, tied = self.seconds_of_polling, self.seconds_tied
        first = f"{self.end_time!r} {ending} {state} {self.surplus} {polling!r} {tied!r}\n"
        return first + "".join(f"{it.call} {it.loss.value} {it.calls}\n" for it in self.losses)


def read_summaries(folder: Path, ranks: int) -> dict[int, Summary]:
    """Of the ranks that came to their end."""
    paths = {rank: folder / f"{rank}.summary" for rank in range(ranks)}
    return {rank: _read(it) for rank, it in paths.items() if it.exists() and it.stat().st_size}


def _read(path: Path) -> Summary:
    first, *others = (line.split() for line in path.read_text(encoding="ascii").splitlines())
    end_time, ending, state, surplus, polling, tied = first
    return Summary(
        number(end_time),
        has_finalized=ending == "finalized",
        needs_pairing=state != "paired",
        surplus=int(surplus),
        seconds_of_polling=number(polling),
        seconds_tied=number(tied),
        losses=[Occurrences(call, Loss(loss), int(count)) for call, loss, count in others],
    )
