# SPDX-License-Identifier: MIT
"""Filters arrays in the memory of the fake libcuda, as a strict DLPack library offers them.

It runs in its own process, with the fake on the library path. It says nothing of any real GPU.
"""

import ctypes
import math
import sys
from typing import Any

import dmaring
import numpy as np
from numpy import complex64, complex128, float32, float64, moveaxis

from stages_on_device import CASES, check_on_device
from support.reference import assert_within_bound

# This module is also the arrays' namespace.
__all__ = ["complex64", "complex128", "empty", "float32", "float64", "moveaxis"]

cuda = ctypes.CDLL("libcuda.so.1")
allocated_bytes: list[int] = []


class DeviceArray(np.ndarray[Any, Any]):
    def __array_namespace__(self, **_: Any) -> Any:
        return sys.modules[__name__]

    def __dlpack_device__(self) -> Any:
        return 2, 0

    def __dlpack__(self, *, stream: Any = None, **version: Any) -> Any:
        assert stream == 1, "the work is on the legacy default stream"
        if version and sys.argv[1] == "unversioned":
            raise TypeError("unexpected keyword argument 'max_version'")
        return np.asarray(self).__dlpack__(**version)


def empty(shape: tuple[int, ...], dtype: Any, device: Any = None) -> DeviceArray:
    address, size = ctypes.c_uint64(), math.prod(shape) * np.dtype(dtype).itemsize
    assert cuda.cuMemAlloc(ctypes.byref(address), ctypes.c_size_t(max(size, 1))) == 0
    allocated_bytes.append(size)
    return DeviceArray(shape, dtype, (ctypes.c_char * size).from_address(address.value))


def put(host: Any) -> DeviceArray:
    array = empty(host.shape, host.dtype)
    array[...] = host
    return array


def get(array: Any) -> Any:
    assert isinstance(array, DeviceArray)
    return np.asarray(array)


def main() -> None:
    context = ctypes.c_void_p()
    assert cuda.cuInit(0) == 0 == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert cuda.cuCtxSetCurrent(context) == 0
    taps = dmaring.design(1000, lowpass=100)
    for dtype, shape, axis in ((float32, (3, 9000), 1), (complex128, (9000, 2), 0)):
        x = empty(shape, dtype)
        x[...] = np.random.default_rng(3).standard_normal(shape)
        columns = np.asarray(moveaxis(x, axis, 0))
        allocated_bytes.clear()
        y = dmaring.filter(x, taps=taps, axis=axis)
        assert isinstance(y, DeviceArray) and sum(allocated_bytes) < 1.1 * x.nbytes
        result = np.asarray(moveaxis(y, axis, 0))
        assert_within_bound(result, columns, taps, zero_phase=True, pad="reflect")

        rows = moveaxis(x, axis, 1)
        with dmaring.Filter(taps=taps, decimate=3) as stream:
            pieces = stream.run([rows[:, :50], rows[:, 50:5000], rows[:, 5000:]])
            assert_within_bound(np.hstack([np.asarray(p) for p in pieces]).T, columns, taps, 3)
            assert stream.info.engine == "gpu"

        result = dmaring.filter(columns.copy(), taps=taps, axis=0, engine="gpu")
        assert_within_bound(result, columns, taps, zero_phase=True, pad="reflect")
    for case in CASES if sys.argv[1] == "versioned" else ():
        check_on_device(case, 1001, put, get)
    print("filtered")


if __name__ == "__main__":
    main()
