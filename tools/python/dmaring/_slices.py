# SPDX-License-Identifier: MIT
"""Cuts a filter's output to the frames whose own time lies in its source's slice."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ._block import Block
from ._source import Source


def widened(source: Source) -> Iterator[Block]:
    """The Blocks of a slice that is read with its margins, which a filter may take as a whole."""
    return (replace(block, sliced=False) for block in source)


def warn_of_edges(infos: Iterable[Any]) -> None:
    """For filters that are given a slice without its margins."""
    if any(info.reach or info.frames_after for info in infos):
        warnings.warn(
            "these Blocks are a slice without the frames around it, so the filter pads its edges,"
            " which then differ from the whole stream's output. Give the Source itself to run(),"
            " or for a chain of filters use capture() with after=",
            RuntimeWarning,
            stacklevel=3,
        )


class Trimmer:
    """For one output. `info` is its filter's, which tells the source what to read around it."""

    def __init__(self, source: Source, info: Any) -> None:
        source._widen(info.frames_before, info.frames_after)
        self._source, self._up, self._down = source, info.up, info.down
        self._in_inexact_gap = False

    def __call__(self, block: Block) -> Block:
        own = self._source.slice
        if own is None:
            return replace(block, sliced=True)
        first, end = (-(-index * self._up // self._down) for index in (own.start, own.stop))

        def clamp(index: int) -> int:
            return int(min(max(index, first), end))

        index = clamp(block.index)
        lost = index - clamp(block.index - block.lost)
        keeps_gap = lost > 0 if block.lost else first <= block.index < end
        # Of a long gap that comes in several blocks, only the first says that it is inexact.
        exact = block.exact and not (self._in_inexact_gap and block.lost and not block.quiet)
        self._in_inexact_gap = not (exact or keeps_gap or block.frames)
        at = min(max(index - block.index, 0), block.frames)
        return replace(
            block,
            data=block.data[:, at : at + clamp(block.index + block.frames) - index],
            index=index,
            lost=lost,
            exact=exact or not keeps_gap,
            cause=block.cause if keeps_gap else None,
            sliced=True,
        )
