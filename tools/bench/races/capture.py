# SPDX-License-Identifier: MIT
"""`dmaring capture`: recording beside dd, and what a board's stream costs in real time."""

import math
import resource
import shlex
import subprocess
import time
import wave
from fractions import Fraction
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from .. import stages
from ..ours import design, plan
from ..race import Candidate, Race, Wrong, register
from ..reference import NO_TAPS, Array, Filter
from .beams import steering

BLOCK_BYTES = 256 << 10
BOARD = "sim:tones --format ri16_le --bits 12 --channels 8 --rate 1.536M --ring 64MiB"
AUDIO = "--lowpass 40k --transition 8k --attenuation 80 --decimate 16 --out-format ri16_le"
BOARD_RATE_HZ, AUDIO_RATE_HZ = 1_536_000, 96_000
# Like a device, this source costs no CPU time, once it has filled its ring.
MICROPHONES = "sim:noise --format ri16_le --bits 12 --channels 8"
MICROPHONES_RING = "--ring 32MiB"
CALIBRATION_TAPS = 65


def run_in(folder: Path, command: list[str]) -> float:
    """Empties the folder, and returns the seconds that the command takes, with start-up."""
    for path in folder.iterdir():
        path.unlink()
    # The disk must not still be freeing the last run's blocks.
    subprocess.run(["sync", "--file-system", folder], check=True)
    began = time.perf_counter()
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise Wrong(f"it exited with {result.returncode}: {result.stderr.strip()}")
    return time.perf_counter() - began


def recording(race: Race, frames: int) -> Candidate:
    folder, command = race.folder(), str(race.options.command)
    line = [command, "capture", "sim:counter", "out.sigmf-data", f"--count={frames}"]

    def check() -> None:
        run_in(folder, line)
        verify = subprocess.run([command, "verify", folder / "out"], capture_output=True)
        if verify.returncode or (folder / "out.sigmf-data").stat().st_size != 4 * frames:
            raise Wrong("the recording is not the counter")

    return Candidate(lambda: run_in(folder, line), check, frames, "SigMF, synced every second")


def dd(race: Race, frames: int, sync_s: float, note: str) -> Candidate:
    """Syncs about every `sync_s`, by sizing its chunks from how long the last run took."""
    folder, blocks, last_s = race.folder(), 4 * frames // BLOCK_BYTES, [0.0]
    chunk = f"dd if=/dev/zero of=out bs={BLOCK_BYTES} oflag=append conv=notrunc,fdatasync count="

    def run() -> float:
        chunks = min(int(last_s[0] / sync_s) + 1, blocks)
        script = " && ".join(f"{chunk}{(blocks + i) // chunks}" for i in range(chunks))
        last_s[0] = run_in(folder, ["sh", "-c", script])
        return last_s[0]

    def check() -> None:
        run()
        if (folder / "out").stat().st_size != 4 * frames:
            raise Wrong("it wrote too little")

    return Candidate(run, check, frames, note)


@register("record", "`ru32` to a file in $TMPDIR, until it is on the disk", {"dd": 0.9}, order=70)
def record(race: Race) -> None:
    frames = race.size(1 << 27, 1 << 25, unit=BLOCK_BYTES)
    race.add("dmaring", lambda: recording(race, frames))
    race.add("dd", lambda: dd(race, frames, 1, "synced every second"))
    race.add("dd-one-sync", lambda: dd(race, frames, math.inf, "synced at its end"), aside=True)
    race.measure(rounds=5)


def cpu_seconds(race: Race, folder: Path, arguments: str) -> float:
    """What that `dmaring` command takes, in all its threads."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run_in(folder, [str(race.options.command), *shlex.split(arguments)])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@register(
    "oversampled",
    "CPU time for each second of 8 live channels (12.3 MS/s), decimated to a 96 kHz WAV",
    targets={"dmaring": 0.25},
    unit="s",
    order=70,
)
def oversampled(race: Race) -> None:
    folder, frames = race.folder(), race.size(3_072_000, 768_000, unit=16_000)
    line = f"capture {BOARD} --count {frames} out.wav {AUDIO} --engine cpu"

    def run() -> float:
        return cpu_seconds(race, folder, line) / (frames / BOARD_RATE_HZ)

    def check() -> None:
        run()
        with wave.open(str(folder / "out.wav")) as file:
            shape = file.getframerate(), file.getnframes(), file.getnchannels()
            settled = np.frombuffer(file.readframes(frames), "<i2").reshape(-1, 8)[-500:] / 32768
        # Of the two tones of amplitude 0.4, only the one at 15.36 kHz is left.
        if (
            shape != (AUDIO_RATE_HZ, frames // 16, 8)
            or np.abs(settled.std(0) - 0.4 / 2**0.5).max() > 1e-3
        ):
            raise Wrong("the file does not hold the lower tone alone")

    race.add("dmaring", lambda: Candidate(run, check, None, "all threads, with start-up"))
    race.measure(rounds=3)


def summed_microphones(race: Race, frames: int, calibration: Array) -> stages.Repeating:
    """From the samples that the source gives with no filter."""
    source = f"filter {MICROPHONES} {MICROPHONES_RING} --count {frames} --out-format rf32_le -"
    raw = subprocess.run([race.options.command, *source.split()], capture_output=True, check=True)
    x = np.frombuffer(raw.stdout, np.float32).reshape(frames, -1).astype(float)
    route = plan(race, Filter(NO_TAPS, rate_ratio=Fraction(AUDIO_RATE_HZ, BOARD_RATE_HZ)))
    highpass = stages.Stage(
        stages.Kind.FIR, design(race, f"--rate={AUDIO_RATE_HZ}", "--highpass=20")
    )
    y = stages.apply([*route, highpass], stages.summed(x, calibration))
    return stages.Repeating(y, len(y), len(y), stages.sum_bound(x, calibration) ** 2)


@register(
    "microphones",
    "As `oversampled`, but calibrated, summed and high-passed at 20 Hz",
    targets={"dmaring": 0.1},
    unit="s",
    order=70,
)
def microphones(race: Race) -> None:
    folder, frames = race.folder(), race.size(2 * BOARD_RATE_HZ, BOARD_RATE_HZ, unit=16_000)
    calibration, taps = steering(8, CALIBRATION_TAPS), race.folder() / "calibration.npy"
    np.save(taps, np.ascontiguousarray(calibration.T))
    line = (
        f"capture {MICROPHONES} {MICROPHONES_RING} --rate {BOARD_RATE_HZ} --count {frames} out.wav"
        f" --channel-taps {shlex.quote(str(taps))} --sum --highpass 20 --out-rate 96k"
    )
    one_frame = f"filter {MICROPHONES} --count 1 /dev/null --force"

    def run() -> float:
        filling_s = cpu_seconds(race, folder, f"{one_frame} {MICROPHONES_RING}")
        filling_s -= cpu_seconds(race, folder, f"{one_frame} --ring 4KiB")
        return (cpu_seconds(race, folder, line) - filling_s) / (frames / BOARD_RATE_HZ)

    def check() -> None:
        run()
        rate_hz, y = wavfile.read(folder / "out.wav")
        if rate_hz != AUDIO_RATE_HZ or y.ndim != 1:
            raise Wrong(f"the file is not one channel at {AUDIO_RATE_HZ} Hz")
        summed_microphones(race, frames, calibration).check(y[:, None])

    note = "all threads, with start-up, less the filling of the source's ring"
    race.add("dmaring", lambda: Candidate(run, check, None, note))
    race.measure(rounds=3)
