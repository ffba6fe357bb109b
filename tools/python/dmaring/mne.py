# SPDX-License-Identifier: MIT
"""Stand-ins for MNE-Python's FIR filters, with the same results: for a Raw, or for its arrays.

    dmaring.mne.filter_raw(raw, 1, 40)
    raw.apply_function(dmaring.mne.filter, channel_wise=False, sfreq=1000, l_freq=1, h_freq=40)

MNE designs the taps, so all its design options apply. It is imported at the first call.
"""

import functools
import logging
import math
import operator
import pickle
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._block import Array
from ._engine import EngineName, Settings
from ._mne_convolution import Convolution
from ._places import place_of

__all__ = ["filter", "filter_raw", "notch_filter", "notch_filter_raw", "segments"]

Segments = Sequence[tuple[int, int]]

SKIPS = ("edge", "bad_acq_skip")


class _RecordingSegments(list[tuple[int, int]]):
    """Knows its recording's length, which the ranges do not show if it ends in a skip."""

    frames: int


def _checked_segments(segments: Segments, frames: int) -> Segments:
    ranges = sorted((operator.index(start), operator.index(stop)) for start, stop in segments)
    end = 0
    for start, stop in ranges:
        if not end <= start <= stop:
            raise ValueError(
                f"the segment {(start, stop)} is negative, runs backwards or overlaps another."
                " Each must be (start, stop) in samples, as from dmaring.mne.segments(raw)"
            )
        end = stop
    if isinstance(segments, _RecordingSegments):
        end = max(end, segments.frames)
    if end != frames:
        raise ValueError(
            f"the segments are for {end} samples, and the data has {frames}. Call"
            " dmaring.mne.segments() on this recording, after any crop or resampling"
            + (f", or add {(frames, frames)} to leave the rest unfiltered" if end < frames else "")
        )
    return ranges


def _create_filter(frames: int, **design: Any) -> Array:
    from mne.filter import create_filter

    # MNE only compares the data's length with the filter's, to warn.
    return np.ascontiguousarray(create_filter(np.broadcast_to(0.0, frames), **design))


@functools.lru_cache(maxsize=8)
def _cached_design(frames: int, pickled: bytes) -> tuple[Array, list[Warning | str]]:
    """The taps and MNE's warnings. The options are pickled, since some cannot be hashed."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        taps = _create_filter(frames, verbose="warning", **pickle.loads(pickled))
    return taps, [warning.message for warning in caught]


def _taps(frames: int, verbose: bool | str | int | None, **design: Any) -> Array:
    if verbose is not None:
        return _create_filter(frames, verbose=verbose, **design)
    # apply_function() calls for each channel, with no `verbose`: design once, and log nothing.
    taps, complaints = _cached_design(frames, pickle.dumps(design))
    if logging.getLogger("mne").isEnabledFor(logging.WARNING):
        for complaint in complaints:
            warnings.warn(complaint, stacklevel=3)
    return taps


def _refuse_unsupported(options: dict[str, Any]) -> None:
    if options.get("method", "fir") not in ("fir", "fft"):
        raise ValueError(f"dmaring has FIR filters only: use MNE for method={options['method']!r}")
    if "skip_by_annotation" in options:
        raise TypeError(
            "an array has no annotations: in place of skip_by_annotation, give"
            " segments=dmaring.mne.segments(raw, skip_by_annotation)"
        )


def _picked_channels(picks: ArrayLike | slice, shape: Sequence[int]) -> list[tuple[Any, ...]]:
    """An index into the data for each run of them. Channels are on the last axis but one."""
    if not isinstance(picks, slice) and np.asarray(picks).dtype.kind not in "iub":
        raise ValueError(
            f"picks must be numbers of channels, not {picks!r}: apply_function() takes names"
        )
    index: Any = picks
    channels = np.unique(np.arange(shape[-2] if len(shape) > 1 else 1)[index])
    runs = np.split(channels, np.flatnonzero(np.diff(channels) > 1) + 1) if channels.size else []
    rows = [slice(int(run[0]), int(run[-1]) + 1) for run in runs]
    return [(..., some, slice(None)) if len(shape) > 1 else (...,) for some in rows]


def _is_apply_functions_copy(data: Any) -> bool:
    """Whether our caller's caller is apply_function(channel_wise=False). That hands over a private
    copy of the channels, so a result beside it would double the memory that MNE's filters need."""
    try:
        caller = sys._getframe(2)
    except ValueError:  # called from C, with no Python above
        return False
    if (caller.f_globals.get("__name__"), caller.f_code.co_name) != ("mne.filter", "_check_fun"):
        return False
    return bool(data.ndim > 1 and data.dtype == np.float64)


