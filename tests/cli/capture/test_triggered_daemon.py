# SPDX-License-Identifier: MIT
"""A trigger in the daemon: its INI file, its metrics, the network, and a crash."""

import contextlib
import re
import subprocess
from pathlib import Path

import numpy as np

from captures import capturing, read_sigmf
from support.process import Background, reserve_port

STREAM = "--format ri16_le --rate 8k"
QUIET, LOUD = np.zeros(8000, "<i2"), np.arange(8000, 9000, dtype="<i2")
X = np.concatenate([QUIET, LOUD, QUIET, LOUD, QUIET])
# The default window is 8 samples, so 7 are kept on either side of a burst.
KEPT = np.r_[7993:9007, 16_993:18_007]


def kept_indices(name):
    files = sorted(Path().glob(f"{name}-*-meta"))
    return np.concatenate([read_sigmf(path, "<i2")[0] for path in files])


def metadata_of(number):
    return "".join(path.read_text() for path in Path().glob(f"out-{number:06}-*-meta"))


def test_each_output_of_an_ini_file_has_its_own_trigger(dmaring):
    X.tofile("in.bin")
    Path("a.ini").write_text(
        "source = in.bin\nformat = ri16_le\nrate = 8k\nstart = 1s\n"
        "[output all]\npath = all.bin\n"
        "[output bursts]\npath = bursts.sigmf-data\ntrigger = -60 dBFS\npost = 1ms\n"
    )
    outputs = dmaring("capture --config a.ini --metrics m.prom", report=True).report["outputs"]
    assert np.array_equal(np.fromfile("all.bin", "<i2"), X[8000:])
    assert np.array_equal(kept_indices("bursts"), np.r_[8000:9015, 16_993:18_015])
    assert [output.get("quiet", 0) for output in outputs] == [0, 18_000 - 2037]
    assert re.search(r'quiet_samples_total{output="bursts".* 15963\n', Path("m.prom").read_text())


def test_a_receiver_counts_the_quiet_as_no_loss(dmaring):
    X.tofile("in.bin")
    with contextlib.ExitStack() as stack:
        address = f"tcp://127.0.0.1:{reserve_port(stack)}"
        sender = stack.enter_context(capturing(dmaring, f"in.bin {STREAM} {address} --trigger -60"))
        receiver = stack.enter_context(
            Background(dmaring, f"capture {address} out.sigmf-data", "r")
        )
        report = receiver.wait()
        sender.wait()
    assert (report["delivered"], report["lost"], report["quiet"]) == (2028, 0, len(X) - 2028)
    assert np.array_equal(read_sigmf("out.sigmf-meta", "<i2")[0], KEPT)
    assert dmaring("capture out.sigmf-data back.bin", report=True).report["quiet"] == len(X) - 2028


def test_a_crash_in_a_burst_loses_no_earlier_one_and_is_told(dmaring):
    line = f"- {STREAM} out.sigmf-data --trigger -60"
    with capturing(dmaring, line, stdin=subprocess.PIPE) as daemon:
        daemon.process.stdin.write(np.concatenate([X, np.tile(LOUD, 2000)]).tobytes())
        daemon.process.stdin.flush()
        daemon.until(lambda: re.search(r'synced_bytes": [1-9]', metadata_of(3)))
    dmaring(f"capture {line}", input=X.tobytes())
    report = dmaring("capture out.sigmf-data back.bin", 3, report=True).report
    words = np.fromfile("back.bin", "<i2")
    assert np.array_equal(words[:2028], X[KEPT]) and np.array_equal(words[-2028:], X[KEPT])
    assert np.array_equal(words[2035:-2028], np.resize(LOUD, len(words) - 2035 - 2028))
    assert report["lost"] == 0 and report["gaps"] and not any(g["exact"] for g in report["gaps"])
    assert {gap["index"] for gap in report["gaps"]} == {len(X) + len(words) - 2035 - 2028}


def test_a_crash_between_bursts_leaves_them_whole_and_is_told(dmaring):
    line = f"- {STREAM} out.sigmf-data --trigger -60"
    with capturing(dmaring, line, stdin=subprocess.PIPE) as daemon:
        daemon.process.stdin.write(X.tobytes())
        daemon.process.stdin.flush()
        daemon.until(lambda: "dmaring:sample_count" in metadata_of(2))
    assert np.array_equal(kept_indices("out"), KEPT)
    (gap,) = dmaring("capture out.sigmf-data back.bin", 3, report=True).report["gaps"]
    assert gap == {"index": KEPT[-1] + 1, "length": 0, "exact": False, "cause": "unfinished"}
