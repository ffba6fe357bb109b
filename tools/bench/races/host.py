# SPDX-License-Identifier: MIT
"""From pinned memory through the GPU to pinned memory, where the bus should be the only limit."""

import numpy as np

from ..cuda import gpu
from ..ours import HostJob
from ..peers import copies, cupy
from ..race import Race, register
from ..reference import RATE_HZ, TAPS, Filter, lowpass, noise

HOST = "Host `ci16` to host `cf32`"
TARGETS = {"copies": 0.92}
# The GPU memory that the peers need.
BYTES_PER_FRAME = 120
CUPY_CHUNKS = 16


def job_samples(race: Race) -> int:
    return gpu().frames_that_fit(race.size(1 << 27, 1 << 26, unit=4096), BYTES_PER_FRAME)


def add_with_copies(race: Race, job: HostJob) -> None:
    output = job.rooms.reshape(-1)[: job.outputs.size]
    race.add("dmaring", job.ours)
    race.add("copies", lambda: copies.both_ways(race, job.input, output, job.samples))


def make_job(race: Race, filters: list[Filter]) -> HostJob:
    job = HostJob(race, noise("ci16_le"), job_samples(race), filters, "gpu")
    add_with_copies(race, job)
    return job


def tuned_filters(outputs: int, taps: int = TAPS) -> list[Filter]:
    """Of irregular widths and tunings. Each is decimated by their number."""
    tunings = np.random.default_rng(1).integers(-RATE_HZ // 2 + 1, RATE_HZ // 2, outputs)
    return [
        Filter(lowpass(taps, outputs, width).taps, outputs, int(tune_hz))
        for width, tune_hz in zip(np.linspace(0.3, 0.8, outputs), tunings, strict=True)
    ]


@register("host", HOST, TARGETS, order=20)
@register("host-16", f"{HOST}, decimated by 16", TARGETS, order=21, decimation=16)
def host(race: Race, decimation: int = 1) -> None:
    job = make_job(race, [lowpass(decimation=decimation)])
    race.add("cupy", lambda: cupy.host(race, job))
    if not race.options.quick:
        race.add("cupy-overlapped", lambda: cupy.host(race, job, CUPY_CHUNKS), aside=True)
    race.measure()


@register(
    "bank", "Host `ci16` to 64 tuned outputs, each decimated by 64", {"copies": 0.7}, order=35
)
def bank(race: Race, outputs: int = 64, taps: int = TAPS) -> None:
    make_job(race, tuned_filters(outputs, taps))
    race.measure()


@register("bank-256", "As `bank`: 256 outputs of 4,097 taps, by 256", {"copies": 0.6}, order=35)
def large_bank(race: Race) -> None:
    bank(race, 256, 4097)
