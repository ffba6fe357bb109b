# SPDX-License-Identifier: MIT
"""The totals and the gaps of a stream."""

from dataclasses import dataclass
from typing import Any

from . import _library as c
from ._block import cause_name


@dataclass(frozen=True)
class Gap:
    index: int
    length: int
    exact: bool
    cause: str


@dataclass(frozen=True)
class Account:
    """A stream so far: delivered + lost + quiet is all that it has produced since `first_index`."""

    first_index: int
    delivered: int
    lost: int
    exact: bool
    gaps: tuple[Gap, ...]
    earlier_gaps: int
    """How many gaps of a long, live stream came before those listed."""
    shortfall: int = 0
    """An estimate of undetected loss: the frames it is behind its rate. Not part of `lost`."""
    quiet: int = 0
    """The frames that a trigger left out. They are in neither `lost` nor `gaps`."""


def account_of(now: Any, shortfall: int = 0) -> Account:
    gaps = tuple(
        Gap(gap.index, gap.length, not gap.inexact, cause_name(gap.cause))
        for gap in (now.gaps[: now.gap_count] if now.gap_count else ())
        if gap.inexact or gap.cause != c.CAUSE_QUIET
    )
    earlier = now.earlier_gaps + now.gap_count - now.quiet_gaps - len(gaps)
    lost, exact = now.lost - now.quiet, not now.inexact
    return Account(now.first_index, now.delivered, lost, exact, gaps, earlier, shortfall, now.quiet)
