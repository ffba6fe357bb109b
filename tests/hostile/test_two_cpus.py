# SPDX-License-Identifier: MIT
"""The races, and the cases about lifetime, on two CPUs under the kernel's checkers."""

import pytest

import checked
import kselftests
import programs

pytestmark = pytest.mark.matrix

CASES = [case for case in programs.CASES if case.startswith(("races.", "lifetime."))]


@pytest.fixture(scope="module", params=checked.TWO_CPUS)
def result(request):
    """The races come last: unloading the module makes the kernel forget its locks' counts."""
    script = programs.script(sorted(CASES)) + "dmaring info /dev/dmaring0 >/out/info"
    result = checked.run(script, checked.TWO_CPUS[request.param])
    assert f"{request.param} pacing" in result.files["info"].decode()
    return result


@pytest.mark.parametrize("case", CASES)
def test_on_two_cpus(result, case):
    kselftests.assert_passed(kselftests.parse(result.files), case)


def test_the_cpus_met_in_the_driver(result):
    print(result.output, result.files["races.tap"].decode(), checked.ring_lock(result))
    assert checked.ring_lock(result).contentions >= 100
