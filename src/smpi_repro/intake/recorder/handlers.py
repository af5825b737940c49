"""The part of the recorder's C++ that SMPI and real libraries share."""

from pathlib import Path

NATIVE = Path(__file__).with_name("native")
HANDLERS = tuple(sorted(NATIVE.glob("*.hpp")))
