# SPDX-License-Identifier: MIT
"""One short block at a time, from pinned memory through the GPU and back."""

import time
from collections.abc import Callable
from ctypes import byref

import numpy as np

from ..formatting import figure
from ..ours import HostJob
from ..peers import cupy
from ..race import Candidate, Race, register
from ..reference import Array, Reference, expect_length, lowpass, noise

BLOCK_FRAMES = 4096
TARGET_S = 30e-6
CUPY_BLOCKS = 100


def with_percentile(race: Race, key: str, time_blocks: Callable[[], Array]) -> Callable[[], float]:
    """Gives each run's median, and keeps every block's time for the percentile."""
    runs: list[Array] = []

    def run() -> float:
        runs.append(time_blocks())
        return float(np.median(runs[-1]))

    def note_percentile() -> None:
        if key in race.result.rounds:
            seconds = np.concatenate(runs[2:])  # not the check, nor the warm-up
            tail = figure(float(np.percentile(seconds, 99.9)), "s")
            race.result.notes[f"{key}, 99.9th percentile"] = f"{tail}, of {len(seconds):,} blocks"

    race.cleanup.callback(note_percentile)
    return run


def ours(race: Race, job: HostJob) -> Candidate:
    def time_blocks() -> Array:
        seconds = np.empty(len(job.input) // BLOCK_FRAMES)
        frames = job.bank.call("time_blocks", byref(job.memory), BLOCK_FRAMES, seconds.ctypes.data)
        expect_length(frames, job.references[0])
        return seconds

    run = with_percentile(race, "dmaring", time_blocks)
    return Candidate(run, lambda: job.check(run), None, job.bank.path())


def peer(race: Race, job: HostJob) -> Candidate:
    filter, output = job.filters[0], job.outputs[0][:BLOCK_FRAMES]
    one_block = cupy.host_to_host(race, job.input[:BLOCK_FRAMES], output, filter)

    def time_blocks() -> Array:
        marks = [time.perf_counter()]
        for _ in range(CUPY_BLOCKS):
            one_block()
            marks.append(time.perf_counter())
        return np.diff(marks)

    def check() -> None:
        output.fill(np.nan)
        run()
        Reference(job.signal, BLOCK_FRAMES, filter).check(output)

    run = with_percentile(race, "cupy", time_blocks)
    return Candidate(run, check, None)


@register(
    "latency", "One block of 4,096 `ci16`, host to host", {"dmaring": TARGET_S}, "s", order=45
)
def latency(race: Race) -> None:
    frames = race.size(2000 * BLOCK_FRAMES, unit=BLOCK_FRAMES)
    # The setting for a stream of 40 MS/s, in which such a block lasts this long.
    job = HostJob(race, noise("ci16_le"), frames, [lowpass()], "gpu", latency_s=100e-6)
    race.add("dmaring", lambda: ours(race, job))
    race.add("cupy", lambda: peer(race, job))
    race.measure()
