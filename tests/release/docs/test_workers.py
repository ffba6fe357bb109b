# SPDX-License-Identifier: MIT
"""The examples of docs/workers.md give what a single run gives."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import mne
import numpy as np
import pytest

from pages import run_by
from sandbox import script
from support.command import read_meta, write_sigmf
from support.paths import recording
from support.process import need_packages
from support.recordings import NB_IOT, nb_iot
from support.reference import assert_within_bound, rms, share_of_bound

RATE_HZ, TUNE_HZ, DECIMATION = 640_000, -108_300, 8
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    # These would look for X displays and graphics cards.
    "HWLOC_COMPONENTS": "-gl,-opencl",
}


@pytest.fixture
def sandbox(sandbox, plain, monkeypatch):
    """As the working directory, with the tests' Python as `python`."""
    monkeypatch.chdir(sandbox.folder)
    sandbox.environment["PATH"] = f"{Path(sys.executable).parent}:{sandbox.environment['PATH']}"
    return sandbox


def only_loopback():
    """A command that runs another in a network namespace of its own.

    Open MPI 4's mpirun listens on every address, whichever interfaces its options name.
    """
    for command in "unshare --net", "unshare --net --map-root-user":
        if not subprocess.run([*command.split(), "true"], capture_output=True).returncode:
            return command
    pytest.skip("unshare --net is not allowed here, and mpirun would listen beyond loopback")


def make_up_recording(frames, rate_hz):
    words = np.random.default_rng(0).integers(-8000, 8000, 2 * frames, np.int16)
    write_sigmf("long", words, "ci16_le", sample_rate=rate_hz)
    return (words / 32768).view(complex)[:, None]


def check_joined(plain, x, slices, rate_hz=RATE_HZ, tune_hz=TUNE_HZ):
    assert len(list(Path("slices").glob("*.sigmf-data"))) == slices
    tune = f"--tune {tune_hz}" if tune_hz else ""
    plain(f"filter long.sigmf-data single.sigmf-data {tune} --decimate {DECIMATION}")
    joined, single = (np.fromfile(f"{n}.sigmf-data", "<c8")[:, None] for n in ("joined", "single"))
    taps = plain.design(f"--rate {rate_hz} --decimate {DECIMATION}")
    assert share_of_bound(joined, single, x, taps) <= 1
    assert_within_bound(joined, x, taps, DECIMATION, tune_hz, rate_hz)
    captures = read_meta("joined")["captures"]
    assert captures[0] == read_meta("single")["captures"][0]
    assert all(each["core:global_index"] == each["core:sample_start"] for each in captures)


@pytest.mark.parametrize("source", ["made-up", "NB-IoT"])
def test_four_mpi_ranks(sandbox, plain, source):
    if source == "NB-IoT":
        x = nb_iot()
        for part in "data", "meta":
            os.symlink(recording(f"{NB_IOT}-{part}"), f"long.sigmf-{part}")
    else:
        x = make_up_recording(200_003, RATE_HZ)
    need_packages("the tests of MPI", "openmpi-bin", "iproute2")
    work, launch, join = run_by("test_four_mpi_ranks")
    Path("work.py").write_text(work.text)
    sandbox.environment |= OPEN_MPI
    inside = f"ip link set lo up\n{script(launch)}"
    sandbox.shell(f"{only_loopback()} bash -ec {shlex.quote(inside)}")
    sandbox.run(join)
    check_joined(plain, x, 4)


def test_dask(sandbox, plain):
    """Its default scheduler is a pool of threads, and opens no socket."""
    x = make_up_recording(200_003, RATE_HZ)
    work, launch, join = run_by("test_dask")
    Path("work.py").write_text(work.text)
    sandbox.run(launch)
    sandbox.run(join)
    check_joined(plain, x, 16)


def test_gnu_parallel(sandbox, plain):
    need_packages("the tests of many workers", "parallel")
    rate_hz = 50
    x = make_up_recording(3600 * rate_hz, rate_hz)
    for block in run_by("test_gnu_parallel"):
        sandbox.run(block)
    check_joined(plain, x, 6, rate_hz, 0)

    for end in "0", "3000":
        for path in Path("slices").glob(f"{end}.*"):
            path.unlink()
    report = plain("filter slices shorter.cf32", report=True).report
    assert (report["delivered"], report["lost"]) == (len(x) * 4 // 6 // DECIMATION, 0)
    for path in Path("slices").glob("1200.*"):
        path.unlink()
    report = plain("filter slices gap.cf32", status=3, report=True).report
    assert report["lost"] == len(x) // 6 // DECIMATION


def test_a_pool_of_mne_files(sandbox):
    Path("raw").mkdir()
    names = [f"subject{n}_raw.fif" for n in range(6)]
    for seed, name in enumerate(names):
        x = 1e-5 * np.random.default_rng(seed).standard_normal((3, 5000 + seed))
        mne.io.RawArray(x, mne.create_info(3, 250, "eeg")).save(f"raw/{name}")
    sandbox.python(*run_by("test_a_pool_of_mne_files"))
    for name in names:
        raw, clean = (mne.io.read_raw(f"{f}/{name}", preload=True) for f in ("raw", "clean"))
        allowed = 2e-6 * raw.get_data().std(1)
        assert np.all(rms((clean.get_data() - raw.filter(1, 40).get_data()).T) <= allowed)
        assert (clean.info["highpass"], clean.info["lowpass"]) == (1, 40)
