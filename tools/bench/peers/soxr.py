# SPDX-License-Identifier: MIT
"""libsoxr, through soxr.c, at the least quality that has our response.

Its filters are its own. So it is held to that response, by tones and by an ideal resampler.
"""

import ctypes
from contextlib import closing
from ctypes import byref, c_char_p, c_double, c_size_t, c_ssize_t, c_uint, c_void_p
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from scipy import fft

from ..ours import HostJob, load
from ..race import Candidate, Race, Skip, Wrong
from ..reference import Array, Signal, power
from ..stages import ATTENUATION_DB, PASSED_SHARE, Repeating

PROTOTYPES: dict[str, list[Any]] = {
    "soxr_version": [c_char_p],
    "soxr_delete": [None, c_void_p],
    "peer_open": [c_void_p, c_uint, c_uint, c_uint, c_void_p],
    "peer_resample": [c_ssize_t, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p, c_size_t],
}
STOPPED = 10 ** (-ATTENUATION_DB / 20)
PASSED_ERROR = 2 * STOPPED
# As shares of the output's Nyquist frequency. The error is greatest at the edges of the bands.
PASSED_TONES = 0.1, 0.5, 0.7, 0.75, 0.78, 0.79, PASSED_SHARE
STOPPED_TONES = 1.0, 1.005, 1.01, 1.02, 1.05, 1.08, 1.5, 1.9, 3.1, 9.9, 48.3
# Outputs that the start or the end of a stream disturbs.
EDGE_FRAMES = 64
# It makes its output in blocks, so one run may give more than its share.
SPARE_FRAMES = 1 << 16


class Settings(ctypes.Structure):
    _fields_ = (
        ("precision_bits", c_double),
        ("passband_end", c_double),
        ("stopband_begin", c_double),
    )


# The least precision that it takes, and the widest transition that passes check_tones(). Its
# presets "low" and "medium" droop in the pass band, and "high" is no faster than this.
LEAST_QUALITY = Settings(15, 0.79, 1.005)


class Resampler:
    """For a lower rate. `x` and `y` are float32 or complex64, of shape (frames, channels)."""

    def __init__(self, build: Path, ratio: Fraction, words: int, settings: Settings) -> None:
        path = build / "bench" / "soxr.so"
        if not path.exists():
            raise Skip("libsoxr's development files (libsoxr-dev) are not installed")
        self.library, self.ratio, self.words = load(path, PROTOTYPES), ratio, words
        self.handle = self.library.peer_open(*ratio.as_integer_ratio(), words, byref(settings))
        if not self.handle:
            raise ValueError("libsoxr refused its settings")

    def close(self) -> None:
        self.library.soxr_delete(self.handle)

    def room_for(self, x: Array) -> Array:
        return np.full((int(len(x) * self.ratio) + SPARE_FRAMES, x.shape[1]), np.nan, x.dtype)

    def feed(self, x: Array | None, y: Array) -> int:
        """None ends the stream. Returns how many frames it gave."""
        input = (None, 0) if x is None else (x.ctypes.data, len(x))
        frames = self.library.peer_resample(self.handle, self.words, *input, y.ctypes.data, len(y))
        if frames < 0:
            raise RuntimeError("soxr_process failed")
        return int(frames)

    def whole(self, x: Array) -> Array:
        y = self.room_for(x)
        frames = self.feed(x, y)
        return y[: frames + self.feed(None, y[frames:])]


def check_tones(build: Path, ratio: Fraction, settings: Settings) -> None:
    frames = int(3 * EDGE_FRAMES / ratio)
    for tone in *PASSED_TONES, *(tone for tone in STOPPED_TONES if tone * ratio < 1):
        x = np.exp(1j * np.pi * tone * float(ratio) * np.arange(frames)).astype(np.complex64)
        with closing(Resampler(build, ratio, 2, settings)) as resampler:
            y = resampler.whole(x[:, None])
        ideal = np.exp(1j * np.pi * tone * np.arange(len(y)))[:, None] if tone < 1 else 0
        error = np.sqrt(power((y - ideal)[EDGE_FRAMES:-EDGE_FRAMES])[0])
        if not error <= (PASSED_ERROR if tone < 1 else STOPPED):
            raise Wrong(
                f"a tone at {tone:g} of the Nyquist frequency leaves {20 * np.log10(error):.1f} dB"
            )


def _bands(period: int, ratio: Fraction) -> tuple[Array, Array]:
    """Which bins of a period's spectrum must pass, and which must be stopped."""
    share = np.abs(2 * fft.fftfreq(period) / float(ratio))[:, None]
    return share <= PASSED_SHARE, share >= 1


def _signal_of(spectrum: Array, like: Array) -> Array:
    values = fft.ifft(spectrum, axis=0, norm="forward")
    return np.asarray(values if np.iscomplexobj(like) else values.real)


def without_transition(input: Signal, ratio: Fraction) -> Signal:
    """With nothing in the transition band, so that all good resamplers give the same."""
    passed, stopped = _bands(len(input.noises), ratio)
    x = input.spread(input.noises)
    rest = _signal_of(fft.fft(x, axis=0, norm="forward") * (passed | stopped), x)
    rounded = rest.astype(np.complex64 if np.iscomplexobj(x) else np.float32)
    return Signal(input.format, rounded.astype(x.dtype), np.ones(input.channels))


def _ideal(input: Signal, frames: int, ratio: Fraction) -> Repeating:
    x = input.spread(input.noises)
    spectrum, period = fft.fft(x, axis=0, norm="forward"), int(len(x) * ratio)
    kept = np.rint(fft.fftfreq(period) * period).astype(int)
    y = _signal_of((spectrum * _bands(len(x), ratio)[0])[kept], x)
    allowed = (PASSED_ERROR * np.sqrt(power(y)) + STOPPED * np.sqrt(power(x))) ** 2
    return Repeating(y, period, int(frames * ratio) - EDGE_FRAMES, allowed)


def resample(race: Race, job: HostJob, ratio: Fraction) -> Candidate:
    """For a signal that has been through without_transition()."""
    arguments = race.options.build, ratio, job.input[0].nbytes // 4, LEAST_QUALITY
    timed = race.cleanup.enter_context(closing(Resampler(*arguments)))
    room = timed.room_for(job.input)

    def run() -> None:
        timed.feed(job.input, room)

    def check() -> None:
        check_tones(race.options.build, ratio, LEAST_QUALITY)
        with closing(Resampler(*arguments)) as resampler:
            y = resampler.whole(job.input)
        _ideal(job.signal, len(job.input), ratio).check(y[:-EDGE_FRAMES], EDGE_FRAMES)

    note = f"{timed.library.soxr_version().decode()}, {LEAST_QUALITY.precision_bits:g} bits"
    return Candidate(run, check, job.samples, note)
