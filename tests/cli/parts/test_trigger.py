# SPDX-License-Identifier: MIT
"""--trigger: what it keeps, against the definition, and how the rest is counted."""

import json
from pathlib import Path

import numpy as np
import pytest

from support.command import gaps_of, write_sigmf, write_with_gaps
from support.paths import recording
from support.recordings import NB_IOT, nb_iot

FRAMES = 60_000
BURSTS = [(0, 50), (5000, 300), (5500, 40), (20_000, 9000), (45_000, 100), (59_950, 50)]


def bursts(channels=1, places=BURSTS):
    """At -6 dBFS in the last channel, on noise at -60."""
    x = np.random.default_rng(1).normal(0, 1e-3, (FRAMES, channels))
    for index, length in places:
        x[index : index + length, -1] += 0.5
    return x.astype("<f4")


def stored():
    """The indices and the frames in each file of a series, without using dmaring."""
    files = []
    for path in sorted(Path().glob("out-*.sigmf-meta")):
        meta = json.loads(path.read_text())
        x = np.fromfile(path.with_suffix(".sigmf-data"), "<f4")
        x = x.reshape(-1, meta["global"]["core:num_channels"])
        indices = np.arange(len(x))
        for capture in meta["captures"]:
            start = capture["core:sample_start"]
            indices[start:] = capture["core:global_index"] + np.arange(len(x) - start)
        files.append((indices, x))
    return files


def near_loud_windows(power, level_db, window, pre, post, step=1):
    """For each frame. Only the windows that end on a multiple of `step` count."""
    sums = np.cumsum(np.pad(power, ((window, 0), (0, 0))), axis=0)
    is_loud = ((sums[window:] - sums[:-window]) / window).max(axis=1) > 10 ** (level_db / 10)
    near = np.zeros(len(power), bool)
    for end in np.flatnonzero(is_loud) + 1:
        near[max(end - window - pre, 0) : end + post] |= end % step == 0
    return near


def assert_adds_up(report, produced):
    output = report["outputs"][0]
    assert output["delivered"] + output["lost"] + output["quiet"] == produced
    assert output["delivered"] == sum(len(x) for _, x in stored())


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("pre", "post"), [(0, 0), (700, 30), (15, 2000)])
def test_it_keeps_the_frames_near_each_loud_window(dmaring, channels, pre, post):
    write_sigmf("in", x := bursts(channels), "rf32_le", sample_rate=8000, num_channels=channels)
    line = f"capture in out.sigmf-data --trigger -30 --pre {pre / 8}ms --post {post / 8}ms"
    report = dmaring(line, report=True).report
    expected = near_loud_windows(x.astype(float) ** 2, -30, 8, pre, post)
    files = stored()
    assert np.array_equal(np.concatenate([i for i, _ in files]), np.flatnonzero(expected))
    assert all(np.array_equal(y, x[i]) and i[-1] - i[0] == len(i) - 1 for i, y in files)
    assert len(files) == np.count_nonzero(np.diff(expected, prepend=False) & expected)
    assert_adds_up(report, FRAMES)

    back = dmaring("capture out.sigmf-data back.bin", report=True).report
    assert np.array_equal(np.fromfile("back.bin", "<f4"), x[expected].ravel())
    assert (back["lost"], back["gaps"], back["quiet"]) == (0, [], np.count_nonzero(~expected))


def test_a_long_window_slides_in_eighths(dmaring):
    write_sigmf("in", x := bursts(), "rf32_le", sample_rate=8000)
    dmaring("capture in out.sigmf-data --trigger -12dBFS --trigger-window 50ms")
    expected = near_loud_windows(x.astype(float) ** 2, -12, 400, 0, 0, step=50)
    assert np.array_equal(np.concatenate([i for i, _ in stored()]), np.flatnonzero(expected))
    assert expected[5100] and not expected[45_050]


def test_loss_stays_loss_among_the_quiet(dmaring):
    lost = [(3000, 10), (4990, 5), (22_000, 500), (50_000, 4000)]
    write_with_gaps("in", x := bursts(), "rf32_le", lost, sample_rate=8000)
    report = dmaring("capture in out.sigmf-data --trigger -30 --pre 10ms", 3, report=True).report
    assert gaps_of(report["outputs"][0]) == [(*gap, True) for gap in lost]
    assert_adds_up(report, FRAMES)
    assert all(np.array_equal(y, x[i]) for i, y in stored())
    back = dmaring("capture out.sigmf-data back.bin", 3, report=True).report
    assert gaps_of(back) == gaps_of(report["outputs"][0])
    assert back["quiet"] == report["outputs"][0]["quiet"]


def test_a_loss_within_one_mean_does_not_pass_for_quiet(dmaring):
    write_with_gaps("in", bursts(), "rf32_le", [(10_000, 10)], sample_rate=8000)
    dmaring("capture in out.sigmf-data --trigger -30", 3)
    dmaring("filter out.sigmf-data means.sigmf-data --integrate 100ms", 3)
    (gap,) = gaps_of(dmaring("capture means.sigmf-data back.bin", 3, report=True).report)
    assert gap[0] <= 10_000 // 800 < gap[0] + gap[1]


def test_what_bursts_lose_later_is_told(dmaring):
    write_sigmf("in", bursts(), "rf32_le", sample_rate=8000)
    assert "warning" not in dmaring("capture in --trigger -30 out.sigmf-data out.wav").stderr
    assert "joined end to end" in dmaring("capture out.sigmf-data all.wav").stderr
    assert "joined end to end" not in dmaring("capture out.sigmf-data full.wav --fill").stderr
    assert "a longer --pre" in dmaring("filter out.sigmf-data low.sigmf-data --lowpass 200").stderr


