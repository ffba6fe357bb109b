# SPDX-License-Identifier: MIT
"""dmaring spectrum: --csv, --integrate and --db-range."""

from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from support.command import write_sigmf, write_with_gaps
from support.stages import noise


# The channelizer has no size with a factor of 7.
@pytest.mark.parametrize("size", [60, 56])
@pytest.mark.parametrize(("is_complex", "integration"), [(True, 1), (False, 5)])
def test_the_table_agrees_with_scipy(dmaring, size, is_complex, integration):
    x = noise(3007, is_complex=is_complex)[:, 0]
    write_with_gaps("in", x, "cf32_le" if is_complex else "rf32_le", [(1003, 11)], sample_rate=840)
    line = f"spectrum in --csv out.csv --fft {size} --integrate {integration * size / 1680}s"
    assert dmaring(line, status=3).stdout == b""
    means = []
    for run in x[:1003], x[1014:]:
        hz, _, power = signal.spectrogram(
            run, 840, "blackmanharris", size, size // 2, None, False, not is_complex, "spectrum"
        )
        whole = power.T[: power.shape[1] // integration * integration]
        means += list(whole.reshape(-1, integration, len(hz)).mean(axis=1))
    # SciPy gives a real tone its mean square, and dmaring its peak's.
    power = np.array(means) * np.where(is_complex | (hz.round() % 420 == 0), 1, 2)
    expected = np.c_[hz, 10 * np.log10(power.mean(axis=0)), 10 * np.log10(power.max(axis=0))]
    table = np.loadtxt("out.csv", delimiter=",", skiprows=1)
    assert np.allclose(table, expected[hz.argsort()], rtol=0, atol=1e-3)


def test_each_line_is_a_mean_on_the_levels_asked_for(dmaring):
    write_sigmf("in", np.full(6432, 0.15, "f"), "rf32_le", sample_rate=3200)
    text = dmaring("spectrum in --fft 64 --integrate 0.5s --db-range -30:70").stdout.decode()
    rows = [line.split("s |") for line in text.splitlines() if "s |" in line]
    assert [(float(time), shades[0]) for time, shades in rows] == [(t / 2, ".") for t in range(4)]
    assert "  70 dB |" in text


def test_samples_after_the_last_whole_mean_get_a_note(dmaring):
    line = "spectrum sim:tones --fft 64 --integrate 5 --count"
    assert "159 samples fill no whole mean" in dmaring(f"{line} 351").stderr
    assert "left out" not in dmaring(f"{line} 352").stderr


def test_a_table_harms_no_file(dmaring):
    write_sigmf("in", noise(99), "rf32_le")
    for _ in range(2):
        dmaring("spectrum in --csv out.csv --png out.png")
    assert dmaring("spectrum in --csv -").stdout == Path("out.csv").read_bytes()
    Path("out.csv").write_text("mine")
    assert "--force" in dmaring("spectrum in --csv out.csv", status=1).stderr
    for options in "--csv in.sigmf-data", "--csv - --png -", "--csv a --report a":
        assert "name of its own" in dmaring(f"spectrum in {options} --force", status=2).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--db-range 0:-9", "rising"),
        ("--integrate 1s", "Give --rate"),
        ("--integrate 1ms --rate 1k", "Lower --fft"),
    ],
)
def test_wrong_usage(dmaring, options, cause):
    assert cause in dmaring(f"spectrum sim:tones --count 9k {options}", status=2).stderr
