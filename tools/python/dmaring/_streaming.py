# SPDX-License-Identifier: MIT
"""Filters a stream, piece by piece."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from . import _library as c
from ._block import Array, Block
from ._design import DesignOptions, TapsLike, design_for_stream, taps_struct
from ._engine import Engine, EngineName, Pad, Settings
from ._pieces import Layout, is_slice, take_piece
from ._places import Host
from ._plan import Plan, make_plan
from ._slices import Trimmer, warn_of_edges, widened
from ._source import Source
from ._stages import (
    StreamOptions,
    Subbands,
    check_channels,
    given_and_designed,
    taps_and_stages,
    taps_of_rows,
)
from ._times import CountOrTime

if TYPE_CHECKING:
    from typing import Self, Unpack

Piece = TypeVar("Piece")


@dataclass(frozen=True)
class FilterInfo:
    engine: str
    """"cpu" or "gpu". It may change in mid-stream."""
    path: str
    reason: str


class Filter:
    """A filter that carries its state from one piece of a stream to the next.

    A piece is a Block, or an array with time on its last axis. The first fixes the channels and
    the type. The defaults are the command's: causal, with zeros before the stream.

    `options` are those of design(). `max_taps` and `complex_output` leave room for change().
    `latency` is in seconds, and `gpu_memory` in bytes.

    After the tuning and the taps, these apply in order:

    - `gain`, in dB. `sum` adds the channels, which are on the last axis but one, and removes it.
    - `out_rate` resamples to that many Hz. `rate_transition` (Hz) and `rate_attenuation` (dB) shape
      its filter. Beside it, lowpass and the like are designed and run at the lower of the two
      rates, while `taps` and `channel_taps` stay at the input's.
    - `channelize` splits each channel into that many sub-bands, on a new axis before time. A real
      input gives channelize // 2 + 1 of them. `oversample` is 1 or 2. `prototype` is taps or their
      file; the default has `branch_taps` (16) for each band. `subbands` lists those to keep.
    - `integrate` gives the mean power over that many samples if it is an int, or over a time if it
      is a timedelta or has a unit, as "0.5s" does. A last, partial mean is not made.

    A Block stays of shape (channels, frames), with one channel's sub-bands after another's.
    """

    def __init__(
        self,
        rate: float | None = None,
        *,
        zero_phase: bool = False,
        pad: Pad = "zero",
        decimate: int = 1,
        tune: float = 0.0,
        engine: EngineName = "auto",
        gpu: int | str | None = None,
        threads: int = 0,
        gpu_memory: int = 0,
        latency: float = 0.0,
        max_taps: int = 0,
        complex_output: bool = False,
        gain: float = 0.0,
        sum: bool = False,
        out_rate: float | None = None,
        rate_transition: float | None = None,
        rate_attenuation: float | None = None,
        channelize: int | None = None,
        oversample: int | None = None,
        branch_taps: int | None = None,
        prototype: TapsLike | None = None,
        subbands: Subbands | None = None,
        integrate: CountOrTime | None = None,
        **options: Unpack[DesignOptions],
    ) -> None:
        everything: StreamOptions = {
            **options,
            "gain": gain,
            "sum": sum,
            "out_rate": out_rate,
            "rate_transition": rate_transition,
            "rate_attenuation": rate_attenuation,
            "channelize": channelize,
            "oversample": oversample,
            "branch_taps": branch_taps,
            "prototype": prototype,
            "subbands": subbands,
            "integrate": integrate,
        }
        self._taps, stages = taps_and_stages(rate, decimate, everything)
        self._settings = Settings(
            *(rate, decimate, tune, zero_phase, pad, engine, gpu, threads),
            gpu_memory=gpu_memory,
            latency=latency,
            max_taps=max(max_taps, self._taps.shape[-1]),
            complex_output=complex_output or tune != 0 or self._taps.dtype.kind == "c",
            stages=stages,
        )
        # The input's type is not known yet. A complex one has every sub-band that a real one has.
        self._rate = make_plan(self._settings, self._taps, "complex64").rate
        self._lock = threading.RLock()
        self._engine: Engine | None = None
        self._layout: Layout | None = None
        self._place, self._gives_blocks = Host(), False
        self._index = 0
        self._is_busy = self._sliced = False

    @property
    def rate(self) -> float | None:
        """The output's rate."""
        return self._rate

    @property
    def plan(self) -> Plan:
        """Its stages, delay and sub-bands. They depend on the first piece, which may be empty."""
        with self._lock:
            self._opened()
            assert self._layout is not None
            return make_plan(self._settings, self._taps, self._layout.dtype)

    @property
    def info(self) -> FilterInfo:
        """The engine in use, its algorithm, and why it was chosen."""
        with self._lock:
            info = self._opened().info
            return FilterInfo(info.engine.decode(), info.path.decode(), info.reason.decode())

    def _opened(self) -> Engine:
        if self._engine is None:
            raise ValueError("the filter has had no samples since it was made or closed")
        return self._engine

    @contextmanager
    def _interrupt_guard(self) -> Iterator[None]:
        """Refuses calls after an interrupted one, which consumed samples and lost their outputs."""
        with self._lock:
            if self._is_busy:
                raise RuntimeError(
                    "the filter was interrupted in mid-stream, and outputs went with that call."
                    " restart() it"
                )
            self._is_busy = True
            try:
                yield
            except (ValueError, TypeError):  # a piece that is refused changes nothing
                self._is_busy = False
                raise
            self._is_busy = False

    def _taps_for(self, layout: Layout, taps: Array) -> Array:
        stages, rows = self._settings.stages, math.prod(layout.channel_shape)
        channels = check_channels(taps, stages, layout.channel_shape, "(channels, taps)")
        if stages.sum and rows != channels:
            raise ValueError(
                f"a stream has one sum, so its pieces must be of shape (channels, frames), and this"
                f" is {layout}. Use a Filter for each sum"
            )
        return taps_of_rows(taps, 0, rows)

    def _room(self, frames: int) -> Any:
        engine = self._opened()
        return self._place.empty_rows(
            engine.channels, frames, engine.dtype, engine.prefers_interleaved
        )

    def _result(self, room: Any, out: c.Span) -> Any:
        assert self._layout is not None
        return self._layout.result(
            self._settings.stages, self._place, room, out, self._gives_blocks, self._sliced
        )

    def _open(self, layout: Layout) -> None:
        channels, taps = math.prod(layout.channel_shape), self._taps_for(layout, self._taps)
        self._engine = Engine(self._settings, taps, layout.dtype, channels, layout.gpu)
        self._layout = layout

    def process(self, piece: Piece) -> Piece:
        """Returns every output that can be computed so far, which may be none.

        For a Block that is a Block, with the gap that the input's gaps cause.
        """
        with self._interrupt_guard():
            head, place, array, layout = take_piece(piece, self._index, self._gives_blocks)
            *others, frames = array.shape
            if self._layout is None:
                self._open(layout)
            if layout != self._layout:
                raise ValueError(f"the stream is {self._layout}, and this piece is {layout}")
            self._place, self._gives_blocks = place, isinstance(piece, Block)
            if isinstance(piece, Block) and piece.sliced and not self._sliced:
                self._sliced = True
                warn_of_edges([self._opened().info])
            with place.current():
                engine, x = self._opened(), place.readable(array.reshape(math.prod(others), frames))
                room = self._room(engine.feed_room(frames))
                out = engine.feed(head, x, range(frames), place.room(room))
                self._index = head.index + frames
                return self._result(room, out)  # type: ignore[no-any-return]

    def finish(self) -> Any:
        """Ends the stream, and returns the outputs that were waiting for its end."""
        with self._interrupt_guard(), self._place.current():
            room = self._room(self._opened().max_output(1))
            return self._result(room, self._opened().step(None, self._place.room(room), 0))

    def _run(self, pieces: Iterable[Any], ends_if_empty: bool = True) -> Iterator[Any]:
        has_begun = self._index > 0
        for piece in pieces:
            has_begun = True
            yield self.process(piece)
        if self._engine is not None and (has_begun or ends_if_empty):
            yield self.finish()

    def run(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """Filters a whole stream, such as a Source, and ends it.

        A Source that was opened with `start` also reads what the filter needs around that slice.
        The Blocks are then that part of the whole stream's output, and the Source's account
        includes those margins. A slice's Blocks that come any other way are padded, with a warning.
        """
        if not is_slice(pieces):
            yield from self._run(pieces)
            return
        assert isinstance(pieces, Source)
        if self._layout is None:
            self._open(Layout.of_source(pieces))
        trim: Any = Trimmer(pieces, self._opened().info)
        yield from map(trim, self._run(widened(pieces), ends_if_empty=False))

    def _plan_change(
        self, layout: Layout | None, index: int, tune: float | None, options: Any
    ) -> tuple[c.Change, Settings, Array]:
        """The library's change, and the settings and the taps after it."""
        settings, taps = self._settings, self._taps
        change = c.Change(index=c.whole("index", index, bits=64))
        if settings.stages.resampler and (designed := given_and_designed(options)[1]):
            raise ValueError(
                f"beside out_rate=, {next(iter(designed))}= cannot change. Give taps= for the"
                " input's rate, as from design()"
            )
        if options:
            taps = design_for_stream(settings.rate, settings.decimate, options)
            # The change points into this array.
            self._changed_taps = self._taps_for(layout, taps) if layout else taps
            change.flags, change.taps = c.CHANGE_TAPS, taps_struct(self._changed_taps)
        if tune is not None:
            settings = replace(settings, tune=tune)
            change.flags, change.tune_hz = change.flags | c.CHANGE_TUNING, tune
        return change, settings, taps

    def change(
        self, *, index: int = 0, tune: float | None = None, **options: Unpack[DesignOptions]
    ) -> int:
        """Changes the tuning, the taps or both, with no gap and no jump in phase.

        It applies from input frame `index`, or as soon as possible. Returns its output index.
        New taps replace all the old ones, `channel_taps` too. Beside `out_rate` or a later stage,
        the filter must be made with taps or `max_taps`, and with `tune` or `complex_output`.
        """
        with self._lock:
            change, settings, taps = self._plan_change(self._layout, index, tune, options)
            first_output = self._opened().change(change)
            self._settings, self._taps = settings, taps
            return first_output

    def restart(self) -> None:
        """Resets it for another stream of the same layout, with the latest taps and tuning."""
        with self._lock:
            if self._is_busy:
                self.close()
            elif self._engine is not None:
                self._engine.restart()
            self._index, self._sliced = 0, False

    def close(self) -> None:
        """Frees its threads and memory. Another piece would begin a new stream, of any kind."""
        with self._lock:
            engine, self._engine, self._layout = self._engine, None, None
            self._index, self._is_busy, self._sliced = 0, False, False
            if engine is not None:
                engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
