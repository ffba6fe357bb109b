# SPDX-License-Identifier: MIT
"""Convolves with MNE-Python's padding, a few rows at a time so as to need little memory."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ._arrays import filter_group, largest_group
from ._block import Array
from ._engine import Settings
from ._places import Host

# A group's temporary arrays take about this share of the data's size, or else this many samples.
TEMPORARY_SHARE = 1 / 32
TEMPORARY_SAMPLES = 1 << 18


class Convolution:
    """One filter, for any parts of one array."""

    def __init__(
        self, settings: Settings, taps: Array, phase: str, pad: str, place: Host, job_samples: int
    ) -> None:
        self._settings, self._pad, self._place = settings, pad, place
        self._reflects = pad in ("reflect_limited", "reflect")
        self._designed_taps = taps.size
        self._taps = np.convolve(taps, taps[::-1]) if phase == "zero-double" else taps
        self._job_samples = job_samples

    def run(self, data: Any, out: Any, dtype: str, in_place: bool) -> None:
        """`out` has the shape of `data`. Unless it is `data`, it is part of a new array."""
        if not math.prod(data.shape):
            return
        if data.ndim == 1:
            data, out = data[None], out[None]
        longest = int(np.argmax(data.shape[:-1]))
        data, out = (self._place.xp.moveaxis(array, longest, -2) for array in (data, out))
        for index in np.ndindex(*data.shape[:-2]):
            self._rows(data[index], out[index], dtype, in_place)

    def _rows(self, rows: Any, out: Any, dtype: str, in_place: bool) -> None:
        count, frames = rows.shape
        # MNE pads by one less than the taps or the data, whichever is shorter, and then with zeros.
        edge = min(self._designed_taps, frames) - 1
        library_pads = self._reflects and frames >= self._designed_taps
        is_direct = library_pads and not in_place and self._place.memory(rows) is not None
        # The filter's own history and last outputs take a few times its taps.
        row_samples = 8 * self._taps.size + (0 if is_direct else 3 * (frames + 2 * edge))
        allowed = max(self._job_samples * TEMPORARY_SHARE, TEMPORARY_SAMPLES)
        most = min(max(int(allowed / row_samples), 1), largest_group(self._taps.size))
        group = math.ceil(count / math.ceil(count / most))
        for first in range(0, count, group):
            some = slice(first, min(first + group, count))
            if is_direct:
                self._filter(self._settings, rows[some], dtype, out[some])
            elif library_pads:
                out[some] = self._filter(self._settings, rows[some], dtype)
            else:
                out[some] = self._filter_padded(rows[some], edge, dtype)

    def _filter(self, settings: Settings, rows: Any, dtype: str, out: Any = None) -> Any:
        out = self._place.empty(tuple(rows.shape), dtype) if out is None else out
        job_frames = self._job_samples // rows.shape[0]
        filter_group(settings, self._taps, self._place, rows, out, dtype, job_frames)
        return out

    def _filter_padded(self, rows: Array, edge: int, dtype: str) -> Array:
        taps, frames = self._taps, rows.shape[1]
        how: dict[str, Any] = {"mode": self._pad}
        if self._reflects:
            how = {"mode": "reflect", "reflect_type": "odd"}
        # Converted first, since the reflection of integers can overflow.
        padded = np.pad(rows.astype(dtype, copy=False), [(0, 0), (edge, edge)], **how)
        # With zero padding a DC offset is a step, whose rounding error would swamp the signal.
        mean = padded[:, edge : edge + frames].mean(axis=-1, keepdims=True)
        offset = np.nan_to_num(mean, posinf=0, neginf=0)
        padded -= offset
        out: Array = self._filter(replace(self._settings, pad="zero"), padded, dtype)
        newest = np.arange(edge, edge + frames) + (taps.size // 2 * self._settings.zero_phase)
        sums = np.r_[0, np.cumsum(taps)]
        gain = sums.take(newest + 1, mode="clip")
        gain -= sums.take(newest + 1 - padded.shape[1], mode="clip")
        del padded
        out[:, edge : edge + frames] += offset * gain
        return out[:, edge : edge + frames]
