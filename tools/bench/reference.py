# SPDX-License-Identifier: MIT
"""The input, and the check of every output sample against float64.

The input is noise that repeats after a prime number of frames. So a short stream with the same
start and end holds every output of a long one, and a block in the wrong place still shows.
"""

import functools
import itertools
import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import fft, signal

from .race import Wrong

Array = NDArray[Any]

BOUND = 2e-6
RATE_HZ = 100_000_000
TAPS = 1025
CHUNK_SAMPLES = 1 << 17
# Channels are multiples of this many different noises.
NOISES = 5
DTYPES: dict[str, np.dtype[Any]] = {
    "ci16_le": np.dtype(np.int32),  # as one item, so that shapes are (frames, channels)
    "cf32_le": np.dtype(np.complex64),
    "rf32_le": np.dtype(np.float32),
    "ri16_le": np.dtype(np.int16),
}


class Frames(Protocol):
    """An array of shape (frames, channels), in any memory."""

    def __len__(self) -> int: ...
    def __getitem__(self, frames: slice, /) -> Array: ...


class Expected(Protocol):
    """A job's right output."""

    @property
    def length(self) -> int: ...
    def check(self, output: Frames, first: int = 0) -> None: ...


@dataclass(frozen=True)
class Filter:
    taps: Array  # or a row of them for each channel, and then the channels are summed
    decimation: int = 1
    tune_hz: int = 0
    like_mne: bool = False  # zero phase, with reflected ends
    # Later stages, which stages.py checks.
    rate_ratio: Fraction | None = None
    bands: int = 0
    integration: int = 0


NO_TAPS = np.empty(0)


def lowpass(count: int = TAPS, decimation: int = 1, width: float = 0.8) -> Filter:
    return Filter(signal.firwin(count, width / max(decimation, 2)), decimation)


@dataclass(frozen=True)
class Signal:
    format: str
    noises: Array  # one period, of shape (frames, noises), in float64
    gains: Array  # of each channel

    @property
    def channels(self) -> int:
        return len(self.gains)

    def spread(self, noises: Array) -> Array:
        """From a column for each noise to one for each channel."""
        if self.channels == 1 and self.gains[0] == 1:
            return noises
        return np.asarray(noises[:, np.arange(self.channels) % noises.shape[1]] * self.gains)

    def period(self) -> Array:
        """In the signal's format, which holds it exactly."""
        values = np.ascontiguousarray(self.spread(self.noises))
        if self.format.endswith("i16_le"):
            return (values.view(np.float64) * 32768).astype(np.int16).view(DTYPES[self.format])
        return values.astype(DTYPES[self.format])

    def fill(self, frames: Array) -> None:
        period = self.period()
        for at in range(0, len(frames), len(period)):
            frames[at : at + len(period)] = period[: len(frames) - at]


