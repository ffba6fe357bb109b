# SPDX-License-Identifier: MIT
"""Today's code reads the files that each release wrote, and those that it writes for the next.

The values are stated here, and come from nothing that dmaring computes.
tests/cli/network/test_wire.py does the same for the wire format.
"""

import contextlib
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from scipy import signal

import stored
from baselines import RELEASES
from peers import Network
from support.command import Command, read_meta
from support.paths import BUILD
from support.reference import reference

FIRST = 2**33
RAMP = np.c_[50 * np.arange(400), -30 * np.arange(400)]
SCALED = (RAMP @ [1, 1j])[:, None] / 32768
KEPT = np.r_[0:100, 150:250, 270:390]
GAPS = [
    (FIRST + 100, 50, True, "overrun"),
    (FIRST + 250, 20, False, "fpga"),
    (FIRST + 390, 10, True, "network"),
]


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    folder = tmp_path_factory.mktemp("today")
    stored.write_all(folder / "stored", Command(BUILD / "bin" / "dmaring"))
    return folder


@pytest.fixture(params=[*RELEASES, None], ids=lambda release: release.name if release else "today")
def read(request, plain):
    """Copies the stored files here. The function returns a file's words and its report."""
    release = request.param or request.getfixturevalue("today")
    shutil.copytree(release / "stored", ".", dirs_exist_ok=True)

    def run(line, dtype, status=0):
        result = plain(f"filter {line} -", status=status, report=True)
        return np.frombuffer(result.stdout, dtype), result.report

    return run


def gaps(report):
    return [(gap["index"], gap["length"], gap["exact"], gap["cause"]) for gap in report["gaps"]]


def stream(report):
    return report["format"], report["channels"], report["rate"]


@pytest.mark.parametrize("name", ["gaps", "filled"])
def test_sigmf_with_gaps(read, plain, name):
    words, report = read(f"{name}.sigmf-meta", "<i2", 3)
    assert np.array_equal(words, RAMP[KEPT].ravel())
    assert stream(report) == ("ci16_le", 1, 48000)
    assert (report["first_index"], report["delivered"], report["lost"]) == (FIRST, 320, 80)
    assert gaps(report) == GAPS

    plain(f"filter {name}.sigmf-meta copy.sigmf-data", status=3)
    meta = read_meta("copy")
    assert meta["global"]["core:description"] == "a ramp"
    assert meta["captures"][0]["core:frequency"] == 100e6
    assert np.datetime64(meta["captures"][0]["core:datetime"][:-1]) == np.datetime64(
        "2020-01-02T03:04:05"
    )
    assert meta["annotations"] == [
        {"core:sample_start": 110, "core:sample_count": 20, "core:label": "burst"}
    ]


def test_sigmf_of_a_narrow_converter(read):
    words, _ = read("bits.sigmf-meta", "<u2")
    assert np.array_equal(words, np.arange(200) << 4)
    values, _ = read("bits.sigmf-meta --out-format rf32_le", "<f4")
    assert np.array_equal(values, (np.arange(200) - 2048) / 2048)


def test_sigmf_says_what_its_origin_could_detect(read, request):
    assert read("gaps.sigmf-meta", "<i2", 3)[1]["loss_detection"] is None
    if request.node.callspec.id == "0.1.0":
        assert read("bits.sigmf-meta", "<u2")[1]["loss_detection"] is None
        return
    assert read("bits.sigmf-meta", "<u2")[1]["loss_detection"] == "exact"
    words, report = read("bare.sigmf-meta", "<i2")
    assert np.array_equal(words, np.arange(300))
    for entry in report, json.loads(Path("bare.json").read_text()):
        assert (entry["loss_detection"], entry["frame_phase"]) == ("none", "unknown")
        assert (entry["shortfall"], entry["discarded_bytes"]) == (0, 0)
        assert isinstance(entry["warning"], str)
    assert read_meta("bare")["global"]["core:extensions"][0]["version"] >= "1.1.0"


