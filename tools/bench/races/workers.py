# SPDX-License-Identifier: MIT
"""One recording, shared by slices among processes of the plain command."""

import json
import os
import subprocess
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..race import Candidate, Race, Skip, Wrong, register
from ..reference import Reference, lowpass, noise

WORKERS = 8
# Little is written. With longer taps, start-up would take a sixth of each worker's time.
TAPS, DECIMATION = 4097, 61


def cpus_by_core() -> list[int]:
    """The CPUs that we may use, with one of each physical core before any second one."""
    seen: Counter[str] = Counter()
    turns = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        core = siblings.read_text() if siblings.exists() else str(cpu)
        turns[cpu] = seen[core]
        seen[core] += 1
    return sorted(turns, key=lambda cpu: turns[cpu])


def share(race: Race, folder: Path, job: Reference, workers: int) -> Candidate:
    """Each worker is bound to one CPU, or a lone one would read on a second while it filters."""
    cpus = cpus_by_core()
    command, slices = str(race.options.command), race.folder(room_in_memory=16 * job.length)
    line = [command, "filter", str(folder / "long.sigmf-data"), f"--taps={folder / 'taps.npy'}"]
    line += [f"--decimate={DECIMATION}", "--engine=cpu", "--threads=1"]

    def slice_of(worker: int) -> list[str]:
        start, end = (job.frames * k // workers for k in (worker, worker + 1))
        where = [f"--start={start}", f"--count={end - start}"] if workers > 1 else []
        return [
            "taskset",
            "-c",
            str(cpus[worker]),
            *line,
            *where,
            str(slices / f"{worker}.sigmf-data"),
        ]

    def run() -> float:
        for path in slices.iterdir():
            path.unlink()
        began = time.perf_counter()
        with ExitStack() as stack:
            processes = [
                stack.enter_context(subprocess.Popen(slice_of(n), stderr=subprocess.PIPE))
                for n in range(workers)
            ]
            for process in processes:
                said = process.communicate()[1].decode().strip()
                if process.returncode:
                    raise Wrong(f"a worker exited with {process.returncode}: {said}")
        return time.perf_counter() - began

    def check() -> None:
        run()
        joined = subprocess.run([command, "filter", str(slices), "-"], capture_output=True)
        if joined.returncode:
            raise Wrong(f"the slices do not join: {joined.stderr.decode().strip()}")
        job.check(np.frombuffer(joined.stdout, np.complex64)[:, None])

    return Candidate(run, check, job.frames, "with start-up")


@register(
    "workers",
    "Eight one-core commands share a `ci16` file by slices: 4,097 taps, decimated by 61",
    {"one-worker": 6},
    order=62,
)
def workers(race: Race, count: int = WORKERS) -> None:
    cores = len(os.sched_getaffinity(0))
    if cores < count:
        raise Skip(f"{count} workers need {count} cores, and there are {cores}")
    input, filter = noise("ci16_le"), lowpass(TAPS, DECIMATION)
    frames = race.size(1 << 30, 1 << 26)
    folder, period = race.folder(room_in_memory=4 * frames), input.period()
    with (folder / "long.sigmf-data").open("wb") as file:
        for at in range(0, frames, len(period)):
            file.write(period[: frames - at].data)
    meta = {
        "global": {"core:datatype": input.format, "core:version": "1.2.0"},
        "captures": [{"core:sample_start": 0}],
        "annotations": [],
    }
    (folder / "long.sigmf-meta").write_text(json.dumps(meta))
    np.save(folder / "taps.npy", filter.taps)
    job = Reference(input, frames, filter)
    race.add("dmaring", lambda: share(race, folder, job, count))
    race.add("one-worker", lambda: share(race, folder, job, 1))
    race.measure(rounds=3)
