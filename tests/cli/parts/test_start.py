# SPDX-License-Identifier: MIT
"""--start: where a slice lies, what it keeps of the stream, and how little it reads."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

from costs import cost_of
from support.command import gaps_of, read_meta, write_sigmf, write_with_gaps
from support.reference import assert_within_bound
from support.stages import noise, read_frames

WORDS = np.arange(10_000, dtype="<i4")
DATED = [{"sample_start": 0, "global_index": 500, "datetime": "2026-01-02T03:04:05Z"}]


def words(name="out.bin"):
    return np.fromfile(name, "<i4").tolist()


@pytest.mark.parametrize(
    "start",
    ["2500", "2.5k", "2.5s", "2500ms", "2026-01-02T03:04:07.5Z", "2026-01-02T04:04:07.5+01:00"],
)
def test_a_slice_keeps_the_streams_indices_times_and_annotations(dmaring, start):
    annotations = [{"sample_start": n, "sample_count": 200} for n in (100, 2400, 2800, 5000)]
    write_sigmf("in", WORDS, "ri32_le", DATED, annotations, sample_rate=1000)
    dmaring(f"capture in out.sigmf-data --start {start} --duration 1")
    meta = read_meta("out")
    assert words("out.sigmf-data") == list(range(2500, 3500))
    assert meta["captures"][0]["core:global_index"] == 3000
    assert meta["captures"][0]["core:datetime"].startswith("2026-01-02T03:04:07.5")
    assert [tuple(each.values()) for each in meta["annotations"]] == [(0, 100), (300, 200)]


@pytest.mark.parametrize("source", ["in.bin", "in.wav", "-", "sim:counter"])
def test_every_kind_of_source_has_slices(dmaring, source):
    WORDS.tofile("in.bin")
    wavfile.write("in.wav", 1000, WORDS)
    line = f"capture {source} out.bin --format ri32_le --start 7000 --count 5"
    report = dmaring(line, report=True, input=WORDS.tobytes() if source == "-" else b"").report
    assert words() == [7000, 7001, 7002, 7003, 7004]
    assert (report["first_index"], report["delivered"], report["lost"]) == (7000, 5, 0)


@pytest.mark.parametrize(
    ("start", "gaps"),
    [(900, [(1000, 100)]), (1400, [(1400, 100)]), (1100, [(1100, 200)]), (1500, [])],
)
def test_a_slice_has_its_own_share_of_a_gap(dmaring, start, gaps):
    write_with_gaps("in", WORDS, "ri32_le", [(1000, 500), (8000, 1)])
    line = f"capture in out.sigmf-data --start {start} --count 200"
    report = dmaring(line, 3 * bool(gaps), report=True).report
    assert gaps_of(report) == [(*gap, True) for gap in gaps]
    assert words("out.sigmf-data") == [n for n in range(start, start + 200) if not 1000 <= n < 1500]


@pytest.mark.parametrize("phase", ["", "--zero-phase"])
@pytest.mark.parametrize("source", ["in", "- --format rf32_le --rate 1k"])
def test_slices_in_time_join_into_the_formulas_result(on_engine, source, phase):
    x = noise(10_000)
    write_sigmf("in", x, "rf32_le", sample_rate=1000)
    os.mkdir("parts")
    for number in range(3):
        where = f"--start {number * 3.3337}s --duration 3.3337"
        line = (
            f"filter {source} parts/{number}.sigmf-data --lowpass 40 --decimate 7 {phase} {where}"
        )
        on_engine(line, input=x.tobytes() if "-" in source else b"")
    on_engine("capture parts out.sigmf-data")
    taps = on_engine.design("--rate 1k --lowpass 40")
    assert_within_bound(read_frames("out"), x, taps, 7, zero_phase=bool(phase))


def test_a_count_alone_still_pads_at_its_end(dmaring):
    write_sigmf("in", x := noise(2000), "rf32_le", sample_rate=1000)
    dmaring("filter in out.sigmf-data --lowpass 40 --zero-phase --count 1000")
    taps = dmaring.design("--rate 1k --lowpass 40")
    assert_within_bound(read_frames("out"), x[:1000], taps, zero_phase=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in --start 10000", "--start is at sample 10000, beyond the end: in has 10000 samples"),
        ("in --start 2027-01-01T00:00:00Z", "beyond the end"),
        ("in --start 2026-01-02T03:04:00Z --duration 2", "begins 5 s after --start"),
        ("in --start 2026-01-02T03:04:07", "a date and time with its zone"),
        ("in --start 1.5", "a time with its unit"),
        ("in --start -1s", "a time with its unit"),
        ("in.bin --format ri32_le --start 1s", "does not say its rate"),
        ("in.bin --format ri32_le --rate 1k --start 2026-01-02T03:04:07Z", "does not say when"),
    ],
)
def test_a_bad_start_is_refused_before_any_file_is_made(dmaring, line, message):
    write_sigmf("in", WORDS, "ri32_le", DATED, sample_rate=1000)
    WORDS.tofile("in.bin")
    assert message in dmaring(f"capture {line} out.sigmf-data", 2).stderr
    assert not list(Path().glob("out*"))


def test_a_date_before_the_recording_is_noted(dmaring):
    write_sigmf("in", WORDS, "ri32_le", DATED, sample_rate=1000)
    done = dmaring("capture in out.bin --start 2026-01-02T03:04:03Z --duration 3")
    assert words() == list(range(1000)) and "it begins 2 s after --start" in done.stderr


def test_the_spectrum_of_a_slice_has_the_centre_in_force(dmaring):
    captures = [{"sample_start": 0, "frequency": 1e6}, {"sample_start": 5000, "frequency": 2e6}]
    write_sigmf("in", np.ones(10_000, "<c8"), "cf32_le", captures, sample_rate=1000)
    report = dmaring("spectrum in --start 6s --csv out.csv", report=True).report
    assert report["strongest"]["frequency"] == 2e6


def test_a_pipe_that_ends_before_the_start_says_so(dmaring):
    line = "capture - out.bin --format ri32_le --start 20000"
    assert "beyond the end" in dmaring(line, 2, input=WORDS.tobytes()).stderr


def test_the_far_end_of_100_gb_costs_what_a_small_file_does(plain):
    x, total = noise(200_000), 25 * 10**9
    write_sigmf("small", x, "rf32_le", sample_rate=1e6)
    write_sigmf("large", x[:0], "rf32_le", sample_rate=1e6, sha512="0" * 128)
    with open("large.sigmf-data", "r+b") as file:
        file.seek(4 * (total - len(x)))
        file.write(x.tobytes())
    filter = "--lowpass 10k --zero-phase --count 100k --force"
    small = cost_of(plain, f"filter small a.bin --start 50k {filter}")
    large = cost_of(plain, f"filter large b.bin --start {total - 150_000} {filter}")
    print(f"{large.sample_bytes} bytes read, and {large.peak_bytes - small.peak_bytes} more memory")
    assert np.allclose(np.fromfile("a.bin", "<f4"), np.fromfile("b.bin", "<f4"), atol=1e-6)
    assert 400_000 <= large.sample_bytes < 1.1 * 400_000
    assert large.peak_bytes < small.peak_bytes + 2**21


@pytest.mark.standard
def test_the_far_end_of_10000_files_costs_what_a_small_series_does(plain):
    """Each file is a copy of one that the command wrote, with its own number and index."""
    frames = 1000
    plain(
        f"capture sim:counter --rate 1G --count {3 * frames} small.sigmf-data --split {4 * frames}"
    )
    model = sorted(Path().glob("small-*-meta"))[1]
    meta, stamp = json.loads(model.read_text()), model.stem.split("-")[2]
    meta["global"].pop("core:sha512", None)
    for number in range(10_000):
        name = f"large-{number + 1:06}-{stamp}"
        meta["captures"][0]["core:global_index"] = number * frames
        Path(f"{name}.sigmf-meta").write_text(json.dumps(meta))
        np.arange(number * frames, (number + 1) * frames, dtype="<u4").tofile(f"{name}.sigmf-data")
    small = cost_of(plain, "capture small.sigmf-data a.bin --start 400 --count 2500")
    large = cost_of(plain, "capture large.sigmf-data b.bin --start 9996400 --count 2500")
    print(f"{large.sample_bytes} bytes and {large.metadata_files} metadata files read")
    print(f"{large.peak_bytes - small.peak_bytes} bytes more memory")
    assert words("b.bin") == list(range(9_996_400, 9_998_900))
    assert large.sample_bytes == 4 * 2500 and large.metadata_files < 40
    assert large.peak_bytes < small.peak_bytes + 2**21
