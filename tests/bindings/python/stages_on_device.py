# SPDX-License-Identifier: MIT
"""Checks rates and channels in device memory against the CPU's results, for any array library."""

from collections.abc import Callable
from typing import Any

import dmaring
import numpy as np

from support import Array
from support.reference import rms

RATE = 1000
TABLE = np.random.default_rng(6).standard_normal((3, 9))
# The input's type, its shape with -1 for time, and the options.
CASES: dict[str, tuple[str, tuple[int, ...], dict[str, Any]]] = {
    "rows resampled": ("float32", (3, -1), {"out_rate": 441, "highpass": 50}),
    "columns resampled": ("complex128", (-1, 2), {"out_rate": 1500}),
    "sub-bands": ("complex64", (-1,), {"channelize": 16}),
    "sub-bands of columns": ("float64", (-1, 2), {"channelize": 8, "subbands": [3, 1]}),
    "spectrometer": ("complex64", (2, -1), {"channelize": 8, "integrate": 20, "gain": 6}),
    "taps for each channel": ("float32", (2, 3, -1), {"channel_taps": TABLE}),
    "beam": ("float32", (3, -1), {"channel_taps": TABLE, "sum": True, "out_rate": 250}),
}


def assert_same(y: Array, expected: Array) -> None:
    assert (y.shape, y.dtype) == (expected.shape, expected.dtype)
    assert rms((y - expected).ravel()) <= 1e-5 * rms(expected.ravel())


def check_on_device(
    case: str, frames: int, put: Callable[[Array], Any], get: Callable[[Any], Array]
) -> None:
    """`get` must refuse an array that is not on the device."""
    dtype, shape, options = CASES[case]
    axis = shape.index(-1)
    size = [frames if length < 0 else length for length in shape]
    real, imaginary = np.random.default_rng(7).standard_normal((2, *size))
    host = (real + 1j * imaginary if dtype.startswith("complex") else real).astype(dtype)
    x = put(host)
    expected = dmaring.filter(host, RATE, axis=axis, engine="cpu", **options)
    assert_same(get(dmaring.filter(x, RATE, axis=axis, **options)), expected)
    if axis == len(shape) - 1:
        with dmaring.Filter(RATE, zero_phase=True, pad="reflect", **options) as stream:
            pieces = stream.run([x[..., :7], x[..., 7 : frames // 2], x[..., frames // 2 :]])
            assert_same(np.concatenate([get(piece) for piece in pieces], axis=-1), expected)
            assert stream.info.engine == "gpu"
    assert np.array_equal(get(x), host)
