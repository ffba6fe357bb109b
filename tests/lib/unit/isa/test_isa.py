# SPDX-License-Identifier: MIT
"""The filter's contract on each instruction set: capped, emulated, or in generic vectors."""

import functools
import platform
import subprocess
from pathlib import Path

import pytest

from support.cmocka import cases_of, run_case
from support.paths import BUILD, ROOT
from support.process import need_packages

# The folder of programs, QEMU's architecture and CPU, DMARING_CPU, and the kernels that must run.
TARGETS = {
    "avx512": ("unit", None, "avx512", "avx512"),
    "avx2": ("unit", None, "avx2", "avx2"),
    "baseline": ("unit", None, "baseline", "baseline"),
    "fftw": ("unit", None, "fftw", "baseline"),
    "16-lanes": ("wide", None, "", "avx512"),
    "x86-without-avx": ("unit", ("x86_64", "qemu64"), "", "baseline"),
    "arm64": ("arm64/unit", ("aarch64", "cortex-a53"), "", "neon"),
    "armhf": ("armhf/unit", ("arm", "cortex-a8"), "", "neon"),
    "armhf-without-neon": ("armhf/unit", ("arm", "cortex-a9,neon=off"), "", "baseline"),
}
CPU_FLAGS = {"avx512": "avx512f", "avx2": "avx2"}
# Emulated floating point is slow, so `make test` takes only these there.
BRIEF = {
    "each_method_finds_a_nan_in_input_that_it_does_not_copy",
    "no_frame_of_any_width_is_read_or_written_past_its_end",
}
# Of each of these it takes the first case, with so many trials under emulation.
STAGE_PROGRAMS = ("resampler", "channelizer", "beams")
EMULATED_TRIALS = "8"


def cases():
    for way, (_, emulator, _, _) in TARGETS.items():
        for program in ("cpu", "property", "bank"):
            for case in cases_of(ROOT / f"tests/lib/unit/{program}.c"):
                is_quick = program == "cpu" or case == "everything_at_once"
                is_quick = case in BRIEF if emulator else is_quick
                yield pytest.param(way, program, case, marks=[] if is_quick else pytest.mark.matrix)
        for program in STAGE_PROGRAMS:
            for number, case in enumerate(cases_of(ROOT / f"tests/lib/unit/{program}.c")):
                yield pytest.param(way, program, case, marks=[pytest.mark.matrix] if number else [])


@functools.cache
def launcher(way):
    folder, emulator, _, _ = TARGETS[way]
    if way in CPU_FLAGS and CPU_FLAGS[way] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this CPU has no {way}")
    if not emulator:
        return []
    need_packages("the tests of other CPUs", "qemu-user")
    command = [f"qemu-{emulator[0]}", "-cpu", emulator[1]]
    if folder == "unit":
        if platform.machine() != emulator[0]:
            pytest.skip(f"the programs are not built for {emulator[0]}")
        return command
    script = [ROOT / "tools/setup/sysroot.sh", folder.split("/")[0]]
    return [*command, "-L", subprocess.check_output(script, text=True).strip()]


@pytest.mark.parametrize(("way", "program", "case"), list(cases()))
def test_isa(way, program, case):
    folder, emulator, cap, kernels = TARGETS[way]
    settings = {"DMARING_CPU": cap, "DMARING_TEST_ENGINE": "cpu"}
    if program in STAGE_PROGRAMS and (emulator or folder == "wide"):
        settings["DMARING_TEST_TRIALS"] = EMULATED_TRIALS
    printed = run_case(BUILD / folder / program, case, *launcher(way), **settings)
    if case.startswith("each_method"):
        assert f", {kernels}, " in printed
