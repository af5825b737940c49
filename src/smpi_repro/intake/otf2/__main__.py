"""ANCHOR FOLDER: leave there the archive's events, and the run or the error that they came to."""

from __future__ import annotations

import pickle
import sys
from pathlib import Path

from smpi_repro.base.errors import SmpiReproError
from smpi_repro.intake.otf2 import OUTCOME_FILE
from smpi_repro.intake.otf2.translation import translate

if __name__ == "__main__":
    anchor, folder = map(Path, sys.argv[1:])
    try:
        outcome: object = translate(anchor, folder)
    except (SmpiReproError, OSError) as error:
        outcome = error
    (folder / OUTCOME_FILE).write_bytes(pickle.dumps(outcome))
