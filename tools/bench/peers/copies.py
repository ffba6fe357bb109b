# SPDX-License-Identifier: MIT
"""Upper bounds on speed: copies of a job's bytes, with no filtering."""

import functools

import numpy as np

from ..cuda import NAN_BITS, DeviceArray, gpu
from ..ours import DeviceJob, HostJob, runners
from ..race import Candidate, Race, Wrong, least_seconds
from ..reference import Array

SAMPLED_WORDS = 1 << 16
LINE_WORDS = 8
PARTS_TRIED = 1, 2, 4, 8, 12, 16


def _expect_same_end(copy: Array, original: Array) -> None:
    if copy.tobytes() != original.tobytes():
        raise Wrong("the copy does not end as the original does")


def both_ways(race: Race, input: Array, output: Array, samples: int) -> Candidate:
    """An upload from `input` and a download to `output` at once. Both are pinned."""
    words_in, words_out = (array.reshape(-1).view(np.uint32) for array in (input, output))
    assert np.may_share_memory(words_in, input) and np.may_share_memory(words_out, output)
    up = DeviceArray.allocate(race, len(words_in), 1, np.uint32)
    down = DeviceArray.allocate(race, len(words_out), 1, np.uint32)
    card = gpu()

    def run() -> None:
        card.call("cuMemcpyHtoDAsync_v2", up.address, input.ctypes.data, up.nbytes, card.stream)
        card.call(
            "cuMemcpyDtoHAsync_v2", output.ctypes.data, down.address, down.nbytes, card.other_stream
        )
        card.call("cuStreamSynchronize", card.stream)
        card.call("cuStreamSynchronize", card.other_stream)

    def check() -> None:
        up.set_words(NAN_BITS)
        down.repeat(words_in[: SAMPLED_WORDS + 1, None])
        run()
        _expect_same_end(up[-SAMPLED_WORDS:], words_in[-SAMPLED_WORDS:])
        _expect_same_end(words_out[-SAMPLED_WORDS:], down[-SAMPLED_WORDS:])

    return Candidate(run, check, samples)


def on_device(job: DeviceJob) -> Candidate:
    source = job.input
    copy = DeviceArray.allocate(job.race, *source.shape, source.dtype)

    def run() -> None:
        gpu().call("cuMemcpyDtoD_v2", copy.address, source.address, source.nbytes)
        gpu().call("cuCtxSynchronize")

    def check() -> None:
        copy.set_words(NAN_BITS)
        run()
        _expect_same_end(copy[-SAMPLED_WORDS:], source[-SAMPLED_WORDS:])

    return Candidate(run, check, job.samples)


def read(race: Race, job: HostJob) -> Candidate:
    """One core fetches the input, in as many parts side by side as is fastest."""
    words, library = job.input.reshape(-1).view(np.uint64), runners(race.options.build)

    def total(parts: int) -> int:
        return int(library.read_words(words.ctypes.data, len(words), parts))

    best = min(PARTS_TRIED, key=lambda parts: least_seconds(functools.partial(total, parts)))

    def run() -> None:
        total(best)

    def check() -> None:
        if total(best) != words[::LINE_WORDS].sum():
            raise Wrong("its sum is not the input's")

    return Candidate(run, check, job.samples, f"{words.nbytes / 2**20:.0f} MiB in {best} parts")