def filter(
    data: Array,
    sfreq: float,
    l_freq: ArrayLike | None,
    h_freq: ArrayLike | None,
    *,
    picks: ArrayLike | slice | None = None,
    n_jobs: int | str | None = None,
    copy: bool | None = None,
    phase: str = "zero",
    pad: str | None = "reflect_limited",
    verbose: bool | str | int | None = None,
    segments: Segments | None = None,
    engine: EngineName = "auto",
    gpu: int | str | None = None,
    threads: int = 0,
    **design: Any,
) -> Array:
    """What raw.filter(l_freq, h_freq) gives. For what epochs.filter() gives, add pad="edge".

    It takes the keywords of mne.filter.filter_data(). A positive `n_jobs` means `threads`.
    The result is a new array, unless `copy` is False or the data is apply_function()'s own copy.
    Integers give floats, as in dmaring.filter(). Each of `segments` is filtered on its own, and
    what lies between them is left as it is. The last must reach the data's end, and may be empty.
    """
    _refuse_unsupported(design)
    if copy is None:
        copy = not _is_apply_functions_copy(data)
    if isinstance(n_jobs, int) and n_jobs > 0:
        threads = threads or n_jobs
    settings = Settings(
        None, 1, 0.0, str(phase).startswith("zero"), "reflect", engine, gpu, threads
    )
    place, array, dtype = place_of(data)
    if not copy and array.dtype != getattr(place.xp, dtype):
        raise ValueError(f"copy=False cannot store {dtype} results in {array.dtype}: leave it out")
    shape, frames = tuple(array.shape), array.shape[-1]
    ranges = [(0, frames)] if segments is None else _checked_segments(segments, frames)
    channels = [(...,)] if picks is None else _picked_channels(picks, shape)

    lengths = [stop - start for start, stop in ranges if stop > start]
    warn_for = design.pop("_warn_for", max)
    design.update(sfreq=sfreq, l_freq=l_freq, h_freq=h_freq, phase=phase)
    taps = _taps(warn_for(lengths, default=frames), verbose, **design)
    convolution = Convolution(settings, taps, phase, pad or "edge", place, math.prod(shape))
    with place.current():
        out = place.empty(shape, dtype) if copy else array
        if copy and (picks is not None or sum(lengths) < frames):
            out[...] = array
        for channel in channels:
            for start, stop in ranges:
                part, room = (whole[channel][..., start:stop] for whole in (array, out))
                convolution.run(part, room, dtype, in_place=not copy)
        return place.wrap(out)  # type: ignore[no-any-return]


def notch_filter(
    data: Array,
    sfreq: float,
    freqs: ArrayLike,
    *,
    notch_widths: ArrayLike | None = None,
    trans_bandwidth: float = 1.0,
    **options: Any,
) -> Array:
    """What raw.notch_filter(freqs) gives. `options` are those of filter()."""
    _refuse_unsupported(options)
    options.setdefault("copy", not _is_apply_functions_copy(data))
    centres = np.atleast_1d(np.asarray(freqs, float))
    if not np.isfinite(centres).all():
        raise ValueError(f"freqs must be frequencies in Hz, not {freqs!r}")
    widths = centres / 200 if notch_widths is None else np.asarray(notch_widths, float)
    if np.any(widths < 0) or widths.size not in (1, centres.size):
        raise ValueError("notch_widths must be one width, or one for each notch, and none negative")
    for only_for_spectrum_fit in ("mt_bandwidth", "p_value"):
        options.pop(only_for_spectrum_fit, None)
    slope = trans_bandwidth / 2
    # MNE warns if any segment is shorter than a notch; of other filters, only if all are.
    options.update(l_trans_bandwidth=slope, h_trans_bandwidth=slope, _warn_for=min)
    return filter(
        data, sfreq, centres + widths / 2 + slope, centres - widths / 2 - slope, **options
    )


def _in_place(raw: Any, caller: str, skip_by_annotation: Any) -> dict[str, Any]:
    """The keywords of filter() that make it work on all of `raw`, in place."""
    found = segments(raw, skip_by_annotation)
    if not raw.preload:
        raise RuntimeError(f"{caller}() needs the data in memory: call raw.load_data() first")
    return {"data": raw._data, "sfreq": raw.info["sfreq"], "segments": found, "copy": False}


def filter_raw(
    raw: Any,
    l_freq: float | None,
    h_freq: float | None,
    picks: Any = None,
    *,
    skip_by_annotation: str | Sequence[str] = SKIPS,
    **options: Any,
) -> Any:
    """As raw.filter(): filters `raw` in place, updates its `info`, and returns it.

    It takes the same keywords, for FIR filters, and `engine`, `gpu` and `threads`.
    Arguments after `picks` are keywords only.
    """
    # MNE has no public function for either step, and its own keep the two alike.
    from mne.filter import _filt_check_picks, _filt_update_info

    how = _in_place(raw, "filter_raw", skip_by_annotation)
    updates_info, picks = _filt_check_picks(raw.info, picks, l_freq, h_freq)
    filter(l_freq=l_freq, h_freq=h_freq, picks=picks, **how, **options)
    _filt_update_info(raw.info, updates_info, l_freq, h_freq)
    return raw


def notch_filter_raw(
    raw: Any,
    freqs: ArrayLike,
    picks: Any = None,
    *,
    skip_by_annotation: str | Sequence[str] = SKIPS,
    **options: Any,
) -> Any:
    """As raw.notch_filter(), in the way of filter_raw(): only keywords follow `picks`."""
    from mne.filter import _filt_check_picks

    how = _in_place(raw, "notch_filter_raw", skip_by_annotation)
    _, picks = _filt_check_picks(raw.info, picks, None, None)
    notch_filter(freqs=freqs, picks=picks, **how, **options)
    return raw


def segments(raw: Any, skip_by_annotation: str | Sequence[str] = SKIPS) -> list[tuple[int, int]]:
    """The ranges that raw.filter() filters separately: between joins and skips in acquisition."""
    if not hasattr(raw, "n_times"):
        raise TypeError(f"segments() needs MNE's Raw, not {type(raw).__name__}: only a Raw has any")
    kinds = [skip_by_annotation] if isinstance(skip_by_annotation, str) else skip_by_annotation
    starts, frames = tuple(kind.upper() for kind in kinds), int(raw.n_times)
    skips = sorted(
        raw.time_as_index(
            note["onset"] - raw.first_time + np.array([0, note["duration"]]), use_rounding=True
        ).tolist()
        for note in raw.annotations
        if note["description"].upper().startswith(starts)
    )
    found, at = _RecordingSegments(), 0
    found.frames = frames
    for start, stop in [*skips, (frames, frames)]:
        if min(start, frames) > at:
            found.append((at, min(start, frames)))
        at = max(at, stop)
    return found
