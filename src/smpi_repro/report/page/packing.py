"""Arrays as compact text for the page. scripts/data.js reads them back."""

from __future__ import annotations

import json
import math
import zlib
from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smpi_repro.base.records import record
from smpi_repro.paje.tokens import Floats

Data = dict[str, Any]  # what JSON can hold

_WHOLE_TYPES = (np.int8, np.int16, np.int32)


def packed(values: NDArray[Any], *, as_differences: bool = False) -> Data:
    """Whole numbers get the narrowest type that holds them."""
    if as_differences:
        values = np.diff(values, prepend=0)
    if values.dtype.kind == "i":
        greatest = max(values.max(initial=0), -values.min(initial=0))
        fitting = (type_ for type_ in _WHOLE_TYPES if greatest <= np.iinfo(type_).max)
        values = values.astype(next(fitting, np.float64))
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    # All the first bytes, then all the second ones: the high ones hardly vary, and so shrink.
    planes = values.view(np.uint8).reshape(-1, values.itemsize).T.tobytes()
    return {
        "packed": b64encode(zlib.compress(planes, 4)).decode(),
        "type": values.dtype.name,
        "asDifferences": as_differences,
    }


def size_of(data: object) -> int:
    return len(json.dumps(data))


@record
class Clock:
    """The page holds a time as a whole number of ticks from `start`."""

    start: float
    end: float
    tick: float

    @staticmethod
    def over(start: float, end: float, digits: int) -> Clock:
        """A tick is a power of ten, so that round times stay round."""
        power = max(math.ceil(math.log10(end - start)) - digits, -300)
        return Clock(start, end, 10.0**power)

    def ticks(self, times: Floats) -> NDArray[np.int64]:
        within = times.clip(self.start, self.end)
        return np.asarray(np.rint((within - self.start) / self.tick), np.int64)
