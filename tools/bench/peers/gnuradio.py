# SPDX-License-Identifier: MIT
"""GNU Radio's fft_filter_ccf, through gnuradio.cc."""

from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

import numpy as np

from ..ours import HostJob, load
from ..race import Candidate, Race, Skip

PROTOTYPES: dict[str, list[Any]] = {
    "gnuradio_version": [c_char_p],
    "gnuradio_open": [c_void_p, c_void_p, c_size_t, c_int, c_void_p],
    "gnuradio_filter": [None, c_void_p, c_void_p, c_void_p, c_int],
    "gnuradio_close": [None, c_void_p],
}
# What it filters with each transform, for 1,025 taps.
BLOCK_FRAMES = 3072


def candidate(race: Race, job: HostJob) -> Candidate:
    path = race.options.gnuradio or race.options.build / "bench" / "gnuradio.so"
    if not race.options.gnuradio and not path.exists():
        raise Skip("GNU Radio's development files (gnuradio-dev) are not installed")
    library = load(path.resolve(), PROTOTYPES)
    filter, output = job.filters[0], job.outputs[0]
    taps, multiple = filter.taps.astype(np.float32), c_int()
    handle = library.gnuradio_open(taps.ctypes.data, len(taps), filter.decimation, byref(multiple))
    race.cleanup.callback(library.gnuradio_close, handle)
    if len(output) % multiple.value:
        raise ValueError(f"it works in blocks of {multiple.value}, which do not divide the job")

    def run() -> None:
        library.gnuradio_filter(handle, job.input.ctypes.data, output.ctypes.data, len(output))

    return job.candidate(run, f"GNU Radio {library.gnuradio_version().decode()}")
