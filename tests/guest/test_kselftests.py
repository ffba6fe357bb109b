# SPDX-License-Identifier: MIT
"""Each case of tests/selftests, from one boot."""

import re
from pathlib import Path

import pytest

import board

SOURCES = Path(__file__).resolve().parents[1] / "selftests"
VARIANTS = re.findall(
    r"^FIXTURE_VARIANT_ADD\(ring, (\w+)\)", (SOURCES / "ring.h").read_text(), re.M
)
CASES = [
    f"{source.stem}.{variant}.{name}"
    for source in sorted(SOURCES.glob("*.c"))
    for variant in VARIANTS
    for name in re.findall(r"^TEST_F\(ring, (\w+)\)", source.read_text(), re.M)
]
TAP_CASE = re.compile(r"^#  RUN .*?^(ok|not ok) \d+ ring\.(\S+)([^\n]*)", re.M | re.S)


@pytest.fixture(scope="module")
def tap():
    script = 'for test in /bin/selftest-*; do "$test" >"/out/${test#*-}" 2>&1 || true; done'
    return {
        f"{program}.{match[2]}": match
        for program, output in board.run(script).files.items()
        for match in TAP_CASE.finditer(output.decode())
    }


@pytest.mark.parametrize("case", CASES)
def test_kselftest(tap, case):
    assert case in tap, "the case did not run"
    match = tap[case]
    if "# SKIP" in match[3]:
        pytest.skip(match[3])
    assert match[1] == "ok", match[0]


def test_every_case_that_ran_is_listed(tap):
    assert sorted(tap) == sorted(CASES)
