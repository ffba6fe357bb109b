# SPDX-License-Identifier: MIT
"""What a recording says of its sub-bands, times and annotations, and streams of many channels."""

import numpy as np
import pytest

from support.command import read_meta, write_sigmf
from support.stages import noise, read_frames


def offsets_of(name):
    return read_meta(name)["global"].get("dmaring:channel_offsets")


@pytest.mark.parametrize(
    ("options", "offsets"),
    [
        ("", [-2000, -1000, 0, 1000]),
        ("--select 3,0 --tune 10 --integrate 4", [1000, -2000]),
        ("--select 1,3 --channelize 2", [-1500, -1000, 500, 1000]),
        ("--rate 2k", [-4000, -2000, 0, 2000]),
        ("--select 1,1 --sum", [-1000]),
        ("--sum", None),
        ("--channels 2", None),
    ],
)
def test_offsets_follow_their_channels(dmaring, options, offsets):
    write_sigmf("in", noise(400, is_complex=True), "cf32_le", sample_rate=4000)
    dmaring("filter in bands.sigmf-data --channelize 4")
    dmaring(f"filter bands out.sigmf-data {options}")
    assert offsets_of("out") == offsets


@pytest.mark.parametrize(
    ("line", "is_noted"),
    [
        ("in out.wav --channelize 4", True),
        ("bands out.wav --select 1", True),
        ("bands out.sigmf-data --select 1", False),
        ("in out.wav --decimate 4", False),
    ],
)
def test_a_file_that_cannot_place_its_subbands_gets_a_note(dmaring, line, is_noted):
    write_sigmf(
        "in", noise(400), "rf32_le", [{"sample_start": 0, "frequency": 1e6}], sample_rate=4000
    )
    dmaring("filter in bands.sigmf-data --channelize 4")
    assert ("that of the whole band" in dmaring(f"filter {line}").stderr) == is_noted


def test_info_and_spectrum_know_where_a_subband_lies(dmaring):
    x = np.exp(2j * np.pi * 1125 / 4000 * np.arange(4000)).astype("F")
    write_sigmf("in", x, "cf32_le", [{"sample_start": 0, "frequency": 1e6}], sample_rate=4000)
    dmaring("filter in bands.sigmf-data --channelize 4")
    assert "at -2000 to +1000 Hz from the centre" in dmaring("info bands").stdout.decode()
    report = dmaring("spectrum bands --show-channel 3", report=True).report
    assert report["strongest"]["frequency"] == 1e6 + 1125


@pytest.mark.parametrize(
    ("options", "start", "later_ns"),
    [
        ("--out-rate 1.5k", 1502, 333_333),
        ("--out-rate 300", 301, 2_333_333),
        ("--channelize 8", 126, 7_000_000),
        ("--channelize 2 --integrate 50", 11, 99_000_000),
    ],
)
def test_a_capture_has_the_time_of_its_first_output(dmaring, options, start, later_ns):
    captures = [
        {"sample_start": 0, "datetime": "2020-01-02T03:04:05Z"},
        {"sample_start": 1001, "datetime": "2020-01-02T03:05:00Z"},
    ]
    write_sigmf("in", noise(2000), "rf32_le", captures, sample_rate=1000)
    dmaring(f"filter in out.sigmf-data {options}")
    first, second = read_meta("out")["captures"]
    assert first["core:datetime"].startswith("2020-01-02T03:04:05")
    assert (second["core:sample_start"], second["core:global_index"]) == (start, start)
    assert second["core:datetime"] == f"2020-01-02T03:05:00.{later_ns:09}Z"


@pytest.mark.parametrize(
    ("options", "labels", "start", "count"),
    [
        ("--out-rate 44.1k", "-20 0 20", 918, 461),
        ("--out-rate 13k --tune 20k", "20", 270, 137),
        ("--out-rate 50k", "-20 0 20", 1041, 522),
        ("--channelize 12 --integrate 5", "-20 0 20", 16, 9),
        ("--channelize 12 --subbands 1", "-20", 83, 42),
        ("--out-rate 72k --channelize 18 --subbands 14 --integrate 2", "20", 41, 22),
    ],
)
def test_annotations_stay_true(dmaring, options, labels, start, count):
    annotations = [
        {"sample_start": 1000, "sample_count": 500, "label": str(khz)}
        | {"freq_lower_edge": 1e6 + 1000 * khz - 500, "freq_upper_edge": 1e6 + 1000 * khz + 500}
        for khz in (-20, 0, 20)
    ]
    captures = [{"sample_start": 0, "frequency": 1e6}]
    write_sigmf("in", noise(3000, 1, True), "cf32_le", captures, annotations, sample_rate=48000)
    dmaring(f"filter in out.sigmf-data {options}")
    before = {entry["core:label"]: entry for entry in read_meta("in")["annotations"]}
    assert read_meta("out")["annotations"] == [
        before[label] | {"core:sample_start": start, "core:sample_count": count}
        for label in labels.split()
    ]


def test_65536_channels_are_read_and_written(dmaring):
    x = np.random.default_rng(3).integers(-128, 128, (20, 65536), "i1")
    x.tofile("in.bin")
    dmaring("filter in.bin all.sigmf-data --format ri8 --channels 65536")
    assert "65536 channels" in dmaring("info all").stdout.decode()
    dmaring("filter all out.sigmf-data --select 65535,5000")
    assert np.array_equal(read_frames("out"), x[:, [65535, 5000]] / 128)
    assert "strongest" in dmaring("spectrum all --show-channel 65535").stderr
    assert "--subbands" in dmaring("filter all out.wav", status=2).stderr
    assert "1 to 65536" in dmaring("info in.bin --format ri8 --channels 65537", status=2).stderr
