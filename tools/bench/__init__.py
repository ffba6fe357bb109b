# SPDX-License-Identifier: MIT
"""The benchmark: dmaring beside its peers and ceilings. docs/performance.md has the method."""
