"""A test that passes, although the library that it calls writes past the array."""

import ctypes


def test_smooth() -> None:
    values = (ctypes.c_double * 10000)(8)
    ctypes.CDLL("./libsmooth.so").smooth(values, len(values))
    assert values[1] == 4
