# SPDX-License-Identifier: MIT
"""Streams of samples with every loss accounted for, and fast FIR filters on the CPU or a GPU.

    clean = dmaring.filter(array, 1000, notch=50)
    audio = dmaring.filter(array, 48_000, out_rate=44_100)

    with dmaring.open("recording.sigmf-meta") as source:
        for block in dmaring.Filter(source.rate, lowpass=20e3).run(source):
            print(block.index, block.lost, block.data.shape)

Time is on the last axis. dmaring.mne has functions for MNE-Python's apply_function().
"""

from . import mne
from ._arrays import filter, plan, release
from ._block import Block
from ._design import design
from ._library import Error, version
from ._plan import Plan, Stage
from ._source import Account, Gap, Source, open
from ._streaming import Filter, FilterInfo

__version__ = version()
__all__ = [
    "Account",
    "Block",
    "Error",
    "Filter",
    "FilterInfo",
    "Gap",
    "Plan",
    "Source",
    "Stage",
    "design",
    "filter",
    "mne",
    "open",
    "plan",
    "release",
]
