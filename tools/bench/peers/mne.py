# SPDX-License-Identifier: MIT
"""MNE-Python's notch filter, in place, on the float64 array that it needs."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..race import Candidate, Race, Skip
from ..reference import Reference
from . import cupy


def load(race: Race, cuda: bool) -> Any:
    try:
        import mne
    except ImportError as error:
        raise Skip(f"MNE is not installed: {error}") from None
    if cuda:
        cupy.load(race)
        mne.cuda.init_cuda(ignore_config=True, verbose=False)
        # Otherwise it would use the CPU, and say so only in its log.
        if not mne.cuda._cuda_capable:
            raise RuntimeError("MNE could not start CUDA")
    return mne


def notch(
    race: Race, job: Reference, rate_hz: float, centre_hz: float, channels: int, cuda: bool
) -> Candidate:
    """On the first channels of the job. MNE filters one at a time, so few give the same speed."""
    mne = load(race, cuda)
    input = replace(job.input, gains=job.input.gains[:channels])
    x = np.empty((channels, job.frames))
    input.fill(x.T)

    def run() -> None:
        mne.filter.notch_filter(
            x, rate_hz, centre_hz, n_jobs="cuda" if cuda else 1, copy=False, verbose=False
        )

    def check() -> None:
        run()
        Reference(input, job.frames, job.filter).check(x.T)

    return Candidate(run, check, x.size, f"MNE {mne.__version__}, {channels} channels")
