# SPDX-License-Identifier: MIT
"""dmaring as a candidate, through runner.c, which has the same structures."""

import ctypes
import errno
import functools
import subprocess
from collections.abc import Callable, Sequence
from ctypes import byref, c_bool, c_char_p, c_double, c_size_t, c_uint32, c_uint64, c_void_p
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .cuda import NAN_BITS, DeviceArray, gpu, upload
from .race import Candidate, Race
from .reference import DTYPES, RATE_HZ, Array, Expected, Filter, Reference, Signal, expect_length
from .stages import Kind, Stage

# enum dmaring_engine, for each place that a bank may run in.
ENGINES = {"auto": 0, "cpu": 1, "gpu": 2, "resident": 2}
# What "auto" is told of the stream, which goes on through all of a race's rounds.
LONG_JOB_SAMPLES = 1 << 34


class _Filter(ctypes.Structure):
    _fields_ = (
        ("taps", c_void_p),
        ("tap_count", c_size_t),
        ("summed_channels", c_size_t),
        ("tune_hz", c_double),
        ("out_rate_hz", c_double),
        ("integration", c_uint64),
        ("bands", c_uint32),
        ("decimation", c_uint32),
        ("like_mne", c_bool),
    )


class _Config(ctypes.Structure):
    _fields_ = (
        ("format", c_char_p),
        ("filters", ctypes.POINTER(_Filter)),
        ("filter_count", c_size_t),
        ("cuda_stream", c_void_p),
        ("rate_hz", c_double),
        ("latency_s", c_double),
        ("expected_frames", c_uint64),
        ("channels", c_uint32),
        ("threads", c_uint32),
        ("gpu_launch_us", c_uint32),
        ("engine", c_uint32),
    )


class _Stage(ctypes.Structure):
    _fields_ = (
        ("taps", ctypes.POINTER(c_double)),
        ("tap_count", c_size_t),
        ("up", c_uint64),
        ("down", c_uint64),
        ("kind", c_uint32),
        ("phases", c_uint32),
    )


class Memory(ctypes.Structure):
    _fields_ = (
        ("input", c_void_p),
        ("in_frames", c_size_t),
        ("out", c_void_p),
        ("room_frames", c_size_t),
        ("planar", c_bool),
    )


class Status(ctypes.Structure):
    _fields_ = (
        ("engine", c_char_p),
        ("path", c_char_p),
        ("block_frames", c_size_t),
        ("queue_depth", c_size_t),
        ("longest_launch_s", c_double),
        ("out_channels", c_uint32),
        ("out_is_complex", c_bool),
    )


# The return type, then the parameter types.
PROTOTYPES: dict[str, list[Any]] = {
    "dmaring_error": [c_char_p],
    "dmaring_cascade_free": [None, c_void_p],
    "runner_design": [ctypes.c_int, c_void_p, c_void_p],
    "runner_stage": [c_bool, c_void_p, c_size_t, c_void_p],
    "runner_open": [ctypes.c_int, c_void_p, c_void_p],
    "runner_close": [None, c_void_p],
    "runner_status": [None, c_void_p, c_void_p],
    "runner_alloc": [c_void_p, c_void_p, c_size_t],
    "runner_room_frames": [c_size_t, c_void_p, c_size_t],
    "runner_pass": [ctypes.c_ssize_t, c_void_p, c_void_p, c_bool],
    "runner_time_blocks": [ctypes.c_ssize_t, c_void_p, c_void_p, c_size_t, c_void_p],
    "runner_open_ring": [ctypes.c_int, c_void_p, c_uint64, c_double],
    "runner_drain": [ctypes.c_int64, c_void_p, c_void_p, c_uint64, c_void_p],
    "read_words": [c_uint64, c_void_p, c_size_t, c_size_t],
}


def load(path: Path, prototypes: dict[str, list[Any]]) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    for name, (result, *parameters) in prototypes.items():
        getattr(library, name).restype = result
        getattr(library, name).argtypes = parameters
    return library


@functools.cache
def runners(build: Path) -> ctypes.CDLL:
    """The C files of this folder, linked with dmaring's libraries."""
    return load(build / "bench" / "runners.so", PROTOTYPES)


def design(race: Race, *options: str) -> Array:
    """The taps that `dmaring design` prints."""
    printed = subprocess.check_output([race.options.command, "design", *options])
    return np.array(printed.split(), float)


def _checked(library: ctypes.CDLL, result: int) -> int:
    if result < 0:
        raise OSError(-result, library.dmaring_error().decode())
    return result


def _config(format: str, channels: int, filters: list[Filter], **fields: Any) -> _Config:
    items = [
        _Filter(
            taps=f.taps.ctypes.data if f.taps.size else None,
            tap_count=f.taps.shape[-1],
            summed_channels=len(f.taps) if f.taps.ndim > 1 else 0,
            tune_hz=f.tune_hz,
            out_rate_hz=float(RATE_HZ * (f.rate_ratio or 0)),
            integration=f.integration,
            bands=f.bands,
            decimation=f.decimation,
            like_mne=f.like_mne,
        )
        for f in filters
    ]
    return _Config(
        format=format.encode(),
        filters=(_Filter * len(items))(*items),
        filter_count=len(items),
        rate_hz=RATE_HZ,
        channels=channels,
        **fields,
    )


