# SPDX-License-Identifier: MIT
"""The library's errors and warnings name Python's keywords, and leave a file's name alone."""

import inspect
import re

import dmaring
import pytest
from dmaring._sinks import SinkOptions

from support.paths import ROOT
from support.wav_files import chunk, riff


def test_an_error_names_the_keyword_and_the_file_as_it_is(tmp_path):
    path = tmp_path / "take --rate 2"
    path.write_bytes(bytes(8))
    with pytest.raises(ValueError, match=r"take --rate 2 does not say .* Give format=, such as"):
        dmaring.open(path)


def test_a_value_joins_its_keyword(tmp_path):
    contents = riff(chunk(b"data", bytes(8)), bits=32).replace(b"\x08\0\x20\0", b"\x08\0\x18\0")
    (tmp_path / "a.wav").write_bytes(contents)
    with pytest.raises(OSError, match=r"Give bits=24 for .* or bits=24, shift=8"):
        dmaring.open(tmp_path / "a.wav")


def test_a_contradicting_keyword_is_warned_of(tmp_path):
    (tmp_path / "a.wav").write_bytes(riff(chunk(b"data", bytes(8))))
    with (
        pytest.warns(RuntimeWarning, match="12000 Hz, but rate= labels it 48000 Hz"),
        dmaring.open(tmp_path / "a.wav", rate=48000) as source,
    ):
        source.read_all()


def test_every_keyword_that_a_message_may_name_exists():
    table = (ROOT / "lib/core/wording.c").read_text()
    named = set(re.findall(r'\{ "--[^"]*",\s+"[^"]*",\s+"(\w+)=', table))
    takers = dmaring.open, dmaring.design, dmaring.Filter, dmaring.Output
    assert len(named) > 20
    assert named - SinkOptions.__optional_keys__ <= {
        name for taker in takers for name in inspect.signature(taker).parameters
    }
