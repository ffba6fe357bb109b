# SPDX-License-Identifier: MIT
"""What an armed trigger costs while a live stream is quiet."""

import json
import statistics
from functools import partial

from ..formatting import figure
from ..race import Candidate, Race, Wrong, register
from .capture import cpu_seconds

RATE_HZ = 12_000_000
# Its power is -7.8 dBFS. The ring outlasts a stall of 0.35 s.
SOURCE = f"sim:noise --format ci16_le --rate {RATE_HZ} --ring 16MiB"
ARMED = "out.sigmf-data --trigger -3 --pre 100ms --post 100ms"
# Noise can make a difference negative, and results must be positive.
LEAST_S = 1e-6


def capture(race: Race, frames: int, output: str, kept: str) -> Candidate:
    """Every frame must be counted as `kept` in the output's report."""
    folder = race.folder()
    line = f"capture {SOURCE} --count {frames} {output} --report report.json"

    def run() -> float:
        seconds = cpu_seconds(race, folder, line)
        counted = json.loads((folder / "report.json").read_text())["outputs"][0][kept]
        if counted != frames:
            raise Wrong(f"{counted} of {frames} samples are {kept}")
        return seconds / (frames / RATE_HZ)

    return Candidate(run, run, None)


@register(
    "trigger",
    "CPU time for each second of live `ci16` (12 MS/s), armed and quiet, less a copy to /dev/null",
    targets={"dmaring": 0.03},
    unit="s",
    order=70,
)
def trigger(race: Race) -> None:
    frames = race.size(RATE_HZ, RATE_HZ // 2)
    outputs = {
        "armed": (ARMED, "quiet"),
        "copy-to-null": ("/dev/null --force", "delivered"),
        "copy-to-file": ("out.sigmf-data", "delivered"),
    }
    for key, (output, kept) in outputs.items():
        race.add(key, partial(capture, race, frames, output, kept))
    race.measure(rounds=5)
    if race.result.failed:
        return
    # Only the difference has a target, and a ratio to it would mean nothing. So these are notes.
    rounds = {key: race.result.rounds.pop(key) for key in outputs}
    for key, seconds in rounds.items():
        race.result.notes[key] = f"{figure(statistics.median(seconds), 's')} in all"
    pairs = zip(rounds["armed"], rounds["copy-to-null"], strict=False)
    race.result.rounds["dmaring"] = [max(armed - copy, LEAST_S) for armed, copy in pairs]
