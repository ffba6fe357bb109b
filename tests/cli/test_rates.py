# SPDX-License-Identifier: MIT
"""--out-rate, --channelize, --integrate and beams: their values and their gaps, on each engine."""

from fractions import Fraction
from math import ceil

import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

from support.command import gaps_of, read_meta, write_sigmf, write_with_gaps
from support.paths import recording
from support.recordings import NB_IOT, nb_iot
from support.reference import carrier, reference, rms
from support.stages import assert_follows_its_plan, noise, read_frames, replay

pytestmark = pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")


def stages_of(name):
    return read_meta(name)["global"]["dmaring:filters"][-1]["stages"]


@pytest.mark.parametrize("rate", [48000, 44100])
def test_nb_iot_at_an_audio_rate_agrees_with_scipy(on_engine, rate):
    source = recording(f"{NB_IOT}-meta")
    on_engine(f"filter {source} out.sigmf-meta --tune -108.3k --out-rate {rate} --zero-phase")
    x, y, ratio = nb_iot(), read_frames("out"), Fraction(rate, 640000)
    tuned = x * carrier(range(len(x)), -108300, 640000)[:, None]
    expected = signal.resample_poly(tuned, *ratio.as_integer_ratio(), window=("kaiser", 12))
    assert len(y) == len(expected) == ceil(len(x) * ratio)
    # The two have different transitions, so only the band that both pass is compared.
    band = signal.firwin(301, 0.5, window=("kaiser", 12))
    error, level = (rms(reference(z, band)[500:-500]) for z in (y - expected, expected))
    assert 20 * np.log10(error / level) < -74


def test_nb_iot_in_64_subbands(on_engine):
    on_engine(f"filter {recording(f'{NB_IOT}-meta')} out.sigmf-meta --channelize 64 --count 64k")
    (stage,) = stages_of("out")
    kaiser = signal.firwin(1023, 1 / 64, window=("kaiser", signal.kaiser_beta(80)))
    assert np.allclose(stage["coefficients"], kaiser, rtol=0, atol=1e-12)
    assert_follows_its_plan("out", nb_iot()[:64000], 640000)
    fields = read_meta("out")["global"]
    assert (fields["core:sample_rate"], fields["dmaring:delay"]) == (10000, 511 / 64)
    assert fields["dmaring:channel_offsets"] == list(range(-320000, 320000, 10000))


def test_the_spectrometer_finds_a_tone_30_db_under_the_noise(on_engine):
    x = noise(512_000, is_complex=True)
    x += rms(x) * 10 ** (-30 / 20) * carrier(range(len(x)), -100, 1024)[:, None]
    write_sigmf("in", x, "cf32_le", sample_rate=1024000)
    on_engine("filter in out.sigmf-data --channelize 1024 --integrate 250ms")
    power, offsets = read_frames("out"), read_meta("out")["global"]["dmaring:channel_offsets"]
    assert power.shape == (2, 1024)
    assert [offsets[best] for best in power.argmax(axis=1)] == [100000] * 2
    assert power[1].max() > power[1].mean() + 8 * np.sort(power[1])[:-1].std()


