# SPDX-License-Identifier: MIT
"""Has the command write one of each file that users keep. test_stored.py says what they hold.

Released samples are never written again, so add to these recipes and change none.
"""

import contextlib
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from peers import Network
from support.command import Command, read_meta, write_sigmf
from support.process import until

FIRST = 2**33
CONFIGURATION = """\
# Comments of both kinds, quotes, and each kind of number.
source = gaps.sigmf-meta
threads = 1

[capture]
count = 0.4k
buffer = 64KiB

[output low]
path = "low #1.raw"   ; the filter
taps = real.taps
decimate = 2
zero-phase = no

[output narrow]
path = narrow.raw
from = low
out-format = ci16_le
fill = yes
"""


def write_input() -> None:
    """400 indices of a ramp, less three gaps, the last of them at the end."""
    offsets = np.r_[0:100, 150:250, 270:390]
    captures: list[dict[str, Any]] = [
        {"sample_start": 0, "global_index": FIRST, "datetime": "2020-01-02T03:04:05Z"},
        {"sample_start": 100, "global_index": FIRST + 150},
        {"sample_start": 200, "global_index": FIRST + 270},
    ]
    write_sigmf(
        "in",
        np.c_[50 * offsets, -30 * offsets].astype("<i2"),
        "ci16_le",
        [capture | {"frequency": 1e8} for capture in captures],
        [{"sample_start": 110, "sample_count": 20, "label": "burst"}],
        sample_rate=48000,
        description="a ramp",
    )
    meta = read_meta("in")
    meta["global"]["dmaring:gaps"] = [
        {"index": FIRST + 100, "length": 50, "exact": True, "cause": "overrun"},
        {"index": FIRST + 250, "length": 20, "exact": False, "cause": "fpga"},
        {"index": FIRST + 390, "length": 10, "exact": True, "cause": "network"},
    ]
    Path("in.sigmf-meta").write_text(json.dumps(meta))


def write_recordings(dmaring: Command) -> None:
    write_input()
    Path("real.taps").write_bytes(dmaring("design --rate 48k --lowpass 16k").stdout)
    Path("complex.taps").write_bytes(dmaring("design --rate 8 --passband 0:1").stdout)
    Path("three.taps").write_text("0.25\n0.5\n0.25\n")
    for output in (
        "gaps.sigmf-data",
        "filled.sigmf-data --fill",
        "filtered.sigmf-data --taps three.taps --decimate 2 --tune 6k --engine cpu",
        "series.sigmf-data --split 512 --keep 1MiB",
        "gaps.wav --report gaps.wav.json",
    ):
        dmaring(f"filter in.sigmf-meta {output}", status=3)
    log = dmaring("filter in.sigmf-meta gaps.raw", status=3).stderr
    Path("gaps.raw.log").write_text(log)
    dmaring("filter sim:counter bits.sigmf-data --format ru16_le --bits 12:4 --count 200")
    for scrap in *Path().glob("in.*"), Path("three.taps"):
        scrap.unlink()


def write_from_a_bare_fifo(dmaring: Command) -> None:
    """Since 0.2.0. The input stands for an FPGA that has no registers."""
    write_sigmf("in", np.arange(300, dtype="<i2"), "ri16_le", num_channels=3)
    meta = read_meta("in")
    meta["global"] |= {"dmaring:loss_detection": "none", "dmaring:frame_phase": "unknown"}
    Path("in.sigmf-meta").write_text(json.dumps(meta))
    dmaring("filter in.sigmf-meta bare.sigmf-data --report bare.json")
    for scrap in Path().glob("in.*"):
        scrap.unlink()


