# SPDX-License-Identifier: MIT
"""Adapters for arrays in host memory and on a GPU, from NumPy, CuPy, PyTorch and the like."""

import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _dlpack


@dataclass(frozen=True)
class Memory:
    """Rows of samples, in one of the two layouts that the C library takes."""

    address: int
    frames: int
    frame_bytes: int  # from one frame to the next
    plane_bytes: int  # 0 if interleaved
    owner: object

    def at(self, frame: int) -> int:
        return self.address + frame * self.frame_bytes


def _namespace(array: Any) -> Any:
    for name, kind in (("torch", "Tensor"), ("cupy", "ndarray")):
        if name in sys.modules and isinstance(array, getattr(sys.modules[name], kind)):
            return sys.modules[name]
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    return np if isinstance(array, np.ndarray) else None  # NumPy 1 has no such method


def _working_type(array: Any) -> str:
    """The floating type that holds the array's values. Integers are not scaled."""
    name = getattr(array.dtype, "name", None) or str(array.dtype).rpartition(".")[2]
    if name in ("bool", "int8", "uint8", "int16", "uint16", "float16", "bfloat16", "float32"):
        return "float32"
    if name in ("complex32", "complex64"):
        return "complex64"
    if name.startswith(("int", "uint", "float", "complex")):
        return "complex128" if name.startswith("complex") else "float64"
    raise TypeError(f"only numbers can be filtered, and the array holds {name}")


class Host:
    gpu: int | None = None
    xp: Any = np

    def __init__(self, library: Any = None) -> None:
        self._library = library

    def current(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def unwrap(self, array: Any) -> Any:
        return np.from_dlpack(array) if self._library else np.asarray(array)

    def wrap(self, result: Any) -> Any:
        """Converts a result to the array type that unwrap() was given."""
        return self._library.from_dlpack(result) if self._library else result

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return np.empty(shape, dtype)

    def empty_rows(self, channels: int, frames: int, dtype: str, interleaved: bool) -> Any:
        """An array of shape (channels, frames), in either layout."""
        if interleaved:
            return self.empty((frames, channels), dtype).T
        return self.empty((channels, frames), dtype)

    def _locate(self, rows: Any) -> tuple[int, tuple[int, int], object]:
        return rows.ctypes.data, rows.strides, rows

    def memory(self, rows: Any) -> Memory | None:
        """The layout of a (channels, frames) array, or None if the C library needs a copy."""
        dtype = _working_type(rows)
        if rows.dtype != getattr(self.xp, dtype):
            return None
        (channels, frames), sample_bytes = rows.shape, np.dtype(dtype).itemsize
        address, (down, along), owner = self._locate(rows)
        if address % np.dtype(dtype).alignment:
            return None
        if (channels == 1 or down == sample_bytes) and along == channels * sample_bytes:
            return Memory(address, frames, along, 0, owner)
        is_planar = down >= frames * sample_bytes and down % sample_bytes == 0
        if (frames <= 1 or along == sample_bytes) and (channels == 1 or is_planar or not frames):
            return Memory(address, frames, sample_bytes, down if channels > 1 else 0, owner)
        return None

    def room(self, rows: Any) -> Memory:
        """As memory(), for an array from empty(), which never needs a copy."""
        memory = self.memory(rows)
        assert memory is not None
        return memory

    def readable(self, rows: Any) -> Memory:
        """As memory(), but copies the array if it must."""
        if memory := self.memory(rows):
            return memory
        copy = self.empty(tuple(rows.shape), _working_type(rows))
        copy[...] = rows
        return self.room(copy)


class Device(Host):
    def __init__(self, array: Any, library: Any, gpu: int) -> None:
        super().__init__()
        self.xp, self.gpu, self._device = library, gpu, array.device

    def current(self) -> AbstractContextManager[Any]:
        """CuPy and PyTorch export only the arrays of their current device."""
        if self.xp.__name__ == "torch":
            return self.xp.cuda.device(self._device)  # type: ignore[no-any-return]
        return self.xp.cuda.Device(self.gpu) if self.xp.__name__ == "cupy" else nullcontext()

    def unwrap(self, array: Any) -> Any:
        return array

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        where = {} if self.xp.__name__ == "cupy" else {"device": self._device}
        return self.xp.empty(shape, dtype=getattr(self.xp, dtype), **where)

    def _locate(self, rows: Any) -> tuple[int, tuple[int, int], object]:
        return _dlpack.locate(rows)


def place_of(array: Any) -> tuple[Host, Any, str]:
    """The array's adapter, the unwrapped array, and the type that it is filtered as."""
    if hasattr(array, "apply_function"):
        raise TypeError(
            f"only arrays can be filtered, not MNE's {type(array).__name__}. Call its"
            " apply_function(dmaring.mne.filter, sfreq=..., l_freq=..., h_freq=...)"
        )
    if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
        raise ValueError("a masked array's hidden values would be filtered too: use .filled()")
    library = _namespace(array) if hasattr(array, "__dlpack_device__") else np
    if getattr(array, "requires_grad", False):
        raise ValueError("the filter has no gradient: give it tensor.detach()")
    if hasattr(array, "resolve_neg"):  # DLPack cannot carry PyTorch's lazy negation or conjugation
        array = array.resolve_conj().resolve_neg()
    kind, number = (_dlpack.HOST_DEVICES[0], 0) if library is np else array.__dlpack_device__()
    if kind in _dlpack.HOST_DEVICES:
        place = Host(None if library is np else library or np)
    elif kind in _dlpack.CUDA_DEVICES and library:
        place = Device(array, library, number)
    else:
        raise TypeError(
            f"a {type(array).__name__} on DLPack device type {int(kind)} cannot be filtered."
            " Give an array in the host's memory, or one of CuPy or PyTorch on an NVIDIA GPU"
        )
    array = place.unwrap(array)
    if not array.ndim:
        raise ValueError("the array is one number, and has no axis to filter")
    return place, array, _working_type(array)
