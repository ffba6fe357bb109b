# SPDX-License-Identifier: MIT
"""Which output a name means, and when retunes and reloads happen. A pipe paces the stream."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from captures import capturing
from support.command import read_meta
from support.process import size_of

PIPED = "- --rate 1k --control control"


def send(daemon, text, answer):
    daemon.until(Path("control").exists)
    Path("control").write_text(text + "\n")
    return daemon.wait_for_log(answer)


def feed(daemon, samples):
    daemon.process.stdin.write(samples.tobytes())
    daemon.process.stdin.flush()


def finish(daemon):
    daemon.process.stdin.close()
    return daemon.wait()


def captures_of(name):
    return [(c["core:global_index"], c["core:frequency"]) for c in read_meta(name)["captures"]]


def test_from_takes_the_nearest_output_of_that_name(dmaring):
    outputs = (f"/dev/null --tune {hz} {hz}.sigmf-data --from /dev/null" for hz in (100, 200, 300))
    dmaring(f"capture sim:tones --rate 1M --count 9 {' '.join(outputs)}")
    assert [captures_of(hz) for hz in (100, 200, 300)] == [[(0, 100)], [(0, 200)], [(0, 300)]]


def test_tune_refuses_a_name_that_outputs_share(dmaring):
    line = f"{PIPED} --format rf32_le --tune 5 /dev/null /dev/null"
    with capturing(dmaring, line, stdin=subprocess.PIPE) as daemon:
        send(daemon, "tune /dev/null 7", "2 outputs are called '/dev/null', so none is tuned")
        feed(daemon, np.zeros(9, "<f4"))
        finish(daemon)
    assert "tuned to" not in daemon.log


def test_a_future_retune_holds_nothing_back(dmaring):
    Path("taps").write_text("1\n")
    outputs = "a.sigmf-data --tune 1 --taps taps b.sigmf-data --from a.sigmf-data --decimate 10"
    with capturing(dmaring, f"{PIPED} --format rf32_le {outputs}", stdin=subprocess.PIPE) as daemon:
        send(daemon, "tune a.sigmf-data 50@708", "50 Hz from index 708")
        feed(daemon, np.ones(100, "<f4"))
        daemon.until(lambda: size_of("a.sigmf-data") == 800)
        Path("taps").write_text("2\n")
        send(daemon, "tune a.sigmf-data 40@702\ntune a.sigmf-data 20\nreload", "reloaded")
        feed(daemon, np.ones(900, "<f4"))
        finish(daemon)
    assert captures_of("a") == [(0, 1), (100, 20), (702, 40), (708, 50)]
    assert captures_of("b") == [(0, 1), (10, 20), (71, 50)]
    y = np.fromfile("a.sigmf-data", "<c8")
    assert np.allclose(np.abs(y), np.repeat([1, 2], [100, 900]), atol=1e-5)
    hz = -np.angle(y[1:] / y[:-1]) / (2 * np.pi) * 1000
    assert np.allclose(hz, np.repeat([1, 20, 40, 50], [100, 602, 6, 291]), atol=0.01)


def test_a_reload_warns_of_lost_exactness_and_of_aliases(dmaring):
    ini = "[output a]\npath = a.bin\nselect = 0\nout-format = ri32_le\n{}"
    ini += "[output b]\npath = b.bin\ndecimate = 4\nlowpass = {}\n"
    Path("job.ini").write_text(ini.format("", 50))
    Path("taps").write_text("0.5\n")
    x = np.random.default_rng(1).integers(-(2**31), 2**31, 400, "i4")
    line = f"{PIPED} --format ri32_le --config job.ini"
    with capturing(dmaring, line, stdin=subprocess.PIPE) as daemon:
        feed(daemon, x)
        daemon.until(lambda: size_of("a.bin") == x.nbytes)
        assert "warning" not in daemon.log
        Path("job.ini").write_text(ini.format("taps = taps\n", 300))
        send(daemon, "reload", "(?s)warning: a: .*exact only.*warning: b: .*aliases.*reloaded")
        feed(daemon, x)
        a, b = finish(daemon)["outputs"]
    y = np.fromfile("a.bin", "<i4")
    assert np.array_equal(y[:400], x) and np.allclose(y[400:], x / 2, rtol=1e-6, atol=1)
    assert "float32" in a["warning"] and "aliases" in b["warning"]


def test_a_resampler_is_retuned_and_its_design_is_not_reloaded(dmaring):
    text = (
        "[output a]\npath = a.sigmf-data\ntaps = taps.txt\ntune = 100\nout-rate = 300\n"
        "channelize = 2\nlowpass = 100\n[output b]\npath = /dev/null\nout-rate = 1.5k\n"
    )
    Path("run.ini").write_text(text)
    np.savetxt("taps.txt", [0.5, 0.5])
    line = f"{PIPED} --format rf32_le --config run.ini"
    with capturing(dmaring, line, stdin=subprocess.PIPE) as daemon:
        send(daemon, "tune a 0@1000", "a: tuned to 0 Hz from index 150")
        send(daemon, "tune b 7", "b stays as it is: .* Start it with --tune or --complex")
        np.savetxt("taps.txt", [0.25] * 4)
        send(daemon, "reload", "a: 4 new taps from index 0")
        Path("run.ini").write_text(text.replace("lowpass = 100", "lowpass = 90"))
        send(daemon, "reload", "a: a change of the design beside out-rate needs a restart")
        feed(daemon, np.zeros(2000, "<f4"))
        report = finish(daemon)
    assert captures_of("a") == [(0, 100), (150, 0)]
    meta = read_meta("a")
    first = meta["captures"][0]
    assert first["dmaring:filters"][0]["stages"][0]["coefficients"] == [0.25] * 4
    assert first["dmaring:delay"] - meta["global"]["dmaring:delay"] == pytest.approx(0.15)
    assert report["outputs"][0]["stages"][0]["taps"] == 4
