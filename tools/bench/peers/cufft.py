# SPDX-License-Identifier: MIT
"""Batched overlap-save on cuFFT: transform overlapping rows, multiply, transform back, discard."""

import ctypes
import functools
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from ctypes import byref, c_int, c_uint, c_uint64
from typing import Any

import numpy as np

from ..cuda import DeviceArray, after_zeros, gpu, launcher, module
from ..ours import DeviceJob
from ..race import Candidate, Skip, least_seconds

C2C, FORWARD, INVERSE = 0x29, -1, 1
THREADS = 256
SIZES_TRIED = 6


@functools.cache
def _library() -> ctypes.CDLL:
    for version in 12, 11, 10:
        for folder in "", os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/lib64/":
            with suppress(OSError):
                return ctypes.CDLL(f"{folder}libcufft.so.{version}")
    raise Skip("cuFFT (libcufft.so) is not installed")


def _call(function: str, *arguments: Any) -> None:
    if result := getattr(_library(), function)(*arguments):
        raise RuntimeError(f"{function} failed with error {result}")


def _plan(plans: ExitStack, size: int, distance: int, batch: int) -> c_int:
    plan, n = c_int(), byref(c_int(size))
    _call("cufftPlanMany", byref(plan), 1, n, n, 1, distance, n, 1, size, C2C, batch)
    plans.callback(_library().cufftDestroy, plan)
    _call("cufftSetStream", plan, gpu().stream)
    return plan


class OverlapSave:
    """For one complex channel, and an odd number of taps."""

    def __init__(self, job: DeviceJob) -> None:
        race, self.job, self.frames = job.race, job, len(job.input)
        _library()
        path = race.options.build / "bench" / "cufft-peer.ptx"
        if not path.exists():
            raise Skip("its two kernels need nvcc")
        self.module = module(path)
        self.overlap = len(job.filter.taps) - 1
        smallest = max(1 << (2 * self.overlap - 1).bit_length(), 2 * THREADS)
        self.sizes = [smallest << i for i in range(SIZES_TRIED)]

        # The last batch may run past the end of the stream.
        room = self.frames + self.sizes[-1] + gpu().cache_bytes // 8
        self.input = after_zeros(race, self.overlap, job.signal, self.frames, room)
        self.output = DeviceArray.allocate(race, room, 1, np.complex64)
        self.rows = DeviceArray.allocate(race, 2 * room, 1, np.complex64)

    def _prepare(self, plans: ExitStack, size: int, batch_bytes: int) -> Callable[[], None]:
        step = size - self.overlap
        rows = -(-self.frames // step)
        batch = min(rows, max(batch_bytes // 8 // size, 1)) if batch_bytes else rows
        forward, inverse = _plan(plans, size, step, batch), _plan(plans, size, size, batch)
        spectrum = DeviceArray.allocate(self.job.race, size, 1, np.complex64)
        spectrum.repeat((np.fft.fft(self.job.filter.taps, size) / size).astype(np.complex64))

        work, out = c_uint64(self.rows.address), c_uint64()
        grid, row_bits = (batch * size // 2 // THREADS, THREADS), c_uint(size.bit_length() - 2)
        taps, overlap = c_uint64(spectrum.address), c_uint(self.overlap // 2)
        multiply = launcher(self.module, "multiply", *grid, work, taps, row_bits)
        discard = launcher(self.module, "discard", *grid, out, work, row_bits, overlap)

        def run() -> None:
            for offset in range(0, 8 * self.frames, 8 * batch * step):
                _call("cufftExecC2C", forward, c_uint64(self.input.address + offset), work, FORWARD)
                multiply()
                _call("cufftExecC2C", inverse, work, work, INVERSE)
                out.value = self.output.address + offset
                discard()
            gpu().call("cuStreamSynchronize", gpu().stream)

        return run

    def _seconds(self, shape: tuple[int, int]) -> float:
        with ExitStack() as plans:
            return least_seconds(self._prepare(plans, *shape))

    def _fastest(self, shapes: list[tuple[int, int]]) -> Candidate:
        size, batch_bytes = min(shapes, key=self._seconds)
        run = self._prepare(self.job.race.cleanup, size, batch_bytes)
        batches = f", in batches of {batch_bytes >> 20} MiB" if batch_bytes else ""
        return self.job.candidate(run, self.output, f"transforms of {size}{batches}")

    def in_one_batch(self) -> Candidate:
        return self._fastest([(size, 0) for size in self.sizes])

    def in_cache(self) -> Candidate:
        """In batches so small that the rows stay in the GPU's cache between the launches."""
        cache = gpu().cache_bytes
        return self._fastest([(size, cache // part) for size in self.sizes[1:4] for part in (2, 4)])
