# SPDX-License-Identifier: MIT
"""Options, numbers, help, and the messages for wrong usage."""

import re
from pathlib import Path

import pytest

TONES = "filter sim:tones out.bin --rate 48k --count 100"
CAPTURE = TONES.replace("filter", "capture")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Usage"),
        ("fitler", "unknown command 'fitler'"),
        ("FILTER", "Did you mean filter?"),
        ("spec", "Did you mean spectrum?"),
        ("--lowpass 2k filter a b", "A command comes first"),
        ("filter sim:tones", "missing argument OUTPUT"),
        ("capture", "missing argument SOURCE"),
        ("ring /dev/dmaring0", "missing argument start|stop"),
        ("filter sim:tones -o out.bin", "unknown option -o. Usage: dmaring filter SOURCE OUTPUT"),
        (f"{TONES} --LOWPASS 2k", "Did you mean --lowpass?"),
        (f"{TONES} --samplerate 2k", "Did you mean --rate?"),
        ("spectrum sim:tones --count 9 --channel 1", "Did you mean --show-channel?"),
        (f"{CAPTURE} \N{EN DASH}lowpass 2k", "not a dash. Type --lowpass"),
        (f"{CAPTURE} \N{EM DASH}fill", "not a dash. Type --fill"),
        (f"{CAPTURE} --lowpass 2 kHz", "did you mean --lowpass 2kHz?"),
        (f"{CAPTURE} --split 10 min", "did you mean --split 10min?"),
        (f"{CAPTURE} --notch 50 100", "did you mean --notch 50,100?"),
        (f"{CAPTURE} --fill no", "--fill takes no value"),
        ("filter sim:tones --count 9 --channels 2 --select 0 1", "did you mean --select 0,1?"),
        ("design --rate 48 k --lowpass 2k", "did you mean --rate 48k?"),
        ("filter sim:nothing out.bin --count 9", "no sim:nothing"),
        ("filter sim:tones out.bin extra --count 9", "unexpected argument 'extra'"),
        ("filter sim:tones out.bin --lowpass 2k", "Give --rate"),
        ("filter sim:tones out.bin --duration 1s", "Give --rate"),
        ("filter sim:tones out.bin --tune 1k", "Give --rate"),
        ("filter sim:tones out.wav --count 9", "Give --rate"),
        ("filter /dev/null out.bin", "Give --format"),
        (f"{TONES} --lowpas 2k", "Did you mean --lowpass?"),
        (f"{TONES} --lowpass", "--lowpass needs a value"),
        (f"{TONES} --lowpass 2,5k", "--lowpass '2,5k': expected"),
        (f"{TONES} --lowpass 2.4m", "--lowpass '2.4m': expected"),
        (f"{TONES} --lowpass nan", "--lowpass 'nan': expected"),
        (f"{TONES} --lowpass -5", "above 0 Hz"),
        (f"{TONES} --lowpass 30k", "30000 Hz is beyond Nyquist"),
        (f"{TONES} --highpass 24k", "at Nyquist"),
        (f"{TONES} --notch 50,23999", "beyond Nyquist"),
        (f"{TONES} --notch 50,50.5", "overlap"),
        (f"{TONES} --passband -25k:1k", "beyond Nyquist"),
        (f"{TONES} --tune 832M", "beyond Nyquist"),
        (f"{TONES} --lowpass 23k --transition 2k", "beyond Nyquist"),
        (f"{TONES} --bandpass 3k:1k", "lower edge first"),
        (f"{TONES} --bandpass 3k", "two frequencies"),
        (f"{TONES} --highpass 0.01", "more than the limit"),
        (f"{TONES} --transition 100", "need a filter to design"),
        (f"{TONES} --notch-width 1", "needs --notch"),
        (f"{TONES} --decimate 65536", "--decimate 65536 needs more taps"),
        ("filter sim:tones - --count 9 --report /dev/stdout", "name of its own"),
        (f"{TONES} --decimate 0", "from 1 to 65536"),
        (f"{TONES} --decimate 2.5", "from 1 to 65536"),
        (f"{TONES} --channels 65537", "from 1 to 65536"),
        (f"{TONES} --select 1", "cannot select channel 1"),
        (f"{TONES} --select 3-1", "--select '3-1'"),
        (f"{TONES} --format int16", "unknown format 'int16'"),
        (f"{TONES} --format ri16_le --bits 12:8", "do not fit"),
        (f"{TONES} --bits 12", "integer formats"),
        (f"{TONES} --iq --channels 3", "pairs of channels"),
        (f"{TONES} --swap-iq", "complex samples"),
        (f"{TONES} --tune 1k --out-format ri16_le", "Use ci16_le"),
        (f"{TONES} --pad mirror", "zero|reflect"),
        (f"{TONES} --engine tpu", "auto|cpu|gpu"),
        (f"{TONES} --rate 8k", "--rate is given twice"),
        (f"{TONES} --fill=yes", "takes no value"),
        (f"{TONES} --ring 8", "too small"),
        (f"{TONES} --step 2", "filter takes no --step"),
        (f"{TONES} --report out.bin", "name of its own"),
        ("verify sim:tones", "integer format"),
        ("design --rate 1k", "no filter to design"),
        ("ring /dev/dmaring0 pause", "start or stop"),
    ],
)
def test_wrong_usage_is_named_and_leaves_nothing(dmaring, line, cause):
    assert cause in dmaring(line, status=2).stderr
    assert list(Path().iterdir()) == []


