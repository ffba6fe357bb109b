# SPDX-License-Identifier: MIT
"""One channel of 16-bit words has a power meter of its own, which must read as the others do."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("options", "dtype", "words", "values"),
    [
        ("--format ci16_le", "<i2", [-32768, -32768], [-1, -1]),
        ("--format ci16_le", "<i2", [3, -4], [3 / 32768, -4 / 32768]),
        ("--format ri16_be", ">i2", [-512], [-1 / 64]),
        ("--format ru16_le", "<u2", [0x6000], [-0.25]),
        ("--format ri16_le --bits 12:2", "<u2", [0x7003], [-0.5]),
        ("--format cu16_le --bits 12", "<u2", [0xFC00, 0xF800], [0.5, 0]),
    ],
)
def test_the_level_is_the_mean_square(dmaring, options, dtype, words, values):
    np.tile(np.array(words, dtype), 1000).tofile("in")
    level_db = 10 * np.log10(np.sum(np.square(values)))
    for margin_db, quiet in (0.01, 1000), (-0.01, 0):
        line = f"filter in out.sigmf-data {options} --rate 100k --trigger {level_db + margin_db}"
        assert dmaring(line, report=True).report["outputs"][0]["quiet"] == quiet
