# SPDX-License-Identifier: MIT
"""Filters a whole array."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, overload

from . import _library as c
from ._block import Array
from ._design import FrozenTaps, is_file, load_table
from ._engine import Engine, EngineName, Pad, Settings
from ._places import Host, place_of
from ._plan import Plan, make_plan, subband_count
from ._stages import Stages, StreamOptions, check_channels, taps_and_stages, taps_of_rows

if TYPE_CHECKING:
    from typing import Unpack

    import numpy as np

# Channels are filtered in groups, so that their history takes about this many samples at most.
GROUP_HISTORY_SAMPLES = 1 << 22
# Filters kept open between calls: an array needs one for its groups and one for the last group.
IDLE_FILTERS = 4

_idle: dict[object, Engine] = {}


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


Foreign = TypeVar("Foreign", bound=SupportsDLPack)


class FilterOptions(StreamOptions, total=False):
    axis: int
    zero_phase: bool
    pad: Pad
    decimate: int
    tune: float
    engine: EngineName
    gpu: int | str | None
    threads: int


@functools.lru_cache(IDLE_FILTERS)
def _cached_plan(settings: Settings, taps: FrozenTaps, dtype: str) -> Plan:
    """Designing the stages can take longer than a GPU takes to run them."""
    return make_plan(settings, taps.array, dtype)


def release() -> None:
    """Frees the threads and memory, a GPU's too, that filter() keeps for its next call."""
    _idle.clear()
    _cached_plan.cache_clear()


os.register_at_fork(after_in_child=release)


@contextmanager
def _cached_engine(settings: Settings, taps: Array, *shape: Any) -> Iterator[Engine]:
    """An engine, new or reused, at the start of a stream. The caller has it exclusively."""
    key = (settings, FrozenTaps.of(taps), shape)
    engine = _idle.pop(key, None) or Engine(settings, taps, *shape)
    try:
        yield engine
        engine.restart()
    except BaseException:
        engine.close()
        raise
    _idle[key] = engine
    for oldest in list(_idle)[:-IDLE_FILTERS]:
        _idle.pop(oldest, None)


def _filter_with(engine: Engine, place: Host, rows: Any, out: Any) -> None:
    """The library needs room for a span's largest possible output, which is more than `out` has
    left near its end. So the last frames go through a small temporary array."""
    x, length = place.readable(rows), out.shape[1]
    bulk = engine.frames_that_fit(x.frames - 1, length)
    bulk = bulk if bulk > engine.info.tap_count else 0
    done = engine.feed(c.Span(), x, range(bulk), place.room(out)).frames if bulk else 0

    frames = length - done + engine.max_output(x.frames - bulk)
    tail = place.empty_rows(engine.channels, frames, engine.dtype, engine.prefers_interleaved)
    room = place.room(tail)
    more = engine.feed(c.Span(index=bulk), x, range(bulk, x.frames), room).frames
    more += engine.step(None, room, more).frames
    assert done + more == length
    out[:, done:] = tail[:, :more]


