# SPDX-License-Identifier: MIT
import contextlib

import pytest

from peers import Network


@pytest.fixture
def net(dmaring):
    with contextlib.ExitStack() as stack:
        yield Network(dmaring, stack)
