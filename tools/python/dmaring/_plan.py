# SPDX-License-Identifier: MIT
"""The stages that a filter's options turn into."""

import ctypes
import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from . import _library as c
from ._block import Array
from ._design import copy_of
from ._engine import FORMATS, TYPES, Settings
from ._library import check, lib

KINDS = {
    c.STAGE_FIR: "fir",
    c.STAGE_RESAMPLE: "resample",
    c.STAGE_CHANNELIZE: "channelize",
    c.STAGE_INTEGRATE: "integrate",
}


@dataclass(frozen=True, eq=False)
class Stage:
    kind: str
    """"fir", "resample", "channelize" or "integrate"."""
    ratio: Fraction
    """Its output's rate over its input's."""
    taps: Array
    """Without the gain. With channel_taps, the first stage's are of shape (channels, taps)."""
    phases: int
    """A resampler's taps for each input sample; otherwise 1. If causal, it looks one ahead."""


@dataclass(frozen=True, eq=False)
class Plan:
    """What a filter computes. It is the same on both engines."""

    stages: tuple[Stage, ...]
    dtype: np.dtype[Any]
    """The output's."""
    rate: float | None
    """The output's, in Hz."""
    delay: float
    """In output samples, if the taps are symmetric."""
    frequencies: Array | None
    """Each sub-band's centre in the input, before tuning: in Hz, or with no rate in cycles a
    sample. None without `channelize`."""

    def frames(self, input_frames: int) -> int:
        """The length of the output, for an input of that length."""
        ratio = Fraction(1)
        for stage in self.stages:
            if stage.kind == "integrate":
                return math.floor(math.ceil(input_frames * ratio) * stage.ratio)
            ratio *= stage.ratio
        return math.ceil(input_frames * ratio)


def subband_count(plan: Plan) -> int:
    return 1 if plan.frequencies is None else len(plan.frequencies)


def _stage_of(stage: Any) -> Stage:
    taps = copy_of(stage.taps) if stage.taps.count else np.ones(1)
    return Stage(KINDS[stage.kind], Fraction(stage.up, stage.down), taps, stage.phases)


def make_plan(settings: Settings, taps: Array, dtype: str) -> Plan:
    """It is designed for one channel, since an array may have more than one filter can hold."""
    needs_rate = settings.stages.resampler or settings.stages.integration_s
    stream = c.Stream(FORMATS[dtype], 1, rate_hz=settings.rate or (0 if needs_rate else 1))
    config = settings.filter_config(taps[:1] if taps.ndim == 2 else taps, dtype)
    pointer = ctypes.POINTER(c.Cascade)()
    check(lib.dmaring_cascade_design(pointer, stream, config))
    try:
        cascade = pointer.contents
        stages = [_stage_of(stage) for stage in cascade.stages[: cascade.stage_count]]
        if taps.ndim == 2:
            stages[0] = replace(stages[0], taps=taps.copy())
        offsets, output = cascade.channel_offsets_hz, cascade.stream
        return Plan(
            tuple(stages),
            np.dtype(TYPES[output.format]),
            output.rate_hz if settings.rate else None,
            cascade.delay,
            np.add(offsets[: output.channels], output.frequency_hz) if offsets else None,
        )
    finally:
        lib.dmaring_cascade_free(pointer)
