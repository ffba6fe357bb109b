# SPDX-License-Identifier: MIT
"""Taps: designed from bands, read from a file, or given."""

import ctypes
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from . import _library as c
from ._block import Array
from ._library import check, lib, whole

Edges = tuple[float, float]
TapsLike = ArrayLike | os.PathLike[str]


class DesignOptions(TypedDict, total=False):
    """The keywords of design() that say which taps to use."""

    lowpass: float | None
    highpass: float | None
    bandpass: Edges | None
    bandstop: Edges | None
    passband: Edges | None
    notch: ArrayLike | None
    notch_width: float | None
    transition: float | None
    attenuation: float | None
    taps: TapsLike | None
    channel_taps: TapsLike | None
    taps_format: str | None


@dataclass(frozen=True)
class FrozenTaps:
    """A copy of taps that can be hashed."""

    values: bytes
    dtype: str
    shape: tuple[int, ...]

    @staticmethod
    def of(taps: Array) -> "FrozenTaps":
        return FrozenTaps(taps.tobytes(), taps.dtype.name, taps.shape)

    @property
    def array(self) -> Array:
        return np.frombuffer(self.values, self.dtype).reshape(self.shape)


def taps_struct(taps: Array) -> c.Taps:
    """The result points into the array, which must be contiguous float64 or complex128.

    With two dimensions, it has a row for each channel.
    """
    channels = len(taps) if taps.ndim == 2 else 0
    return c.Taps(taps.ctypes.data, taps.shape[-1], np.iscomplexobj(taps), channels)


def copy_of(taps: c.Taps) -> Array:
    shape = (taps.channels, taps.count) if taps.channels else (taps.count,)
    array = np.empty(shape, np.complex128 if taps.is_complex else np.float64)
    ctypes.memmove(array.ctypes.data, taps.values, array.nbytes)
    return array


def _to_array(taps: c.Taps) -> Array:
    """Copies the library's taps into an array, and frees them."""
    try:
        return copy_of(taps)
    finally:
        lib.dmaring_taps_free(taps)


def is_file(taps: object) -> bool:
    return isinstance(taps, str | os.PathLike)


def _read(loader: Any, path: Any, form: str | None, rate: float | None) -> Array:
    loaded = c.Taps()
    check(loader(loaded, os.fsencode(path), None if form is None else form.encode(), rate or 0))
    return _to_array(loaded)


def _numbers(name: str, taps: TapsLike) -> Array:
    try:
        array = np.asarray(taps)
    except ValueError:
        raise ValueError(f"the rows of {name} differ in length. Pad them with zeros") from None
    return np.asarray(array, complex if np.iscomplexobj(array) else float, order="C")


def load_row(name: str, taps: TapsLike, form: str | None, rate: float | None) -> Array:
    if is_file(taps):
        return _read(lib.dmaring_taps_load_as, taps, form, rate)
    array = _numbers(name, taps)
    if not array.size or array.size != max(array.shape, default=1):
        raise ValueError(f"{name} must be one row of numbers, not of shape {array.shape}")
    return array.ravel()


def load_table(taps: TapsLike, form: str | None = None, rate: float | None = None) -> Array:
    if is_file(taps):
        return _read(lib.dmaring_taps_load_channels, taps, form, rate)
    array = _numbers("channel_taps", taps)
    if not array.size or array.ndim != 2:
        raise ValueError(
            f"channel_taps must be a table of channels and taps, not of shape {array.shape}"
        )
    return array


def _given(
    taps: TapsLike | None, channel_taps: TapsLike | None, form: str | None, rate: float | None
) -> Array | None:
    if taps is not None and channel_taps is not None:
        raise ValueError("taps= and channel_taps= both give the taps. Give one of them")
    if form is not None and not (is_file(taps) or is_file(channel_taps)):
        raise ValueError("taps_format describes a file. Give its name as taps=")
    if channel_taps is not None:
        return load_table(channel_taps, form, rate)
    return None if taps is None else load_row("taps", taps, form, rate)


def _band(kind: int, name: str, edges: Edges | None) -> Iterator[c.Band]:
    if edges is None:
        return
    if np.shape(edges) != (2,) or any(edge is None for edge in edges):
        raise ValueError(f"{name} must be two frequencies, (low, high), not {edges!r}")
    yield c.Band(kind, low_hz=edges[0], high_hz=edges[1])


def design(
    rate: float | None = None,
    *,
    lowpass: float | None = None,
    highpass: float | None = None,
    bandpass: Edges | None = None,
    bandstop: Edges | None = None,
    passband: Edges | None = None,
    notch: ArrayLike | None = None,
    notch_width: float | None = None,
    transition: float | None = None,
    attenuation: float | None = None,
    taps: TapsLike | None = None,
    channel_taps: TapsLike | None = None,
    decimate: int = 1,
    taps_format: str | None = None,
) -> Array:
    """The taps that `dmaring design` prints. Frequencies are in Hz, and attenuation in dB.

    lowpass, highpass, bandpass and notch give MNE-Python's default taps. bandstop, passband
    (signed, for complex taps), transition and attenuation select Kaiser's design. `taps` is an
    array or a file. Several of these convolve; with none, `decimate` gives an anti-alias filter.
    `taps_format` is for a file that does not state its form: "hex:BITS", "bin:BITS", "decimal", or
    a format of raw samples such as "rf32_le".

    `channel_taps`, in place of `taps`, is an array of shape (channels, taps), or a file with a
    column for each channel. The result then has a row for each channel.
    """
    centres = np.ravel(np.asarray([] if notch is None else notch, float))
    bands = [
        *([] if lowpass is None else [c.Band(c.LOWPASS, high_hz=lowpass)]),
        *([] if highpass is None else [c.Band(c.HIGHPASS, low_hz=highpass)]),
        *_band(c.BANDPASS, "bandpass", bandpass),
        *_band(c.BANDSTOP, "bandstop", bandstop),
        *_band(c.PASSBAND, "passband", passband),
        *(c.Band(c.NOTCH, centre_hz=centre) for centre in centres),
    ]
    # A file's taps alone meet no stream here, so they may be for any rate.
    base = _given(taps, channel_taps, taps_format, rate if bands else None)
    wanted = c.Design(
        rate_hz=rate or 0,
        bands=(c.Band * len(bands))(*bands),
        band_count=len(bands),
        base=None if base is None else ctypes.pointer(taps_struct(base)),
        notch_width_hz=notch_width or 0,
        transition_hz=transition or 0,
        attenuation_db=attenuation or 0,
        decimation=whole("decimate", decimate, 1),
    )
    result = c.Taps()
    check(lib.dmaring_taps_design(result, wanted))
    return _to_array(result)


def design_for_stream(rate: float | None, decimate: int, options: DesignOptions) -> Array:
    """As design(), but a file that states another rate is always refused."""
    given = _given(
        options.get("taps"), options.get("channel_taps"), options.get("taps_format"), rate
    )
    options = {**options, "taps": None, "channel_taps": None, "taps_format": None}
    if given is not None:
        options["channel_taps" if given.ndim == 2 else "taps"] = given
    return design(rate, decimate=decimate, **options)
