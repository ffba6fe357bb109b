# SPDX-License-Identifier: MIT
"""Every module here is loaded, and the functions marked with @event in it are run."""
