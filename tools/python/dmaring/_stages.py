# SPDX-License-Identifier: MIT
"""The options for rates and channels: checked, and turned into the C library's structs."""

import ctypes
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from . import _library as c
from ._block import Array
from ._design import (
    DesignOptions,
    FrozenTaps,
    TapsLike,
    design,
    design_for_stream,
    load_row,
    taps_struct,
)
from ._times import CountOrTime, count_or_seconds

Subbands = Sequence[int] | Array

NEEDS = {
    "rate_transition": "out_rate",
    "rate_attenuation": "out_rate",
    "oversample": "channelize",
    "branch_taps": "channelize",
    "prototype": "channelize",
    "subbands": "channelize",
}
GIVEN_TAPS = ("taps", "channel_taps", "taps_format")


class StreamOptions(DesignOptions, total=False):
    """The keywords that filter() and Filter share. Filter describes them."""

    sum: bool
    gain: float
    out_rate: float | None
    rate_transition: float | None
    rate_attenuation: float | None
    channelize: int | None
    oversample: int | None
    branch_taps: int | None
    prototype: TapsLike | None
    subbands: Subbands | None
    integrate: CountOrTime | None


@dataclass(frozen=True)
class Resampler:
    rate: float
    transition: float
    attenuation: float
    taps: FrozenTaps

    def struct(self) -> c.Resampler:
        taps = taps_struct(self.taps.array)
        return c.Resampler(self.rate, self.transition, self.attenuation, taps)


@dataclass(frozen=True)
class Channelizer:
    bands: int
    oversample: int
    branch_taps: int
    prototype: FrozenTaps | None
    subbands: tuple[int, ...]

    def struct(self) -> c.Channelizer:
        config = c.Channelizer(self.bands, self.oversample, self.branch_taps)
        if self.prototype:
            config.prototype = taps_struct(self.prototype.array)
        if self.subbands:
            config.subbands = (ctypes.c_uint32 * len(self.subbands))(*self.subbands)
            config.subband_count = len(self.subbands)
        return config


@dataclass(frozen=True)
class Stages:
    """What follows the taps. All of it can be hashed, so it is part of a kept filter's key."""

    sum: bool = False
    gain: float = 0.0
    resampler: Resampler | None = None
    channelizer: Channelizer | None = None
    integration: int = 0
    integration_s: float = 0.0

    def add_to(self, config: c.FilterConfig) -> None:
        """`config` then points into this object."""
        config.flags |= c.FILTER_SUM if self.sum else 0
        config.gain_db = self.gain
        config.integration, config.integration_s = self.integration, self.integration_s
        if self.resampler:
            config.resampler = ctypes.pointer(self.resampler.struct())
        if self.channelizer:
            config.channelizer = ctypes.pointer(self.channelizer.struct())

    def output_axes(self, others: Sequence[int], subbands: int) -> tuple[int, ...]:
        """The output's shape without time, from the input's. Channels are the last of `others`."""
        kept = others[:-1] if self.sum else others
        return (*kept, subbands) if self.channelizer else tuple(kept)


def _number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def _positive(name: str, value: Any) -> float:
    """None gives 0, which the library takes for its default."""
    if value is None:
        return 0.0
    if not 0 < _number(name, value) < math.inf:
        raise ValueError(f"{name} must be above 0 and finite, not {value}")
    return float(value)


def _whole(name: str, value: Any, least: int, bits: int = 32) -> int:
    if isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be a whole number, not {value}")
    return c.whole(name, value, least, bits)


def _count(name: str, value: Any) -> int:
    """None gives 0, which the library takes for its default."""
    return 0 if value is None else _whole(name, value, 1)


def _subbands(given: Any) -> tuple[int, ...]:
    if given is None:
        return ()
    if isinstance(given, str) or not np.iterable(given):
        raise TypeError(f"subbands must be a list of numbers, such as [3, 10], not {given!r}")
    kept = tuple(_whole("each of subbands", number, 0) for number in given)
    if not kept:
        raise ValueError("subbands must name at least one sub-band")
    return kept


