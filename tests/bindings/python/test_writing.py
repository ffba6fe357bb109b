# SPDX-License-Identifier: MIT
"""Writer, capture() and Bank: what the daemon does, from Python."""

import contextlib
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dmaring
import numpy as np
import pytest
import sigmf
from scipy.io import wavfile

from support.command import read_meta, write_with_gaps
from support.process import reserve_port
from support.reference import assert_within_bound
from support.stages import noise, read_frames

LOST = [(1000, 300), (4000, 1)]
X = noise(6000, 2)
KEPT = np.delete(X, np.r_[1000:1300, 4000], axis=0)


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_with_gaps("in", X, "rf32_le", LOST, sample_rate=1000, num_channels=2)
    meta = read_meta("in")
    meta["captures"][0]["core:datetime"] = "2026-01-02T03:04:05Z"
    meta["captures"][1]["core:datetime"] = "2026-01-02T03:04:06.3Z"
    Path("in.sigmf-meta").write_text(json.dumps(meta))


def gaps(account):
    return [(gap.index, gap.length) for gap in account.gaps]


def copy_blocks(name, **options):
    with dmaring.Writer(name, 1000, **options) as writer:
        for block in dmaring.open("in.sigmf-meta", block_frames=700):
            writer.write(block)
    return writer.written


def test_blocks_keep_their_gaps_and_times_in_sigmf():
    written = copy_blocks("out.sigmf-data", frequency=1e6)
    theirs = sigmf.sigmffile.fromfile("out")
    theirs.validate()
    assert np.array_equal(theirs.read_samples(), KEPT) and gaps(written.account) == LOST
    captures = theirs.get_captures()
    assert [each["core:global_index"] for each in captures] == [0, 1300, 4001]
    assert captures[1]["core:datetime"].startswith("2026-01-02T03:04:06.3")
    assert captures[0]["core:frequency"] == 1e6


def test_a_wav_file_is_filled_on_request():
    written = copy_blocks("out.wav", fill=True, out_format="ri16_le")
    rate, words = wavfile.read("out.wav")
    expected = np.round(X * 32768)
    expected[np.r_[1000:1300, 4000]] = 0
    assert rate == 1000 and np.array_equal(words, expected) and gaps(written.account) == LOST


def test_the_network_carries_gaps_and_times():
    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        address = f"tcp://127.0.0.1:{reserve_port(stack)}"
        sent = pool.submit(copy_blocks, address)
        with dmaring.open(address, timeout=120) as source:
            blocks = list(source)
        assert gaps(sent.result().account) == gaps(source.account) == LOST
    assert np.array_equal(np.hstack([block.data for block in blocks]).T, KEPT)
    assert blocks[0].wall_ns - blocks[0].time_index * 10**6 == 1767323045 * 10**9


@pytest.mark.parametrize(
    ("array", "datatype"),
    [
        (np.arange(6, dtype=">i2").reshape(2, 3), "ri16_le"),
        (np.arange(12, dtype="i1").reshape(2, 3, 2), "ci8"),
        (np.arange(3) * 1j, "cf64_le"),
        (np.arange(8, dtype="f4")[::2], "rf32_le"),
    ],
)
def test_arrays_are_stored_as_they_are(array, datatype):
    with dmaring.Writer("out.sigmf-data", 10, time="2026-01-02T03:04:05Z") as writer:
        writer.write(array)
        writer.write(array)
    meta = read_meta("out")
    assert meta["global"]["core:datatype"] == datatype
    assert meta["captures"][0]["core:datetime"].startswith("2026-01-02T03:04:05")
    back = dmaring.open("out.sigmf-data", raw=True).read_all()
    assert np.array_equal(back, np.concatenate([np.atleast_2d(array)] * 2, axis=1))


def test_a_writer_replaces_nothing_unless_it_is_forced_and_ends_well():
    before = Path("in.sigmf-data").read_bytes()
    with pytest.raises(FileExistsError, match="force="), dmaring.Writer("in.sigmf-data") as writer:
        writer.write(X.T)
    writer = dmaring.Writer("in.sigmf-data", force=True)
    with pytest.raises(ValueError, match="this piece is rf32_le in 1"), writer:
        writer.write(X.T)
        writer.write(X[:, 0])
    assert Path("in.sigmf-data").read_bytes() == before


def test_an_array_keeps_the_tuning_of_the_block_before_it():
    with dmaring.Writer("out.sigmf-data", 10, frequency=1e6) as writer:
        writer.write(dmaring.Block(X.T, 0, shift_hz=500))
        writer.write(X.T)
    assert [each["core:frequency"] for each in read_meta("out")["captures"]] == [1_000_500]


