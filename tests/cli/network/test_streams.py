# SPDX-License-Identifier: MIT
"""The command at both ends of a link that works."""

import signal
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from peers import assert_counter
from support.command import gaps_of, read_meta, write_sigmf, write_with_gaps
from support.process import size_of, until, wait_for_growth
from support.reference import assert_within_bound
from wire import ABORTED, END, LIVE, STARTED


def noise(*shape):
    return np.random.default_rng(1).integers(-30000, 30000, shape).astype("<i2")


def test_a_recording_arrives_with_its_description_and_gaps(net):
    x, address = noise(400_000, 3, 2), net.address()
    fields = {"num_channels": 3, "sample_rate": 600.615}
    write_with_gaps("in", x, "ci16_le", [(1000, 50), (300_000, 1)], **fields)
    sender = net.run(f"filter in.sigmf-meta {address} --frequency 1.42G --bits 15:1 --fill")
    sender.wait_for_log("waiting for a receiver")
    got = net.run(f"filter {address} out.sigmf-meta").wait(3)
    assert gaps_of(got) == gaps_of(sender.wait(3)) == [(1000, 50, True), (300_000, 1, True)]
    assert {gap["cause"] for gap in got["gaps"]} == {"recorded"}
    assert Path("out.sigmf-data").read_bytes() == Path("in.sigmf-data").read_bytes()
    meta = read_meta("out")
    assert meta["captures"][0]["core:frequency"] == 1.42e9
    keys = ("core:datatype", "core:num_channels", "core:sample_rate", "dmaring:bits")
    assert [meta["global"][key] for key in keys] == ["ci16_le", 3, 600.615, 15]


@pytest.mark.parametrize(
    ("options", "positions", "frequencies"),
    [
        ("", [0, 4000, 6000], [1e6, 2e6, 2e6]),
        ("--decimate 4 --tune 10", [0, 1000, 1500], [1e6 + 10, 2e6 + 10, 2e6 + 10]),
        ("--frequency 5M", [0, 4000, 6000], [5e6] * 3),
    ],
)
def test_a_recordings_times_and_retunes_arrive(net, options, positions, frequencies):
    times = [f"2026-01-02T03:{minute}:05.500000000Z" for minute in (10, 20, 30)]
    captures = [
        {"sample_start": start, "frequency": hz, "datetime": time}
        for start, hz, time in zip((0, 4000, 6000), (1e6, 2e6, 2e6), times, strict=True)
    ]
    write_sigmf("in", noise(10_000, 2), "ci16_le", captures, sample_rate=1000)
    address = net.address()
    sender = net.run(f"filter in.sigmf-meta {address} {options}")
    net.run(f"filter {address} out.sigmf-meta").wait()
    assert ("several frequencies" in sender.wait()["note"]) != ("--frequency" in options)
    keys = "core:sample_start", "core:frequency", "core:datetime"
    got = [[capture[key] for capture in read_meta("out")["captures"]] for key in keys]
    assert got == [positions, frequencies, times]


def test_a_file_goes_at_its_receivers_pace(net):
    """It is far longer than the queues, and its receiver stalls until the sender has too."""
    address, count = net.address(), 25_000_000
    sender = net.run(f"filter sim:counter {address} --count {count} --receivers 2")
    healthy = net.run(f"filter {address} healthy.bin")
    slow = net.run(f"filter {address} -", stdout=subprocess.PIPE)
    sizes = [0]

    def has_stalled():
        sizes.append(size_of("healthy.bin"))
        return len(sizes) > 50 and sizes[-1] == sizes[-50] > 0

    until(has_stalled, "the sender to wait")
    assert sizes[-1] < 4 * count
    assert np.array_equal(np.frombuffer(slow.process.stdout.read(), "<u4"), np.arange(count))
    assert slow.wait()["delivered"] == healthy.wait()["delivered"] == count
    assert sender.wait()["outputs"][0]["network"]["connections"] == 2


def test_a_receiver_that_was_there_first_accounts_for_the_whole_live_stream(net):
    address = net.address()
    receiver = net.run(f"filter {address} out.bin")
    receiver.wait_for_log("waiting for the sender")
    net.run(f"filter sim:counter {address} --rate 1M --count 300k").wait()
    got = receiver.wait(0, 3)
    assert (got["first_index"], got["delivered"] + got["lost"]) == (0, 300_000)
    assert_counter("out.bin", got)


def test_a_live_stream_waits_for_nobody(net):
    output = net.run(f"filter sim:counter {net.address()} --rate 1M --count 200k").wait()
    assert output["outputs"][0]["network"]["unheard"] == 200_000


