# SPDX-License-Identifier: MIT
"""Arrays of other libraries: CuPy and PyTorch on a card, and the same code on the fake libcuda."""

import os
import subprocess
import sys
from pathlib import Path

import dmaring
import numpy as np
import pytest

from stages_on_device import CASES, check_on_device
from support.paths import BUILD, ROOT
from support.reference import assert_within_bound

TAPS = dmaring.design(1000, lowpass=10)
LIKE_MNE = {"zero_phase": True, "pad": "reflect"}


@pytest.mark.parametrize("capsules", ["versioned", "unversioned"])
def test_device_memory_on_fake_cuda(capsules):
    environment = os.environ | {
        "LD_LIBRARY_PATH": f"{BUILD}/fake-cuda:{BUILD}/fake-cuda/more",
        "PYTHONPATH": f"{BUILD}/python-on-fake-cuda:{ROOT}/tests",
    }
    command = [sys.executable, "-B", Path(__file__).with_name("fake_cuda_arrays.py"), capsules]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout == "filtered\n" and done.returncode == 0, done.stderr


class Foreign:
    def __init__(self, array, device):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, lambda: device


def test_an_unknown_librarys_array():
    x = noise(2, 500)
    y = dmaring.filter(Foreign(x, (1, 0)), taps=TAPS)
    assert np.array_equal(y, dmaring.filter(x, taps=TAPS))
    with pytest.raises(TypeError, match="device type 10 cannot be filtered"):
        dmaring.filter(Foreign(x, (10, 0)), taps=TAPS)


def noise(*shape, dtype="float32"):
    real, imaginary = 100 * np.random.default_rng(4).standard_normal((2, *shape))
    return (real + 1j * imaginary if dtype.startswith("complex") else real).astype(dtype)


class CuPy:
    def __init__(self):
        self.xp = pytest.importorskip("cupy")
        self.kind, self.put, self.get = self.xp.ndarray, self.xp.asarray, self.xp.asnumpy

    def side_stream(self):
        return self.xp.cuda.Stream(non_blocking=True)

    def dawdle(self):
        code = """extern "C" __global__ void dawdle() {
            for (long long start = clock64(); clock64() - start < 400000000;) {} }"""
        self.xp.RawKernel(code, "dawdle")((1,), (1,), ())

    def bytes_taken_by(self, work):
        pool = self.xp.cuda.MemoryPool()
        with self.xp.cuda.using_allocator(pool.malloc):
            work()
        return pool.total_bytes()


class PyTorch:
    def __init__(self):
        self.xp = pytest.importorskip("torch")
        self.kind = self.xp.Tensor

    def put(self, array):
        return self.xp.from_numpy(array).cuda()

    def get(self, tensor):
        assert tensor.is_cuda
        return tensor.cpu().numpy()

    def side_stream(self):
        return self.xp.cuda.stream(self.xp.cuda.Stream())

    def dawdle(self):
        self.xp.cuda._sleep(400_000_000)

    def bytes_taken_by(self, work):
        self.xp.cuda.reset_peak_memory_stats()
        before = self.xp.cuda.memory_allocated()
        work()
        return self.xp.cuda.max_memory_allocated() - before


@pytest.fixture(params=[pytest.param(kind, marks=pytest.mark.gpu) for kind in (CuPy, PyTorch)])
def library(request):
    return request.param()


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128", "int16"])
def test_any_type_and_layout_on_the_card(library, dtype):
    host = noise(6, 40_000, dtype=dtype)
    x = library.put(host)
    for view, axis in (
        (lambda a: a, 1),
        (lambda a: a.reshape(40_000, 6), 0),
        (lambda a: a[::2, 1:30_001], 1),
        (lambda a: a[:, ::3], 1),
        (lambda a: a[:, :500], 1),
        (lambda a: a[2], 0),
        (lambda a: a.reshape(2, 30_000, 4), 1),
    ):
        y = dmaring.filter(view(x), taps=TAPS, axis=axis)
        assert isinstance(y, library.kind) and tuple(y.shape) == view(host).shape
        got, given = (
            np.moveaxis(a, axis, 0).reshape(a.shape[axis], -1) for a in (library.get(y), view(host))
        )
        assert_within_bound(got, given * 1.0, TAPS, **LIKE_MNE)
    assert np.array_equal(library.get(x), host)


@pytest.mark.parametrize("case", CASES)
def test_rates_and_channels_stay_on_the_card(library, case):
    def get(array):
        assert isinstance(array, library.kind)
        return library.get(array)

    check_on_device(case, 40_001, library.put, get)


def test_the_input_is_not_copied(library):
    host = noise(8, 1 << 20)
    x = library.put(host)
    taken = library.bytes_taken_by(lambda: dmaring.filter(x, taps=TAPS))
    assert host.nbytes <= taken < 1.2 * host.nbytes


def test_it_waits_for_work_on_the_callers_stream(library):
    host = noise(4, 100_000)
    with library.side_stream():
        source = library.put(host)
        # The first round opens the filter and compiles kernels, which would wait for the card.
        for gain in (1, 2, 3):
            x = source * 0
            library.dawdle()
            x += source * gain
            y = library.get(dmaring.filter(x, taps=TAPS) * 1)
            assert_within_bound(y.T, gain * host.T, TAPS, **LIKE_MNE)


def test_a_stream_in_pieces_on_the_card(library):
    host = noise(2, 50_000, dtype="complex64")
    x = library.put(host)
    with dmaring.Filter(1000, taps=TAPS, tune=120, decimate=4) as stream:
        pieces = stream.run([x[:, :7], x[:, 7:20_000], x[:, 20_000:]])
        y = np.hstack([library.get(piece) for piece in pieces])
        assert stream.info.engine == "gpu"
    assert_within_bound(y.T, host.T, TAPS, 4, 120, 1000)
    with pytest.raises(ValueError, match="is on GPU 0"):
        dmaring.filter(x, taps=TAPS, engine="cpu")


@pytest.mark.gpu
def test_pytorchs_other_tensors():
    torch = pytest.importorskip("torch")
    host = noise(2, 5000, dtype="complex64")
    x = torch.from_numpy(host)
    for tensor, values in (
        (x, host),
        (x.pin_memory(), host),
        (x.cuda().conj(), host.conj()),
        (x.cuda().conj().imag, -host.imag),
        (x.real.cuda().bfloat16(), x.real.bfloat16().float().numpy()),
    ):
        y = dmaring.filter(tensor, taps=TAPS)
        assert y.device == tensor.device
        assert_within_bound(y.cpu().numpy().T, values.T, TAPS, **LIKE_MNE)
    with pytest.raises(ValueError, match="detach"):
        dmaring.filter(x.cuda().requires_grad_(), taps=TAPS)
