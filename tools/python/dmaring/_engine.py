# SPDX-License-Identifier: MIT
"""One open filter of the C library."""

import ctypes
import warnings
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _library as c
from ._block import Array
from ._design import taps_struct
from ._library import check, choose, lib, whole
from ._places import Memory
from ._stages import Stages

EngineName = Literal["auto", "cpu", "gpu"]
Pad = Literal["zero", "reflect"]

ENGINES = {"auto": c.ENGINE_AUTO, "cpu": c.ENGINE_CPU, "gpu": c.ENGINE_GPU}
PADS = {"zero": 0, "reflect": c.FILTER_PAD_REFLECT}
FORMATS = {
    "float32": c.FORMAT_FLOAT | 4,
    "float64": c.FORMAT_FLOAT | 8,
    "complex64": c.FORMAT_FLOAT | c.FORMAT_COMPLEX | 4,
    "complex128": c.FORMAT_FLOAT | c.FORMAT_COMPLEX | 8,
}
TYPES = {format: dtype for dtype, format in FORMATS.items()}
# Python sees Ctrl-C only between calls, so each call filters about this many samples at most.
CALL_SAMPLES = {b"cpu": 1 << 24, b"gpu": 1 << 26}
DEVICE_CALL_SAMPLES = 1 << 30


@dataclass(frozen=True)
class Settings:
    """What a filter is opened with, apart from its taps and its input."""

    rate: float | None
    decimate: int
    tune: float
    zero_phase: bool
    pad: Pad
    engine: EngineName
    gpu: int | str | None
    threads: int
    gpu_memory: int = 0
    latency: float = 0.0
    max_taps: int = 0
    complex_output: bool = False
    stages: Stages = field(default_factory=Stages)

    def __post_init__(self) -> None:
        choose("pad", self.pad, PADS)
        choose("engine", self.engine, ENGINES)
        whole("threads", self.threads)
        whole("max_taps", self.max_taps)
        whole("gpu_memory", self.gpu_memory, bits=64)

    def filter_config(self, taps: Array, dtype: str) -> c.FilterConfig:
        flags = PADS[self.pad]
        flags |= c.FILTER_ZERO_PHASE if self.zero_phase else 0
        flags |= c.FILTER_COMPLEX if self.complex_output else 0
        flags |= c.FILTER_FLOAT64 if FORMATS[dtype] & c.FORMAT_WORD_BYTES == 8 else 0
        config = c.FilterConfig(
            taps_struct(taps), self.tune, self.decimate, flags, max_taps=self.max_taps
        )
        self.stages.add_to(config)
        return config

    def engine_config(self, device: int | None, expected_frames: int) -> c.EngineConfig:
        gpu = self.gpu if device is None else device
        if device is not None and (self.engine == "cpu" or self.gpu not in (None, device)):
            raise ValueError(
                f"the array is on GPU {device}, and is filtered there. Leave out engine= and gpu=,"
                " or move the array"
            )
        return c.EngineConfig(
            engine=ENGINES[self.engine],
            threads=self.threads,
            expected_frames=expected_frames,
            latency_s=self.latency,
            flags=0 if device is None else c.ENGINE_DEVICE_MEMORY,
            gpu_memory_bytes=self.gpu_memory,
            gpu=None if gpu is None else str(gpu).encode(),
        )


def warn_of(info: Any, warned: set[bytes]) -> None:
    """Gives each of a filter's warnings once."""
    for warning in info.warning, info.taps_warning:
        if warning and warning not in warned:
            warned.add(warning)
            warnings.warn(warning.decode(), RuntimeWarning, stacklevel=6)


class Engine:
    def __init__(
        self,
        settings: Settings,
        taps: Array,
        dtype: str,
        channels: int,
        device: int | None,
        expected_frames: int = 0,
    ) -> None:
        stream = c.Stream(FORMATS[dtype], whole("channels", channels), rate_hz=settings.rate or 0)
        config = settings.filter_config(taps, dtype)
        engine = settings.engine_config(device, expected_frames)
        self._handle, self._device = ctypes.c_void_p(), device
        self._warned: set[bytes] = set()
        self.close = c.closer(self, lib.dmaring_filter_close, self._handle)
        check(lib.dmaring_filter_open(self._handle, stream, config, engine))
        info = self.info
        self.channels: int = info.stream.channels
        self.dtype = TYPES[info.stream.format]
        # A channelizer makes all the channels of a frame at once.
        self.prefers_interleaved = settings.stages.channelizer is not None
        self._frame_samples = max(channels, self.channels * info.up // info.down)

    @property
    def info(self) -> Any:
        return lib.dmaring_filter_info(self._handle).contents

    def max_output(self, frames: int) -> int:
        return int(lib.dmaring_filter_max_output(self._handle, frames))

    def restart(self) -> None:
        check(lib.dmaring_filter_restart(self._handle))

    def change(self, change: c.Change) -> int:
        first_output = ctypes.c_uint64()
        check(lib.dmaring_filter_change(self._handle, change, first_output))
        return first_output.value

    def _call_frames(self) -> int:
        info = self.info
        samples = CALL_SAMPLES[info.engine] if self._device is None else DEVICE_CALL_SAMPLES
        frames = max(samples // self._frame_samples, 8 * info.tap_count)
        return int(max(frames // info.block_frames, 1) * info.block_frames)

    def step(self, span: c.Span | None, room: Memory, at: int) -> c.Span:
        """Filters one span, or the stream's end, into the room from frame `at` on."""
        out = c.Span()
        try:
            check(
                lib.dmaring_filter_submit(
                    self._handle, span, room.at(at), room.frames - at, room.plane_bytes
                )
            )
        finally:
            # Even after Ctrl-C, since the arrays may be freed as soon as we leave.
            collected = lib.dmaring_filter_collect(self._handle, out)
        check(collected)
        warn_of(self.info, self._warned)
        return out

    def feed_room(self, frames: int) -> int:
        """The output frames that feed() needs. Each call needs room for all that it may give."""
        call = self._call_frames()
        last = max(frames - 1, 0) // call * call
        if not last:
            return max(self.max_output(frames), 1)
        return max(
            self.max_output(last) + self.max_output(frames - last),
            self.max_output(last - call) + self.max_output(call),
        )

    def frames_that_fit(self, frames: int, room: int) -> int:
        """About the most of those input frames that feed() takes with that much room."""
        info = self.info
        while frames > 0 and (excess := self.feed_room(frames) - room) > 0:
            frames -= max(excess * info.down // info.up, 1)
        return max(frames, 0)

    def feed(self, head: c.Span, x: Memory, frames: range, room: Memory, at: int = 0) -> c.Span:
        """Filters those frames of x as one span, which `head` describes, in short calls."""
        total, span, first = None, c.Span.from_buffer_copy(head), frames.start
        span.plane_bytes, call = x.plane_bytes, self._call_frames()
        while total is None or first < frames.stop:
            # A GPU that has taken over wants longer calls, but feed_room() counted on `call`.
            count = min(max(self._call_frames() // call, 1) * call, frames.stop - first)
            fits = self.max_output(count) <= room.frames - at
            span.data, span.frames = x.at(first), count if fits else min(call, count)
            out = self.step(span, room, at)
            at, first = at + out.frames, first + span.frames
            span.index += span.frames
            span.lost, span.cause, span.inexact = 0, 0, False
            if total is None:
                total = out
            else:
                # A gap's outputs are withheld until the taps have cleared it, so none came before.
                total.index += out.lost
                total.lost += out.lost
                total.cause = total.cause or out.cause
                total.frames += out.frames
        return total
