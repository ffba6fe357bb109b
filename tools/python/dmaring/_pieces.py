# SPDX-License-Identifier: MIT
"""The pieces that a stream is given in, and that its outputs are returned in."""

import math
from dataclasses import dataclass
from typing import Any

from . import _library as c
from ._block import Block, block_of, span_of
from ._places import Host, place_of
from ._source import Source
from ._stages import Stages


@dataclass(frozen=True)
class Layout:
    """The shape, type and device that all the pieces of a stream must share."""

    channel_shape: tuple[int, ...]
    dtype: str
    gpu: int | None

    def __str__(self) -> str:
        shape = ", ".join([*map(str, self.channel_shape), "frames"])
        return f"{self.dtype} of shape ({shape})" + (f" on GPU {self.gpu}" * (self.gpu is not None))

    @staticmethod
    def of_source(source: Source) -> "Layout":
        return take_piece(Block(source._no_frames(), 0), 0, True)[3]

    def result(
        self, stages: Stages, place: Host, room: Any, out: c.Span, as_block: bool, sliced: bool
    ) -> Any:
        """The frames of `out`, which are in `room`, as a Block or in the shape of the pieces."""
        rows, others = room[:, : out.frames], self.channel_shape
        if as_block:
            return block_of(out, place.wrap(rows), sliced)
        subbands = rows.shape[0] // (1 if stages.sum else math.prod(others))
        return place.wrap(rows.reshape(*stages.output_axes(others, subbands), out.frames))


def is_slice(pieces: object) -> bool:
    return isinstance(pieces, Source) and pieces._is_slice


def take_piece(piece: Any, index: int, follows_block: bool) -> tuple[c.Span, Host, Any, Layout]:
    """Its span, without the frames, and where and what those are. An array starts at `index`."""
    is_block = isinstance(piece, Block)
    span = span_of(piece) if is_block else c.Span(index=index)
    place, array, dtype = place_of(piece.data if is_block else piece)
    if is_block and array.ndim != 2:
        raise ValueError(
            f"a block's data must be of shape (channels, frames), not {tuple(array.shape)}."
            " Open a source of I and Q without raw=True"
        )
    if follows_block and not is_block and index:
        raise TypeError("a stream of blocks must go on in blocks, which can carry its gaps")
    return span, place, array, Layout(tuple(array.shape[:-1]), dtype, place.gpu)
