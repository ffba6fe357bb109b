# SPDX-License-Identifier: MIT
"""Every pacing on omap-dma, and the providers that no emulator has, through modules/mimic.c."""

import re

import numpy as np
import pytest

import board
import guest
import kselftests

MIMIC = board.Machine(tree="n800-mimic")

# The pacing that each row must get: in periods of 2 KiB, then in periods of 96 KiB.
ROWS = {
    "edma": ("cyclic", "cyclic"),
    "dma-pl330": ("queued", "queued"),
    "xilinx-vdma": ("queued", "cyclic"),
    "dma-axi-dmac": ("queued", "queued"),
    "imx-sdma": ("cyclic", "queued"),
    "bcm2835-dma": ("cyclic", "cyclic"),
    "unknown": ("cyclic", "cyclic"),
    "frugal": ("queued", "queued"),
}
QUICK_ROWS = ["unknown", "dma-pl330"]
CASES = kselftests.cases("pacing", ["cached"])
RUN_CASES = kselftests.script("pacing", "-v cached")


def mimic(row):
    return (
        f"rmmod dmaring; rmmod mimic || true; insmod /modules/mimic.ko driver={row}\nfresh_board\n"
    )


def quick_or_matrix(name, quick):
    return pytest.param(name, marks=() if name in quick else pytest.mark.matrix)


@pytest.fixture(
    scope="module",
    params=[quick_or_matrix(row, QUICK_ROWS) for row in ROWS] + ["queued", "interrupt"],
)
def tap(request):
    if request.param in ROWS:
        outcome = guest.run(mimic(request.param) + RUN_CASES, machine=MIMIC)
    else:
        script = "dmaring info /dev/dmaring0 >info\n" + RUN_CASES
        outcome = guest.run(script, machine=board.Machine(tree=f"n800-{request.param}"))
        assert f"{request.param} pacing" in outcome.files["info"].decode()
    return kselftests.parse(outcome.files)


@pytest.mark.parametrize("case", CASES)
def test_kselftest(tap, case):
    kselftests.assert_passed(tap, case)


CHOICE = """
for period in 2KiB 96KiB; do
    dmaring ring /dev/dmaring0 start --ring 1536KiB --period $period
    dmaring info /dev/dmaring0 >>info
    dmaring ring /dev/dmaring0 stop
done
echo /dev/dmaring* >devices
dmesg >dmesg
"""


def fault(row, kind):
    return f"""{mimic(row)}
bench 0 rate 1000000
spawn filter dmaring filter /dev/dmaring0 got.raw --timeout 1s --report report
bench 0 await 100000
echo {kind} >/sys/module/mimic/parameters/fault
finish filter
echo >/sys/module/mimic/parameters/fault
bench 0 produced >produced
try again dmaring verify /dev/dmaring0 --count 50k
"""


FAULTS = [
    ("bcm2835-dma", "error", "DMA"),
    ("dma-axi-dmac", "error", "DMA"),
    ("dma-axi-dmac", "short", "DMA"),
    ("bcm2835-dma", "stall", "no data for 1 s. Check"),
    ("dma-axi-dmac", "stall", "no data for 1 s. Check"),
]
REFUSAL = "try scattered dmaring verify /dev/dmaring0 --ring 12MiB --period 1MiB --memory cached\n"
REFUSAL += "try prime dmaring verify /dev/dmaring0 --ring 92KiB --period 4KiB"


@pytest.fixture(scope="module")
def outcomes():
    scenarios = {row: mimic(row) + CHOICE for row in ROWS}
    scenarios |= {f"{row}-{kind}": fault(row, kind) for row, kind, _ in FAULTS}
    scenarios["refusal"] = mimic("edma") + REFUSAL
    return guest.run_all(scenarios, machine=MIMIC)


@pytest.mark.parametrize("row", ROWS)
def test_pacing_follows_the_provider_and_the_geometry(outcomes, row):
    info = guest.finished(outcomes[row]).files["info"].decode()
    assert tuple(re.findall(r"(\w+) pacing", info)) == ROWS[row]


def test_a_port_that_the_provider_cannot_read_is_refused(outcomes):
    files = guest.finished(outcomes["bcm2835-dma"]).files
    assert b"/dev/dmaring2" not in files["devices"]
    assert b"cannot read a port of 2 bytes" in files["dmesg"]


def test_what_only_a_queue_could_do_is_refused_where_a_queue_would_stall(outcomes):
    outcome = guest.finished(outcomes["refusal"])
    assert "it must be one piece" in outcome.command("scattered", status=1).err
    assert "too small to be read safely" in outcome.command("prime", status=2).err


@pytest.mark.parametrize(("row", "kind", "words"), FAULTS)
def test_a_failing_provider_is_named_and_gives_no_wrong_word(outcomes, row, kind, words):
    outcome = guest.finished(outcomes[f"{row}-{kind}"])
    assert words in outcome.command("filter", status=1).err
    got, report = np.frombuffer(outcome.files["got.raw"], "<u4"), outcome.json("report")
    kept = np.ones(report["delivered"] + report["lost"], bool)
    for gap in report["gaps"]:
        kept[gap["index"] : gap["index"] + gap["length"]] = False
    assert len(kept) > 20000
    assert np.array_equal(got, np.flatnonzero(kept))
    assert 4 * (report["delivered"] + report["lost"]) <= int(outcome.files["produced"])
    if kind != "stall":
        assert not report["gaps"][-1]["exact"]
    outcome.command("again")