def test_sigmf_of_subbands_and_a_table_of_a_spectrum(read, plain, request):
    if request.node.callspec.id == "0.1.0":
        assert not Path("bands.sigmf-meta").exists()
        return
    power, report = read("bands.sigmf-meta", "<f4")
    assert stream(report) == ("rf32_le", 2, 40)
    assert power[-2:] == pytest.approx([0, 25], abs=0.02)
    plain("filter bands.sigmf-meta copy.sigmf-data --select 1")
    fields = read_meta("copy")["global"]
    entry = fields["dmaring:filters"][0]
    assert fields["dmaring:channel_offsets"] == [2000]
    keys = "gain", "sum", "out_rate", "channelize", "oversample", "subbands", "integrate"
    assert [entry[key] for key in keys] == [20, True, 8000, 4, 1, [1, 3], 50]
    assert entry["stages"][0]["channel_coefficients"] == [[0.25], [0.75]]
    for stages in (
        entry["stages"],
        json.loads(Path("bands.json").read_text())["outputs"][0]["stages"],
    ):
        assert stages[-1] == {"kind": "integrate", "up": 1, "down": 50}
    assert plain("design --channel-taps two.taps").stdout == b"0.25 0.75\n"
    table = np.genfromtxt("spectrum.csv", delimiter=",", names=True)
    assert table.dtype.names == ("frequency", "mean_dbfs", "peak_dbfs")
    assert list(table[16]) == pytest.approx([2000, -6.02, -6.02], abs=0.01)


def test_a_series_of_bursts(read, request):
    if request.node.callspec.id == "0.1.0":
        assert not list(Path().glob("bursts*"))
        return
    words, report = read("bursts.sigmf-data", "<i2")
    assert words.tolist() == [16384] * 30
    assert (report["first_index"], report["quiet"], report["gaps"]) == (0, 370, [])
    assert read("bursts.sigmf-data --start 2020-01-02T03:04:05.305Z", "<i2")[0].size == 5


