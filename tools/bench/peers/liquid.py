# SPDX-License-Identifier: MIT
"""liquid-dsp's firpfbch_crcf, through liquid.c, with our prototype."""

from ctypes import c_char_p, c_int, c_size_t, c_uint, c_void_p
from dataclasses import replace
from typing import Any

import numpy as np

from .. import stages
from ..ours import HostJob, load
from ..race import Candidate, Race, Skip

PROTOTYPES: dict[str, list[Any]] = {
    "liquid_libversion": [c_char_p],
    "firpfbch_crcf_create": [c_void_p, c_int, c_uint, c_uint, c_void_p],
    "firpfbch_crcf_destroy": [c_int, c_void_p],
    "peer_channelize": [None, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p],
}
ANALYZER = 0


def channelize(
    race: Race, job: HostJob, stage: stages.Stage, subbands: stages.Repeating
) -> Candidate:
    """Its frames end with a block's last sample, so the input is delayed to make them ours.

    Its sub-bands begin at 0 Hz, and keep the phase that this delay gives them.
    """
    path = race.options.build / "bench" / "liquid.so"
    if not path.exists():
        raise Skip("liquid-dsp's development files (libliquid-dev) are not installed")
    library, taps = load(path, PROTOTYPES), stages.branches(stage).astype(np.float32)
    branch_taps, bands = taps.shape
    handle = library.firpfbch_crcf_create(ANALYZER, bands, branch_taps, taps.ctypes.data)
    race.cleanup.callback(library.firpfbch_crcf_destroy, handle)
    x, output = job.bank.allocate(job.input.shape, np.complex64), job.outputs[0]
    x[: bands - 1], x[bands - 1 :] = 0, job.input[: 1 - bands]

    def run() -> None:
        library.peer_channelize(handle, bands, x.ctypes.data, len(x), output.ctypes.data)

    def check() -> None:
        output.fill(np.nan)
        run()
        phases = np.exp(2j * np.pi * np.arange(bands) / bands)
        replace(subbands, values=np.fft.ifftshift(subbands.values, 1) * phases).check(output)

    return Candidate(run, check, job.samples, f"liquid-dsp {library.liquid_libversion().decode()}")
