# SPDX-License-Identifier: MIT
"""A whole MEG recording, as MNE holds it: planar, filtered with zero phase and reflected ends."""

import subprocess
import time

import numpy as np

from ..ours import Bank, Memory, expect_length
from ..peers import copies, mne
from ..race import Candidate, Race, event
from ..reference import Filter, Reference, noise

RATE_HZ, CENTRE_HZ = 1000, 50
CHANNELS, FEW_CHANNELS = 306, 18


def enter_ours(race: Race, job: Reference) -> None:
    keeper = Bank(race, job.input, [job.filter], "gpu")
    x = keeper.allocate((CHANNELS, job.frames), np.float32)
    room = keeper.allocate((CHANNELS, keeper.room_frames(job.frames)), np.float32)
    memory = Memory(x.ctypes.data, job.frames, room.ctypes.data, room.shape[1], planar=True)
    opening_s = []
    job.input.fill(x.T)

    def run() -> float:
        """A stream ends once, so each run has a new filter."""
        began = time.perf_counter()
        bank = Bank(race, job.input, [job.filter], "gpu")
        opened = time.perf_counter()
        expect_length(bank.run(memory, ends=True), job)
        ended = time.perf_counter()
        bank.close()
        opening_s.append(opened - began)
        race.result.notes["open"] = f"{np.median(opening_s) * 1e3:.1f} ms more to open the filter"
        return ended - opened

    def check() -> None:
        room.fill(np.nan)
        run()
        job.check(room[:, : job.frames].T)

    race.enter("dmaring", lambda: Candidate(run, check, x.size, keeper.path()))
    race.enter("copies", lambda: copies.both_ways(race, x, room.reshape(-1)[: x.size], x.size))


@event("notch", "MNE's 50 Hz notch, 6,601 taps, 306 x 300,000 `rf32`", {"mne": 50}, place=40)
def notch(race: Race) -> None:
    design = [str(race.options.command), "design", f"--rate={RATE_HZ}", f"--notch={CENTRE_HZ}"]
    taps = np.array(subprocess.run(design, capture_output=True, check=True).stdout.split(), float)
    frames = race.size(300_000, unit=20_000)
    job = Reference(noise("rf32_le", CHANNELS), frames, Filter(taps, like_mne=True))
    channels = FEW_CHANNELS if race.options.quick else CHANNELS
    with race.guard("dmaring"):
        enter_ours(race, job)
    race.enter("mne", lambda: mne.notch(race, job, RATE_HZ, CENTRE_HZ, channels, cuda=True))
    race.enter(
        "mne-on-cpu",
        lambda: mne.notch(race, job, RATE_HZ, CENTRE_HZ, FEW_CHANNELS, cuda=False),
        aside=True,
    )
    race.compete()
