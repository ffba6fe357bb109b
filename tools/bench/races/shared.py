# SPDX-License-Identifier: MIT
"""Several processes on one GPU, each with the job of `host`, against one of them alone."""

import multiprocessing
import time
from contextlib import ExitStack
from multiprocessing.connection import Connection
from typing import Any

from ..cuda import gpu
from ..ours import HostJob
from ..race import Candidate, Options, Race, Result, Wrong, event
from ..reference import TAPS, lowpass, noise

PROCESSES = 8
TURN_S = 0.25
HEAD_START_S = 0.01


def serve(options: Options, seed: int, frames: int, pipe: "Connection[Any, Any]") -> None:
    """Filters from each start that it is sent, and checks the last output when told to."""
    race = Race(options, Result(""))
    with race.guard("worker"), race.cleanup:
        job = HostJob(race, noise("ci16_le", seed=seed), frames, [lowpass()], "gpu")
        job.check(job.run)
        while True:
            job.rooms.fill(float("nan"))
            pipe.send(None)
            start = pipe.recv()
            time.sleep(max(start - time.monotonic(), 0))
            runs = 0
            while not runs or time.monotonic() < start + TURN_S:
                job.run()
                runs += 1
            pipe.send((runs, time.monotonic()))
            pipe.recv()
            # The first outputs depend on the run before.
            job.references[0].check(job.outputs[0], first=TAPS)
    pipe.send(Wrong(f"process {seed}: {race.result.failed or race.result.skipped}"))


def hear(pipes: "list[Connection[Any, Any]]") -> list[Any]:
    answers = [pipe.recv() for pipe in pipes]
    for answer in answers:
        if isinstance(answer, Wrong):
            raise answer
    return answers


def tell(pipes: "list[Connection[Any, Any]]", message: object) -> None:
    for pipe in pipes:
        pipe.send(message)


def together(pipes: "list[Connection[Any, Any]]", frames: int) -> Candidate:
    def run() -> float:
        start = time.monotonic() + HEAD_START_S
        tell(pipes, start)
        runs, ends = zip(*hear(pipes), strict=True)
        tell(pipes, "check")
        hear(pipes)
        return float((max(ends) - start) / sum(runs))

    # Every run is checked.
    return Candidate(run, lambda: None, frames)


@event("shared", "Eight processes at once, each as `host`", {"one-process": 0.8}, place=70)
def shared(race: Race) -> None:
    gpu()
    frames, context = race.size(1 << 24), multiprocessing.get_context("spawn")
    pipes: list[Connection[Any, Any]] = []
    endings = race.cleanup.enter_context(ExitStack())
    for seed in range(PROCESSES):
        pipe, workers_end = context.Pipe()
        worker = context.Process(target=serve, args=(race.options, seed, frames, workers_end))
        worker.start()
        workers_end.close()
        endings.callback(pipe.close)
        endings.callback(worker.join)
        race.cleanup.callback(worker.kill)
        pipes.append(pipe)
    hear(pipes)
    race.enter("dmaring", lambda: together(pipes, frames))
    race.enter("one-process", lambda: together(pipes[:1], frames))
    race.compete(rounds=3 if race.options.quick else 5)
