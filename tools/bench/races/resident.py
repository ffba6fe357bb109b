# SPDX-License-Identifier: MIT
"""From the GPU's memory to the GPU's memory: the kernels alone."""

import functools

from ..cuda import gpu
from ..ours import DeviceJob
from ..peers import copies, cufft, cupy
from ..race import Race, event
from ..reference import TAPS, lowpass, noise

# Of all the candidates together.
BYTES_A_FRAME = 200


def resident(race: Race, taps: int) -> None:
    frames = gpu().fitting(race.size(1 << 29, 1 << 26), BYTES_A_FRAME)
    job = DeviceJob(race, noise("cf32_le"), frames, lowpass(taps))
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
