# SPDX-License-Identifier: MIT
"""Block, the Python form of a span."""

from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

from numpy.typing import NDArray

from ._library import Span, choose, lib, whole

Array = NDArray[Any]


def cause_name(cause: int) -> str:
    return str(lib.dmaring_cause_name(cause).decode())


_names = takewhile(lambda name: name != "unknown", map(cause_name, count()))
CAUSES = {name: cause for cause, name in enumerate(_names)}


@dataclass(frozen=True, eq=False)
class Block:
    """Frames [index - lost, index) are lost, and those from `index` on are in `data`.

    Either part may be empty. Each block of a stream starts where the one before it ended.
    """

    data: Array
    """Of shape (channels, frames). The caller owns it."""
    index: int
    lost: int = 0
    exact: bool = True
    """If False, more may be lost than `lost` says, even if that is 0."""
    cause: str | None = None
    time_index: int = 0
    """The frame that the two times belong to."""
    monotonic_ns: int | None = None
    wall_ns: int | None = None
    shift_hz: float = 0.0
    """Add this to the source's frequency, in case its sender or recording was retuned."""
    sliced: bool = False
    """It is of a slice, so its stream goes on beyond the first and the last Block."""
    bits: int = 0
    """Of raw words that their samples do not fill: a sample has that many, from bit `shift` up."""
    shift: int = 0

    @property
    def quiet(self) -> bool:
        """Its gap is no fault: a trigger left those frames out."""
        return self.cause == "quiet" and self.exact and self.lost > 0

    @property
    def frames(self) -> int:
        return int(self.data.shape[1])


def block_of(span: Span, data: Array, sliced: bool = False) -> Block:
    return Block(
        data,
        span.index,
        span.lost,
        not span.inexact,
        cause_name(span.cause) if span.cause else None,
        span.time_index,
        span.time_ns or None,
        span.wall_ns or None,
        span.shift_hz,
        sliced,
    )


def span_of(block: Block) -> Span:
    """Converts everything except the frames."""
    return Span(
        index=whole("index", block.index, bits=64),
        lost=whole("lost", block.lost, bits=64),
        inexact=not block.exact,
        cause=choose("cause", block.cause, CAUSES) if block.cause else 0,
        time_index=block.time_index,
        time_ns=block.monotonic_ns or 0,
        wall_ns=block.wall_ns or 0,
        shift_hz=block.shift_hz,
    )
