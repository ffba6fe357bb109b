# SPDX-License-Identifier: MIT
"""The benchmark's references for later stages follow the contract, and refuse wrong output."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import signal

from bench import reference, stages
from bench.peers import soxr
from bench.race import Wrong
from bench.races.beams import steering
from bench.stages import Kind, Stage
from support import reference as contract
from support.paths import BUILD

BANDS = 6
CHANNELIZER = Stage(Kind.CHANNELIZE, signal.firwin(4 * BANDS - 1, 1 / BANDS), Fraction(1, BANDS))


def stream(format, channels=1, unit=1):
    """Three periods and a bit, of a signal with a short period."""
    whole = reference.noise(format, channels)
    input = reference.Signal(format, whole.noises[: 101 * unit], whole.gains)
    return input, input.spread(input.noises)[np.arange(320 * unit) % (101 * unit)]


def subbands(x):
    tunings = (np.arange(BANDS) - BANDS // 2) * 1000
    return np.hstack(
        [contract.reference(x, CHANNELIZER.taps, BANDS, f, BANDS * 1000) for f in tunings.tolist()]
    )


def expect_only(expected, y, allowed):
    expected.check(y)
    expected.check(y + 0.9 * allowed)
    last_channel = np.arange(y.shape[1]) == y.shape[1] - 1
    with_nan, stale = y.copy(), y.copy()
    with_nan[0, 0], stale[-2:] = np.nan, y[-4:-2]
    for wrong in y[:-1], y + 1.1 * allowed * last_channel, with_nan, stale:
        with pytest.raises(Wrong):
            expected.check(wrong)


def test_subbands_are_tuned_and_decimated_filters():
    input, x = stream("cf32_le", unit=BANDS)
    expected = stages.cascade(input, len(x), [CHANNELIZER])
    expect_only(expected, subbands(x), contract.BOUND * contract.rms(x))


def test_mean_powers():
    input, x = stream("cf32_le", unit=BANDS)
    expected = stages.MeanPowers(stages.cascade(input, len(x), [CHANNELIZER]), 30)
    means = (np.abs(subbands(x)[:300]) ** 2).reshape(10, 30, BANDS).mean(1)
    allowed = 1e-5 * means + 2 * np.sqrt(means) * contract.BOUND * contract.rms(x)
    expect_only(expected, means, allowed)


@pytest.mark.parametrize("phases", [3, 4])
def test_a_decimator_and_then_a_resampler(phases):
    low, taps = signal.firwin(21, 0.5), np.pad(signal.firwin(8 * phases - 1, 0.5 / phases), 1)
    route = [
        Stage(Kind.FIR, low, Fraction(1, 2)),
        Stage(Kind.RESAMPLE, taps, Fraction(3, 5), phases),
    ]
    input, x = stream("rf32_le", 2, stages.step_frames(route))
    taps_for_3 = np.interp(np.arange(8 * 3 + 1) * phases / 3, np.arange(len(taps)), taps)
    halved = contract.reference(x, low, 2)
    # A resampler is one input frame early.
    y = signal.upfirdn(taps_for_3, halved, 3, axis=0)[3::5][: len(x) * 3 // 10]
    expect_only(stages.cascade(input, len(x), route), y, contract.BOUND * contract.rms(x))


def test_a_beam_has_the_sum_of_its_channels_bounds():
    (input, x), taps = stream("ri16_le", 7), steering(7, 33)
    y = sum(contract.reference(x[:, [i]], taps[i]) for i in range(7))
    allowed = contract.BOUND * contract.rms(x) @ np.abs(np.fft.fft(taps, 4096)).max(1)
    expect_only(stages.beam(input, len(x), taps), y, allowed)


@pytest.mark.skipif(not (BUILD / "bench/soxr.so").exists(), reason="libsoxr-dev is not installed")
def test_soxr_has_our_response_and_no_more():
    ratio, least = Fraction(147, 160), soxr.LEAST_QUALITY
    soxr.check_tones(BUILD, ratio, least)
    for field, change, complaint in [
        ("precision_bits", -1, "refused its settings"),
        ("passband_end", -0.005, "tone at 0.8 "),
        ("stopband_begin", 0.01, "tone at"),
    ]:
        lower = soxr.Settings.from_buffer_copy(least)
        setattr(lower, field, getattr(least, field) + change)
        with pytest.raises((Wrong, ValueError), match=complaint):
            soxr.check_tones(BUILD, ratio, lower)
