# SPDX-License-Identifier: MIT
"""Each cmocka case is a test: as built, under ASan and UBSan, and on the GPU if it filters."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import BUILD


def cases():
    for source in sorted(Path(__file__).parent.glob("*.c")):
        text = source.read_text()
        for case in re.findall(r"^TEST\((\w+)\)", text, re.MULTILINE):
            yield pytest.param(source.stem, case, "plain")
            yield pytest.param(source.stem, case, "sanitized")
            if '#include "engine.h"' in text:
                yield pytest.param(source.stem, case, "gpu", marks=pytest.mark.gpu)


@pytest.mark.parametrize(("program", "case", "way"), list(cases()))
def test_unit(program, case, way):
    done = subprocess.run(
        [(BUILD / "sanitized" if way == "sanitized" else BUILD) / "unit" / program, case],
        env=os.environ | {"DMARING_TEST_ENGINE": "gpu" if way == "gpu" else "cpu"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    print(done.stdout)
    assert done.returncode == 0
    assert f"[       OK ] {case}\n" in done.stdout, "the case is missing from RUN_TESTS"
