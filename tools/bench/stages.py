# SPDX-License-Identifier: MIT
"""The float64 reference for new rates, sub-bands, mean powers and beams, and its check.

The input's period is a whole number of every stage's steps. So the output repeats too, once the
filters are full, and one period of it checks a stream of any length.
"""

import enum
import functools
import itertools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from scipy import fft, signal

from .reference import (
    BOUND,
    CHUNK_SAMPLES,
    Array,
    Frames,
    Signal,
    expect_length,
    expect_within,
    in_threads,
    peak_gain,
    power,
)

# The default response of --out-rate.
PASSED_SHARE, ATTENUATION_DB = 0.8, 80
# Of a mean power, beside the error of its input.
MEAN_BOUND = 1e-5


class Kind(enum.Enum):
    """As enum dmaring_stage_kind."""

    FIR = 1
    RESAMPLE = 2
    CHANNELIZE = 3


@dataclass(frozen=True)
class Stage:
    kind: Kind
    taps: Array
    ratio: Fraction = Fraction(1)  # of its output's rate to its input's
    phases: int = 1


def _fir(x: Array, stage: Stage) -> Array:
    y = signal.oaconvolve(x, stage.taps[:, None], axes=0)
    return np.asarray(y[: len(x) : stage.ratio.denominator])


def _resample(x: Array, stage: Stage) -> Array:
    """Straight lines join the taps. A frame's newest sample is the first after its own time."""
    up, down = stage.ratio.as_integer_ratio()
    whole, rest = np.divmod(np.arange(math.ceil((len(x) - 1) * stage.ratio)) * down, up)
    count, points = len(stage.taps) // stage.phases, np.arange(len(stage.taps))
    padded = np.pad(x, ((count, 0), (0, 0)))
    y = np.zeros((len(whole), x.shape[1]), x.dtype)
    for j in range(count):
        weights = np.interp((np.arange(up) / up + j) * stage.phases, points, stage.taps)
        y += padded[count + whole + 1 - j] * weights[rest, None]
    return y


def branches(stage: Stage) -> Array:
    """A channelizer's prototype, filled up with zeros, with a column for each branch."""
    bands = stage.ratio.denominator
    return np.pad(stage.taps, (0, -len(stage.taps) % bands)).reshape(-1, bands)


def _channelize(x: Array, stage: Stage) -> Array:
    """For one complex channel, with no oversampling."""
    taps = branches(stage)
    count, bands = taps.shape
    frames = -(-len(x) // bands)
    # Row m + count - 1 has the samples from m * bands backwards.
    rows = np.pad(x[:, 0], (count * bands - 1, 0))[: (frames + count - 1) * bands]
    rows = rows.reshape(-1, bands)[:, ::-1]
    folded = sum(rows[count - 1 - j :][:frames] * taps[j] for j in range(count))
    return np.asarray(fft.fftshift(fft.ifft(folded, norm="forward"), 1))


def apply(stages: list[Stage], x: Array) -> Array:
    """The causal output for `x`, of shape (frames, channels)."""
    functions = {Kind.FIR: _fir, Kind.RESAMPLE: _resample, Kind.CHANNELIZE: _channelize}
    return functools.reduce(lambda y, stage: functions[stage.kind](y, stage), stages, x)


def summed(x: Array, taps: Array) -> Array:
    """The sum of the channels, each through its own row of taps."""
    return np.asarray(signal.oaconvolve(x, taps.T, axes=0)[: len(x)].sum(1, keepdims=True))


def sum_bound(x: Array, taps: Array) -> float:
    return float(BOUND * np.sqrt(power(x)) @ peak_gain(taps))


def _rates(stages: list[Stage]) -> list[Fraction]:
    """Before the first stage and after each, as shares of the input's."""
    return list(itertools.accumulate((s.ratio for s in stages), operator.mul, initial=Fraction(1)))


def step_frames(stages: list[Stage]) -> int:
    """The fewest input frames that are a whole number of frames after every stage."""
    return math.lcm(*(rate.denominator for rate in _rates(stages)))


@dataclass(frozen=True)
class Repeating:
    """An output that begins as `values`, and then repeats the last `period` of them."""

    values: Array
    period: int
    length: int
    allowed: Array | float  # the mean square error, in each channel

    def rows(self, frames: Array | int) -> Array:
        """Where those frames are in `values`."""
        settled = len(self.values) - self.period
        return np.where(frames < settled, frames, settled + (frames - settled) % self.period)

    def check(self, output: Frames, first: int = 0) -> None:
        """Each channel must be within the bound in each chunk, from output `first` on."""
        expect_length(len(output), self)
        most = min(max(2 * CHUNK_SAMPLES // self.values.shape[1], 16), self.length)
        count = -(-(self.length - first) // most)
        edges = np.linspace(first, self.length, count + 1).round().astype(int).tolist()
        # In this, a chunk that begins in any row of `values` is in one piece.
        extended = self.values[self.rows(np.arange(len(self.values) + most))]

        def check_chunks(chunks: list[tuple[int, int]]) -> None:
            for low, high in chunks:
                error = output[low:high] - extended[self.rows(low) :][: high - low]
                expect_within(power(error) / self.allowed, low, high)

        in_threads(check_chunks, list(itertools.pairwise(edges)), 4)


def repeating(
    input: Signal, frames: int, ratio: Fraction, reach: float, function: Callable[[Array], Array]
) -> Repeating:
    """What a filter of unit gain gives, whose taps reach at most that many frames either way."""
    x = input.spread(input.noises)
    period, settled = len(x) * ratio, math.ceil(reach * ratio)
    assert period.denominator == 1
    y = function(x[np.arange(len(x) + math.ceil(2 * reach + 1 / ratio)) % len(x)])
    assert len(y) >= settled + period
    values = np.ascontiguousarray(y[: settled + int(period)])
    return Repeating(values, int(period), math.ceil(frames * ratio), BOUND**2 * power(x))


def cascade(input: Signal, frames: int, stages: list[Stage]) -> Repeating:
    """The input's period must be a multiple of step_frames()."""
    *rates, ratio = _rates(stages)
    reach = sum(len(s.taps) / s.phases / rate for s, rate in zip(stages, rates, strict=True))
    return repeating(input, frames, ratio, reach, functools.partial(apply, stages))


def beam(input: Signal, frames: int, taps: Array) -> Repeating:
    output = repeating(input, frames, Fraction(1), taps.shape[1], lambda x: summed(x, taps))
    return replace(output, allowed=sum_bound(input.spread(input.noises), taps) ** 2)


class MeanPowers:
    """Of each `count` frames of another output."""

    def __init__(self, of: Repeating, count: int) -> None:
        self.length = of.length // count
        rows = of.rows(np.arange(self.length * count)).reshape(self.length, count)
        uses = np.array([np.bincount(row, minlength=len(of.values)) for row in rows])
        self.means = uses @ np.abs(of.values) ** 2 / count
        # The second term is the most that an input within its own bound can change a mean.
        with_error = (np.sqrt(self.means) + np.sqrt(of.allowed)) ** 2
        self.allowed = MEAN_BOUND * self.means + (with_error - self.means)

    def check(self, output: Frames, first: int = 0) -> None:
        expect_length(len(output), self)
        shares = ((output[:] - self.means) / self.allowed)[first:] ** 2
        expect_within(shares.max(0), first, self.length)
