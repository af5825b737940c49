"""Our grammar of numbers, against the C library's."""

import ctypes
import math

from hypothesis import example, given, settings
from hypothesis import strategies as st

from smpi_repro.base.numbers import in_full, leading_number, number

LIBC = ctypes.CDLL(None)
LIBC.strtod.restype = ctypes.c_double
PIECES = [*"0129.eE+-_, f", "0x", "0X", "p", "inf", "nan", "Gf", "\N{MINUS SIGN}", "\u0663"]


def strtod(text):
    buffer, end = ctypes.create_string_buffer(text.encode()), ctypes.c_char_p()
    value = LIBC.strtod(buffer, ctypes.byref(end))
    return None if end.value.decode() == text else value, end.value.decode()


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
@example("2,5Gf")
@example("1_000")
@example("0X.8p1")
def test_a_text_is_read_as_strtod_reads_it(text):
    value, rest = strtod(text)
    assert repr(leading_number(text)) == repr((value, rest))
    assert repr(number(text)) == repr(math.nan if value is None or rest.strip() else value)


@given(st.floats(allow_nan=False))
def test_a_number_in_full_is_read_back_unchanged(value):
    assert strtod(in_full(value)) == (value, "")