def read_to_the_end(name):
    with dmaring.open(name, timeout=120) as source:
        list(source)
    account = source.account
    return account.delivered, [(gap.index, gap.exact, gap.cause) for gap in account.gaps]


def write_and_raise(name):
    with pytest.raises(ZeroDivisionError), dmaring.Writer(name, 1000) as writer:
        writer.write(X.T)
        raise ZeroDivisionError


def test_a_writer_whose_block_raises_ends_in_a_gap():
    expected = 6000, [(6000, False, "unfinished")]
    write_and_raise("out.sigmf-data")
    assert read_to_the_end("out.sigmf-data") == expected
    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        address = f"tcp://127.0.0.1:{reserve_port(stack)}"
        pool.submit(write_and_raise, address)
        assert read_to_the_end(address) == expected


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("pass", (5, [])),
        ("w.cycle = w; del w; gc.collect(); os._exit(0)", (5, [])),
        ("os.fork() or sys.exit(); os.wait(); w.write(x)", (10, [])),
        ("1 / 0", (5, [(5, False, "unfinished")])),
    ],
)
def test_a_writer_that_is_left_open_is_finished(ending, expected):
    script = (
        f"import gc, os, sys; sys.path[:] = {sys.path}; import dmaring; x = [0.5] * 5;"
        f" w = dmaring.Writer('out.sigmf-data', 10); w.write(x); {ending}"
    )
    run = subprocess.run([sys.executable, "-BWalways", "-c", script], capture_output=True)
    assert read_to_the_end("out.sigmf-data") == expected
    assert run.stderr.count(b"ResourceWarning: out.sigmf-data was not closed") == 1


@pytest.mark.parametrize("name", ["out.sigmf-data", "out.wav"])
@pytest.mark.parametrize(
    "layout",
    [
        {"format": "ri24_le"},
        {"format": "ri16_le", "bits": 12},
        {"format": "cu16_le", "bits": 12, "shift": 2},
    ],
    ids=str,
)
def test_raw_words_keep_their_scale(layout, name):
    Path("words.bin").write_bytes(np.random.default_rng(0).bytes(120))
    with dmaring.Writer(name, 10) as writer:
        writer.write(dmaring.open("words.bin", raw=True, **layout).read())
    back = dmaring.open(name, iq=name == "out.wav" and layout["format"][0] == "c").read_all()
    assert np.array_equal(back, dmaring.open("words.bin", **layout).read_all())


def test_a_transposed_array_and_clipping_are_warned_of():
    with pytest.warns(RuntimeWarning, match="1000 channels of 2"), dmaring.Writer("a.bin") as out:
        out.write(X[:1000])
    writer = dmaring.Writer("b.wav", 10, out_format="ri16_le")
    with pytest.warns(RuntimeWarning, match="2 of its values did not fit ri16_le"), writer:
        writer.write(np.array([2.0, 0, -2]))
    with pytest.warns(RuntimeWarning, match="did not fit ri16_le"):
        dmaring.capture("in", dmaring.Output("c.wav", gain=40, out_format="ri16_le"))


def test_a_function_gets_raw_words_if_the_source_does():
    blocks = []
    np.arange(5, dtype="<i2").tofile("words.bin")
    dmaring.capture(dmaring.open("words.bin", format="ri16_le", raw=True), blocks.append)
    assert blocks[0].data.tolist() == [[0, 1, 2, 3, 4]]


def test_an_output_can_be_pickled_and_its_times_have_units():
    def account(pre):
        output = dmaring.Output(id, trigger=-10, pre=pre, trigger_window="1ms")
        return dmaring.capture("in", pickle.loads(pickle.dumps(output))).outputs[0].account

    assert account("10ms") == account(np.timedelta64(10, "ms")) == account(0.01) != account(0)


@pytest.mark.parametrize("use", [lambda s: s.account, lambda s: s.close(), lambda s: s.read()])
def test_a_function_that_uses_the_source_is_refused_at_once(use):
    source = dmaring.open("in")
    with pytest.raises(RuntimeError, match=r"only stop\(\)"):
        dmaring.capture(source, lambda block: use(source))
    source.close()


@pytest.mark.parametrize("name", ["sim:tones", "short.bin"])
def test_an_exception_in_a_function_replaces_nothing(name):
    X[:10].tofile("short.bin")
    before, source = (
        Path("in.sigmf-data").read_bytes(),
        dmaring.open(name, format="rf32_le", rate=48_000),
    )
    with pytest.raises(ZeroDivisionError):
        dmaring.capture(source, dmaring.Output("in.sigmf-data", force=True), lambda block: 1 / 0)
    assert Path("in.sigmf-data").read_bytes() == before


