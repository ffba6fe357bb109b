# SPDX-License-Identifier: MIT
"""Resampling, sub-bands, mean power, taps for each channel and sums, against float64."""

import datetime
from fractions import Fraction

import dmaring
import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from support.command import write_sigmf, write_with_gaps
from support.reference import assert_within_bound, reference, rms

RATE = 1000
CAUSAL = {"zero_phase": False, "pad": "zero"}
LIKE_MNE = {"zero_phase": True, "pad": "reflect"}


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def engine(request):
    return request.param


def noise(*shape, dtype="float32", seed=1):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if dtype.startswith("complex") else real).astype(dtype)


def assert_close(y, expected, share=1e-5):
    """The RMS error along the last axis is under that share of the whole result's RMS."""
    assert y.shape == expected.shape
    assert rms((y - expected).T).max() <= share * rms(expected.ravel())


def each_with_its_taps(x, table):
    """For channels on the last axis but one."""
    return np.stack([signal.lfilter(taps, 1, x[..., i, :]) for i, taps in enumerate(table)], -2)


def mean_power(y, count):
    whole = y[..., : y.shape[-1] // count * count].astype(complex)
    return np.mean(abs(whole.reshape(*y.shape[:-1], -1, count)) ** 2, axis=-1)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("out_rate", [44_100, 960, 192_000, 12_345.6])
def test_a_tone_is_resampled_to_its_own_times(out_rate, dtype, engine):
    def tones(frames, rate):
        z = np.exp(2j * np.pi * np.outer(np.arange(frames) / rate, [100, 333]))
        return z if dtype == "complex128" else z.real

    x = tones(20_001, 48_000).astype(dtype)
    how = {"out_rate": out_rate, "axis": 0, "engine": engine}
    y, plan = dmaring.filter(x, 48_000, **how), dmaring.plan(x, 48_000, **how)
    length = -(-20_001 * Fraction(str(out_rate)) // 48_000)
    assert y.dtype == plan.dtype == dtype and y.shape == (length, 2)
    assert (plan.rate, plan.delay, plan.frequencies) == (out_rate, 0, None)
    middle = slice(length // 4, -length // 4)
    assert abs(y - tones(length, out_rate))[middle].max() < 10 ** (-74 / 20)


def test_the_plans_taps_give_scipy_the_same_result(engine):
    x, how = noise(2, 5000), {"out_rate": 750, "gain": 20, "engine": engine, **CAUSAL}
    expected = 10 * x.astype(float)
    for stage in dmaring.plan(x, RATE, **how).stages:
        up, down = stage.ratio.numerator, stage.ratio.denominator
        assert stage.phases == up
        ahead, length = up * (stage.kind == "resample"), -(-expected.shape[1] * up // down)
        expected = signal.upfirdn(stage.taps, expected, up)[:, ahead::down][:, :length]
    assert_close(dmaring.filter(x, RATE, **how), expected[:, :3750])


def test_the_plans_delay_is_that_of_a_causal_result():
    x = np.cos(2 * np.pi * 7 * np.arange(4000) / RATE)
    how = {"out_rate": 441, "rate_transition": 100, "rate_attenuation": 100, **CAUSAL}
    y, plan = dmaring.filter(x, RATE, **how), dmaring.plan(x, RATE, **how)
    times = (np.arange(len(y)) - plan.delay) / 441
    assert plan.delay > 1 and abs(y - np.cos(2 * np.pi * 7 * times))[500:].max() < 10 ** (-94 / 20)
    assert plan.delay < dmaring.plan(x, RATE, **how | {"rate_transition": 20}).delay


@pytest.mark.parametrize("out_rate", [250, 4000])
def test_designs_run_at_the_lower_rate_and_given_taps_at_the_inputs(out_rate, engine):
    x, given, how = noise(2, 4000), [1, -0.5, 0.25], {"engine": engine, **CAUSAL}
    designed = dmaring.design(min(RATE, out_rate), highpass=20)
    expected = signal.lfilter(given, 1, x)
    expected = expected if out_rate < RATE else signal.lfilter(designed, 1, expected)
    expected = dmaring.filter(expected, RATE, out_rate=out_rate, **how)
    expected = signal.lfilter(designed, 1, expected) if out_rate < RATE else expected
    assert_close(
        dmaring.filter(x, RATE, taps=given, highpass=20, out_rate=out_rate, **how), expected
    )


@pytest.mark.parametrize("ends", [CAUSAL, LIKE_MNE])
@pytest.mark.parametrize(
    ("dtype", "options", "frequencies"),
    [
        ("complex64", {}, np.arange(-500, 500, 125)),
        ("float64", {"oversample": 2, "branch_taps": 6}, np.arange(0, 501, 125)),
        ("complex64", {"subbands": [6, 1], "prototype": signal.firwin(41, 1 / 8)}, [250, -375]),
    ],
)
@pytest.mark.filterwarnings("ignore:the prototype lets aliases")
def test_each_subband_is_a_tuned_filter(dtype, options, frequencies, ends, engine):
    x, how = noise(2, 1501, dtype=dtype), {"channelize": 8, "engine": engine, **options, **ends}
    y, plan = dmaring.filter(x, RATE, **how), dmaring.plan(x, RATE, **how)
    taps, step = plan.stages[0].taps, 8 // options.get("oversample", 1)
    assert np.array_equal(taps, options.get("prototype", taps))
    assert "prototype" in options or len(taps) == 8 * options.get("branch_taps", 16) - 1
    assert np.array_equal(plan.frequencies, frequencies) and plan.rate == RATE / step
    assert y.shape[:2] == (2, len(frequencies)) and y.dtype == np.result_type(dtype, "complex64")
    for band, frequency in enumerate(frequencies):
        assert_within_bound(y[:, band].T, x.T, taps, step, int(frequency), RATE, **ends)


def test_a_spectrometer_finds_a_tone_at_its_frequency_in_the_input(engine):
    x = noise(64_000) + np.cos(2 * np.pi * 350 * np.arange(64_000) / RATE, dtype="float64")
    how = {"tune": 300, "out_rate": 400, "channelize": 16, "integrate": "60s", "engine": engine}
    power, plan = dmaring.filter(x, RATE, **how), dmaring.plan(x[:0], RATE, **how)
    assert power.shape == (16, 1) and plan.frequencies[power.argmax()] == 350
    assert power.max() == pytest.approx(0.25 + 25 / RATE, rel=0.1)
    assert dmaring.plan(x, channelize=4).frequencies.tolist() == [0, 0.25, 0.5]


@pytest.mark.parametrize(
    "integrate",
    [
        25,
        np.int64(25),
        "0.2s",
        "200 ms",
        datetime.timedelta(seconds=0.2),
        np.timedelta64(200, "ms"),
    ],
)
def test_integrate_takes_a_count_or_a_time(integrate, engine):
    x, how = noise(2, 2001, dtype="complex64"), {"channelize": 8, "engine": engine}
    power = dmaring.filter(x, RATE, integrate=integrate, **how)
    assert power.dtype == "float32"
    np.testing.assert_allclose(power, mean_power(dmaring.filter(x, RATE, **how), 25), rtol=1e-4)


@pytest.mark.parametrize(
    ("shape", "axis", "options", "expected"),
    [
        ((90,), 0, {"channelize": 4}, (3, 23)),
        ((90, 2), 0, {"channelize": 4}, (3, 2, 23)),
        ((5, 90, 2), -2, {"channelize": 4, "subbands": range(1)}, (5, 1, 2, 23)),
        ((90,), -1, {"sum": True}, (90,)),
        ((90, 2), 0, {"sum": True, "out_rate": 500}, (45,)),
        ((5, 2, 90), 2, {"sum": True, "integrate": 7}, (5, 12)),
        ((90, 5, 2), 0, {"sum": True}, (90, 5)),
        ((5, 90, 2), 1, {"sum": True, "channelize": 4}, (5, 3, 23)),
        ((2, 0), 1, {"channelize": 4}, (2, 3, 0)),
        ((0, 2, 90), 2, {"sum": True, "out_rate": 2000}, (0, 180)),
        ((2, 90), 1, {"integrate": 91}, (2, 0)),
    ],
)
def test_shapes(shape, axis, options, expected):
    x = noise(*shape)
    y = dmaring.filter(x, RATE, axis=axis, **options)
    assert y.shape == expected
    # Each row, filtered alone, is where the shape says.
    rows = np.moveaxis(x, axis, -1)
    rows = rows.sum(axis=-2) if options.get("sum") and x.ndim > 1 else rows
    y = np.moveaxis(y, min(axis % x.ndim, rows.ndim - 1), rows.ndim - 1)
    for index in np.ndindex(rows.shape[:-1]):
        alone = dmaring.filter(rows[index], RATE, **options | {"sum": False})
        np.testing.assert_allclose(y[index], alone, atol=1e-4)


@pytest.mark.parametrize("history", [1 << 22, 9 * 7, 9 * 2])
@pytest.mark.parametrize("sums", [False, True])
def test_taps_for_each_channel_and_sums_in_groups_of_any_size(sums, history, engine, monkeypatch):
    monkeypatch.setattr(dmaring._arrays, "GROUP_HISTORY_SAMPLES", history)
    x, table = noise(5, 3, 400), noise(3, 9, dtype="float64", seed=2)
    expected = each_with_its_taps(x, table)
    expected = expected.sum(axis=1) if sums else expected
    how = {"sum": sums, "engine": engine, **CAUSAL}
    assert_close(dmaring.filter(x, channel_taps=table, **how), expected)
    columns = dmaring.filter(x.swapaxes(1, 2), channel_taps=table.T, axis=1, **how)
    assert_close(np.moveaxis(columns, 1, -1), expected)


def test_a_table_in_a_file_has_a_column_for_each_channel(tmp_path, engine):
    x, table = noise(3, 2000), noise(3, 5, seed=2).astype(float)
    np.savetxt(tmp_path / "a.txt", table.T)
    np.save(tmp_path / "a.npy", table.T)
    wavfile.write(tmp_path / "a.wav", RATE, table.T.astype("float32"))
    expected = signal.lfilter(dmaring.design(RATE, lowpass=100), 1, each_with_its_taps(x, table))
    for name in "a.txt", "a.npy", "a.wav":
        how = {"channel_taps": tmp_path / name, "lowpass": 100, "engine": engine, **CAUSAL}
        assert_close(dmaring.filter(x, RATE, **how), expected)
        assert_close(dmaring.filter(x.T, RATE, axis=0, **how).T, expected)
    with pytest.raises(ValueError, match="a response at 1000 Hz"):
        dmaring.filter(x, 2000, channel_taps=tmp_path / "a.wav", out_rate=1000)
    wavfile.write(tmp_path / "a.wav", RATE, np.ones(9, "float32"))
    with pytest.raises(ValueError, match="a response at 1000 Hz"):
        dmaring.filter(x, RATE, out_rate=500, channelize=4, prototype=tmp_path / "a.wav")


@pytest.mark.filterwarnings("ignore:the prototype lets aliases")
def test_more_channels_than_one_filter_takes(engine):
    x, weights = noise(5000, 20), noise(5000, 1, dtype="float64", seed=2)
    assert_close(dmaring.filter(x, channel_taps=weights, engine=engine), weights * x)
    summed = dmaring.filter(x, channel_taps=weights, sum=True, engine=engine)
    assert_close(summed, (weights * x).sum(axis=0), 1e-4)
    # With one tap, each sub-band is the input at the decimated times.
    x = noise(65, 1025, dtype="complex64")
    y = dmaring.filter(x, channelize=1024, prototype=[1], engine=engine)
    assert_close(y, np.broadcast_to(x[:, None, ::1024], (65, 1024, 2)), 1e-4)


@pytest.mark.parametrize("name", ["wide.raw", "wide.sigmf-meta"])
def test_a_recording_of_the_most_channels(name, tmp_path, monkeypatch, engine):
    monkeypatch.chdir(tmp_path)
    x = noise(65_536, 6)
    x.T.tofile("wide.raw")
    write_sigmf("wide", x.T, "rf32_le", num_channels=65_536)
    given = {"format": "rf32_le", "channels": 65_536} if name == "wide.raw" else {}
    with dmaring.open(name, **given) as source, dmaring.Filter(integrate=3, engine=engine) as means:
        y = np.hstack([block.data for block in means.run(source)])
    np.testing.assert_allclose(y, mean_power(x, 3), rtol=1e-5)


@pytest.mark.filterwarnings("ignore:the prototype lets aliases")
def test_a_kept_filter_is_used_only_for_the_same_options():
    x, table = noise(2, 600), noise(2, 3, seed=2)
    variants = [
        *({"gain": gain} for gain in (0, 6)),
        {"sum": True},
        *({"channel_taps": taps} for taps in (table, table[::-1])),
        {"taps": table.ravel(), "zero_phase": False},
        {"channel_taps": table, "zero_phase": False},
        *({"out_rate": 500} | more for more in ({}, {"rate_transition": 100}, {"lowpass": 50})),
        *({"out_rate": 500} | more for more in ({"lowpass": 60}, {"rate_attenuation": 40})),
        *({"channelize": 4} | more for more in ({}, {"oversample": 2}, {"branch_taps": 4})),
        *({"channelize": 4, "prototype": taps} for taps in ([1, 2, 1], [1, 3, 1])),
        *({"channelize": 4, "subbands": kept} for kept in ([0, 1], [1, 0])),
        *({"integrate": length} for length in (5, 6, "7ms", "8ms")),
    ]
    kept = [dmaring.filter(x, RATE, **options) for options in variants]
    for options, y in zip(variants, kept, strict=True):
        dmaring.release()
        assert np.array_equal(y, dmaring.filter(x, RATE, **options)), options


CHAINS = [
    {"out_rate": 441},
    {"out_rate": 70_001},
    {"out_rate": 125, "highpass": 30},
    {"decimate": 3, "channelize": 6, "oversample": 2},
    {"tune": 10, "out_rate": 1500, "channelize": 4, "integrate": 5},
    {"channel_taps": [[1, 2, 3], [3, 0, 1j]], "sum": True, "gain": -3, "integrate": 3},
]


@pytest.mark.parametrize("ends", [CAUSAL, LIKE_MNE])
@pytest.mark.parametrize("options", CHAINS)
def test_pieces_and_short_calls_give_the_whole_arrays_result(options, ends, engine, monkeypatch):
    x, how = noise(2, 701), {"engine": engine, **options, **ends}
    whole = dmaring.filter(x, RATE, **how)
    monkeypatch.setattr(dmaring._engine.Engine, "_call_frames", lambda _: 37)
    assert_close(dmaring.filter(x, RATE, **how), whole, 1e-4)
    with dmaring.Filter(RATE, **how) as stream:
        rate = stream.rate
        pieces = list(stream.run(np.split(x, [0, 1, 75, 187, 600], axis=1)))
        assert_close(np.concatenate(pieces, axis=-1), whole, 1e-4)
        plan = dmaring.plan(x, RATE, **how)
        assert (rate, stream.plan.delay) == (plan.rate, plan.delay)


def test_calls_may_lengthen_in_mid_array(monkeypatch):
    x = noise(2, 3000)
    whole = dmaring.filter(x, RATE, out_rate=441)
    step, call = dmaring._engine.Engine.step, [50]
    monkeypatch.setattr(dmaring._engine.Engine, "_call_frames", lambda _: call[-1])
    monkeypatch.setattr(dmaring._engine.Engine, "step", lambda *a: call.append(430) or step(*a))
    assert_close(dmaring.filter(x, RATE, out_rate=441), whole)
    assert len(call) < 20


@pytest.mark.parametrize("call_frames", [50, 10**6])
def test_blocks_carry_a_gap_through_a_spectrometer(call_frames, engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = noise(2, 4000)
    how = {"channelize": 4, "integrate": 10, "engine": engine}
    expected = dmaring.filter(x, **how, **CAUSAL).reshape(6, 100)
    monkeypatch.setattr(dmaring._engine.Engine, "_call_frames", lambda _: call_frames)
    write_with_gaps("x", x.T, "rf32_le", [(2000, 500)], num_channels=2)
    at, lost = 0, []
    for block in dmaring.Filter(**how).run(dmaring.open("x.sigmf-meta", block_frames=700)):
        assert block.index == at + block.lost
        lost += range(at, block.index)
        at = block.index + block.frames
        np.testing.assert_allclose(block.data, expected[:, block.index : at], rtol=1e-4)
    # The prototype has 63 taps, so the last output that needs a lost sample is number 640.
    assert at == 100 and lost == list(range(50, 65))


def test_a_stream_of_epochs_changes_each_channels_taps(engine):
    x, (before, after) = noise(2, 3, 1000), noise(2, 3, 5, dtype="float64", seed=2)
    with dmaring.Filter(channel_taps=before, engine=engine) as stream:
        head = stream.process(x[..., :400])
        assert stream.change(channel_taps=after) == 400
        assert np.array_equal(stream.plan.stages[0].taps, after)
        assert_close(head, each_with_its_taps(x, before)[..., :400])
        assert_close(stream.process(x[..., 400:]), each_with_its_taps(x, after)[..., 400:])
        with pytest.raises(ValueError, match="taps for 5 channels, and the array has 3"):
            stream.change(channel_taps=after.T)


def test_taps_change_before_a_resampler():
    x = noise(1, 2000)
    with dmaring.Filter(RATE, taps=[1, 1], out_rate=250) as stream:
        head = stream.process(x[:, :1000])
        with pytest.raises(ValueError, match="beside out_rate=, lowpass= cannot change"):
            stream.change(lowpass=10)
        assert stream.change(taps=[1, -1]) == 250
        y = np.hstack([head, *stream.run([x[:, 1000:]])])
    filtered = np.vstack([reference(x.T, [1, 1])[:1000], reference(x.T, [1, -1])[1000:]])
    assert_close(y, dmaring.filter(filtered.T, RATE, out_rate=250, **CAUSAL))


def test_a_stream_has_one_sum():
    with pytest.raises(ValueError, match="a stream has one sum"):
        dmaring.Filter(sum=True).process(noise(2, 3, 10))


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"out_rate": 0}, ValueError, "out_rate must be above 0"),
        ({"out_rate": np.nan}, ValueError, "out_rate must be above 0"),
        ({"out_rate": "48k"}, TypeError, "out_rate must be a number"),
        ({"out_rate": 1e9}, ValueError, "more than the limit of 65536 times"),
        ({"out_rate": 500, "rate": None}, ValueError, "needs the input's rate. Give rate="),
        ({"out_rate": 500, "decimate": 2}, ValueError, "both set the rate"),
        ({"out_rate": 100, "lowpass": 60}, ValueError, "a rate of 100 Hz holds only"),
        ({"out_rate": 500, "rate_transition": 0}, ValueError, "rate_transition must be above 0"),
        ({"out_rate": 500, "rate_attenuation": 200}, ValueError, "rate_attenuation= must be from"),
        ({"rate_transition": 5}, ValueError, "rate_transition= needs out_rate="),
        ({"rate_attenuation": 60}, ValueError, "rate_attenuation= needs out_rate="),
        ({"channelize": 0}, ValueError, "channelize must be from 1"),
        ({"channelize": 8.0}, TypeError, "channelize must be a whole number"),
        ({"channelize": 7}, ValueError, "Use 6 or 8"),
        ({"channelize": 4, "oversample": 0}, ValueError, "oversample must be from 1"),
        ({"channelize": 4, "oversample": True}, TypeError, "oversample must be a whole number"),
        ({"channelize": 4, "branch_taps": 0}, ValueError, "branch_taps must be from 1"),
        ({"channelize": 4, "prototype": []}, ValueError, "prototype must be one row"),
        ({"channelize": 4, "prototype": [1j]}, ValueError, "one set of real taps"),
        ({"channelize": 4, "subbands": []}, ValueError, "at least one sub-band"),
        ({"channelize": 4, "subbands": 2}, TypeError, "a list of numbers"),
        ({"channelize": 4, "subbands": [-1]}, ValueError, "each of subbands must be from 0"),
        ({"channelize": 4, "subbands": [1.5]}, TypeError, "whole number"),
        ({"channelize": 4, "subbands": np.ones(3, bool)}, TypeError, "whole number"),
        ({"channelize": 4, "subbands": [1, 1]}, ValueError, "twice"),
        *[
            ({name: 2}, ValueError, f"{name}= needs channelize=")
            for name in ("oversample", "branch_taps", "prototype", "subbands")
        ],
        ({"integrate": 0}, ValueError, "integrate must be from 1"),
        ({"integrate": True}, TypeError, "whole number"),
        ({"integrate": 1e3}, TypeError, "such as '0.5s', not 1000.0"),
        ({"integrate": "10"}, ValueError, "a time with its unit"),
        ({"integrate": "0s"}, ValueError, "must be above 0"),
        ({"integrate": np.timedelta64("NaT", "s")}, ValueError, "must be above 0"),
        ({"integrate": "1us"}, ValueError, "less than one sample"),
        ({"integrate": "1s", "rate": None}, ValueError, "needs the sample rate"),
        ({"gain": np.nan}, ValueError, "gain= must be from -300"),
        ({"out_rate": 500, "rate_attenuation": 131}, ValueError, "from 20 to 130 dB"),
        ({"out_rat": 500}, TypeError, "a filter has no keyword 'out_rat'"),
        ({"sum": 0}, TypeError, "sum must be True or False"),
        ({"channel_taps": [1, 2, 3]}, ValueError, "must be a table"),
        ({"channel_taps": [[1, 2, 3], [1]]}, ValueError, "differ in length"),
        ({"channel_taps": [[1], [np.nan]]}, ValueError, "tap 0 of channel 1 is not a finite"),
        ({"channel_taps": [[1], [2]], "taps": [1]}, ValueError, "Give one of them"),
    ],
)
@pytest.mark.parametrize("streams", [False, True])
def test_bad_options_are_named_before_any_sample_is_filtered(streams, keywords, error, words):
    keywords = {"rate": RATE} | keywords
    with pytest.raises(error, match=words):
        dmaring.Filter(**keywords) if streams else dmaring.filter(noise(2, 100), **keywords)


@pytest.mark.parametrize(
    ("shape", "keywords", "words"),
    [
        ((2, 99), {"channel_taps": np.ones((9, 2))}, r"9 channels.* has 2.*\(channels, taps\)"),
        ((99, 2), {"channel_taps": np.ones((2, 9)), "axis": 0}, r"shape \(taps, channels\)"),
        ((2, 99), {"channelize": 4, "subbands": [3]}, "0 to 2, as the input is real"),
        ((0, 99), {"sum": True}, "adds 1 to 65536 channels, not 0"),
        ((65_537, 1), {"sum": True}, "adds 1 to 65536 channels, not 65537"),
    ],
)
def test_options_that_do_not_fit_the_array(shape, keywords, words):
    with pytest.raises(ValueError, match=words):
        dmaring.filter(np.zeros(shape), RATE, **keywords)


@pytest.mark.parametrize("out_rate", [256, 441.123, 999, 1200])
def test_resampling_turns_no_offset_into_ripple(engine, out_rate):
    x = np.full(3000, 1000, "float32")
    y = dmaring.filter(x, RATE, out_rate=out_rate, rate_attenuation=40, engine=engine)
    assert np.ptp(y[200:-200]) < 1000 * 2e-6


@pytest.mark.parametrize(
    ("rate", "out_rate", "ratio"),
    [(48000 / 7, 1000, "7/48"), (48000 / 7, 48000 / 7, "1"), (1000 / 3, 1000 / 274, "3/274")],
)
def test_a_rate_that_is_a_simple_fraction_is_exact(rate, out_rate, ratio):
    stages = dmaring.plan(noise(9), rate, out_rate=out_rate).stages
    assert np.prod([stage.ratio for stage in stages]) == Fraction(ratio)