def test_sigmf_with_the_record_of_a_filter(read, plain):
    samples, report = read("filtered.sigmf-meta", "<c8", 3)
    expected = reference(SCALED, np.array([0.25, 0.5, 0.25]), 2, tune=6000, rate=48000)
    assert np.allclose(samples, expected[np.r_[0:50, 76:125, 136:195], 0], rtol=0, atol=2e-6)
    assert stream(report) == ("cf32_le", 1, 24000)
    assert [(index - FIRST // 2, length) for index, length, *_ in gaps(report)] == [
        (50, 26),
        (125, 11),
        (195, 5),
    ]

    Path("five.taps").write_text("1 1 1 1 1")
    plain("filter filtered.sigmf-meta again.sigmf-data --taps five.taps --engine cpu", status=3)
    meta = read_meta("again")
    first, second = meta["global"]["dmaring:filters"]
    assert (first["taps"], first["decimation"], first["tune"]) == (3, 2, 6000)
    assert (first["coefficients"], second["taps"]) == ([0.25, 0.5, 0.25], 5)
    assert meta["global"]["dmaring:delay"] == 0.5 + 2
    assert meta["captures"][0]["core:frequency"] == 100_006_000


def test_a_split_series(read):
    parts = [read(path, "<i2", 3) for path in sorted(Path().glob("series-*.sigmf-meta"))]
    assert np.array_equal(np.concatenate([words for words, _ in parts]), RAMP[KEPT].ravel())
    assert [report["first_index"] - FIRST for _, report in parts] == [0, 178, 326]
    assert [gap for _, report in parts for gap in gaps(report)] == GAPS


def test_a_series_goes_on_and_its_old_files_count_towards_keep(read, plain):
    # Git keeps no times, and the list knows a file by its time.
    for line in Path(".series.sigmf-data.dmaring-files").read_text().splitlines()[1:]:
        number, _, _, seconds, *_ = line.split()
        for path in Path().glob(f"series-{int(number):06}-*"):
            os.utime(path, (int(seconds),) * 2)
    for keep, numbers in ("1MiB", [1, 2, 3, 4]), ("14KiB", [5]):
        plain(f"filter sim:counter series.sigmf-data --count 100 --split 512 --keep {keep}")
        assert sorted(int(path.name[7:13]) for path in Path().glob("series-*-data")) == numbers


def test_recordings_that_a_crash_cut_short(read):
    words, report = read("crash.sigmf-meta", "<i2", 3)
    assert np.array_equal(words, np.arange(300))
    assert gaps(report) == [(300, 0, False, "unfinished")]
    words, report = read("crash.wav", "<i2", 3)
    assert np.array_equal(words, np.arange(300))
    assert gaps(report) == [(300, 0, False, "unfinished")]
    assert "64 bytes" in report["note"]


def test_wav(read):
    words, report = read("gaps.wav --iq", "<i2")
    assert np.array_equal(words, RAMP[KEPT].ravel())
    assert stream(report) == ("ci16_le", 1, 48000)
    assert gaps(json.loads(Path("gaps.wav.json").read_text())["outputs"][0]) == GAPS
    words, report = read("piped.wav", "<i2")
    assert np.array_equal(words, np.arange(300))
    assert stream(report) == ("ri16_le", 1, 8000)


def test_raw_and_its_log_of_gaps(read):
    words, _ = read("gaps.raw --format ci16_le", "<i2")
    assert np.array_equal(words, RAMP[KEPT].ravel())
    pattern = r"gap at index (\d+): lost (\d+) samples?( or more)? \((\w+)\)"
    logged = re.findall(pattern, Path("gaps.raw.log").read_text())
    assert [(int(at), int(length), not more, cause) for at, length, more, cause in logged] == GAPS


def lowpass_taps():
    """MNE's rule for 16 kHz at 48 kHz: a transition of 4 kHz."""
    return signal.firwin(41, 18000, fs=48000)


def test_taps(read, plain):
    assert np.allclose(plain.design("--rate 1 --taps real.taps"), lowpass_taps(), atol=1e-12)
    taps = plain.design("--rate 1 --taps complex.taps")
    assert np.array_equal(taps, np.loadtxt("complex.taps", complex))
    gains = np.abs(signal.freqz(taps, worN=[0, 1, -2, 3], fs=8)[1])
    assert np.allclose(gains, [1, 1, 0, 0], atol=2e-4)


def test_a_configuration(read, plain):
    plain("capture --config capture.ini", status=3)
    expected = reference(SCALED, lowpass_taps(), 2)[:, 0]
    kept = np.r_[0:50, 95:125, 155:195]
    assert np.allclose(np.fromfile("low #1.raw", "<c8"), expected[kept], rtol=0, atol=2e-6)
    narrow = np.fromfile("narrow.raw", "<i2").reshape(-1, 2) @ [1, 1j]
    assert np.allclose(narrow[kept], 32768 * expected[kept], rtol=0, atol=1)
    assert len(narrow) == 200 and not np.delete(narrow, kept).any()


def test_keys(read, plain):
    for secret in Path().glob("*.key"):
        secret.chmod(0o600)
    with contextlib.ExitStack() as stack:
        net = Network(plain, stack)
        address = net.address()
        net.run(f"filter sim:counter {address} --count 99 --key board.key --receiver-keys host.pub")
        words, _ = read(f"{address} --key host.key --sender-key board.pub", "<u4")
    assert np.array_equal(words, np.arange(99))


def test_an_old_report_and_old_metrics_are_replaced_without_force(read, plain):
    plain("capture sim:counter /dev/null --count 7 --report verify.json --metrics sender.prom")
    assert json.loads(Path("verify.json").read_text())["delivered"] == 7
    assert 'delivered_samples_total{source="sim:counter"} 7\n' in Path("sender.prom").read_text()


def json_shape(value, path=""):
    """Every key, and the type of what it holds, unless that is null."""
    kind = {int: float}.get(type(value), type(value)).__name__
    shape = {path} if value is None else {path, f"{path}: {kind}"}
    if isinstance(value, dict | list):
        for key, item in value.items() if kind == "dict" else (("*", item) for item in value):
            shape |= json_shape(item, f"{path}/{key}")
    return shape


def metrics_shape(text):
    return {
        f"{family.type} {sample.name} {label}"
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        for label in sample.labels
    }


def shape_of(release):
    shape = set()
    for path in (release / "stored").iterdir():
        name = re.sub(r"-\d+T\d+Z", "", path.name)
        if path.suffix in (".json", ".sigmf-meta"):
            shape |= json_shape(json.loads(path.read_text()), name)
        elif path.suffix == ".prom":
            shape |= {f"{name}: {fact}" for fact in metrics_shape(path.read_text())}
    return shape


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_reports_metadata_and_metrics_keep_their_keys_and_types(release, today):
    released = shape_of(release)
    assert "verify.json/faults/*/kind: str" in released
    assert not released - shape_of(today)