def write_subbands(dmaring: Command) -> None:
    """Since 0.2.0. A tone of amplitude 0.5, 2 kHz above the centre, in each of two channels."""
    tone = 0.5 * np.exp(2j * np.pi * np.arange(1200) / 6)
    write_sigmf("in", np.c_[tone, tone].astype("<c8"), "cf32_le", num_channels=2, sample_rate=12000)
    Path("two.taps").write_text("0.25 0.75\n")
    dmaring(
        "filter in.sigmf-meta bands.sigmf-data --channel-taps two.taps --sum --gain 20"
        " --out-rate 8k --channelize 4 --subbands 1,3 --integrate 50 --engine cpu"
        " --report bands.json"
    )
    dmaring("spectrum in.sigmf-meta --fft 24 --csv spectrum.csv")
    for scrap in Path().glob("in.*"):
        scrap.unlink()


def write_bursts(dmaring: Command) -> None:
    """Since 0.2.0. Samples 100 to 119 and 300 to 309 are loud."""
    x = np.zeros(400, "<i2")
    x[np.r_[100:120, 300:310]] = 16384
    captures = [{"sample_start": 0, "datetime": "2020-01-02T03:04:05Z"}]
    write_sigmf("in", x, "ri16_le", captures, sample_rate=1000)
    dmaring("capture in.sigmf-meta bursts.sigmf-data --trigger -20 --report bursts.json")
    for scrap in Path().glob("in.*"):
        scrap.unlink()


def write_from_pipes(dmaring: Command) -> None:
    """Of unknown length: one that ends well, and two that are killed after a sync."""
    ramp = np.arange(300, dtype="<i2").tobytes()
    stream = "--format ri16_le --rate 8k"
    dmaring(f"filter - piped.wav {stream}", input=ramp)

    def is_synced() -> bool:
        with contextlib.suppress(FileNotFoundError):
            wav, meta = Path("crash.wav").read_bytes(), Path("crash.sigmf-meta").read_text()
            has_length = (600).to_bytes(4, "little") in wav.removesuffix(ramp)
            return has_length and bool(re.search(r'synced_bytes": 600\b', meta))
        return False

    line = f"capture - crash.sigmf-data crash.wav {stream}"
    with dmaring.start(line, stdin=subprocess.PIPE, bufsize=0) as process:
        try:
            assert process.stdin
            process.stdin.write(ramp)
            until(is_synced, "a sync")
        finally:
            process.kill()
    # What a power cut may leave beyond the last sync.
    for name in "crash.sigmf-data", "crash.wav":
        with open(name, "ab") as file:
            file.write(b"\xee" * 64)


def write_reports(dmaring: Command) -> None:
    np.r_[0:100, np.arange(100, 200) | 1 << 20].astype("<u4").tofile("faulty")
    dmaring("verify faulty --format ru32_le --report verify.json", status=3)
    with tempfile.TemporaryDirectory() as scratch:
        picture = Path(scratch, "spectrum.png")
        dmaring(f"spectrum sim:tones --rate 1M --count 4k --png {picture} --report spectrum.json")
    Path("faulty").unlink()


def write_network(dmaring: Command) -> None:
    """The keys are used only for this exchange on loopback, so they are no secret."""
    dmaring("keys board")
    dmaring("keys host")
    with contextlib.ExitStack() as stack:
        net = Network(dmaring, stack)
        address = net.address()
        sender = net.run(
            f"capture sim:tones {address} --decimate 2 --engine cpu --count 1k"
            " --key board.key --receiver-keys host.pub --metrics sender.prom"
        )
        dmaring(
            f"capture {address} /dev/null --key host.key --sender-key board.pub"
            " --metrics receiver.prom --report receiver.json"
        )
        sender.wait()
        sender.report_path.rename("sender.json")
        sender.log_path.unlink()


def write_all(folder: Path, dmaring: Command) -> None:
    folder.mkdir()
    with contextlib.chdir(folder):
        Path("capture.ini").write_text(CONFIGURATION)
        for write in (
            write_recordings,
            write_from_a_bare_fifo,
            write_subbands,
            write_bursts,
            write_from_pipes,
            write_reports,
            write_network,
        ):
            write(dmaring)
