# SPDX-License-Identifier: MIT
"""Overlap-save in one kernel on cuFFTDx, in the fastest of the shapes that it was built for."""

from collections.abc import Callable
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np

from ..cuda import DeviceArray, after_zeros, gpu, launcher, module
from ..ours import DeviceJob
from ..race import Candidate, Skip, least_seconds

# The size, elements for each thread, and bytes of shared memory.
Shape = tuple[int, int, int]


def _shapes(kernels: c_void_p) -> list[Shape]:
    address, size = c_uint64(), c_size_t()
    gpu().call("cuModuleGetGlobal_v2", byref(address), byref(size), kernels, b"shapes")
    table = DeviceArray(address.value, size.value // 12, 3, np.uint32)[:]
    return [tuple(row) for row in table.tolist()]


def candidate(job: DeviceJob) -> Candidate:
    """For one complex channel."""
    race, frames, overlap = job.race, len(job.input), len(job.filter.taps) - 1
    path = race.options.build / "bench" / f"cufftdx-peer-{gpu().architecture}.cubin"
    if not path.exists():
        raise Skip(f"make bench builds {path.name}, with nvcc and nvidia-mathdx")
    kernels = module(path)
    shapes = [shape for shape in _shapes(kernels) if shape[0] >= 2 * overlap]
    room = frames + max(shapes)[0]
    input = after_zeros(race, overlap, job.signal, frames, room)
    output = DeviceArray.allocate(race, room, 1, np.complex64)

    def prepare(shape: Shape) -> Callable[[], None]:
        size, elements, shared_bytes = shape
        spectrum = DeviceArray.allocate(race, size, 1, np.complex64)
        spectrum.repeat((np.fft.fft(job.filter.taps, size) / size).astype(np.complex64))
        launch = launcher(
            kernels,
            f"convolve_{size}_{elements}",
            -(-frames // (size - overlap)),
            size // elements,
            *(c_uint64(array.address) for array in (output, input, spectrum)),
            c_uint(overlap),
            shared_bytes=shared_bytes,
        )

        def run() -> None:
            launch()
            gpu().call("cuStreamSynchronize", gpu().stream)

        return run

    best = min(shapes, key=lambda shape: least_seconds(prepare(shape)))
    return job.candidate(prepare(best), output, f"transforms of {best[0]}, {best[1]} a thread")