def test_an_output_may_still_have_any_name(dmaring):
    dmaring(f"{CAPTURE} --fill ./no --decimate 2 7 --report r.json x --notch 5k -- 100")
    assert {path.name for path in Path().iterdir()} == {"out.bin", "no", "7", "r.json", "x", "100"}


@pytest.mark.parametrize("line", ["--version", "-V", "version"])
def test_version(dmaring, line):
    assert re.fullmatch(rb"dmaring \d+\.\d+\.\d+\n", dmaring(line).stdout)


def test_zero_phase_needs_an_odd_count(dmaring):
    Path("taps.txt").write_text("1\n2\n")
    assert "odd number" in dmaring(f"{TONES} --taps taps.txt --zero-phase", status=2).stderr


@pytest.mark.parametrize(
    ("text", "hz"),
    [("600.615", 600.615), ("1.1k", 1100), ("2.4M", 2.4e6), ("2.4e6", 2.4e6), ("90kHz", 9e4)],
)
def test_numbers(dmaring, text, hz):
    done = dmaring(f"verify - --format ru8 --rate={text}", report=True, input=b"\1")
    assert done.report["rate"] == hz


@pytest.mark.parametrize(("ending", "count"), [("--count 1.5k", 1500), ("--duration 20ms", 960)])
def test_endings(dmaring, ending, count):
    assert len(dmaring(f"filter sim:counter - --rate 48k {ending}").stdout) == 4 * count


@pytest.mark.parametrize(
    "command", ["filter", "capture", "verify", "design", "ring", "spectrum", "info", "doctor"]
)
def test_help_has_examples_that_use_its_options(dmaring, command):
    assert command in dmaring("--help").stdout.decode()
    options, examples = dmaring(f"{command} --help").stdout.decode().split("Examples:")
    assert f"  dmaring {command}" in examples
    assert all(f"  {option} " in options for option in re.findall(r"--[a-z-]+", examples))


def test_without_a_gpu_auto_says_why_and_gpu_fails(plain, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = plain("filter - - --format ru8 --decimate 2", report=True, input=b"abcd")
    assert done.report["outputs"][0]["engine"] == "cpu"
    assert "no GPU" in plain(f"{TONES} --decimate 2 --engine gpu", status=1).stderr
    assert "why: no GPU" in plain("info").stdout.decode()


@pytest.mark.gpu
def test_auto_keeps_a_small_job_off_the_gpu(plain):
    small = plain(f"{TONES} --decimate 2", report=True)
    unknown = plain("filter - - --format ru8 --decimate 2", report=True, input=b"abcd")
    assert [done.report["outputs"][0]["engine"] for done in (small, unknown)] == ["cpu", "cpu"]
