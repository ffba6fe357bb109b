# SPDX-License-Identifier: MIT
"""Which make target runs each test. docs/testing.md describes the tiers."""

# Folders and files of tests/. The longest path that a test lies under decides, and a test under
# none runs in `make test`. A test's own mark (quick, standard, slow or matrix) overrides this.
TIERS = {
    "bindings/python": "quick",
    "bindings/python/test_dlpack.py": "standard",
    "bindings/python/test_pip.py": "slow",
    "bindings/python/test_rates_and_channels.py": "standard",
    "bindings/python/test_threads.py": "standard",
    "bindings/python/test_writing.py": "standard",
    "bindings/soapy": "slow",
    "board/scenarios/test_axi_dma.py": "slow",
    "board/scenarios/test_boards.py": "slow",
    "board/scenarios/test_edma.py": "slow",
    "board/scenarios/test_guest_doctor.py": "slow",
    "board/scenarios/test_guest_large_rings.py": "slow",
    "board/scenarios/test_guest_packets.py": "slow",
    "board/scenarios/test_guest_power_cut.py": "slow",
    "board/scenarios/test_hardware_faults.py": "slow",
    "board/scenarios/test_providers.py": "slow",
    "cli": "quick",
    "cli/capture": "standard",
    "cli/help": "slow",
    "cli/network": "standard",
    "cli/parts": "standard",
    "cli/test_design.py": "standard",
    "cli/test_pictures.py": "standard",
    "cli/test_rates.py": "standard",
    "cli/test_subbands.py": "standard",
    "cli/test_waits.py": "standard",
    "fpga": "slow",
    "lib/fuzz": "slow",
    "lib/unit": "quick",
    "lib/unit/isa": "slow",
    "release": "slow",
}
MARKS = ("matrix", "slow", "standard", "quick")
# The folders with the longest files start first, so that no core idles while the last one ends.
LONGEST_FIRST = ("release/packages", "lib", "board", "driver", "fpga", "release", "")


def tier_of(path: str, marks: set[str]) -> str:
    """The tier of a test with these marks, in the file at this path under tests/."""
    for mark in MARKS:
        if mark in marks:
            return mark
    above = [prefix for prefix in TIERS if f"{path}/".startswith(f"{prefix}/")]
    return TIERS[max(above, key=len)] if above else "standard"


def starting_order(path: str) -> int:
    return next(place for place, folder in enumerate(LONGEST_FIRST) if path.startswith(folder))
