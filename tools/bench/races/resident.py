# SPDX-License-Identifier: MIT
"""From the GPU's memory to the GPU's memory: the kernels alone."""

import functools

from ..cuda import gpu
from ..ours import DeviceJob, anti_alias
from ..peers import copies, cufft, cupy
from ..race import Race, event
from ..reference import TAPS, Filter, lowpass, noise

# Of all the candidates together.
BYTES_A_FRAME = 200


def make_job(race: Race, filter: Filter, channels: int = 1) -> DeviceJob:
    samples = gpu().fitting(race.size(1 << 29, 1 << 26), BYTES_A_FRAME)
    # Each run then gives as many outputs.
    frames = max(samples // channels // filter.decimation, 1) * filter.decimation
    return DeviceJob(race, noise("cf32_le", channels), frames, filter)


def resident(race: Race, taps: int) -> None:
    job = make_job(race, lowpass(taps))
    peer = functools.cache(lambda: cufft.OverlapSave(job))
    race.enter("dmaring", job.ours)
    race.enter("cufft", lambda: peer().in_one_batch())
    if not race.options.quick:
        race.enter("cufft-in-cache", lambda: peer().in_cache(), aside=True)
    if taps == TAPS:
        race.enter("cupy", lambda: cupy.resident(job))
        race.enter("copies", lambda: copies.on_device(job))
    race.compete()


@event("resident", "`cf32` in device memory", {"cufft": 3, "cupy": 7}, place=10)
def usual(race: Race) -> None:
    resident(race, TAPS)


for name, taps, target in ("4k", 4097, 2.0), ("16k", 16385, 1.25), ("64k", 65537, 1.25):
    job = f"`cf32` in device memory, {taps:,} taps"
    event(f"resident-{name}", job, {"cufft": target}, place=10)(
        functools.partial(resident, taps=taps)
    )


def decimate(race: Race, decimation: int) -> None:
    job = make_job(race, anti_alias(race, decimation))
    race.enter("dmaring", job.ours)
    race.enter("copies", lambda: copies.on_device(job))
    race.compete()


for decimation in 50, 1000:
    job = f"`cf32` in device memory, `--decimate {decimation}` with its own taps"
    event(f"decimate-{decimation}", job, {"copies": 0.7}, place=12)(
        functools.partial(decimate, decimation=decimation)
    )


@event("interleaved", "As `resident`, in 64 interleaved channels", {"one-channel": 0.6}, place=14)
def interleaved(race: Race) -> None:
    race.enter("dmaring", make_job(race, lowpass(), 64).ours)
    race.enter("one-channel", make_job(race, lowpass()).ours)
    race.compete()
