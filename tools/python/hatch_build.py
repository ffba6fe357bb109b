# SPDX-License-Identifier: MIT
"""Builds the C libraries with make, and puts them in the wheel."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "dmaring/libdmaring-python.so"


class BuildHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit(
                "dmaring has no editable install. Run `make python`, and put build/python on"
                " PYTHONPATH"
            )
        if not shutil.which("make"):
            raise SystemExit("dmaring is built with GNU make and a C compiler: install them")
        library = Path(os.environ.get("O", "build"), "python", LIBRARY)
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        if subprocess.run(["make", jobs, str(library)], cwd=self.root).returncode:
            raise SystemExit("dmaring's C libraries could not be built: make says why above")
        # ctypes loads the library, so one wheel serves every Python 3 on the platform.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False
        build_data["force_include"][str(self.root / library)] = LIBRARY
