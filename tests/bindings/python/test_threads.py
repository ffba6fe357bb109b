# SPDX-License-Identifier: MIT
"""Workers do not each take every core, and what a forked worker can use."""

import multiprocessing
import os
import subprocess

import dmaring as package
import numpy as np
import pytest

from support.command import write_sigmf

CPUS = sorted(os.sched_getaffinity(0))
MOST_FILTERING, MOST_READING = 16, 12
# Wide frames make blocks large enough for a read to be shared among threads.
CHANNELS = 256
TAPS = np.ones(4097)
# Threads of the command that neither filter nor read: the writer.
OTHERS = 1

# The CPUs allowed, OMP_NUM_THREADS, the threads asked for, and how many filter and read.
CASES = [
    (1, None, 0, 1, 1),
    (2, None, 0, 2, 2),
    (1, "2", 0, 1, 1),
    (2, "1", 0, 1, 1),
    (2, "1,2", 0, 1, 1),
    (2, "2,1", 0, 2, 2),
    (2, "4,2", 0, 2, 2),
    (8, "4,2", 0, 4, 4),
    (2, "", 0, 2, 2),
    (2, "junk", 0, 2, 2),
    (2, "0", 0, 2, 2),
    (17, None, 0, MOST_FILTERING, MOST_READING),
    (2, "2", 1, 1, 1),
    (2, "1", 2, 2, 2),
    (1, "1", 3, 3, 1),  # a source never takes more than its CPUs
]


@pytest.fixture(params=CASES, ids=lambda case: "cpus={},omp={},threads={}".format(*case))
def case(request, monkeypatch):
    """Limits this thread and all that it starts. Gives the case's last three numbers."""
    cpus, omp, *numbers = request.param
    if cpus > len(CPUS):
        pytest.skip(f"there are fewer than {cpus} CPUs")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    if omp is not None:
        monkeypatch.setenv("OMP_NUM_THREADS", omp)
    os.sched_setaffinity(0, CPUS[:cpus])
    yield numbers
    os.sched_setaffinity(0, CPUS)


@pytest.fixture
def long(plain):
    """A sparse recording, far longer than any buffer, so that no thread ends while we count."""
    write_sigmf("long", np.empty(0), "rf32_le", sample_rate=1000, num_channels=CHANNELS)
    os.truncate("long.sigmf-data", 1 << 30)
    return "long.sigmf-data"


def threads_of(process="self"):
    return set(os.listdir(f"/proc/{process}/task"))


def test_the_commands_threads(plain, long, case):
    asked, filtering, reading = case
    np.savetxt("taps", TAPS)
    line = f"filter {long} - --taps taps --engine cpu" + (f" --threads {asked}" if asked else "")
    with plain.start(line, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(1), process.stderr.read()
        count = len(threads_of(process.pid))
        process.kill()
    assert count == filtering + reading + OTHERS


def test_a_filters_threads(case):
    asked, filtering, _ = case
    package.release()
    before = threads_of()
    package.filter(np.ones(100), taps=[1, 2, 1], engine="cpu", threads=asked)
    started = threads_of() - before
    package.release()
    assert 1 + len(started) == filtering


def test_a_sources_threads(long, case):
    asked, _, reading = case
    before = threads_of()
    with package.open(long, block_frames=2048, threads=asked) as source:
        source.read()
        assert 1 + len(threads_of() - before) == reading


@pytest.mark.parametrize("case", CASES[-3:], indirect=True, ids=str)
def test_a_captures_threads(long, case):
    asked, filtering, reading = case
    before = threads_of()

    def count(block):
        raise StopIteration(len(threads_of() - before))

    with pytest.raises(StopIteration) as counted:
        package.capture(long, package.Output(count, taps=TAPS), engine="cpu", threads=asked)
    assert counted.value.value == filtering + reading + 1  # and one that calls count()


def test_a_forked_child_cannot_use_a_filter_that_has_run_but_can_open_others():
    x = np.random.default_rng(0).standard_normal((4, 50_000))
    how = {"lowpass": 40, "engine": "cpu", "threads": 2}
    used, unused = package.Filter(1000, **how), package.Filter(1000, **how)
    first, cached = used.process(x), package.filter(x, 1000, **how)

    def child():
        with pytest.raises(ValueError, match=r"opened before fork\(\)"):
            used.process(x)
        used.close()
        assert np.array_equal(unused.process(x), first)
        assert np.array_equal(package.filter(x, 1000, **how), cached)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0
    unused.process(x)
    assert np.array_equal(used.process(x), unused.process(x))
