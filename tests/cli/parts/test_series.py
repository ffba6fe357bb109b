# SPDX-License-Identifier: MIT
"""A series, or a folder of slices, read as one source."""

import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from support.command import gaps_of, read_meta, write_sigmf, write_with_gaps
from support.paths import ROOT

WORDS = np.arange(10_000, dtype="<u4")
# At the start, up to a file's end, across two files, and at the end.
LOST = [(0, 7), (1900, 100), (2500, 2600), (9900, 100)]


def record(dmaring, lost=(), options=""):
    write_with_gaps("in", WORDS, "ru32_le", lost, sample_rate=1000)
    dmaring(f"capture in rec.sigmf-data --split 1s {options}", 3 * bool(lost))


def read_back(dmaring, status=0, options="", name="rec.sigmf-data"):
    Path("out.bin").unlink(missing_ok=True)
    report = dmaring(f"capture {name} out.bin {options}", status, report=True).report
    return np.fromfile("out.bin", "<u4").tolist(), report


def remove(*numbers):
    for number in numbers:
        for path in Path().glob(f"rec-{number:06}-*"):
            path.unlink()


def all_but(lost, start=0, end=10_000):
    return [n for n in range(start, end) if not any(0 <= n - at < length for at, length in lost)]


@pytest.mark.parametrize("name", ["rec.sigmf-data", "rec.sigmf-meta", "rec"])
def test_a_series_reads_as_what_was_recorded(dmaring, name):
    record(dmaring)
    words, report = read_back(dmaring, name=name)
    assert words == WORDS.tolist() and report["gaps"] == []


@pytest.mark.parametrize("fill", ["", "--fill"])
def test_gaps_are_the_same_after_a_split(dmaring, fill):
    record(dmaring, LOST, fill)
    words, report = read_back(dmaring, 3)
    assert words == all_but(LOST) and gaps_of(report) == [(*gap, True) for gap in LOST]
    assert gaps_of(dmaring("verify rec.sigmf-data", 3, report=True).report) == gaps_of(report)
    assert "7193 delivered, 2807 lost" in dmaring("info rec.sigmf-data").stdout.decode()


def test_a_missing_file_is_an_exact_gap(dmaring):
    record(dmaring)
    remove(1, 4, 5)
    next(Path().glob("rec-000008-*-data")).unlink()
    words, report = read_back(dmaring, 3)
    assert gaps_of(report) == [(3000, 2000, True), (7000, 1000, True)]
    assert words == all_but([(3000, 2000), (7000, 1000)], 1000) and report["first_index"] == 1000


@pytest.mark.parametrize("suffix", ["data", "meta", "*"])
@pytest.mark.parametrize(
    "harm", [Path.unlink, lambda path: path.write_bytes(b"")], ids=["gone", "empty"]
)
def test_a_series_that_lacks_its_last_file_is_unfinished(dmaring, suffix, harm):
    record(dmaring)
    for path in Path().glob(f"rec-000010-*.sigmf-{suffix}"):
        harm(path)
    words, report = read_back(dmaring, 3)
    assert words == WORDS[:9000].tolist() and gaps_of(report) == [(9000, 0, False)]


def test_an_emptied_first_file_is_named(dmaring):
    record(dmaring)
    next(Path().glob("rec-000001-*-data")).write_bytes(b"")
    report = read_back(dmaring)[1]
    assert report["first_index"] == 1000 and "rec-000001-" in report["warning"]


def test_any_slice_of_a_series_is_that_of_the_stream(plain):
    record(plain, LOST)
    remove(5)
    lost = [*LOST, (6000, 1000)]
    for start, count in [
        (0, 5),
        (999, 2),
        (1000, 1000),
        (1950, 600),
        (3000, 9),
        (5999, 1002),
        (6500, 3500),
    ]:
        expected = all_but(lost, start, start + count)
        words, report = read_back(
            plain, 3 * (len(expected) < count), f"--start {start} --count {count}"
        )
        assert words == expected
        assert (report["first_index"], report["lost"]) == (start, count - len(expected))


@pytest.mark.parametrize("gone", [(), (10,), (11,), (10, 11, 12)])
def test_a_restart_is_an_inexact_gap(dmaring, gone):
    record(dmaring)
    record(dmaring)
    remove(*gone)
    words, report = read_back(dmaring, 3)
    first = WORDS[: 9000 if 10 in gone else None].tolist()
    assert words == first + WORDS[1000 * sum(number > 10 for number in gone) :].tolist()
    assert [(gap["index"], gap["exact"], gap["cause"]) for gap in report["gaps"]] == [
        (len(first), False, "restart")
    ]


def test_a_restart_does_not_pass_for_missing_files(dmaring):
    record(dmaring, options="--count 3000")
    record(dmaring)
    remove(4, 5, 6, 7, 8)
    assert gaps_of(read_back(dmaring, 3)[1]) == [(3000, 2000, False)]


