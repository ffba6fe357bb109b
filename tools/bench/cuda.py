# SPDX-License-Identifier: MIT
"""The first GPU, through the driver's API: memory, copies and streams, in its primary context."""

import ctypes
import functools
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from . import clocks
from .race import Race, Skip
from .reference import Array, Signal

NON_BLOCKING = 1
L2_CACHE_SIZE, CAPABILITY_MAJOR, CAPABILITY_MINOR = 38, 75, 76
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
NAN_BITS = 0x7FC00000

POINTER, ADDRESS = c_void_p, c_uint64
PARAMETERS: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuGetErrorString": [c_int, POINTER],
    "cuDeviceGet": [POINTER, c_int],
    "cuDeviceGetName": [POINTER, c_int, c_int],
    "cuDeviceGetPCIBusId": [POINTER, c_int, c_int],
    "cuDeviceGetAttribute": [POINTER, c_int, c_int],
    "cuDevicePrimaryCtxRetain": [POINTER, c_int],
    "cuCtxSetCurrent": [POINTER],
    "cuCtxSynchronize": [],
    "cuMemGetInfo_v2": [POINTER, POINTER],
    "cuMemAlloc_v2": [POINTER, c_size_t],
    "cuMemFree_v2": [ADDRESS],
    "cuMemsetD32_v2": [ADDRESS, c_uint, c_size_t],
    "cuMemcpyHtoD_v2": [ADDRESS, POINTER, c_size_t],
    "cuMemcpyDtoH_v2": [POINTER, ADDRESS, c_size_t],
    "cuMemcpyDtoD_v2": [ADDRESS, ADDRESS, c_size_t],
    "cuMemcpyHtoDAsync_v2": [ADDRESS, POINTER, c_size_t, POINTER],
    "cuMemcpyDtoHAsync_v2": [POINTER, ADDRESS, c_size_t, POINTER],
    "cuStreamCreate": [POINTER, c_uint],
    "cuStreamSynchronize": [POINTER],
    "cuModuleLoadData": [POINTER, c_char_p],
    "cuModuleGetFunction": [POINTER, POINTER, c_char_p],
    "cuModuleGetGlobal_v2": [POINTER, POINTER, POINTER, c_char_p],
    "cuFuncSetAttribute": [POINTER, c_int, c_int],
    "cuLaunchKernel": [POINTER, *[c_uint] * 7, POINTER, POINTER, POINTER],
}


class Gpu:
    def __init__(self) -> None:
        device, self.context = c_int(), c_void_p()
        try:
            self.driver = ctypes.CDLL("libcuda.so.1")
            for function, parameters in PARAMETERS.items():
                getattr(self.driver, function).argtypes = parameters
            self.call("cuInit", 0)
            self.call("cuDeviceGet", byref(device), 0)
        except (OSError, RuntimeError) as error:
            raise Skip(f"no GPU: {error}") from None
        self.call("cuDevicePrimaryCtxRetain", byref(self.context), device)
        self.call("cuCtxSetCurrent", self.context)
        name, bus_id = ctypes.create_string_buffer(256), ctypes.create_string_buffer(32)
        self.call("cuDeviceGetName", name, len(name), device)
        self.call("cuDeviceGetPCIBusId", bus_id, len(bus_id), device)
        clocks.watch_gpu(name.value.decode(), bus_id.value)

        def attribute(number: int) -> int:
            value = c_int()
            self.call("cuDeviceGetAttribute", byref(value), number, device)
            return value.value

        self.cache_bytes = attribute(L2_CACHE_SIZE)
        self.architecture = 10 * attribute(CAPABILITY_MAJOR) + attribute(CAPABILITY_MINOR)
        self.stream, self.other_stream = c_void_p(), c_void_p()
        for stream in self.stream, self.other_stream:
            self.call("cuStreamCreate", byref(stream), NON_BLOCKING)

    def call(self, function: str, *arguments: Any) -> None:
        assert function in PARAMETERS
        result = getattr(self.driver, function)(*arguments)
        if result:
            text = c_char_p()
            self.driver.cuGetErrorString(result, byref(text))
            raise RuntimeError(f"{function}: {(text.value or b'error').decode()} ({result})")

    def frames_that_fit(self, frames: int, bytes_per_frame: int) -> int:
        """Halves a job until it fits in the memory that is free."""
        free, total = c_size_t(), c_size_t()
        self.call("cuMemGetInfo_v2", byref(free), byref(total))
        while frames * bytes_per_frame > free.value:
            frames //= 2
        return frames


