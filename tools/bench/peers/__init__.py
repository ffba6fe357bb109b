# SPDX-License-Identifier: MIT
"""Other software that does the same jobs. Each raises Skip where it is not installed."""
