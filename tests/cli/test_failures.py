# SPDX-License-Identifier: MIT
"""Bad files, full disks, stalls and signals: each is reported, and no existing file is damaged."""

import json
import os
import pty
import re
import signal
import socket
import stat
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.command import gaps_of, write_sigmf
from support.process import terminal_output

WORDS = np.arange(100_000, dtype="<u4")
OUTPUTS = ["out.bin", "out.wav", "out.sigmf-data", "out.sigmf-meta"]
COUNTER = "--format ru32_le --rate 1k"


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("in.bin {}", 1, "exists. Use --force"),
        ("in.bin {} --force --lowpass 1k", 2, "Nyquist"),
        ("in.bin {} --force --report nowhere/report.json", 1, "nowhere/report.json: No such"),
        ("in.bin {} --force --taps gone.txt", 1, "gone.txt: No such file"),
        ("gone.bin {} --force", 1, "gone.bin: No such file"),
        ("empty.bin {} --force", 1, "empty.bin is empty"),
        ("- {} --force", 1, "standard input is empty"),
        ("/usr {} --force", 1, "is a directory"),
        ("/dev/dmaring99 {} --force", 1, "/dev/dmaring99"),
    ],
)
def test_a_run_that_cannot_start_harms_nothing(dmaring, output, arguments, status, cause):
    WORDS.tofile("in.bin")
    Path("empty.bin").touch()
    Path(output).write_text("precious")
    before = files()
    done = dmaring(f"filter {arguments.format(output)} {COUNTER}", status, input=b"")
    assert cause in done.stderr
    assert files() == before


@pytest.mark.parametrize(
    "arguments",
    [
        "in.sigmf-meta in.sigmf-data",
        "in.sigmf-data ./in.sigmf-meta",
        "in symlink",
        "in hardlink",
        "in out.bin --report hardlink",
        "in taps.txt --taps taps.txt",
        "- hardlink --format ru8",
    ],
)
def test_the_input_is_never_overwritten(dmaring, arguments):
    write_sigmf("in", WORDS, "ru32_le")
    Path("symlink").symlink_to("in.sigmf-meta")
    Path("hardlink").hardlink_to("in.sigmf-data")
    Path("taps.txt").write_text("1\n")
    before = files()
    with open("in.sigmf-data", "rb") as stdin:
        dmaring(f"filter {arguments} --force", status=2, stdin=stdin)
    assert files() == before


def test_a_report_replaces_only_a_report(dmaring):
    Path("report.json").write_text('{"delivered": "on Monday"}')
    assert "not a report" in dmaring("verify sim:counter --count 9 --report report.json", 1).stderr
    dmaring("verify sim:counter --count 99999 --force", report=True)
    assert dmaring("verify sim:counter --count 9", report=True).report["delivered"] == 9


@pytest.mark.parametrize("output", OUTPUTS)
def test_force_replaces_a_file_and_keeps_it_private(dmaring, output):
    Path(output).write_text("old")
    Path(output).chmod(0o600)
    dmaring(f"filter - {output} {COUNTER} --force", input=WORDS.tobytes())
    assert Path(output).stat().st_mode & 0o777 == 0o600
    assert set(files()) <= set(OUTPUTS)
    stream = COUNTER if output == "out.bin" else ""
    assert dmaring(f"verify {output} {stream}", report=True).report["delivered"] == len(WORDS)


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_failed_write_closes_the_output_and_spares_the_old_one(dmaring, output):
    WORDS.tofile("in.bin")
    Path(output).write_text("precious")
    on_small_disk = replace(dmaring, most_file_bytes=100_002)
    done = on_small_disk(f"filter in.bin {output} {COUNTER} --force", 1, report=True)
    assert "File too large" in done.stderr
    assert Path(output).read_text() == "precious"

    written = done.report["outputs"][0]
    assert f"What was written is in {written['name']}" in done.stderr
    assert 24900 < written["delivered"] <= 25000
    assert gaps_of(written) == [(written["delivered"], len(WORDS) - written["delivered"], True)]
    stream, status = (COUNTER if output == "out.bin" else ""), 3 * (output != "out.bin")
    kept = dmaring(f"verify {written['name']} {stream}", status, report=True).report
    assert (kept["delivered"], kept["faults"]) == (written["delivered"], [])


@pytest.mark.parametrize("output", ["/dev/full", "-", "full.wav", "full.sigmf-data"])
def test_a_full_disk_is_named(dmaring, output):
    Path("full.wav").symlink_to("/dev/full")
    Path("full.sigmf-data").symlink_to("/dev/full")
    with open("/dev/full", "wb") as full:
        done = dmaring(f"filter sim:counter {output} --rate 1M --decimate 2", 1, stdout=full)
    assert "the disk is full" in done.stderr


def test_a_truncated_file_gives_its_whole_frames_and_fails(dmaring):
    Path("in.bin").write_bytes(WORDS.tobytes()[:-1])
    assert "ends 3 bytes into a frame of 4" in dmaring(f"filter in.bin out {COUNTER}", 1).stderr
    assert Path("out").read_bytes() == WORDS[:-1].tobytes()
    assert "truncated" in dmaring(f"verify in.bin {COUNTER}", 1).stderr


def test_a_closed_pipe_is_named(dmaring):
    with dmaring.start("filter sim:counter -", stdout=subprocess.PIPE) as run:
        run.stdout.read(4)
        run.stdout.close()
        assert b"its reader has closed it" in run.stderr.read()
        assert run.wait() == 1