@functools.cache
def gpu() -> Gpu:
    """Raises Skip if there is none."""
    return Gpu()


@functools.cache
def module(path: Path) -> c_void_p:
    handle = c_void_p()
    gpu().call("cuModuleLoadData", byref(handle), path.read_bytes())
    return handle


def launcher(
    module: c_void_p,
    name: str,
    blocks: int,
    threads: int,
    *arguments: c_uint64 | c_uint,
    shared_bytes: int = 0,
) -> Callable[[], None]:
    """It reads the arguments' values at each launch."""
    kernel, shape = c_void_p(), (blocks, 1, 1, threads, 1, 1, shared_bytes)
    gpu().call("cuModuleGetFunction", byref(kernel), module, name.encode())
    if shared_bytes:
        gpu().call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes)
    pointers = (c_void_p * len(arguments))(*map(ctypes.addressof, arguments))

    def launch(kept_alive: object = arguments) -> None:
        gpu().call("cuLaunchKernel", kernel, *shape, gpu().stream, pointers, None)

    return launch


class DeviceArray:
    """Frames in the GPU's memory. It does not own them."""

    def __init__(self, address: int, frames: int, channels: int, dtype: Any) -> None:
        self.address, self.shape, self.dtype = address, (frames, channels), np.dtype(dtype)
        self.frame_bytes = channels * self.dtype.itemsize
        self.nbytes = frames * self.frame_bytes

    @classmethod
    def allocate(cls, race: Race, frames: int, channels: int, dtype: Any) -> "DeviceArray":
        address = c_uint64()
        gpu().call("cuMemAlloc_v2", byref(address), cls(0, frames, channels, dtype).nbytes)
        race.cleanup.callback(gpu().driver.cuMemFree_v2, address)
        return cls(address.value, frames, channels, dtype)

    def part(self, first: int, frames: int) -> "DeviceArray":
        assert first + frames <= len(self)
        address = self.address + first * self.frame_bytes
        return DeviceArray(address, frames, self.shape[1], self.dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, frames: slice) -> Array:
        """Copies those frames to the host. Any thread may call it."""
        low, high, _ = frames.indices(len(self))
        part = self.part(low, high - low)
        host = np.empty(part.shape, self.dtype)
        gpu().call("cuCtxSetCurrent", gpu().context)
        gpu().call("cuMemcpyDtoH_v2", host.ctypes.data, part.address, part.nbytes)
        return host

    def repeat(self, period: Array) -> None:
        """Fills the array with repeats of `period`."""
        assert period.dtype == self.dtype and period.flags.c_contiguous
        done = min(period.nbytes, self.nbytes)
        gpu().call("cuMemcpyHtoD_v2", self.address, period.ctypes.data, done)
        while done < self.nbytes:
            more = min(done, self.nbytes - done)
            gpu().call("cuMemcpyDtoD_v2", self.address + done, self.address, more)
            done += more
        gpu().call("cuCtxSynchronize")

    def set_words(self, bits: int) -> None:
        gpu().call("cuMemsetD32_v2", self.address, bits, self.nbytes // 4)
        gpu().call("cuCtxSynchronize")


def after_zeros(race: Race, zeros: int, input: Signal, frames: int, room: int) -> DeviceArray:
    """One complex channel that begins `zeros` frames late, in an array of `room` more."""
    array = DeviceArray.allocate(race, zeros + room, 1, np.complex64)
    array.set_words(0)
    array.part(zeros, frames).repeat(input.period())
    return array


def upload(race: Race, input: Signal, frames: int) -> DeviceArray:
    period = input.period()
    array = DeviceArray.allocate(race, frames, input.channels, period.dtype)
    array.repeat(period)
    return array
