# SPDX-License-Identifier: MIT
"""Beams from pinned memory: every output sums all channels, each through taps of its own."""

import numpy as np
from scipy import signal

from .. import stages
from ..ours import HostJob
from ..race import Race, register
from ..reference import Array, Filter, noise
from . import host

CHANNELS, TAPS, BEAMS = 64, 257, 16


def steering(channels: int, count: int, seed: int = 0) -> Array:
    """A row of taps for each channel, with a delay and a gain of its own. They sum to about 1."""
    random = np.random.default_rng(seed)
    delays = count * random.uniform(3 / 8, 5 / 8, (channels, 1))
    gains = random.uniform(0.8, 1.2, (channels, 1)) / channels
    window = signal.windows.kaiser(count, 8)
    return np.asarray(gains * np.sinc(np.arange(count) - delays) * window)


@register("beams", "Host `ri16`, 64 channels of 257 taps each, 16 beams", {"copies": 0.8}, order=37)
def beams(race: Race) -> None:
    frames, input = host.job_samples(race) // CHANNELS, noise("ri16_le", CHANNELS)
    filters = [Filter(steering(CHANNELS, TAPS, seed)) for seed in range(BEAMS)]
    references = [stages.beam(input, frames, filter.taps) for filter in filters]
    host.add_with_copies(race, HostJob(race, input, frames, filters, "gpu", references=references))
    race.measure()