def test_eight_microphones_become_one_calibrated_wav(on_engine):
    rate, frames, rng = 1536000, 153600, np.random.default_rng(2)
    gains, delays = rng.uniform(0.7, 1.3, 8), rng.integers(0, 16, 8)
    t = (np.arange(frames)[:, None] - delays) / rate
    heard = 0.3 * gains * np.sin(2 * np.pi * 1000 * t) + rng.normal(0, 0.01, t.shape) + 0.05
    words = np.round(2048 * heard).astype("<i2")
    words.tofile("in.bin")
    taps = np.zeros((17, 8))
    taps[16 - delays, range(8)] = 1 / gains / 8
    np.savetxt("calibration.csv", taps, delimiter=",")
    line = (
        "--format ri16_le --bits 12 --channels 8 --rate 1.536M --channel-taps calibration.csv"
        " --sum --highpass 20 --out-rate 96k --zero-phase"
    )
    on_engine(f"filter in.bin out.wav {line}")
    on_engine(f"filter in.bin out.sigmf-data {line}")
    wav_rate, y = wavfile.read("out.wav")
    assert (wav_rate, y.shape) == (96000, (frames // 16,))
    assert np.allclose(y, read_frames("out")[:, 0], rtol=0, atol=1e-6)
    assert_follows_its_plan("out", words / 2048, rate)

    highpass = on_engine.design("--rate 96k --highpass 20")
    first, *_, last = stages_of("out")
    assert np.array_equal(first["channel_coefficients"], taps.T)
    assert np.array_equal(last["coefficients"], highpass)
    beam = sum(reference(words[:, [i]] / 2048, taps[:, i], zero_phase=True) for i in range(8))
    slow = signal.resample_poly(beam, 1, 16, window=("kaiser", 12))
    band = signal.firwin(301, 0.5, window=("kaiser", 12))
    error = reference(y[:, None] - reference(slow, highpass, zero_phase=True), band)
    assert rms(error[500:-500]) < 0.3 * 10 ** (-74 / 20)


@pytest.mark.parametrize(
    ("options", "frames", "channels"),
    [
        ("--out-rate 44.1k --gain -6", 11026, 2),
        ("--out-rate 100.001k --zero-phase --select 1 --lowpass 10k", 25003, 1),
        ("--out-rate 1k --rate-transition 200 --rate-attenuation 60 --taps taps.txt", 251, 2),
        ("--channelize 12 --oversample 2 --branch-taps 5 --subbands 6,0-1 --zero-phase", 2001, 6),
        ("--channelize 5 --prototype taps.txt --tune 1k", 2401, 10),
        ("--decimate 3 --integrate 7", 571, 2),
        ("--out-rate 9k --channelize 6 --integrate 10ms", 25, 8),
        ("--channel-taps table.txt --decimate 2", 6001, 2),
        ("--sum --out-rate 32k", 8001, 1),
    ],
)
def test_a_gap_withholds_what_needs_it_and_no_more(on_engine, options, frames, channels):
    x, lost = noise(12001, 2), [(3000, 1), (7000, 700)]
    np.savetxt("taps.txt", signal.firwin(31, 0.2))
    np.savetxt("table.txt", np.c_[signal.firwin(31, 0.2), signal.firwin(31, 0.4)])
    write_with_gaps("in", x, "rf32_le", lost, num_channels=2, sample_rate=48000)
    (output,) = on_engine(f"filter in out.sigmf-data {options}", status=3).report["outputs"]
    assert (output["delivered"] + output["lost"], output["channels"]) == (frames, channels)
    kept = np.ones(frames, bool)
    for index, length, exact in gaps_of(output):
        kept[index : index + length] = not exact
    assert_follows_its_plan("out", x, 48000, kept)

    (entry,) = read_meta("out")["global"]["dmaring:filters"]
    other = x.copy()
    for index, length in lost:
        other[index : index + length] = 1e3
    differs = abs(replay(other, entry, 48000) - replay(x, entry, 48000)).max(axis=1) > 1e-10
    assert not np.any(differs & kept)
    assert output["lost"] <= 1.1 * differs.sum() + 16
    assert [stage["kind"] for stage in output["stages"]] == [s["kind"] for s in entry["stages"]]


def test_each_option_reaches_its_stage(dmaring):
    np.savetxt("taps.txt", [0.25, 0.5, 0.25])
    write_sigmf("in", noise(4800), "rf32_le", sample_rate=48000)
    done = dmaring(
        "filter in out.sigmf-data --taps taps.txt --gain 3 --out-rate 8k --rate-transition 1k"
        " --rate-attenuation 50 --lowpass 1k --channelize 4 --oversample 2 --branch-taps 3"
        " --subbands 2,0 --integrate 5ms"
    )
    (entry,) = read_meta("out")["global"]["dmaring:filters"]
    own, *_, lower, bank, mean = entry.pop("stages")
    assert entry == {
        **{"taps": 3, "decimation": 1, "tune": 0, "zero_phase": False, "pad": "zero"},
        **{"coefficients": [0.25, 0.5, 0.25], "gain": 3, "integrate": 20},
        **{"out_rate": 8000, "rate_transition": 1000, "rate_attenuation": 50},
        **{"channelize": 4, "oversample": 2, "subbands": [2, 0]},
    }
    assert own["coefficients"] == [0.25, 0.5, 0.25]
    assert np.array_equal(lower["coefficients"], dmaring.design("--rate 8k --lowpass 1k"))
    assert np.array_equal(bank["coefficients"], dmaring.design("--channelize 4 --branch-taps 3"))
    assert (bank["taps"], bank["down"], mean) == (11, 2, {"kind": "integrate", "up": 1, "down": 20})
    assert "stage:  channelize, 11 taps, rate times 1/2" in done.stderr
    assert "stage:  integrate, means of 20" in done.stderr


@pytest.mark.parametrize("options", ["--out-rate 44.1k", "--out-rate 100k --highpass 200"])
def test_a_tone_is_late_by_the_recorded_delay(on_engine, options):
    write_sigmf("in", carrier(range(9600), -3000, 48000).astype("F"), "cf32_le", sample_rate=48000)
    on_engine("filter in half.sigmf-data --lowpass 8k --attenuation 90 --decimate 2")
    on_engine(f"filter half out.sigmf-data {options}")
    y, fields = read_frames("out")[:, 0], read_meta("out")["global"]
    t = (np.arange(len(y)) - fields["dmaring:delay"]) / fields["core:sample_rate"]
    error = (y - np.exp(2j * np.pi * 3000 * t))[len(y) // 2 :]
    assert abs(error).max() < (2e-3 if "highpass" in options else 10 ** (-74 / 20))


def test_filled_and_split_files_join_into_the_whole(dmaring, tmp_path):
    write_with_gaps("in", noise(9000), "rf32_le", [(2900, 300)], sample_rate=3000)
    options = "--out-rate 4410 --channelize 2 --fill"
    dmaring(f"filter in whole.sigmf-data {options}", status=3)
    dmaring(f"filter in part.sigmf-data {options} --split 1s", status=3)
    parts = [path.stem for path in sorted(tmp_path.glob("part-*.sigmf-meta"))]
    assert [len(read_frames(part)) for part in parts] == [2205] * 3
    assert np.array_equal(np.vstack([read_frames(part) for part in parts]), read_frames("whole"))
    for key in "dmaring:filters", "dmaring:delay", "dmaring:channel_offsets":
        assert read_meta(parts[2])["global"][key] == read_meta("whole")["global"][key]


def test_an_output_is_made_from_one_of_another_rate(dmaring, tmp_path):
    x = noise(4800)
    write_sigmf("in", x, "rf32_le", sample_rate=48000)
    (tmp_path / "run.ini").write_text(
        "source = in\n[output slow]\npath = /dev/null\nout_rate = 1.1k\n"
        "[output fast]\npath = fast.sigmf-data\nfrom = slow\nout-rate = 7k\nhighpass = 100\n"
    )
    dmaring("capture --config run.ini")
    assert_follows_its_plan("fast", x, 48000)
    slow, fast = (entry["stages"] for entry in read_meta("fast")["global"]["dmaring:filters"])
    assert slow[0]["taps"] > 1, "room for a reload's taps has become a stage"
    assert np.array_equal(fast[0]["coefficients"], dmaring.design("--rate 1.1k --highpass 100"))


def test_outputs_get_the_same_taps_together_as_alone(dmaring):
    variants = ["", "--rate-attenuation 70", "--rate-transition 2k", ""]
    lines = [f"{i}.sigmf-data --out-rate 31k {variant}" for i, variant in enumerate(variants)]
    write_sigmf("in", noise(9), "rf32_le", sample_rate=48000)
    dmaring(f"capture in {' '.join(lines)}")
    together = [stages_of(i) for i in range(len(lines))]
    for i, line in enumerate(lines):
        dmaring(f"filter in {line} --force")
        assert stages_of(i) == together[i]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--oversample 2", "--oversample needs --channelize"),
        ("--branch-taps 2", "--branch-taps needs --channelize"),
        ("--subbands 2", "--subbands needs --channelize"),
        ("--prototype taps.txt", "--prototype needs --channelize"),
        ("--rate-transition 2", "--rate-transition needs --out-rate"),
        ("--rate-attenuation 60", "--rate-attenuation needs --out-rate"),
        ("--out-rate 0", "above 0"),
        ("--out-rate 1 --rate-transition 0", "above 0"),
        ("--out-rate 1 --rate-attenuation 0", "above 0"),
        ("--channelize 0", "from 1 to 65536"),
        ("--channelize 4 --branch-taps 0", "from 1"),
        ("--channelize 4 --oversample 0", "1|2"),
        ("--integrate 0", "above 0"),
        ("--integrate 0s", "above 0"),
        ("--integrate 0.5", "100ms"),
        ("--integrate 1us", "less than one sample"),
        ("--out-rate 1k --decimate 1", "Give one of them"),
        ("--out-rate 1k --transition 9", "--rate-transition"),
        ("--out-rate 1k --lowpass 600", "a rate of 1000 Hz"),
        ("--taps taps.txt --channel-taps taps.txt", "Give one of them"),
        ("--channelize 14", "Use 12 or 15"),
        ("--channelize 4 --subbands 3", "0 to 2"),
        ("--channel-taps taps.txt", "transposed"),
        ("--channelize 2048", "--subbands"),
    ],
)
def test_wrong_usage_is_refused_with_its_cause(plain, tmp_path, options, cause):
    (tmp_path / "taps.txt").write_text("0.5 0.25\n")
    line = f"filter sim:tones out.wav --rate 48k --count 9 {options}"
    assert cause in plain(line, status=2).stderr
    assert not (tmp_path / "out.wav").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--out-rate 8k --lowpass 3.6k", "passes only up to 3200 Hz"),
        ("--out-rate 96k --bandpass 20:22k", "passes only up to 19200 Hz"),
        ("--out-rate 8k --lowpass 3.6k --rate-transition 400", None),
        ("--out-rate 8k --lowpass 3.2k", None),
        ("--out-rate 8k --highpass 20", None),
        ("--out-rate 48k --lowpass 22k", None),
        ("--channelize 16 --prototype taps.txt", "the prototype lets aliases through"),
        ("--out-rate 8k --channelize 16 --prototype taps.txt --integrate 2", "stops from 250 Hz"),
        ("--channelize 16 --prototype taps.txt --oversample 2", None),
        ("--channelize 8 --prototype taps.txt", None),
        ("--channelize 8 --branch-taps 1", None),
    ],
)
def test_a_weakened_pass_band_or_a_wide_prototype_is_warned_of(dmaring, options, words):
    np.savetxt("taps.txt", signal.firwin(127, 1 / 8, window=("kaiser", 8)))
    said = dmaring(f"filter sim:tones /dev/null --rate 48k --count 999 {options}").stderr
    assert words in said if words else "warning" not in said


