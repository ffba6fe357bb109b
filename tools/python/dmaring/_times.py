# SPDX-License-Identifier: MIT
"""Counts of samples, lengths of time and dates, in the forms that users give them."""

import contextlib
import ctypes
import datetime
import re
from typing import Any

import numpy as np

from ._library import check, lib, whole

CountOrTime = int | str | datetime.timedelta | np.timedelta64
Date = str | datetime.datetime | np.datetime64

SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}


def count_or_seconds(name: str, given: Any, least: int, or_else: str = "") -> tuple[int, float]:
    """The other of the two is 0. A float is refused, since it could be either."""
    time = isinstance(given, str) and re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([a-z]+)", given)
    if time and time[2] in SECONDS:
        return 0, float(time[1]) * SECONDS[time[2]]
    if isinstance(given, datetime.timedelta):
        return 0, given.total_seconds()
    if isinstance(given, np.timedelta64) and np.datetime_data(given.dtype)[0] != "generic":
        return 0, float(given / np.timedelta64(1, "s"))
    if isinstance(given, int | np.integer) and not isinstance(given, bool):
        return whole(name, int(given), least, bits=64), 0.0
    raise (ValueError if isinstance(given, str) else TypeError)(
        f"{name} must be a whole number of samples, a timedelta,{or_else} or a time with its unit"
        f" ({', '.join(SECONDS)}) such as '0.5s', not {given!r}"
    )


def seconds_of(name: str, given: Any) -> float:
    """For a length that is never a count, so that a plain number is in seconds."""
    if isinstance(given, int | float | np.number) and not isinstance(given, np.timedelta64):
        return float(given)
    with contextlib.suppress(ValueError, TypeError):
        return count_or_seconds(name, given, 0)[1]
    raise (ValueError if isinstance(given, str) else TypeError)(
        f"{name} must be seconds, a timedelta, or a time with its unit"
        f" ({', '.join(SECONDS)}) such as '10ms', not {given!r}"
    )


def is_date(given: Any) -> bool:
    return isinstance(given, datetime.datetime | np.datetime64) or (
        isinstance(given, str) and bool(re.match(r"\d{4}-", given))
    )


def wall_ns_of(date: Date) -> int:
    """Nanoseconds since 1970. NumPy's dates are in UTC, and the others must have a zone."""
    if isinstance(date, np.datetime64):
        # NumPy wraps what nanoseconds cannot hold. NaT is the least of all.
        if not 0 <= date.astype("datetime64[Y]").astype(np.int64) < 2262 - 1970:
            raise ValueError(f"a date must be from 1970 to 2261, not {date}")
        date = f"{date.astype('datetime64[ns]')}Z"
    wall_ns = ctypes.c_uint64()
    check(lib.dmaring_time_parse(str(date).encode(), wall_ns))
    # To the library, 0 means that there is none.
    return max(wall_ns.value, 1)