@pytest.mark.parametrize(
    "command", [f"filter fifo out.bin {COUNTER}", f"verify fifo {COUNTER}", "verify fifo"]
)
def test_silence_times_out(dmaring, command):
    os.mkfifo("fifo")
    assert "no data for 0.2 s" in dmaring(f"{command} --timeout 200ms", 1).stderr


def test_a_stalled_output_loses_exactly_what_it_says(dmaring):
    line = "filter sim:counter - --rate 1M --count 1M --ring 64KiB --buffer 64KiB --report r.json"
    with dmaring.start(line, stdout=subprocess.PIPE) as run:
        data = run.stdout.read(4)
        time.sleep(0.3)  # At least: any longer stall only loses more.
        data += run.stdout.read()
        run.stderr.read()
        assert run.wait() == 3
    report = json.loads(Path("r.json").read_text())
    expected = np.ones(1_000_000, bool)
    for index, length, exact in gaps_of(report):
        expected[index : index + length] = not exact
    assert np.array_equal(np.frombuffer(data, "<u4"), np.flatnonzero(expected))
    assert (report["delivered"], report["lost"]) == (expected.sum(), (~expected).sum())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_and_closes(dmaring, number):
    with dmaring.start(f"filter - out.sigmf-data {COUNTER}", stdin=subprocess.PIPE) as run:
        # This is more than a pipe holds, so the command is running once it is written.
        run.stdin.write(WORDS.tobytes())
        run.stdin.flush()
        run.send_signal(number)
        assert run.wait() == 0
    assert dmaring("verify out", report=True).report["delivered"] == len(WORDS)


def test_a_file_that_is_stopped_half_way_replaces_nothing(dmaring):
    Path("out.bin").write_text("precious")
    with open("in.bin", "wb") as sparse:
        sparse.truncate(1 << 40)
    with dmaring.start(
        f"filter in.bin out.bin {COUNTER} --force --lowpass 1 --decimate 999"
    ) as run:
        while run.poll() is None and not any(p.stat().st_size for p in Path().glob("*.partial-*")):
            time.sleep(0.01)
        run.send_signal(signal.SIGINT)
        assert b"stopped by a signal after" in run.stderr.read()
    Path("in.bin").unlink()
    assert Path("out.bin").read_text() == "precious"


def test_a_terminal_gets_progress_and_no_samples(dmaring):
    master, terminal = pty.openpty()
    assert "is a terminal" in dmaring("filter sim:counter -", status=2, stdout=terminal).stderr
    os.close(terminal)
    os.close(master)
    shown = terminal_output(dmaring, "filter sim:counter /dev/null --rate 1k --count 1M", b"MS/s")
    assert shown.startswith(b"\r  0%")
    assert "\r" not in dmaring("filter sim:counter /dev/null --rate 1k --count 500").stderr


def test_closed_standard_descriptors_put_no_message_into_a_recording(dmaring):
    line = "filter sim:counter out.bin --count 1000"
    dmaring(line, preexec_fn=lambda: os.close(2))
    assert Path("out.bin").read_bytes() == WORDS[:1000].tobytes()
    dmaring("filter sim:counter - --count 1000", 1, preexec_fn=lambda: os.close(1))


def test_a_disk_is_written_over_only_with_force(dmaring):
    try:
        # Major 60 is for experiments, so no disk is behind it.
        os.mknod("disk", stat.S_IFBLK | 0o600, os.makedev(60, 0))
    except PermissionError:
        pytest.skip("this user may not make a device node")
    assert "is a disk. Use --force" in dmaring("filter sim:counter disk --count 1", 1).stderr


def catches_sigterm(pid):
    caught = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(caught, 16) >> (signal.SIGTERM - 1) & 1


@pytest.mark.parametrize("source", ["tcp://127.0.0.1:{port}", "fifo", f"fifo {COUNTER}"])
@pytest.mark.parametrize(
    "command", ["filter {} out.bin", "capture {} out.bin", "verify {}", "spectrum {}"]
)
def test_a_signal_ends_every_wait_for_a_source(dmaring, command, source):
    os.mkfifo("fifo")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        line = command.format(source.format(port=reserved.getsockname()[1]))
        with dmaring.start(line) as run:
            deadline = time.monotonic() + 30
            while not catches_sigterm(run.pid) and time.monotonic() < deadline:
                time.sleep(0.01)
            run.terminate()
            assert b"stopped by a signal before any sample came" in run.stderr.read()
            assert run.wait() == ("spectrum fifo --" in line or "verify" in line)
    assert list(Path().iterdir()) == [Path("fifo")]


def test_a_lone_pipe_is_waited_for_and_misses_nothing(dmaring):
    os.mkfifo("fifo")
    line = "filter sim:counter fifo --rate 1M --count 100k --buffer 64KiB --ring 512KiB"
    with dmaring.start(line) as run:
        assert b"waiting for a program to read" in run.stderr.readline()
        assert Path("fifo").read_bytes() == WORDS.tobytes()
        assert run.wait() == 0
    assert "nothing opened the pipe" in dmaring("filter sim:counter fifo --timeout 0.1", 1).stderr
    os.mkfifo("fifo.wav")
    assert "is a pipe" in dmaring("filter sim:counter fifo.wav --rate 1k", 2).stderr