@pytest.mark.parametrize("count", [9, 10])
def test_an_input_shorter_than_one_mean_gets_a_note(dmaring, count):
    said = dmaring(f"filter sim:tones /dev/null --count {count} --integrate 10").stderr
    assert ("no whole mean" in said) == (count < 10)


@pytest.mark.parametrize(
    ("taps", "split", "listed"),
    [(65536, "--split 1ms", True), (65537, "--split 1ms", False), (65537, "", True)],
)
def test_only_a_series_leaves_out_a_long_stages_coefficients(plain, tmp_path, taps, split, listed):
    np.save("taps.npy", np.ones(taps))
    plain(
        f"filter sim:tones out.sigmf-data --rate 4k --count 8 --taps taps.npy --integrate 2 {split}"
    )
    firsts = [stages_of(path.stem)[0] for path in tmp_path.glob("*.sigmf-meta")]
    assert {(stage["taps"], "coefficients" in stage) for stage in firsts} == {(taps, listed)}


def test_a_chain_cannot_raise_the_rate_without_limit(dmaring):
    line = "capture sim:tones --rate 1 --count 1 a --out-rate 1k b --from a --out-rate 1M"
    assert "more than 65536 times" in dmaring(line, status=2).stderr


def test_the_prototype_is_never_overwritten(dmaring):
    np.savetxt("taps.txt", [0.5, 0.5])
    line = "filter sim:tones taps.txt --count 9 --channelize 2 --prototype taps.txt --force"
    assert "never overwritten" in dmaring(line, status=2).stderr
