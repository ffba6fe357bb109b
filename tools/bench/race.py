# SPDX-License-Identifier: MIT
"""A race is one benchmark: several candidates do the same job, are checked, and are timed in turn.

To add one, put a file in races/:

    @register("name", "The job, in words", targets={"peer": 2.0})
    def run(race: Race) -> None:
        race.add("dmaring", lambda: Candidate(run=..., check=..., samples=...))
        race.add("peer", lambda: ...)
        race.measure()
"""

import functools
import math
import os
import shutil
import statistics
import time
import timeit
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import clocks

# One timing repeats a short job for this long, to hide timer overhead and a cold cache.
TIMING_S = 0.02
MIN_ROUNDS = 3
SHM = "/dev/shm"


def least_seconds(run: Callable[[], object]) -> float:
    """A quick timing, with which a peer chooses its settings."""
    return min(timeit.repeat(run, number=1, repeat=3))


class Skip(Exception):
    """Something that a race or a candidate needs is not on this machine."""


class Wrong(Exception):
    """An output failed its check."""


@dataclass(frozen=True)
class Options:
    build: Path
    quick: bool = False
    scale: float = 1.0
    gpu_launch_us: int = 0
    gnuradio: Path | None = None

    @property
    def command(self) -> Path:
        return self.build / "bin" / "dmaring"

    @property
    def rounds(self) -> int:
        return 5 if self.quick else 15

    @property
    def time_limit_s(self) -> float:
        """After MIN_ROUNDS, a candidate that has run for this long is timed no more."""
        return 0.5 if self.quick else 1.5


@dataclass
class Candidate:
    # Does the job once. Returns None to be timed, or the seconds that it measured itself.
    run: Callable[[], float | None]
    # Called before any timing. Does the job once, and raises Wrong unless the output is right.
    check: Callable[[], object]
    # Of one run, in all channels. With None the result is in seconds, not in samples a second.
    samples: int | None
    note: str = ""
    repeats: int = 1
    spent_s: float = 0.0

    def time_once(self) -> float:
        seconds, timing_began = 0.0, time.perf_counter()
        for _ in range(self.repeats):
            began = time.perf_counter()
            measured = self.run()
            seconds += time.perf_counter() - began if measured is None else measured
        self.spent_s += time.perf_counter() - timing_began
        seconds /= self.repeats
        return seconds if self.samples is None else self.samples / seconds

    def warm_up(self, timing_s: float = TIMING_S) -> None:
        self.time_once()
        self.repeats, self.spent_s = math.ceil(timing_s / self.spent_s), 0.0


@dataclass
class Result:
    """The measurements of a race. It is stored as JSON, under "details"."""

    job: str
    unit: str = "S/s"
    targets: dict[str, float] = field(default_factory=dict)
    rounds: dict[str, list[float]] = field(default_factory=dict)
    asides: list[str] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    cases: list[dict[str, Any]] = field(default_factory=list)
    machine: str = ""
    seconds: float = 0.0
    one_target_suffices: bool = False

    def median(self, key: str) -> float:
        return statistics.median(self.rounds[key])

    def medians(self) -> dict[str, float]:
        return {key: self.median(key) for key in self.rounds if key not in self.asides}


class Race:
    def __init__(self, options: Options, result: Result) -> None:
        self.options = options
        self.result = result
        self.cleanup = ExitStack()  # is closed when the race is over
        self.candidates: dict[str, Candidate] = {}

    def size(self, full: int, quick: int | None = None, unit: int = 1) -> int:
        """How much work to do in this run: a multiple of unit."""
        wanted = quick if quick and self.options.quick else full
        return max(int(wanted * self.options.scale) // unit, 1) * unit

    def folder(self, room_in_memory: int = 0) -> Path:
        """A new temporary folder, which is removed when the race is over.

        With `room_in_memory`, it is in /dev/shm if that has so many bytes free.
        """
        in_memory = os.access(SHM, os.W_OK) and 0 < room_in_memory <= shutil.disk_usage(SHM).free
        folder = TemporaryDirectory(prefix="dmaring-bench-", dir=SHM if in_memory else None)
        return Path(self.cleanup.enter_context(folder))

    @contextmanager
    def guard(self, key: str) -> Iterator[None]:
        """Records a skip or a failure under key, and carries on."""
        try:
            yield
        except Skip as reason:
            self.result.skipped[key] = str(reason)
        except Exception as error:
            if not isinstance(error, Wrong):
                traceback.print_exc()
            self.result.failed[key] = f"{type(error).__name__}: {error}"
            self.result.rounds.pop(key, None)
            self.candidates.pop(key, None)

    def add(self, key: str, make: Callable[[], Candidate], aside: bool = False) -> None:
        """Makes a candidate and checks it. With `aside`, it is left out of the headline medians."""
        with self.guard(key):
            candidate = make()
            candidate.check()
            self.candidates[key] = candidate
            if candidate.note:
                self.result.notes[key] = candidate.note
            if aside:
                self.result.asides.append(key)

    def measure(self, rounds: int | None = None) -> None:
        """Warms up the candidates, then times each once a round. The order rotates by round."""
        for key, candidate in list(self.candidates.items()):
            with self.guard(key):
                candidate.warm_up()
        readings = []
        for number in range(min(rounds or self.options.rounds, self.options.rounds)):
            order = list(self.candidates.items())
            first = number % max(len(order), 1)
            for key, candidate in order[first:] + order[:first]:
                if number < MIN_ROUNDS or candidate.spent_s < self.options.time_limit_s:
                    with self.guard(key):
                        value = candidate.time_once()
                        self.result.rounds.setdefault(key, []).append(value)
            readings.append(clocks.read())
        self.result.warnings += clocks.drift(readings, self.result.rounds, self.result.unit == "s")
        self.candidates.clear()


RaceFunction = Callable[..., None]


@dataclass(frozen=True)
class RaceSpec:
    name: str
    job: str
    function: Callable[[Race], None]
    unit: str
    targets: dict[str, float]
    order: int
    one_target_suffices: bool = False

    def blank_result(self) -> Result:
        return Result(
            self.job, self.unit, self.targets, one_target_suffices=self.one_target_suffices
        )

    def run(self, options: Options) -> Result:
        race, began = Race(options, self.blank_result()), time.perf_counter()
        with race.guard("race"), race.cleanup:
            self.function(race)
        race.result.machine = clocks.machine()
        race.result.seconds = time.perf_counter() - began
        return race.result


RACES: dict[str, RaceSpec] = {}


def register(
    name: str,
    job: str,
    targets: dict[str, float] | None = None,
    unit: str = "S/s",
    order: int = 80,
    one_target_suffices: bool = False,
    **arguments: Any,
) -> Callable[[RaceFunction], RaceFunction]:
    """Registers a race, whose function is called with `arguments`. Races run in ascending `order`.

    A target is the least ratio of dmaring's speed to that candidate's. For the unit "s", the
    target "dmaring" is the most seconds that it may take.
    """

    def decorator(function: RaceFunction) -> RaceFunction:
        run = functools.partial(function, **arguments)
        RACES[name] = RaceSpec(name, job, run, unit, targets or {}, order, one_target_suffices)
        return function

    return decorator
