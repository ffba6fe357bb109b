# SPDX-License-Identifier: MIT
"""--engine auto on long jobs, beside both engines. It should be within 10% of the faster."""

import functools
from dataclasses import replace

from ..cuda import gpu
from ..ours import HostJob
from ..race import Candidate, Race, register
from ..reference import Reference, noise
from . import host, python

ENGINES = {"dmaring": "auto", "dmaring-on-cpu": "cpu", "dmaring-on-gpu": "gpu"}
TARGETS = {"dmaring-on-cpu": 0.9, "dmaring-on-gpu": 0.9}
OUTPUTS = 16


@register("auto-float64", "`--engine auto`, all cores: as `python-gpu`", TARGETS, order=63)
def float64(race: Race) -> None:
    gpu()
    recording = python.Recording(race, race.size(300_000, unit=10_000))
    for key, engine in ENGINES.items():
        race.add(key, functools.partial(recording.ours, engine=engine))
    race.measure()


@register("auto-bank", "`--engine auto`, all cores: as `bank`, 16 outputs by 16", TARGETS, order=64)
def bank(race: Race) -> None:
    frames, input, filters = (
        host.job_samples(race) // 4,
        noise("ci16_le"),
        host.tuned_filters(OUTPUTS),
    )
    references = [Reference(input, frames, filter) for filter in filters]

    def candidate(engine: str) -> Candidate:
        job = HostJob(race, input, frames, filters, engine, references=references)
        return replace(job.ours(), note=f"on the {job.bank.status().engine.decode().upper()}")

    for key, engine in ENGINES.items():
        race.add(key, functools.partial(candidate, engine))
    race.measure()
