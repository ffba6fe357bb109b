# SPDX-License-Identifier: MIT
"""Adjacent slices of a recording with gaps join into the whole run's output."""

import datetime
import itertools
import os
import warnings
from pathlib import Path

import dmaring
import numpy as np
import pytest

from support.command import write_sigmf, write_with_gaps
from support.reference import BOUND, rms
from support.stages import noise

RATE, FRAMES = 48_000, 24_000
SEEDS = range(int(os.environ.get("DMARING_SLICE_SEEDS", 3)))
TABLE = np.random.default_rng(0).standard_normal((2, 33)) / 6
STAGES = {
    "copy": {},
    "fir": {"lowpass": 3000},
    "tune": {"tune": 1234.5, "lowpass": 1000, "decimate": 7},
    "decimate": {"decimate": 50},
    "reflect": {"highpass": 500, "pad": "reflect"},
    "down": {"out_rate": 441},
    "resample": {"out_rate": 44_100, "highpass": 1000},
    "up": {"out_rate": 100_000},
    "inexact-phases": {"out_rate": 12_345.6},
    "channelize": {"channelize": 16},
    "integrate": {"integrate": 37},
    "spectrometer": {"out_rate": 32_000, "channelize": 8, "integrate": 5},
    "beam": {"channel_taps": TABLE, "sum": True, "gain": -6},
}


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def engine(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return request.param


def make_recording(rng):
    """Returns cuts at random, and at, beside and inside its gaps. One of those may end it."""
    places = np.sort(rng.choice(FRAMES // 2000, 4, replace=False)) * 2000 + 1 + rng.integers(500)
    gaps = [(int(place), int(rng.choice([1, 3, 100, 1400]))) for place in places]
    gaps[-1] = (FRAMES - 700, 700) if rng.random() < 0.3 else gaps[-1]
    datatype = rng.choice(["rf32_le", "cf32_le"])
    x = noise(FRAMES, 2, datatype == "cf32_le")
    write_with_gaps("in", x, datatype, gaps, sample_rate=RATE, num_channels=2)
    near = [index + share * length // 2 for index, length in gaps for share in (0, 1, 2)]
    cuts = {*rng.integers(1, FRAMES, 3), *rng.choice(near, 3), rng.choice(near) + 1}
    return [0, *sorted(int(cut) for cut in cuts if cut < FRAMES), FRAMES]


def slices(cuts):
    for start, end in itertools.pairwise(cuts):
        with dmaring.open("in.sigmf-meta", start=start, count=end - start) as source:
            yield source


def joined(blocks):
    """Each frame's index, the frames, and the indices that were reported lost."""
    blocks = list(blocks)
    indices = [i for b in blocks for i in range(b.index, b.index + b.frames)]
    lost = [i for b in blocks for i in range(b.index - b.lost, b.index)]
    return indices, np.hstack([b.data for b in blocks if b.frames]), lost


def assert_alike(parts, whole):
    (indices, y, lost), (all_indices, expected, all_lost) = joined(parts), joined(whole)
    assert indices == all_indices and lost == all_lost and lost
    assert rms((y - expected).T).max() <= 4 * BOUND * max(rms(expected.ravel()), 0.1)


@pytest.mark.slow
@pytest.mark.parametrize("zero_phase", [False, True])
@pytest.mark.parametrize("stage", STAGES)
def test_a_folder_of_slices_is_the_whole_runs_output(stage, zero_phase, engine):
    options = STAGES[stage] | ({"zero_phase": zero_phase} if STAGES[stage] else {})
    for seed in SEEDS:
        cuts = make_recording(np.random.default_rng([seed, zero_phase, len(stage)]))
        folder, whole = Path(f"slices-{seed}"), []
        folder.mkdir()
        dmaring.capture("in.sigmf-meta", dmaring.Output(whole.append, **options), engine=engine)
        for number, source in enumerate(slices(cuts)):
            # The names are not in the stream's order.
            output = dmaring.Output(folder / f"{number * 7 % 11}.sigmf-data", **options)
            dmaring.capture(source, output, engine=engine)
        with dmaring.open(folder) as source:
            assert_alike(source, whole)
            assert source.account.exact


@pytest.mark.standard
@pytest.mark.parametrize("zero_phase", [False, True])
@pytest.mark.parametrize("stage", [name for name in STAGES if name != "copy"])
def test_a_filter_gives_a_slice_the_whole_runs_blocks(stage, zero_phase, engine):
    def run(source):
        return dmaring.Filter(RATE, **STAGES[stage], zero_phase=zero_phase, engine=engine).run(
            source
        )

    for seed in SEEDS:
        cuts = make_recording(np.random.default_rng([seed, zero_phase, len(stage), 1]))
        with dmaring.open("in.sigmf-meta") as source:
            assert_alike([block for part in slices(cuts) for block in run(part)], run(source))


def test_each_output_of_a_bank_or_a_chain_is_cut_to_the_slice(engine):
    outputs = [STAGES["tune"], STAGES["resample"], STAGES["spectrometer"]]

    def banked(source):
        with dmaring.Bank(RATE, outputs, zero_phase=True, engine=engine) as bank:
            return list(bank.run(source))

    def chained(source):
        first, blocks = dmaring.Output(lambda block: None, decimate=3), []
        second = dmaring.Output(blocks.append, after=first, out_rate=7000, zero_phase=True)
        dmaring.capture(source, first, second, engine=engine)
        return blocks

    cuts = make_recording(np.random.default_rng(5))
    parts = [step for source in slices(cuts) for step in banked(source)]
    whole = banked(dmaring.open("in.sigmf-meta"))
    for number in range(len(outputs)):
        assert_alike([step[number] for step in parts], [step[number] for step in whole])
    parts = [block for source in slices(cuts) for block in chained(source)]
    assert_alike(parts, chained(dmaring.open("in.sigmf-meta")))


def low():
    return dmaring.Filter(RATE, lowpass=3000)


@pytest.mark.parametrize(
    ("run", "count"),
    [
        (lambda source: low().run(source), 0),
        (lambda source: dmaring.Bank(RATE, [{"lowpass": 3000}]).run(source), 0),
        (lambda source: dmaring.Filter(RATE, gain=6).run(low().run(source)), 0),
        (lambda source: low().run(block for block in source), 1),
        (lambda source: map(low().process, source), 1),
        (lambda source: map(dmaring.Bank(RATE, [{"lowpass": 3000}] * 2).process, source), 1),
        (lambda source: low().run(low().run(source)), 1),
        (lambda source: low().run(map(dmaring.Filter(RATE, gain=6).process, source)), 1),
        (lambda source: [dmaring.capture(source, low().process)], 1),
    ],
)
def test_a_slice_whose_edges_are_padded_is_warned_of_once(run, count, tmp_path):
    write_sigmf(tmp_path / "in", noise(4000, 1), "rf32_le", sample_rate=RATE)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        list(run(dmaring.open(tmp_path / "in", start=1000, count=900, block_frames=300)))
    assert ["Give the Source itself" in str(each.message) for each in caught] == [True] * count


ZONE = datetime.timezone(datetime.timedelta(hours=2))


@pytest.mark.parametrize(
    "start",
    [
        1500,
        np.int64(1500),
        "1.5s",
        "1500 ms",
        datetime.timedelta(seconds=1.5),
        np.timedelta64(1500, "ms"),
        "2026-01-02T03:04:06.5Z",
        datetime.datetime(2026, 1, 2, 5, 4, 6, 500_000, ZONE),
        np.datetime64("2026-01-02T03:04:06.500"),
    ],
    ids=str,
)
def test_the_forms_of_a_start(start, tmp_path):
    captures = [{"sample_start": 0, "global_index": 70, "datetime": "2026-01-02T03:04:05Z"}]
    write_sigmf(tmp_path / "in", np.arange(4000, dtype="<f4"), "rf32_le", captures, sample_rate=1e3)
    with dmaring.open(tmp_path / "in.sigmf-meta", start=start, count=3) as source:
        assert source.read_all().tolist() == [[1500, 1501, 1502]]
    assert source.slice == range(1570, 1573)
    assert (source.account.first_index, source.account.delivered) == (1570, 3)


@pytest.mark.parametrize(
    ("start", "error", "message"),
    [
        (1.5, TypeError, "a time with its unit"),
        (-1, ValueError, "start"),
        ("1.5", ValueError, "a time with its unit"),
        (datetime.datetime(2026, 1, 2), ValueError, "zone"),
        (4000, ValueError, "start= is at sample 4000, beyond the end"),
    ],
    ids=str,
)
def test_a_bad_start_is_refused(start, error, message, tmp_path):
    write_sigmf(tmp_path / "in", np.arange(4000, dtype="<f4"), "rf32_le", sample_rate=1e3)
    with pytest.raises(error, match=message):
        dmaring.open(tmp_path / "in.sigmf-meta", start=start)
