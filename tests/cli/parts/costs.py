# SPDX-License-Identifier: MIT
"""What a run of the command reads, as strace sees it, and its peak memory."""

import re
from dataclasses import dataclass
from pathlib import Path

from support.command import Command
from support.process import need_packages, run

CALLS = "read,readv,pread64,preadv,preadv2,mmap,sendfile,splice,copy_file_range"


@dataclass
class Cost:
    sample_bytes: int
    metadata_files: int
    peak_bytes: int


def cost_of(command: Command, line: str) -> Cost:
    need_packages("counting what is read", "strace", "time")
    run("time", "-f", "%M", "-o", "peak", *command.argv(line))
    run("strace", "-ffy", "-s0", "-o", "trace", "-e", CALLS, *command.argv(f"{line} --force"))
    calls = ""
    for path in Path().glob("trace.*"):
        calls += path.read_text()
        path.unlink()
    assert not re.search(r"^mmap.*\.sigmf-data>", calls, re.M)
    reads = re.findall(r"\.sigmf-data>.* = (\d+)$", calls, re.M)
    metadata = set(re.findall(r"<(\S+\.sigmf-meta)>", calls))
    return Cost(sum(map(int, reads)), len(metadata), 1024 * int(Path("peak").read_text()))