def _integration(given: Any) -> tuple[int, float]:
    """A count of samples, or else seconds."""
    if given is None:
        return 0, 0.0
    count, seconds = count_or_seconds("integrate", given, 1)
    return count, 0.0 if count else _positive("the time of integrate", seconds)


def _resampler(rate: float | None, options: StreamOptions, bands: DesignOptions) -> Resampler:
    out_rate = _positive("out_rate", options["out_rate"])
    return Resampler(
        out_rate,
        _positive("rate_transition", options.get("rate_transition")),
        _positive("rate_attenuation", options.get("rate_attenuation")),
        FrozenTaps.of(design(rate and min(rate, out_rate), **bands)),
    )


def _channelizer(rate: float | None, options: StreamOptions) -> Channelizer:
    prototype = options.get("prototype")
    return Channelizer(
        _count("channelize", options["channelize"]),
        _count("oversample", options.get("oversample")),
        _count("branch_taps", options.get("branch_taps")),
        None if prototype is None else FrozenTaps.of(load_row("prototype", prototype, None, rate)),
        _subbands(options.get("subbands")),
    )


def given_and_designed(options: DesignOptions) -> tuple[DesignOptions, DesignOptions]:
    """The options that give taps, and those that design them."""
    given = {name: value for name, value in options.items() if name in GIVEN_TAPS}
    designed = {name: value for name, value in options.items() if name not in GIVEN_TAPS}
    return cast(DesignOptions, given), cast(DesignOptions, designed)


def taps_and_stages(
    rate: float | None, decimate: int, options: StreamOptions
) -> tuple[Array, Stages]:
    """The taps to run at the input's rate, and what follows them."""
    if unknown := sorted(options.keys() - StreamOptions.__optional_keys__):
        raise TypeError(f"a filter has no keyword {unknown[0]!r}")
    for name, needed in NEEDS.items():
        if options.get(name) is not None and options.get(needed) is None:
            raise ValueError(f"{name}= needs {needed}=")
    sums = options.get("sum", False)
    if not isinstance(sums, bool | np.bool_):
        raise TypeError(f"sum must be True or False, not {sums!r}")
    own = StreamOptions.__optional_keys__ - DesignOptions.__optional_keys__
    for_taps = cast(DesignOptions, {name: v for name, v in options.items() if name not in own})
    resampler = channelizer = None
    if options.get("out_rate") is not None:
        if decimate != 1:
            raise ValueError("out_rate= and decimate= both set the rate. Give one of them")
        for_taps, bands = given_and_designed(for_taps)
        resampler = _resampler(rate, options, bands)
    taps = design_for_stream(rate, decimate, for_taps)
    if options.get("channelize") is not None:
        channelizer = _channelizer(
            resampler.rate if resampler else rate and rate / decimate, options
        )
    gain = _number("gain", options.get("gain", 0))
    count, seconds = _integration(options.get("integrate"))
    return taps, Stages(bool(sums), gain, resampler, channelizer, count, seconds)


def check_channels(taps: Array, stages: Stages, others: Sequence[int], layout: str) -> int:
    """Returns how many channels a shape without time has. `layout` is that of channel_taps."""
    channels = others[-1] if others else 1
    if taps.ndim == 2 and len(taps) != channels:
        raise ValueError(
            f"channel_taps has taps for {len(taps)} channels, and the array has {channels}."
            f" Here an array of taps must be of shape {layout}, and a file has a column for each"
            " channel"
        )
    if stages.sum and not 0 < channels <= c.MAX_STREAM_CHANNELS:
        raise ValueError(f"sum=True adds 1 to {c.MAX_STREAM_CHANNELS} channels, not {channels}")
    return channels


def taps_of_rows(taps: Array, first: int, stop: int) -> Array:
    """For an array whose rows go through its channels again and again, as epochs do."""
    return taps if taps.ndim == 1 else taps[np.arange(first, stop) % len(taps)]
