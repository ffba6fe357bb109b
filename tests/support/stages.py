# SPDX-License-Identifier: MIT
"""The formulas of docs/rates.md in float64, run on the plan that a recording holds."""

from fractions import Fraction
from math import ceil
from typing import Any

import numpy as np

from support import Array
from support.command import read_meta
from support.reference import BOUND, carrier, reference, rms


def read_frames(name: str) -> Array:
    fields = read_meta(name)["global"]
    dtype = {"rf32_le": "<f4", "cf32_le": "<c8"}[fields["core:datatype"]]
    return np.fromfile(f"{name}.sigmf-data", dtype).reshape(-1, fields["core:num_channels"])


def noise(frames: int, channels: int = 1, is_complex: bool = False) -> Array:
    words = np.random.default_rng(1).normal(0, 0.1, (frames, channels * (1 + is_complex)))
    return words.astype("<f4").view("<c8" if is_complex else "<f4")


def resample(x: Array, stage: Any, zero_phase: bool, frames: int) -> Array:
    taps, phases = np.array(stage["coefficients"]), stage["phases"]
    length = (len(taps) - 1) // phases
    positions = np.arange(frames, dtype=object) * stage["down"]
    newest = (positions // stage["up"]).astype(int) + (length // 2 if zero_phase else 1)
    t = (positions % stage["up"] * phases / stage["up"]).astype(float)
    padded, k = np.pad(x, ((length, length), (0, 0))), np.arange(len(taps))
    y = np.zeros((frames, x.shape[1]), x.dtype)
    for j in range(length):
        y += padded[length + newest - j] * np.interp(t + j * phases, k, taps)[:, None]
    return y


def channelize(x: Array, stage: Any, entry: Any) -> Array:
    bands, taps = entry["channelize"], np.array(stage["coefficients"])
    centres = np.arange(bands) - bands // 2 if np.iscomplexobj(x) else np.arange(bands // 2 + 1)
    subbands = [
        reference(x + 0j, taps, stage["down"], int(centre), bands, entry["zero_phase"])
        for centre in centres[entry.get("subbands", slice(None))]
    ]
    return np.stack(subbands, axis=2).reshape(len(subbands[0]), -1)


def fir(x: Array, stage: Any, zero_phase: bool) -> Array:
    if "coefficients" in stage:
        return reference(x, stage["coefficients"], stage["down"], zero_phase=zero_phase)
    sets = enumerate(stage["channel_coefficients"])
    return np.hstack(
        [reference(x[:, [i]], taps, stage["down"], zero_phase=zero_phase) for i, taps in sets]
    )


def replay(x: Array, entry: Any, rate: float) -> Array:
    """What one of dmaring:filters, with real taps and zero padding, makes of x."""
    frames, ratio = len(x), Fraction(1)
    x = x[:, entry.get("select", slice(None))].astype(np.result_type(x, np.float64))
    x = x * 10 ** (entry.get("gain", 0) / 20)
    if entry["tune"]:
        x = x * carrier(range(frames), entry["tune"], rate)[:, None]
    plain = entry | {"kind": "fir", "up": 1, "down": entry["decimation"]}
    for number, stage in enumerate(entry.get("stages", [plain])):
        ratio *= Fraction(stage["up"], stage["down"])
        if stage["kind"] == "fir":
            x = fir(x, stage, entry["zero_phase"])
        elif stage["kind"] == "resample":
            x = resample(x, stage, entry["zero_phase"], ceil(frames * ratio))
        elif stage["kind"] == "channelize":
            x = channelize(x, stage, entry)
        else:
            whole = x[: len(x) // stage["down"] * stage["down"]]
            x = np.mean(abs(whole.reshape(-1, stage["down"], x.shape[1])) ** 2, axis=1)
        if entry.get("sum") and not number:
            x = x.sum(axis=1, keepdims=True)
    return x


def assert_follows_its_plan(name: str, x: Array, rate: float, kept: Any = slice(None)) -> None:
    """The recording has those frames of what its filters give, within a bound for each stage."""
    expected, stages, entries = x, 0, read_meta(name)["global"]["dmaring:filters"]
    for entry in entries:
        expected = replay(expected, entry, rate)
        stages += len(entry.get("stages", [entry]))
    y, expected = read_frames(name), expected[kept]
    assert y.shape == expected.shape
    if "integrate" in entries[-1]:
        assert np.allclose(y, expected, rtol=1e-4, atol=1e-6 * expected.mean())
    else:
        level = max(rms(x).max(), rms(expected).max())
        assert rms(y - expected).max() <= stages * BOUND * level