def plan(race: Race, filter: Filter) -> list[Stage]:
    """The stages that dmaring makes of a filter that has no taps of its own."""
    library, cascade, stage = runners(race.options.build), c_void_p(), _Stage()
    _checked(library, library.runner_design(byref(cascade), byref(_config("cf32_le", 1, [filter]))))
    stages: list[Stage] = []
    while library.runner_stage(cascade, len(stages), byref(stage)):
        taps = np.array(stage.taps[: stage.tap_count] or [1.0])
        stages.append(Stage(Kind(stage.kind), taps, Fraction(stage.up, stage.down), stage.phases))
    library.dmaring_cascade_free(cascade)
    return stages


class Bank:
    """Filters that are open until the race is over. `where` is one of ENGINES."""

    def __init__(
        self,
        race: Race,
        input: Signal,
        filters: list[Filter],
        where: str,
        threads: int = 0,
        latency_s: float = 0.0,
    ) -> None:
        self.library, self.handle = runners(race.options.build), c_void_p()
        self.resident = where == "resident"
        if where != "cpu":
            gpu()
        config = _config(
            input.format,
            input.channels,
            filters,
            cuda_stream=gpu().stream if self.resident else None,
            latency_s=latency_s,
            expected_frames=LONG_JOB_SAMPLES // input.channels if where == "auto" else 0,
            threads=threads,
            gpu_launch_us=race.options.gpu_launch_us,
            engine=ENGINES[where],
        )
        _checked(self.library, self.library.runner_open(byref(self.handle), byref(config)))
        race.cleanup.callback(self.close)
        self.out_channels = self.status().out_channels
        self.out_dtype = DTYPES["cf32_le" if self.status().out_is_complex else "rf32_le"]

    def close(self) -> None:
        if self.handle:
            self.library.runner_close(self.handle)
            self.handle = c_void_p()

    def call(self, function: str, *arguments: Any) -> int:
        result = getattr(self.library, f"runner_{function}")(self.handle, *arguments)
        return _checked(self.library, result)

    def status(self) -> Status:
        status = Status()
        self.library.runner_status(self.handle, byref(status))
        return status

    def path(self) -> str:
        return str(self.status().path.decode())

    def allocate(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """Pinned if the bank is on a GPU. It is freed when the bank closes."""
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        address = self.library.runner_alloc(self.handle, size)
        _checked(self.library, 0 if address else -errno.ENOMEM)
        return np.frombuffer((ctypes.c_char * size).from_address(address), dtype).reshape(shape)

    def room_frames(self, frames: int) -> int:
        """Rounded up, so that rooms and planes are aligned as an array's would be."""
        return -(-self.call("room_frames", frames) // 64) * 64

    def run(self, memory: Memory, ends: bool = False) -> int:
        frames = self.call("pass", byref(memory), ends)
        if self.resident:
            gpu().call("cuStreamSynchronize", gpu().stream)
        return frames


class HostJob:
    """A bank with its input and outputs in the host's memory, which peers may use too."""

    def __init__(
        self,
        race: Race,
        input: Signal,
        frames: int,
        filters: list[Filter],
        where: str,
        threads: int = 0,
        latency_s: float = 0.0,
        references: Sequence[Expected] = (),
    ) -> None:
        self.signal, self.filters = input, filters
        self.bank = bank = Bank(race, input, filters, where, threads, latency_s)
        self.samples = frames * input.channels
        self.references = references or [Reference(input, frames, filter) for filter in filters]
        self.input = bank.allocate((frames, input.channels), DTYPES[input.format])
        room = bank.room_frames(frames)
        self.rooms = bank.allocate((len(filters), room, bank.out_channels), bank.out_dtype)
        self.outputs = self.rooms[:, : self.references[0].length]
        self.memory = Memory(self.input.ctypes.data, frames, self.rooms.ctypes.data, room)
        input.fill(self.input)

    def check(self, run: Callable[[], object], first: int = 0) -> None:
        self.rooms.fill(np.nan)
        run()
        for reference, output in zip(self.references, self.outputs, strict=True):
            reference.check(output, first)

    def candidate(self, run: Callable[[], float | None], note: str = "") -> Candidate:
        """For anything that filters self.input into self.outputs."""
        return Candidate(run, lambda: self.check(run), self.samples, note)

    def run(self) -> None:
        expect_length(self.bank.run(self.memory), self.references[-1])

    def ours(self) -> Candidate:
        return self.candidate(self.run, self.bank.path())


class DeviceJob:
    """An input in the GPU's memory, and its reference."""

    def __init__(
        self,
        race: Race,
        input: Signal,
        frames: int,
        filter: Filter,
        reference: Expected | None = None,
    ) -> None:
        self.race, self.signal, self.filter = race, input, filter
        self.samples = frames * input.channels
        self.input = upload(race, input, frames)
        self.reference = reference or Reference(input, frames, filter)

    def candidate(self, run: Callable[[], None], room: DeviceArray, note: str) -> Candidate:
        def check() -> None:
            room.set_words(NAN_BITS)
            run()
            self.reference.check(room.part(0, self.reference.length))

        return Candidate(run, check, self.samples, note)

    def ours(self) -> Candidate:
        self.bank = bank = Bank(self.race, self.signal, [self.filter], "resident")
        frames, channels = len(self.input), bank.out_channels
        room = DeviceArray.allocate(self.race, bank.room_frames(frames), channels, bank.out_dtype)
        memory = Memory(self.input.address, frames, room.address, len(room))
        return self.candidate(
            lambda: expect_length(bank.run(memory), self.reference), room, bank.path()
        )