def test_a_capture_feeds_files_and_functions():
    blocks, low = [], dmaring.Output("low.sigmf-data", lowpass=100, select=[1])
    outputs = "copy.wav", low, dmaring.Output(blocks.append, after=low)
    captured = dmaring.capture("in.sigmf-meta", *outputs, dmaring.Output("part.bin", split="2s"))
    assert gaps(captured.account) == LOST and captured.outputs[3].files == 3
    assert np.array_equal(wavfile.read("copy.wav")[1], KEPT)
    y = read_frames("low")
    assert_within_bound(y[:1000], X[:1000, 1:], dmaring.design(1000, lowpass=100))
    assert np.array_equal(np.hstack([block.data for block in blocks]).T, y)
    assert [(b.index - b.lost, b.lost) for b in blocks if b.lost] == gaps(
        captured.outputs[1].account
    )


def test_a_trigger_gives_a_function_only_the_bursts():
    blocks = []
    output = dmaring.Output(blocks.append, trigger=-10, pre=0.002)
    account = dmaring.capture("in.sigmf-meta", output).outputs[0].account
    assert account.delivered + account.lost + account.quiet == len(X) and gaps(account) == LOST
    assert sum(block.lost for block in blocks if block.quiet) == account.quiet > 5000
    assert all(np.array_equal(b.data.T, X[b.index :][: b.frames]) for b in blocks)
    loud = set(np.flatnonzero(abs(X).max(axis=1) ** 2 > 0.1)) - set(np.r_[1000:1300, 4000])
    assert loud and loud <= {i for b in blocks for i in range(b.index, b.index + b.frames)}


def test_an_exception_in_a_function_ends_an_endless_capture():
    with pytest.raises(ZeroDivisionError):
        dmaring.capture(dmaring.open("sim:tones", rate=48_000), lambda block: 1 / 0)


def test_ctrl_c_finishes_the_files_of_a_capture():
    once = threading.Lock()

    def interrupt(block):
        if once.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        dmaring.capture(dmaring.open("sim:tones", rate=48_000), "out.sigmf-data", interrupt)
    with dmaring.open("out.sigmf-data") as source:
        assert source.read_all().size and source.account.exact


@pytest.mark.parametrize("engine", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_a_bank_gives_each_output_its_formula(engine):
    x, tunings = noise(9000, 2, is_complex=True), [-250, 0, 125.5]
    outputs = [{"tune": hz} for hz in tunings]
    with dmaring.Bank(1000, outputs, lowpass=40, decimate=5, engine=engine) as bank:
        steps = list(bank.run(np.array_split(x.T, 4, axis=1)))
        assert bank.rates == [200] * 3 and bank.info.engine == engine
    for hz, pieces in zip(tunings, zip(*steps, strict=True), strict=True):
        assert_within_bound(np.hstack(pieces).T, x, dmaring.design(1000, lowpass=40), 5, hz, 1000)


def test_one_output_of_a_bank_is_retuned():
    x = np.exp(2j * np.pi * 0.1 * np.arange(4000))
    bank = dmaring.Bank(1000, [{"tune": -300}, {"tune": -300}], lowpass=40)
    bank.process(x)
    bank.change(1, index=4000, tune=100)
    assert [round(abs(y[-1]), 2) for y in bank.process(x)] == [0, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dmaring.Bank(1000, []), "at least one output"),
        (lambda: dmaring.Bank(1000, [{"threads": 2}]), "threads= is for the whole bank"),
        (lambda: dmaring.Output("out.wav", pre=1), "need trigger="),
        (lambda: dmaring.Output("out.wav", trigger=0, pre="10"), "pre must be seconds"),
        (lambda: dmaring.Output("out.wav", receivers=2), "receivers= is for the network"),
        (lambda: dmaring.Output(print, timeout=2), "timeout= is for the network or a pipe"),
        (lambda: dmaring.Writer("out.wav", key="k"), "key= is for the network"),
        (lambda: dmaring.Writer("out.wav", live=True), "live= is for the network"),
        (lambda: dmaring.Writer("out.wav", time=np.datetime64("1500-01-01")), "1500-01-01"),
        (lambda: dmaring.Writer("out.wav", time=np.datetime64("NaT")), "must be from 1970"),
        (lambda: dmaring.Output("out.wav", split=1.5), "a time with its unit"),
        (lambda: dmaring.Writer("out.wav", lowpass=1), "no keyword 'lowpass'"),
        (lambda: dmaring.Writer("out.wav", 10).write(np.arange(3)), "not int64"),
        (lambda: dmaring.capture("in", dmaring.Output("out.wav", lowpas=1)), "'lowpas'"),
        (lambda: dmaring.capture("in", dmaring.Output("a", after=dmaring.Output("b"))), "earlier"),
    ],
)
def test_wrong_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