def test_a_long_burst_is_split_and_old_bursts_are_deleted(dmaring):
    write_sigmf("in", x := bursts(), "rf32_le", sample_rate=8000)
    line = "capture in out.sigmf-data --trigger -30 --split 8000 --keep 30k"
    output = dmaring(line, report=True).report["outputs"][0]
    files = stored()
    assert (output["files"], output["files_deleted"]) == (10, 10 - len(files)) and len(files) < 8
    assert all(len(y) <= 2000 and np.array_equal(y, x[i]) for i, y in files)
    dmaring("capture out.sigmf-data back.bin")
    assert np.array_equal(np.fromfile("back.bin", "<f4"), np.vstack([y for _, y in files]).ravel())


def test_a_deleted_burst_is_loss(dmaring):
    write_sigmf("in", bursts(), "rf32_le", sample_rate=8000)
    dmaring("capture in out.sigmf-data --trigger -30")
    for path in Path().glob("out-000004-*"):
        path.unlink()
    (gap,) = gaps_of(dmaring("capture out.sigmf-data back.bin", 3, report=True).report)
    assert gap[0] <= 20_000 and gap[0] + gap[1] >= 29_000 and gap[2]


def test_it_listens_to_the_filters_output(on_engine):
    t = np.arange(FRAMES) / 8000
    x = np.cos(2 * np.pi * 3000 * t) + np.cos(2 * np.pi * 100 * t) * (abs(t - 4) < 1) / 10
    write_sigmf("in", x.astype("<f4"), "rf32_le", sample_rate=8000)
    options = "--out-rate 1k --zero-phase --trigger -30 --trigger-window 20ms"
    report = on_engine(f"filter in out.sigmf-data {options}").report
    (indices, _), *_ = [file for file in stored() if len(file[0]) > 100]
    assert 2970 < indices[0] <= 3000 and 5000 <= indices[-1] < 5030
    assert_adds_up(report, 7500)


def test_means_of_power_are_not_squared_again(dmaring):
    write_sigmf("in", bursts(places=[(8000, 800)]), "rf32_le", sample_rate=8000)
    dmaring("filter in out.sigmf-data --integrate 80 --trigger -9")
    assert [i.tolist() for i, _ in stored()] == [list(range(100, 110))]


def test_a_nan_is_kept(dmaring):
    x = bursts(places=[])
    x[30_000] = np.nan
    write_sigmf("in", x, "rf32_le", sample_rate=8000)
    dmaring("capture in out.sigmf-data --trigger -30")
    assert [i.tolist() for i, _ in stored()] == [list(range(29_993, 30_008))]


def test_with_no_burst_there_is_no_file(dmaring):
    write_sigmf("in", bursts(places=[]), "rf32_le", sample_rate=8000)
    report = dmaring("capture in out.sigmf-data --trigger -30", report=True).report
    assert report["outputs"][0]["quiet"] == FRAMES and not list(Path().glob("out*"))


def test_triggered_slices_join_into_the_whole_run(plain):
    write_sigmf("in", bursts(), "rf32_le", sample_rate=8000)
    trigger = "--trigger -30 --pre 100ms --post 50ms --trigger-window 4ms"
    whole = plain(f"capture in out.sigmf-data {trigger}", report=True).report["outputs"][0]
    Path("parts").mkdir()
    for start, end in [
        (0, 4500),
        (4500, 10_000),
        (10_000, 15_000),
        (15_000, 29_100),
        (29_100, FRAMES),
    ]:
        plain(
            f"capture in parts/{start}.sigmf-data {trigger} --start {start} --count {end - start}"
        )
    back = plain("capture parts back.bin", report=True).report
    assert (back["delivered"], back["quiet"]) == (whole["delivered"], whole["quiet"])
    assert np.array_equal(
        np.fromfile("back.bin", "<f4"), np.vstack([y for _, y in stored()]).ravel()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rate 1G --trigger -30 --pre 24h", "the limit is a quarter of free memory"),
        ("--rate 1k --pre 1s", "need --trigger"),
        ("--rate 1k --trigger loud", "a level in dBFS"),
        ("--rate 1k --trigger -30 --post -1", "a time, such as"),
        ("--rate 1k --trigger -30 --fill", "Give only one of them"),
        ("--trigger -30", "needs the sample rate"),
    ],
)
def test_refusals(dmaring, options, message):
    bursts().tofile("in.bin")
    assert message in dmaring(f"capture in.bin --format rf32_le out.sigmf-data {options}", 2).stderr
    assert not list(Path().glob("out*"))


def test_the_nb_iot_recording(dmaring):
    path, x = recording(f"{NB_IOT}-meta"), nb_iot()
    report = dmaring(f"capture {path} out.sigmf-data --trigger -50", report=True).report
    kept = np.zeros(len(x), bool)
    kept[np.concatenate([i for i, _ in stored()])] = True
    annotations = json.loads(path.read_text())["annotations"]
    print(f"{kept.mean():.1%} kept, in {len(stored())} files")
    assert kept.mean() < 0.35 and len(annotations) == 19
    assert all(kept[a["core:sample_start"] :][: a["core:sample_count"]].all() for a in annotations)
    assert_adds_up(report, len(x))
    dmaring("capture out.sigmf-data back.sigmf-data")
    assert len(json.loads(Path("back.sigmf-meta").read_text())["annotations"]) == 19