def test_receivers_come_and_go(net):
    address = net.address()
    sender = net.run(f"filter sim:counter {address} --rate 200k --receivers 1 --ring 64MiB")
    steady = net.run(f"filter {address} steady.bin")
    wait_for_growth("steady.bin", 1)
    end = 0
    for name in ("a.bin", "b.bin"):
        got = net.run(f"filter {address} {name} --count 30k").wait()
        assert got["first_index"] > end and got["delivered"] == 30_000
        assert_counter(name, got)
        end = got["first_index"]
    sent, got = sender.stop(), steady.wait()
    assert (got["first_index"], got["delivered"]) == (0, sent["delivered"])
    assert sent["outputs"][0]["network"]["connections"] == 3
    assert_counter("steady.bin", got)


def test_two_receivers_each_filter_a_share_of_the_channels(net, dmaring):
    x, address = noise(200_000, 8), net.address()
    write_sigmf("in", x, "ri16_le", num_channels=8, sample_rate=48000)
    design = "--lowpass 2k --decimate 4"
    sender = net.run(f"filter in.sigmf-meta {address} --receivers 2")
    shares = {"0-2": slice(0, 3), "3-7": slice(3, 8)}
    runs = [net.run(f"filter {address} {name}.bin --select {name} {design}") for name in shares]
    taps = dmaring.design(f"--rate 48k {design}")
    for run, (name, share) in zip(runs, shares.items(), strict=True):
        run.wait()
        y = np.fromfile(f"{name}.bin", "<f4").reshape(50_000, -1)
        assert_within_bound(y, x[:, share] / 32768, taps, decimation=4)
    sender.wait()


def test_two_outputs_each_carry_a_share_of_the_channels(net):
    x, addresses = noise(200_000, 8), [net.address(), net.address()]
    write_sigmf("in", x, "ri16_le", num_channels=8)
    outputs = "{} --select 0-3 {} --select 4-7".format(*addresses)
    sender = net.run(f"capture in.sigmf-meta --out-format ri16_le {outputs}")
    for run in [net.run(f"capture {address} {i}.bin") for i, address in enumerate(addresses)]:
        run.wait()
    sender.wait()
    shares = [np.fromfile(f"{i}.bin", "<i2").reshape(-1, 4) for i in range(2)]
    assert np.array_equal(np.hstack(shares), x)


def test_looking_at_a_stream_or_misusing_it_takes_nothing_from_a_file(net, dmaring):
    address = net.address()
    sender = net.run(f"filter sim:counter {address} --count 1000 --channels 2")
    assert b"network\n  stream:  ru32_le, 2 channels" in dmaring(f"info {address}").stdout
    dmaring(f"filter {address} out.bin --select 7", status=2)
    assert net.run(f"verify {address}").wait()["delivered"] == 1000
    sender.wait()


@pytest.mark.parametrize("options", ["--channels 7", "--format ri16_le --swap-halfwords"])
def test_a_receiver_may_frame_the_stream_otherwise(net, dmaring, options):
    address = net.address()
    np.arange(420_000, dtype="<u4").tofile("in.bin")
    sender = net.run(f"filter in.bin {address} --format ru32_le")
    net.run(f"filter {address} out.bin {options}").wait()
    sender.wait()
    local = options if "--format" in options else f"--format ru32_le {options}"
    assert Path("out.bin").read_bytes() == dmaring(f"filter in.bin - {local}").stdout


def test_heartbeats_and_timestamps_recur_and_end_is_repeated(net):
    address = net.address()
    before = datetime.now(UTC).timestamp()
    sender = net.run(f"filter sim:tones {address} --rate 8k --decimate 2 --receivers 1")
    receiver = net.receiver(address)
    first = receiver.next(lambda message: message.frames)
    assert (first.flags, first.index, first.rate) == (LIVE | STARTED, 0, 4000)
    index, beats, message = first.frames, 0, first
    while beats < 2 or message.time_index == first.time_index:
        message = receiver.next()
        assert (message.index, message.stream_id) == (index, first.stream_id)
        index += message.frames
        beats += message.type == b"H"
    frames = message.time_index - first.time_index
    assert message.time_ns - first.time_ns == pytest.approx(frames * 250_000, abs=500_000)
    assert before < first.wall_ns / 1e9 < message.wall_ns / 1e9 <= datetime.now(UTC).timestamp()
    sender.process.terminate()
    ends = [receiver.next(lambda message: message.flags & END) for _ in range(2)]
    assert ends[0].index == ends[1].index == sender.wait()["outputs"][0]["delivered"]
    assert not ends[0].flags & ABORTED