def noise(format: str, channels: int = 1, seed: int = 0, unit: int = 1) -> Signal:
    """Its period is a prime number of `unit` frames."""
    period = unit * next(
        number
        for number in itertools.count(max(max(CHUNK_SAMPLES // channels, 1000) // unit, 100))
        if all(number % factor for factor in range(2, math.isqrt(number) + 1))
    )
    random = np.random.default_rng(seed)
    real, imaginary = random.integers(-2047, 2048, (2, period, min(channels, NOISES))) / 32768
    gains = random.integers(8, 16, channels) * random.choice([-1.0, 1.0], channels)
    return Signal(
        format,
        real + 1j * imaginary if format.startswith("c") else real,
        gains if channels > 1 else np.ones(1),
    )


def _carrier(tune_hz: int, index: Any) -> Any:
    return np.exp(-2j * np.pi * (tune_hz * index % RATE_HZ) / RATE_HZ)


def _convolve(x: Array, filter: Filter) -> Array:
    """The filter's defined output, before decimation."""
    order = len(filter.taps) - 1
    if filter.tune_hz:
        x = x * _carrier(filter.tune_hz, np.arange(len(x), dtype=np.int64))[:, None]
    if filter.like_mne:
        x = np.pad(x, ((order // 2, order // 2), (0, 0)), "reflect", reflect_type="odd")
    else:
        x = np.pad(x, ((order, 0), (0, 0)))
    return np.asarray(signal.oaconvolve(x, filter.taps[:, None], mode="valid", axes=0))


def power(x: Array) -> Array:
    """The mean square of each channel."""
    parts = (x.real, x.imag) if np.iscomplexobj(x) else (x,)
    return np.asarray(sum(np.einsum("ij,ij->j", part, part) for part in parts) / len(x))


@functools.cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8))


def peak_gain(taps: Array) -> Array:
    """Of each row."""
    return np.asarray(np.abs(fft.fft(taps, fft.next_fast_len(4 * taps.shape[-1]))).max(-1))


def expect_length(frames: int, expected: Expected) -> None:
    if frames != expected.length:
        raise Wrong(f"there are {frames} outputs, not {expected.length}")


def expect_within(shares: Array, low: int, high: int) -> None:
    """`shares` has each channel's squared error in those outputs, over what is allowed."""
    if not np.all(shares <= 1):
        channel = int(np.argmax(shares))
        raise Wrong(
            f"the error in outputs {low} to {high - 1} of channel {channel} is"
            f" {math.sqrt(shares[channel]):.3g} times the bound"
        )


def in_threads(function: Callable[[list[Any]], None], items: list[Any], batch: int) -> None:
    calls = [
        _threads().submit(function, items[at : at + batch]) for at in range(0, len(items), batch)
    ]
    # Wait for all before raising, because the caller may then free the output.
    for error in [call.exception() for call in calls]:
        if error:
            raise error


class Reference:
    """The output for the first `frames` of a signal."""

    def __init__(self, input: Signal, frames: int, filter: Filter) -> None:
        self.input, self.frames, self.filter = input, frames, filter
        self.length = -(-frames // filter.decimation)
        period = len(input.noises)
        self.cut_periods = max((frames - 2 * len(filter.taps)) // period - 1, 0)
        x = input.noises[np.arange(frames - self.cut_periods * period) % period]
        self.short = _convolve(x, filter)
        self.allowed = (BOUND * peak_gain(filter.taps)) ** 2 * power(input.spread(input.noises))

    def _chunks(self, first: int) -> Iterator[tuple[int, int, int]]:
        """Ranges of outputs, and how many frames earlier the short stream has them."""
        period, step = len(self.input.noises), self.filter.decimation
        cuts = [len(self.filter.taps) + period * (k + 1) for k in range(self.cut_periods)]
        edges = [max(-(-index // step), first) for index in (0, *cuts, self.frames)]
        most = max(2 * CHUNK_SAMPLES // self.input.channels, 256)
        for k, (low, high) in enumerate(itertools.pairwise(edges)):
            count = -(-(high - low) // most)
            for i in range(count):
                yield (
                    low + (high - low) * i // count,
                    low + (high - low) * (i + 1) // count,
                    k * period,
                )

    def check(self, output: Frames, first: int = 0) -> None:
        """Each channel must be within the bound in each chunk, from output `first` on."""
        expect_length(len(output), self)
        step = self.filter.decimation

        def check_chunks(chunks: list[tuple[int, int, int]]) -> None:
            for low, high, earlier in chunks:
                expected = self.short[low * step - earlier :: step][: high - low]
                if self.filter.tune_hz:
                    expected = expected * _carrier(self.filter.tune_hz, earlier)
                error = output[low:high] - self.input.spread(expected)
                expect_within(power(error) / self.allowed, low, high)

        chunks = list(self._chunks(first))
        # With short chunks, threads would only contend for the GIL.
        in_threads(check_chunks, chunks, 4 if step < 16 else max(len(chunks), 1))