def test_a_date_is_found_in_the_run_that_has_it(dmaring):
    for hour in (3, 5):
        captures = [{"sample_start": 0, "datetime": f"2026-01-02T0{hour}:00:00Z"}]
        write_sigmf("in", WORDS + 100_000 * hour, "ru32_le", captures, sample_rate=1000)
        dmaring("capture in rec.sigmf-data --split 1s")
    for time, status, word in [
        ("03:00:04.5", 0, 304_500),
        ("05:00:07", 0, 507_000),
        ("04:00:00", 3, 500_000),
    ]:
        assert read_back(dmaring, status, f"--start 2026-01-02T{time}Z --count 1")[0] == [word]


def test_annotations_and_times_come_back_with_the_series(dmaring):
    captures = [{"sample_start": 0, "datetime": "2026-01-02T03:04:05Z", "frequency": 1e6}]
    annotations = [{"sample_start": n, "sample_count": 10, "label": f"é {n}"} for n in (5, 4200)]
    write_sigmf("in", WORDS, "ru32_le", captures, annotations, sample_rate=1000, author="Zoë")
    dmaring("capture in rec.sigmf-data --split 1s")
    dmaring("capture rec.sigmf-data out.sigmf-data")
    meta = read_meta("out")
    assert meta["annotations"] == read_meta("in")["annotations"]
    assert meta["global"]["core:author"] == "Zoë" and "dmaring:run" not in meta["global"]
    assert meta["captures"][0]["core:datetime"].startswith("2026-01-02T03:04:05")
    assert meta["captures"][0]["core:frequency"] == 1e6


def test_a_series_of_the_first_release_is_read(dmaring):
    stored = ROOT / "tests/release/compatibility/baselines/0.1.0/stored"
    files = sorted(stored.glob("series-*-data"))
    dmaring(f"capture {stored}/series.sigmf-data out.bin", 3)
    assert Path("out.bin").read_bytes() == b"".join(path.read_bytes() for path in files)


@pytest.mark.parametrize("change", ["--out-format rf32_le", "--rate 2k", "--channels 2"])
def test_a_change_of_format_is_refused(dmaring, change):
    record(dmaring)
    record(dmaring, options=change)
    message = dmaring("capture rec.sigmf-data out.bin", 1).stderr
    assert "its format changes" in message and "rec-0000" in message
    assert not Path("out.bin").exists()


def test_a_damaged_file_is_named(dmaring):
    record(dmaring)
    next(Path().glob("rec-000004-*-meta")).write_text("{")
    assert "rec-000004-" in dmaring("capture rec.sigmf-data out.bin", 1).stderr


def test_a_series_is_not_written_over_itself(dmaring):
    record(dmaring)
    for path in Path().glob("in.*"):
        path.unlink()
    own = next(Path().glob("rec-000004-*-data"))
    dmaring(f"capture rec.sigmf-data {own} --force", 2)
    for output in "rec.sigmf-data --split 1s", "./rec.sigmf-meta":
        assert "a part of the input" in dmaring(f"capture rec.sigmf-data {output}", 2).stderr
    assert "Name another folder" in dmaring("capture . new.sigmf-data", 2).stderr
    assert read_back(dmaring)[0] == WORDS.tolist()


def test_only_sigmf_makes_a_readable_series(dmaring):
    dmaring("capture sim:tones --rate 48k --count 3000 rec.wav --split 5000")
    assert "only SigMF records where" in dmaring("capture rec.wav out.bin", 1).stderr


def make_slices(dmaring, *ranges):
    write_sigmf("in", WORDS, "ru32_le")
    os.mkdir("parts")
    for name, start, count in ranges:
        dmaring(f"capture in parts/{name}.sigmf-data --start {start} --count {count}")


def test_a_folder_is_read_in_the_order_of_its_indices(dmaring):
    make_slices(dmaring, ("a", 5000, 1000), ("b", 1000, 2000), ("c", 3000, 500))
    Path("parts/notes.txt").write_text("not a recording")
    Path("parts/._a.sigmf-meta").write_bytes(b"\0\5\26\7")
    words, report = read_back(dmaring, 3, name="parts")
    assert words == all_but([(3500, 1500)], 1000, 6000) and gaps_of(report) == [(3500, 1500, True)]


@pytest.mark.parametrize("suffix", ["data", "meta"])
def test_half_of_a_slice_is_no_end_of_a_folder(dmaring, suffix):
    make_slices(dmaring, ("a", 0, 1000), ("b", 1000, 1000))
    os.remove(f"parts/b.sigmf-{suffix}")
    report = read_back(dmaring, 3, name="parts")[1]
    assert gaps_of(report) == [(1000, 0, False)] and "b.sigmf-" in report["warning"]


def test_a_slice_may_be_an_archive(dmaring):
    make_slices(dmaring, ("a", 0, 1000), ("b", 1000, 1000))
    with tarfile.open("parts/b.sigmf", "w") as archive:
        for path in Path("parts").glob("b.sigmf-*"):
            archive.add(path)
            path.unlink()
    assert read_back(dmaring, name="parts")[0] == WORDS[:2000].tolist()


def test_slices_that_overlap_are_refused(dmaring):
    make_slices(dmaring, ("a", 0, 1000), ("b", 999, 1000))
    message = dmaring("capture parts out.bin", 1).stderr
    assert "b.sigmf-meta starts at index 999, which another file has too" in message
    shutil.rmtree("parts")
    os.mkdir("parts")
    assert "no SigMF recording in it" in dmaring("capture parts out.bin", 1).stderr
