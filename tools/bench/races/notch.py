# SPDX-License-Identifier: MIT
"""A whole MEG recording, as MNE holds it: planar, filtered with zero phase and reflected ends."""

import time

import numpy as np

from ..ours import Bank, Memory, design
from ..peers import copies, mne
from ..race import Candidate, Race, register
from ..reference import Array, Filter, Reference, expect_length, noise

RATE_HZ, CENTRE_HZ = 1000, 50
CHANNELS, FEW_CHANNELS = 306, 18


def open_filter(race: Race, job: Reference) -> tuple[Bank, Array, Array]:
    """With its pinned input and output."""
    bank = Bank(race, job.input, [job.filter], "gpu")
    x = bank.allocate((CHANNELS, job.frames), np.float32)
    job.input.fill(x.T)
    return bank, x, bank.allocate((CHANNELS, bank.room_frames(job.frames)), np.float32)


def ours(race: Race, job: Reference) -> Candidate:
    def run(checked: bool = False) -> float:
        """A stream ends once, so each run has a new filter."""
        bank, x, room = open_filter(race, job)
        memory = Memory(x.ctypes.data, job.frames, room.ctypes.data, room.shape[1], planar=True)
        if checked:
            room.fill(np.nan)
        began = time.perf_counter()
        expect_length(bank.run(memory, ends=True), job)
        seconds = time.perf_counter() - began
        if checked:
            job.check(room[:, : job.frames].T)
        race.result.notes["dmaring"] = bank.path()
        bank.close()
        return seconds

    return Candidate(run, lambda: run(checked=True), CHANNELS * job.frames)


def ceiling(race: Race, job: Reference) -> Candidate:
    _, x, room = open_filter(race, job)
    return copies.both_ways(race, x, room.reshape(-1)[: x.size], x.size)


@register("notch", "MNE's 50 Hz notch, 6,601 taps, 306 x 300,000 `rf32`", {"mne": 50}, order=40)
def notch(race: Race) -> None:
    taps = design(race, f"--rate={RATE_HZ}", f"--notch={CENTRE_HZ}")
    frames = race.size(300_000, unit=20_000)
    job = Reference(noise("rf32_le", CHANNELS), frames, Filter(taps, like_mne=True))
    channels = FEW_CHANNELS if race.options.quick else CHANNELS
    race.add("dmaring", lambda: ours(race, job))
    race.add("copies", lambda: ceiling(race, job))
    race.add("mne", lambda: mne.notch(race, job, RATE_HZ, CENTRE_HZ, channels, cuda=True))
    race.add(
        "mne-on-cpu",
        lambda: mne.notch(race, job, RATE_HZ, CENTRE_HZ, FEW_CHANNELS, cuda=False),
        aside=True,
    )
    race.measure()