def largest_group(history_samples: int) -> int:
    return min(max(GROUP_HISTORY_SAMPLES // history_samples, 1), c.MAX_CHANNELS)


def filter_group(
    settings: Settings, taps: Array, place: Host, rows: Any, out: Any, dtype: str, job_frames: int
) -> None:
    """Fills `out`. `job_frames` counts every group's frames, for the choice of CPU or GPU."""
    with _cached_engine(settings, taps, dtype, rows.shape[0], place.gpu, job_frames) as engine:
        _filter_with(engine, place, rows, out)


def _group_rows(plan: Plan, taps: Array, rows: int) -> int:
    """How many rows to filter at once, if they are not summed."""
    history = sum(stage.taps.shape[-1] // stage.phases for stage in plan.stages)
    most = min(largest_group(history), c.MAX_STREAM_CHANNELS // subband_count(plan))
    # Groups of whole epochs have the same taps, so that one filter serves them all.
    unit = len(taps) if taps.ndim == 2 and len(taps) <= most else 1
    return unit * math.ceil(rows // unit / math.ceil(rows // unit / (most // unit)))


def _filter_rows(
    settings: Settings, taps: Array, plan: Plan, place: Host, rows: Any, dtype: str, channels: int
) -> Any:
    """Gives a row for each sub-band of each row, or of each sum of `channels` rows."""
    count, frames = rows.shape
    summed, subbands = channels if settings.stages.sum else 1, subband_count(plan)
    shape = count // summed * subbands, plan.frames(frames)
    if not math.prod(shape):
        return place.empty(shape, plan.dtype.name)
    group = summed if settings.stages.sum else _group_rows(plan, taps, count)
    groups = math.ceil(count / group)
    memory = place.memory(rows) if groups == 1 else None
    interleaved = settings.stages.channelizer or (memory and not memory.plane_bytes)
    out = place.empty_rows(*shape, plan.dtype.name, groups == 1 and bool(interleaved))
    for first in range(0, count, group):
        stop = min(first + group, count)
        own_taps = taps_of_rows(taps, first, stop)
        room = out[first // summed * subbands : stop // summed * subbands]
        filter_group(settings, own_taps, place, rows[first:stop], room, dtype, frames * groups)
    return out


def _read_options(
    shape: Sequence[int], axis: int, rate: float | None, decimate: int, options: StreamOptions
) -> tuple[Array, Stages, int]:
    """The taps, the stages after them, and how many channels an array of that shape has."""
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"an array of shape {tuple(shape)} has no axis {axis}")
    others = [length for number, length in enumerate(shape) if number != axis % len(shape)]
    table, time_is_last = options.get("channel_taps"), axis in (-1, len(shape) - 1)
    if table is not None and not is_file(table) and not time_is_last:
        options = {**options, "channel_taps": load_table(table).T}
    taps, stages = taps_and_stages(rate, decimate, options)
    layout = "(channels, taps)" if time_is_last else "(taps, channels)"
    return taps, stages, check_channels(taps, stages, others, layout)


@overload
def filter(
    array: np.ndarray[Any, Any] | Sequence[Any],
    rate: float | None = ...,
    **options: Unpack[FilterOptions],
) -> Array: ...
@overload
def filter(
    array: Foreign, rate: float | None = ..., **options: Unpack[FilterOptions]
) -> Foreign: ...
def filter(
    array: Any,
    rate: float | None = None,
    *,
    axis: int = -1,
    zero_phase: bool = True,
    pad: Pad = "reflect",
    decimate: int = 1,
    tune: float = 0.0,
    engine: EngineName = "auto",
    gpu: int | str | None = None,
    threads: int = 0,
    **options: Unpack[StreamOptions],
) -> Any:
    """Filters along one axis, by default as MNE-Python does, and returns a new array.

    `options` are those of design(), such as notch=50 or bandpass=(1, 40), and Filter's for rates
    and channels, such as out_rate=48_000 or channelize=1024. `tune` is the frequency that is moved
    to 0 Hz first. The result has the input's precision, and is of its library and on its device: a
    CuPy or PyTorch array on a GPU is filtered where it is.

    Channels are on the last axis that is not `axis`, and `sum` removes that one. An array of
    `channel_taps` is laid out like the data: (channels, taps) if `axis` is the last, and otherwise
    (taps, channels). `channelize` puts sub-bands in the place of `axis` and time last, as
    scipy.signal.stft() does. plan() gives the result's rate and frequencies.
    """
    place, array, dtype = place_of(array)
    taps, stages, channels = _read_options(array.shape, axis, rate, decimate, options)
    settings = Settings(rate, decimate, tune, zero_phase, pad, engine, gpu, threads, stages=stages)
    plan = _cached_plan(settings, FrozenTaps.of(taps), dtype)
    with place.current():
        moved = place.xp.moveaxis(array, axis, -1)
        *others, frames = moved.shape
        rows = moved.reshape(math.prod(others), frames)
        out = _filter_rows(settings, taps, plan, place, rows, dtype, channels)
        out = out.reshape(*stages.output_axes(others, subband_count(plan)), out.shape[1])
        # The sub-bands, or else time, go back to `axis`, which moves up if a sum was before it.
        source = out.ndim - (2 if stages.channelizer else 1)
        return place.wrap(place.xp.moveaxis(out, source, min(axis % array.ndim, source)))


def plan(
    array: Any,
    rate: float | None = None,
    *,
    axis: int = -1,
    zero_phase: bool = True,
    pad: Pad = "reflect",
    decimate: int = 1,
    tune: float = 0.0,
    engine: EngineName = "auto",
    gpu: int | str | None = None,
    threads: int = 0,
    **options: Unpack[StreamOptions],
) -> Plan:
    """What filter() would compute, given the same arguments. The array may have no samples."""
    _, array, dtype = place_of(array)
    taps, stages, _ = _read_options(array.shape, axis, rate, decimate, options)
    settings = Settings(rate, decimate, tune, zero_phase, pad, engine, gpu, threads, stages=stages)
    return make_plan(settings, taps, dtype)
