# SPDX-License-Identifier: MIT
"""dmaring.mne and the defaults of dmaring.filter(), against MNE-Python's own filters."""

import dmaring
import mne
import numpy as np
import pytest

from support.paths import recording
from support.reference import BOUND

RATE = 1000.0
ENGINES = ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]


@pytest.fixture(autouse=True)
def quiet():
    with mne.use_log_level("error"):
        yield


def raw_of(data, first_samp=0):
    return mne.io.RawArray(data.copy(), mne.create_info(len(data), RATE, "eeg"), first_samp)


def eeg(frames=20_000):
    """10 uV of noise, on electrode offsets of up to 300 mV."""
    noise = 1e-5 * np.random.default_rng(2).standard_normal((4, frames))
    return noise + np.array([[0], [1e-3], [-0.05], [0.3]])


def assert_close(ours, theirs, data):
    """In shares of each channel's standard deviation, so that an offset hides nothing."""
    error = (ours - theirs) / data.std(axis=-1, keepdims=True)
    rms, worst = np.sqrt(np.mean(error**2, axis=-1)).max(), abs(error).max()
    print(f"error: {rms:.2g} RMS, {worst:.2g} at the worst sample")
    assert rms < BOUND and worst < 10 * BOUND


def apply(raw, function, **keywords):
    return raw.copy().apply_function(function, sfreq=RATE, **keywords).get_data()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("frames", [20_000, 2000])
@pytest.mark.parametrize(
    "options",
    [
        {"l_freq": 1, "h_freq": 40},
        {"l_freq": None, "h_freq": 40},
        {"l_freq": 0, "h_freq": 40},
        {"l_freq": 0.1, "h_freq": None},
        {"l_freq": 60, "h_freq": 30},
        {"l_freq": None, "h_freq": None},
        {"l_freq": 8, "h_freq": 12, "fir_window": "blackman", "filter_length": "4s"},
        {"l_freq": 8, "h_freq": 12, "fir_design": "firwin2", "h_trans_bandwidth": 1},
        {"l_freq": 2, "h_freq": 30, "phase": "minimum"},
        {"l_freq": 2, "h_freq": 30, "phase": "zero-double"},
        {"l_freq": 2, "h_freq": 30, "pad": "edge"},
    ],
    ids=str,
)
def test_it_gives_what_raw_filter_gives(options, frames, engine):
    data = eeg(frames)
    raw = raw_of(data)
    ours = apply(raw, dmaring.mne.filter, channel_wise=False, engine=engine, **options)
    assert_close(ours, raw.filter(**options).get_data(), data)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("channel_wise", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"freqs": 50},
        {"freqs": np.arange(60, 241, 60)},
        {"freqs": [50, 100], "notch_widths": np.array([1, 3]), "trans_bandwidth": 2},
    ],
    ids=str,
)
def test_it_gives_what_raw_notch_filter_gives(options, channel_wise, engine):
    raw = raw_of(eeg())
    ours = apply(raw, dmaring.mne.notch_filter, channel_wise=channel_wise, engine=engine, **options)
    assert_close(ours, raw.notch_filter(**options).get_data(), eeg())


def test_joins_and_skips_are_filtered_apart():
    raw = mne.concatenate_raws([raw_of(eeg(6000), 1234), raw_of(-eeg(9000))])
    raw.annotations.append(raw.first_time + np.array([9, 9.2]), [0.5, 0.1], "BAD_ACQ_SKIP")
    segments = dmaring.mne.segments(raw)
    assert segments == [(0, 6000), (6000, 9000), (9500, 15_000)]
    ours = apply(raw, dmaring.mne.filter, l_freq=1, h_freq=40, segments=segments)
    assert_close(ours, raw.filter(1, 40).get_data(), eeg())


def test_it_gives_what_epochs_filter_gives():
    data = eeg(3000).reshape(4, 3, 1000).swapaxes(0, 1)
    epochs = mne.EpochsArray(data.copy(), mne.create_info(4, RATE, "eeg"))
    ours = apply(epochs, dmaring.mne.filter, channel_wise=False, l_freq=5, h_freq=30, pad="edge")
    assert_close(ours, epochs.filter(5, 30).get_data(), data)


def test_iir_is_refused():
    with pytest.raises(ValueError, match="FIR filters only"):
        dmaring.mne.filter(eeg(), RATE, 1, 40, method="iir")


@pytest.mark.parametrize("engine", ENGINES)
def test_the_defaults_are_mnes_on_the_ecg(engine):
    data = np.fromfile(recording("s0010_re.dat"), "<i2").reshape(-1, 12).T / 2000
    for keywords, theirs in (
        ({"notch": 50}, raw_of(data).notch_filter(50)),
        ({"bandpass": (1, 40)}, raw_of(data).filter(1, 40)),
    ):
        ours = dmaring.filter(data, RATE, engine=engine, **keywords)
        assert_close(ours, theirs.get_data(), data)


def mixed_raw():
    """Two joined recordings with a skip, a bad channel, and channels that are not data."""
    kinds = ["eeg", "stim", "mag", "ref_meg", "eog", "eeg", "misc", "eeg"]
    data = np.vstack([eeg(12_000), eeg(12_000)[::-1]])
    raws = [mne.io.RawArray(data.copy(), mne.create_info(8, RATE, kinds), 77) for _ in range(2)]
    raw = mne.concatenate_raws(raws)
    raw.annotations.append(5, 0.5, "BAD_ACQ_SKIP")
    raw.info["bads"] = ["5"]
    return raw


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("method", "arguments", "keywords"),
    [
        ("filter", (1, 40), {}),
        ("filter", (None, 40, "eeg"), {"skip_by_annotation": ()}),
        ("filter", (2, None), {"picks": ["4", "0"], "n_jobs": 1, "verbose": False}),
        ("filter", (60, 30), {"picks": "all", "fir_window": "hann"}),
        ("notch_filter", ([50, 100],), {}),
        ("notch_filter", (50, ["eog", "misc"]), {"notch_widths": 2}),
    ],
)
def test_one_call_stands_in_for_the_method_of_a_raw(method, arguments, keywords, engine):
    before, ours = mixed_raw().get_data(), mixed_raw()
    theirs = getattr(mixed_raw(), method)(*arguments, **keywords)
    function = getattr(dmaring.mne, f"{method}_raw")
    assert function(ours, *arguments, **keywords, engine=engine) is ours
    assert_close(ours.get_data(), theirs.get_data(), before)
    untouched = [(raw.get_data() == before).all(axis=1) for raw in (ours, theirs)]
    assert np.array_equal(*untouched)
    assert mne.utils.object_diff(ours.info, theirs.info) == ""


def test_a_raw_that_is_not_loaded_or_an_iir_filter_is_refused(tmp_path):
    (raw := raw_of(eeg())).save(tmp_path / "a_raw.fif")
    with pytest.raises(RuntimeError, match="load_data"):
        dmaring.mne.filter_raw(mne.io.read_raw(tmp_path / "a_raw.fif"), 1, 40)
    with pytest.raises(ValueError, match="FIR"):
        dmaring.mne.filter_raw(raw, 1, 40, method="iir")
    assert np.array_equal(raw.get_data(), eeg()) and raw.info["highpass"] == 0
