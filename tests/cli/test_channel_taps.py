# SPDX-License-Identifier: MIT
"""--channel-taps: the forms of its table, as dmaring design prints it back."""

import io
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

TABLE = np.array([[0.5, -0.25], [0, 0], [1, 0.125]])


def printed(dmaring, options):
    text = dmaring(f"design --channel-taps {options}").stdout.decode()
    return np.loadtxt(io.StringIO(text), complex, ndmin=2)


@pytest.mark.parametrize(
    "text",
    [
        str(TABLE),
        repr(TABLE),
        str(TABLE.tolist()),
        "h = [0.5 -0.25; 0 0; 1 0.125];",
        "\ufeffleft,right\r\n0.5,-0.25\r\n0,0\r\n1,0.125\r\n",
        "Mic 1;Mic 2\n0,5;-0,25\n0;0\n1;0,125\n",
        '"0,5","-0,25"\n0,0\n1,"0,125"\n',
        "\t0.5\t-0.25\n\t0\t0\n\t1\t0.125\n",
        "# measured\n0,5\t-0,25\n0\t0\n\n1\t0,125",
    ],
)
def test_a_table_of_text(dmaring, text):
    Path("taps").write_text(text)
    assert np.array_equal(printed(dmaring, "taps"), TABLE)


def test_arrays_and_wav(dmaring):
    np.save("rows.npy", TABLE)
    np.save("columns.npy", np.asfortranarray(TABLE * (1 + 2j)))
    wavfile.write("taps.wav", 8000, (TABLE * 16384).astype("i2"))
    assert np.array_equal(printed(dmaring, "rows.npy"), TABLE)
    assert np.array_equal(printed(dmaring, "columns.npy"), TABLE * (1 + 2j))
    assert np.allclose(printed(dmaring, "taps.wav --gain 20"), 5 * TABLE)


def test_a_design_is_convolved_with_each_column(dmaring):
    np.save("taps.npy", TABLE)
    low = dmaring.design("--rate 8k --lowpass 2k")
    expected = np.transpose([np.convolve(column, low) for column in TABLE.T])
    assert np.allclose(printed(dmaring, "taps.npy --rate 8k --lowpass 2k"), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("0.5 0.5\n0.5\n", "line 2: '0.5' has 1 column, and the first row has 2"),
        ("0,1\n0.5,0.25\n", "the channels' numbers"),
        ("n,a\n0,0.5\n1,0.5\n2,0.5\n", "number the rows"),
        ("0.5,0.1,\n,0.25,0.1\n", "starts in another column"),
        ("\t0.5\n0.25\t\n", "starts in another column"),
        ("0,5\n0,25\n", "one tap or two"),
        ("0,5;0.25\n", "separates its columns in another way"),
        ("0.5,,0.5\n", "empty cell"),
        (str(np.ones((2000, 2))), "left out"),
        (np.ones((2, 2, 2)), "more than two dimensions"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_ambiguous_table_is_refused(dmaring, contents, cause):
    if isinstance(contents, str):
        Path("taps.npy").write_text(contents)
    else:
        np.save("taps.npy", contents)
    assert cause in dmaring("design --channel-taps taps.npy", status=1).stderr
