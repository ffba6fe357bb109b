# SPDX-License-Identifier: MIT
"""dmaring filter: that each option reaches the filter, and gaps come through it."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.command import gaps_of, read_meta, write_sigmf, write_with_gaps
from support.reference import assert_within_bound, carrier, reference, share_of_bound

TAPS = np.random.default_rng(0).normal(size=101)


def noise(frames, channels=1):
    return np.random.default_rng(1).normal(size=(frames, channels)).astype("<f4")


@pytest.fixture(autouse=True)
def taps_file(dmaring):
    np.savetxt("taps.txt", TAPS)


def test_a_long_stream_through_pipes(on_engine):
    x = noise(3_000_000, 2)
    line = "filter - - --format rf32_le --channels 2 --taps taps.txt --decimate 3"
    y = np.frombuffer(on_engine(line, input=x.tobytes()).stdout, "<f4").reshape(-1, 2)
    assert_within_bound(y, x, TAPS, 3)


def test_stream_options_and_selection(on_engine):
    words = np.random.default_rng(2).integers(0, 65536, (5000, 6)).astype("<u2")
    words.tofile("in.bin")
    on_engine(
        "filter in.bin out.bin --format ru16_le --channels 6 --bits 12:2 --iq --swap-iq"
        " --select 2,0-1 --taps taps.txt --zero-phase --pad reflect --rate 600.615 --tune -0.1k"
    )
    values = ((words >> 2 & 0xFFF) - 2048.0) / 2048
    x = (values[:, 1::2] + 1j * values[:, 0::2])[:, [2, 0, 1]]
    y = np.fromfile("out.bin", "<c8").reshape(-1, 3)
    assert_within_bound(y, x, TAPS, 1, -100, 600.615, zero_phase=True, pad="reflect")


@pytest.mark.parametrize("advance", [0, 50])
def test_a_gap_withholds_what_needs_it(on_engine, advance):
    x, lost = noise(20000), [(3000, 1), (9000, 2500)]
    write_with_gaps("in", x, "rf32_le", lost)
    options = "--taps taps.txt --decimate 7" + " --zero-phase" * bool(advance)
    done = on_engine(f"filter in.sigmf-data out.sigmf-data {options}", status=3)

    expected = reference(x, TAPS, 7, zero_phase=bool(advance))
    newest = 7 * np.arange(len(expected)) + advance
    withheld = [np.flatnonzero((a <= newest) & (newest <= a + n + 99)) for a, n in lost]
    output = done.report["outputs"][0]
    assert (done.report["delivered"], done.report["lost"]) == (17499, 2501)
    assert gaps_of(done.report) == [(3000, 1, True), (9000, 2500, True)]
    assert gaps_of(output) == [(m[0], len(m), True) for m in withheld]
    assert output["delivered"] + output["lost"] == len(expected)
    kept = np.delete(expected, np.concatenate(withheld), axis=0)
    assert share_of_bound(np.fromfile("out.sigmf-data", "<f4")[:, None], kept, x, TAPS) <= 1


def test_tuning_is_exact_after_a_jump_to_two_to_the_forty(on_engine):
    x, far = noise(4000), 2**40
    captures = [{"sample_start": 0}, {"sample_start": 1000, "global_index": far}]
    write_sigmf("in", x, "rf32_le", captures, sample_rate=48000)
    on_engine("filter in.sigmf-data out.sigmf-data --taps taps.txt --tune 12345.678", status=3)
    assert read_meta("out")["captures"][1]["core:global_index"] == far + 100
    tuned = x[1000:] * carrier(range(far, far + 3000), 12345.678, 48000)[:, None]
    y = np.fromfile("out.sigmf-data", "<c8")[1000:, None]
    assert share_of_bound(y, reference(tuned, TAPS)[100:], x, TAPS) <= 1


def test_a_live_stream_is_filtered(on_engine):
    on_engine("filter sim:tones out.f32 --rate 48k --duration 0.5s --lowpass 2k")
    radians = 2 * np.pi * np.arange(24000)[:, None]
    x = 0.4 * np.sin(0.01 * radians) + 0.4 * np.sin(0.2 * radians)
    taps = on_engine.design("--rate 48k --lowpass 2k")
    assert_within_bound(np.fromfile("out.f32", "<f4")[:, None], x, taps)


def test_threads_do_not_change_the_result(dmaring):
    x = noise(300_000, 3)
    x.tofile("in.bin")
    for threads in 1, 5:
        stream = "--format rf32_le --channels 3"
        done = dmaring(f"filter in.bin out{threads} {stream} --taps taps.txt --threads {threads}")
        assert f"{threads} thread" in done.stderr
        assert_within_bound(np.fromfile(f"out{threads}", "<f4").reshape(-1, 3), x, TAPS)


@pytest.mark.parametrize("name", ["cu8", "ri16_be", "ri24_le", "ru32_le", "cf32_le", "rf64_be"])
def test_with_no_filter_the_output_is_the_input(dmaring, name):
    data = np.random.default_rng(3).bytes(48 * 30000)
    assert dmaring(f"filter - - --format {name} --channels 2", input=data).stdout == data


def test_halfwords_are_swapped_across_frames(dmaring):
    done = dmaring("filter - - --format ri16_le --swap-halfwords --count 3", input=b"aabbccdd")
    assert done.stdout == b"bbaadd"


def test_out_format_rounds_saturates_and_counts(dmaring):
    x = np.array([0.5, 1.6 / 32768, -1, 1, -3], "<f4")
    done = dmaring("filter - - --format rf32_le --out-format ri16_le", 0, True, input=x.tobytes())
    assert np.frombuffer(done.stdout, "<i2").tolist() == [16384, 2, -32768, 32767, -32768]
    assert done.report["outputs"][0]["clipped"] == 2
    assert "2 values did not fit" in done.stderr


def peak_kib(command, line):
    timed = ["/usr/bin/time", "-f", "%M", "-o", "peak", *command.argv(line)]
    subprocess.run(timed, check=True, capture_output=True)
    return int(Path("peak").read_text())


@pytest.mark.parametrize("engine", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(
    "options",
    [
        "--taps taps.txt",
        "--decimate 16 --out-format ci16_le",
        "--rate 1M --out-rate 44.1k --channelize 16 --integrate 9",
    ],
)
def test_ten_times_the_input_takes_the_same_memory(plain, engine, options):
    block = np.random.default_rng(4).bytes(8_000_000)
    peaks = []
    # The first run also reads the libraries from disk, and maps more of them than it uses.
    for times in 1, 1, 10:
        Path("in.bin").write_bytes(block * times)
        line = f"filter in.bin /dev/null --format ci16_le {options} --engine {engine}"
        peaks.append(peak_kib(plain, line))
    Path("in.bin").unlink()
    print(f"peak memory: {peaks[1]} KiB, and {peaks[2]} KiB for ten times the input")
    assert abs(peaks[2] / peaks[1] - 1) <= 0.1
