# SPDX-License-Identifier: MIT
"""The hostile programs and the kselftests under the kernel's checkers, and tests of those."""

import pytest

import board
import checked
import kselftests
import programs

pytestmark = pytest.mark.matrix

TREES = ["n800", "n800-queued", "n800-interrupt"]

# What plant.py plants, and what must be said of it.
REPORTS = {
    "use_after_free": "KASAN: slab-use-after-free in dmaring_reader_close",
    "lock_inversion": "possible circular locking dependency",
    "sync_beyond_mapping": "DMA-API: .* device driver (tries to sync|syncs) DMA memory",
    "leaked_run": r"(?s)unreferenced object.*kmalloc",
    "leaked_mapping": r"checkers' dma-mappings:\n.*DMA_TO_DEVICE",
}
BAIT = [
    "lifetime.cached.children_that_share_a_file_get_each_word_once",
    "lifetime.cached.killed_last_holder_stops_the_ring",
]


@pytest.fixture(scope="module", params=TREES)
def hostile(request):
    return kselftests.parse(checked.run(programs.script(programs.CASES), request.param).files)


@pytest.fixture(scope="module")
def selftests():
    """Cyclic only: at their rates, this kernel does nothing but feed the engine in the others."""
    return kselftests.parse(checked.run("cd /out\n" + kselftests.script()).files)


@pytest.mark.parametrize("case", programs.CASES)
def test_hostile_under_checkers(hostile, case):
    kselftests.assert_passed(hostile, case)


@pytest.mark.parametrize("case", kselftests.cases())
def test_kselftest_under_checkers(selftests, case):
    kselftests.assert_passed(selftests, case)


@pytest.mark.parametrize("bug", REPORTS)
def test_planted_bug_is_caught(bug):
    module = {"planted.ko": (board.BOARD / "planted/driver/dmaring.ko").read_bytes()}
    script = f"rmmod dmaring\ninsmod planted.ko planted={bug}\n{programs.script(BAIT)}"
    with pytest.raises(board.BoardError, match=REPORTS[bug]):
        checked.run(script, files=module)
