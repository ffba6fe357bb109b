# SPDX-License-Identifier: MIT
"""Many filters on one stream, which share its transforms and its trip to the GPU."""

from __future__ import annotations

import ctypes
import math
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from . import _library as c
from ._block import Block
from ._engine import FORMATS, TYPES, EngineName, warn_of
from ._library import check, lib
from ._pieces import Layout, is_slice, take_piece
from ._places import Host
from ._slices import Trimmer, warn_of_edges, widened
from ._source import Source
from ._streaming import Filter, FilterInfo

if TYPE_CHECKING:
    from typing import Self

ENGINE_KEYWORDS = ("engine", "gpu", "threads", "gpu_memory", "latency")


class Bank:
    """A Filter for each of `outputs`, which hold its keywords. `common` holds those of them all.

        bank = Bank(rate, [{"tune": hz} for hz in (-25e3, 0, 25e3)], decimate=64)

    Where a Filter gives a piece, a Bank gives a list with one for each output.
    """

    def __init__(
        self,
        rate: float | None,
        outputs: Iterable[Mapping[str, Any]],
        *,
        engine: EngineName = "auto",
        **common: Any,
    ) -> None:
        self._filters = []
        for own in outputs:
            if misplaced := [name for name in ENGINE_KEYWORDS if name in own]:
                raise ValueError(f"{misplaced[0]}= is for the whole bank, not for one output")
            self._filters.append(Filter(rate, engine=engine, **{**common, **own}))
        if not self._filters:
            raise ValueError("a bank needs at least one output")
        self._lock = threading.RLock()
        self._handle = ctypes.c_void_p()
        self._close: Any = None
        self._layout: Layout | None = None
        self._place, self._gives_blocks, self._index = Host(), False, 0
        self._sliced = False
        self._warned: set[bytes] = set()

    @property
    def rates(self) -> list[float | None]:
        """Of each output."""
        return [filter.rate for filter in self._filters]

    @property
    def info(self) -> FilterInfo:
        """The engine in use, the first output's algorithm, and why the engine was chosen."""
        with self._lock:
            info = self._infos()[0]
            return FilterInfo(info.engine.decode(), info.path.decode(), info.reason.decode())

    def _infos(self) -> list[Any]:
        if self._layout is None:
            raise ValueError("the bank has had no samples since it was made or closed")
        return [lib.dmaring_bank_info(self._handle, i).contents for i in range(len(self._filters))]

    def _open(self, layout: Layout) -> None:
        settings = self._filters[0]._settings
        channels = c.whole("channels", math.prod(layout.channel_shape))
        stream = c.Stream(FORMATS[layout.dtype], channels, rate_hz=settings.rate or 0)
        # The configurations point into these arrays.
        taps = [filter._taps_for(layout, filter._taps) for filter in self._filters]
        configs = [
            filter._settings.filter_config(own, layout.dtype)
            for filter, own in zip(self._filters, taps, strict=True)
        ]
        array, engine = (
            (c.FilterConfig * len(configs))(*configs),
            settings.engine_config(layout.gpu, 0),
        )
        self._handle = ctypes.c_void_p()
        self._close = c.closer(self, lib.dmaring_bank_close, self._handle)
        check(lib.dmaring_bank_open(self._handle, stream, array, len(configs), engine))
        self._layout = layout

    def _step(self, span: c.Span | None) -> list[Any]:
        """Filters one span, or the stream's end."""
        infos, frames = self._infos(), span.frames if span else 0
        rooms, outs = (c.Room * len(infos))(), (c.Span * len(infos))()
        arrays = [
            self._place.empty_rows(
                info.stream.channels,
                max(lib.dmaring_bank_max_output(self._handle, i, frames), 1),
                TYPES[info.stream.format],
                interleaved=self._filters[i]._settings.stages.channelizer is not None,
            )
            for i, info in enumerate(infos)
        ]
        memories = [self._place.room(array) for array in arrays]
        rooms[:] = [c.Room(room.address, room.frames, room.plane_bytes) for room in memories]
        try:
            check(lib.dmaring_bank_submit(self._handle, span, rooms))
        finally:
            # Even after Ctrl-C, since the arrays may be freed as soon as we leave.
            collected = lib.dmaring_bank_collect(self._handle, outs)
        check(collected)
        for info in infos:
            warn_of(info, self._warned)
        assert self._layout is not None
        return [
            self._layout.result(
                filter._settings.stages, self._place, array, out, self._gives_blocks, self._sliced
            )
            for filter, array, out in zip(self._filters, arrays, outs, strict=True)
        ]

    def process(self, piece: Any) -> list[Any]:
        """As Filter.process(), for each output."""
        with self._lock:
            span, place, array, layout = take_piece(piece, self._index, self._gives_blocks)
            if self._layout is None:
                self._open(layout)
            if layout != self._layout:
                raise ValueError(f"the stream is {self._layout}, and this piece is {layout}")
            self._place, self._gives_blocks = place, isinstance(piece, Block)
            if isinstance(piece, Block) and piece.sliced and not self._sliced:
                self._sliced = True
                warn_of_edges(self._infos())
            with place.current():
                x = place.readable(array.reshape(math.prod(layout.channel_shape), array.shape[-1]))
                span.data, span.frames, span.plane_bytes = x.address, x.frames, x.plane_bytes
                results = self._step(span)
            self._index = span.index + span.frames
            return results

    def finish(self) -> list[Any]:
        """Ends the stream, and returns the outputs that were waiting for its end."""
        with self._lock, self._place.current():
            return self._step(None)

    def _run(self, pieces: Iterable[Any]) -> Iterator[list[Any]]:
        has_begun = self._index > 0
        for piece in pieces:
            has_begun = True
            yield self.process(piece)
        if has_begun:
            yield self.finish()

    def run(self, pieces: Iterable[Any]) -> Iterator[list[Any]]:
        """As Filter.run()."""
        if not is_slice(pieces):
            yield from self._run(pieces)
            return
        assert isinstance(pieces, Source)
        if self._layout is None:
            self._open(Layout.of_source(pieces))
        trimmers = [Trimmer(pieces, info) for info in self._infos()]
        for blocks in self._run(widened(pieces)):
            yield [trim(block) for trim, block in zip(trimmers, blocks, strict=True)]

    def change(
        self, output: int, *, index: int = 0, tune: float | None = None, **options: Any
    ) -> int:
        """As Filter.change(), for output number `output`."""
        with self._lock:
            filter, first_output = self._filters[output], ctypes.c_uint64()
            self._infos()
            change, settings, taps = filter._plan_change(self._layout, index, tune, options)
            number = range(len(self._filters))[output]
            check(lib.dmaring_bank_change(self._handle, number, change, first_output))
            filter._settings, filter._taps = settings, taps
            return first_output.value

    def close(self) -> None:
        """Frees its threads and memory. Another piece would begin a new stream, of any kind."""
        with self._lock:
            self._layout, self._index, self._gives_blocks = None, 0, False
            self._sliced = False
            if self._close:
                self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
