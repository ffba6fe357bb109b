# SPDX-License-Identifier: MIT
"""CuPy's signal functions, with its memory pool and its cache of plans warm."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import signal

from .. import stages
from ..cuda import DeviceArray, after_zeros, gpu
from ..ours import DeviceJob, HostJob
from ..race import Candidate, Race, Skip
from ..reference import Array, Expected, Filter


def load(race: Race) -> tuple[Any, Any]:
    """The module, and oaconvolve. Its memory is given back when the race is over."""
    gpu()
    try:
        import cupy
    except ImportError as error:
        raise Skip(f"CuPy is not installed: {error}") from None
    from cupyx.scipy.signal import oaconvolve

    race.cleanup.callback(cupy.get_default_memory_pool().free_all_blocks)
    race.cleanup.callback(cupy.fft.config.get_plan_cache().clear)
    return cupy, oaconvolve


def _view(cupy: Any, array: DeviceArray) -> Any:
    memory = cupy.cuda.UnownedMemory(array.address, array.nbytes, array)
    return cupy.ndarray((len(array),), np.complex64, cupy.cuda.MemoryPointer(memory, 0))


def _on_device(
    job: DeviceJob, function: Callable[[], Any], expected: Expected, note: str
) -> Candidate:
    """`function` returns a new array of frames, which may go on after those expected."""

    def run() -> None:
        function()
        gpu().call("cuCtxSynchronize")

    def check() -> None:
        y = function()
        gpu().call("cuCtxSynchronize")
        assert y.flags.c_contiguous
        frames = min(len(y), expected.length)
        expected.check(DeviceArray(y.data.ptr, frames, y.size // len(y), y.dtype))

    return Candidate(run, check, job.samples, note)


def resident(job: DeviceJob) -> Candidate:
    cupy, oaconvolve = load(job.race)
    x, taps = _view(cupy, job.input), cupy.asarray(job.filter.taps.astype(np.complex64))
    return _on_device(job, lambda: oaconvolve(x, taps), job.reference, f"CuPy {cupy.__version__}")


def channelize(job: DeviceJob, stage: stages.Stage, subbands: stages.Repeating) -> Candidate:
    """Its frames end with a block's last sample, so the input is delayed to make them ours.

    Its sub-bands begin at 0 Hz, and stay in that order.
    """
    cupy, _ = load(job.race)
    from cupyx.signal import channelize_poly

    bands, frames = stage.ratio.denominator, len(job.input)
    x = _view(cupy, after_zeros(job.race, bands - 1, job.signal, frames, frames))[:frames]
    taps = cupy.asarray(stages.branches(stage).ravel().astype(np.complex64))
    expected = replace(subbands, values=np.fft.ifftshift(subbands.values, 1))
    return _on_device(job, lambda: channelize_poly(x, taps, bands).T, expected, "channelize_poly")


def resample(job: DeviceJob, ratio: Fraction) -> Candidate:
    """With the taps that Kaiser's formulas give for our response, and no margin."""
    cupy, _ = load(job.race)
    from cupyx.scipy.signal import resample_poly

    up, down = ratio.as_integer_ratio()
    stop = 1 / max(up, down)
    width = stop * (1 - stages.PASSED_SHARE)
    count, beta = signal.kaiserord(stages.ATTENUATION_DB, width)
    taps = signal.firwin(count | 1, stop - width / 2, window=("kaiser", beta))
    reach = len(taps) // up + 1
    expected = stages.repeating(
        job.signal,
        len(job.input) - reach,  # the last outputs see the end of the stream
        ratio,
        reach,
        lambda x: signal.resample_poly(x, up, down, window=taps),
    )
    x, window = _view(cupy, job.input), cupy.asarray(taps.astype(np.float32))
    note = f"resample_poly, {len(taps):,} taps"
    return _on_device(job, lambda: resample_poly(x, up, down, window=window), expected, note)


def host_to_host(
    race: Race, input: Array, output: Array, filter: Filter, chunks: int = 1
) -> Callable[[], None]:
    """Pinned ci16 to pinned cf32. With several chunks, the copies overlap the work."""
    cupy, oaconvolve = load(race)
    words, order, step = input.view(np.int16), len(filter.taps) - 1, filter.decimation
    length = -(-len(input) // chunks // step) * step
    raw = cupy.zeros((order + len(input), 2), np.int16)
    taps = cupy.asarray((filter.taps / 32768).astype(np.complex64))
    up = work = down = cupy.cuda.Stream(non_blocking=True)
    if chunks > 1:
        up, down = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    gpu().call("cuCtxSynchronize")

    def run() -> None:
        in_flight = []
        for low in range(0, len(input), length):
            high = min(low + length, len(input))
            raw[order + low : order + high].set(words[low:high], stream=up)
            if up is not work:
                work.wait_event(up.record())
            with work:
                x = raw[low : order + high].astype(np.float32).reshape(-1).view(np.complex64)
                y = cupy.ascontiguousarray(oaconvolve(x, taps, mode="valid")[::step])
            if down is not work:
                down.wait_event(work.record())
            y.get(stream=down, out=output[low // step :, 0][: len(y)], blocking=False)
            in_flight.append(y)
        down.synchronize()

    return run


def host(race: Race, job: HostJob, chunks: int = 1) -> Candidate:
    run = host_to_host(race, job.input, job.outputs[0], job.filters[0], chunks)
    return job.candidate(run, f"{chunks} pieces on three streams" if chunks > 1 else "")
