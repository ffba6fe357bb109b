# SPDX-License-Identifier: MIT
"""10,000 laps delivered in the DM3730's geometry, among seeded stalls and faults. See soak.c."""

import itertools
import json
import math
import os
from collections import Counter

import pytest

import board
import guest

pytestmark = pytest.mark.matrix

LAPS = int(os.environ.get("SOAK_LAPS", "10000"))
SEED = int(os.environ.get("SOAK_SEED", "1"))
TREES = {"cyclic": "n800"}
STREAMS = {"core": 0, "counter": 1}
CASES = list(itertools.product(TREES, STREAMS, ["coherent", "cached"]))
LAPS_EACH = math.ceil(LAPS / len(CASES))


@pytest.fixture(scope="module")
def outcomes():
    found = {}
    for pacing, tree in TREES.items():
        scripts = {
            "-".join(case): f"try soak soak {STREAMS[case[1]]} {case[2]} {LAPS_EACH} {seed}"
            for seed, case in enumerate(CASES, SEED * len(CASES))
            if case[0] == pacing
        }
        found |= guest.run_all(scripts, machine=board.Machine(tree=tree))
    return found


def check_account(run):
    """`produced` is the FIFO's own count. No run is long enough for it to wrap."""
    shortfall = run["produced"] - run["delivered"] - run["lost"]
    assert run["wrong"] == 0, run
    if not run["inexact_gaps"]:
        assert shortfall == 0, run
    elif run["ends_inexact"]:
        assert shortfall >= run["uncounted"], run
    else:
        assert shortfall == run["uncounted"], run


@pytest.mark.parametrize(("pacing", "stream", "memory"), CASES)
def test_soak(outcomes, pacing, stream, memory):
    output = guest.finished(outcomes[f"{pacing}-{stream}-{memory}"]).command("soak").out
    *runs, faults = map(json.loads, output.splitlines())
    total = Counter()
    for run in runs:
        check_account(run)
        total.update(run)
    print(f"\n{pacing} {stream} {memory}: {json.dumps({'runs': len(runs), **total, **faults})}")

    assert faults["pacing"] == pacing
    assert total["delivered"] >= LAPS_EACH * guest.RING_WORDS
    assert total["failed"] <= faults["dma_errors"]
    # Everything that should have gone wrong did, and the stream still got through.
    assert min(total[what] for what in ("fpga_gaps", "overruns", "overwritten", "failed")) > 0
    assert faults["interrupt_spells"] > 0
    assert total["delivered"] > total["produced"] / 2
    if stream == "core":
        stopped = [run for run in runs if not run["failed"]]
        assert stopped
        assert [run for run in stopped if run["inexact_gaps"]] == []
    else:
        assert total["uncounted"] > 0