def test_a_sender_that_fails_leaves_an_inexact_end(net):
    address = net.address()
    Path("in.bin").write_bytes(np.arange(1000, dtype="<u4").tobytes() + b"\0")
    sender = net.run(f"filter in.bin {address} --format ru32_le")
    got = net.run(f"filter {address} out.bin").wait(3)
    assert gaps_of(got) == [(1000, 0, False)] and got["gaps"][0]["cause"] == "unfinished"
    sender.wait(1)


def test_a_file_that_nobody_takes_can_be_stopped_or_time_out(net):
    sender = net.run(f"filter sim:counter {net.address()} --count 1k")
    sender.wait_for_log("waiting for a receiver")
    assert sender.stop(0, 3)["outputs"][0]["delivered"] == 0
    sender = net.run(f"filter sim:counter {net.address()} --count 1k --timeout 0.3s")
    assert "no receiver took anything" in sender.wait(1)["error"]


@pytest.mark.parametrize("receiver_is", ["gone", "stopped"])
def test_a_file_that_is_stopped_half_way_counts_what_it_did_not_send(net, receiver_is):
    address = net.address()
    sender = net.run(f"filter sim:counter {address}")
    if receiver_is == "gone":
        net.run(f"verify {address} --count 1M").wait()
        sender.wait_for_log("a receiver left")
    else:
        net.receiver(address, rcvhwm=1)
        sender.wait_for_log("waiting for a slow receiver")
    sender.process.send_signal(signal.SIGINT)
    sent = sender.wait(0, 3)
    output = sent["outputs"][0]
    assert output["delivered"] + output["lost"] == sent["delivered"]
    assert [gap["cause"] for gap in output["gaps"]] == ["sink"] * bool(output["lost"])
    assert output["lost"] or receiver_is == "gone"


def test_bare_samples_are_whole_frames_and_may_be_filled(net):
    x, address = noise(300_000, 3), net.address().replace("tcp", "zmq+raw")
    write_with_gaps("in", x, "ri16_le", [(70_000, 5)], num_channels=3)
    sender = net.run(f"filter in.sigmf-meta {address} --fill --out-format rf32_le")
    receiver, got = net.receiver(address, rcvhwm=1), b""
    while len(got) < 4 * x.size:
        got += receiver.socket.recv()
        assert len(got) % 12 == 0
    x[70_000:70_005] = 0
    assert np.array_equal(np.frombuffer(got, "<f4"), x.ravel() / 32768)
    sender.wait(3)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sim:counter tcp://127.0.0.1", "expected a host and a port"),
        ("sim:counter tcp://:5555", "expected a host and a port"),
        ("sim:counter tcp://127.0.0.1:65536", "from 1 to 65535"),
        ("sim:counter udp://127.0.0.1:x", "tcp://HOST:PORT or zmq+raw://"),
        ("tcp://127.0.0.1:x out.bin", "expected a host and a port"),
        ("zmq+raw://127.0.0.1:x out.bin", "cannot show their gaps"),
    ],
)
def test_a_bad_address_is_explained(dmaring, line, words):
    assert words in dmaring(f"filter {line}", status=2).stderr


def test_a_port_in_use_is_explained(net, dmaring):
    line = f"filter sim:counter {net.sender().address}"
    assert "the port is in use" in dmaring(line, status=1).stderr


def test_subbands_of_a_resampled_stream_arrive_with_their_gaps(net):
    address, options = net.address(), "--out-rate 44.1k --channelize 6 --engine cpu"
    write_with_gaps("in", noise(20_000, 2), "ci16_le", [(9000, 50)], sample_rate=48000)
    sender = net.run(f"filter in {address} {options}")
    got = net.run(f"filter {address} out.bin").wait(3)
    (sent,) = sender.wait(3)["outputs"]
    net.run(f"filter in direct.bin {options}").wait(3)
    assert (got["channels"], got["rate"], got["delivered"] + got["lost"]) == (6, 7350, 3063)
    assert gaps_of(got) == gaps_of(sent) != []
    assert np.allclose(np.fromfile("out.bin", "f"), np.fromfile("direct.bin", "f"), atol=1e-6)


def test_a_sender_refuses_more_channels_than_the_wire_has(net):
    sender = net.run(f"filter sim:noise {net.address()} --count 9 --channelize 4320")
    sender.wait(2)
    assert "at most 4096 channels" in sender.log and "--subbands" in sender.log
