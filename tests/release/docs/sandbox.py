# SPDX-License-Identifier: MIT
"""Runs the manual's examples as a reader would, in a scratch folder."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from pages import PROMPT, Block
from support.paths import BUILD, ROOT
from support.process import reserve_port

TIMEOUT_S = 900
MOST_FILE_KIB = 1 << 20  # an example that forgot --count must not fill the disk
STRICT = "-std=c11 -Wall -Wextra -Werror -pedantic"

# Commands that change this machine or contact another. Only a test that fakes them may run them.
SIDE_EFFECTS = re.compile(
    r"\b(sudo|apt|apt-get|dpkg|pip|ssh|scp|curl|wget|systemctl|modprobe|make (un)?install)\b"
    r"|https?://"
)
ADDRESS = re.compile(r"\b(tcp|zmq\+raw)://[^\s'\"]+:(\d+)")
PRODUCT = re.compile(r"[\w/.-]+\.(?:wav|png|json|sigmf-data|key|pub|ko|dtb|dtbo|prom)\b")


def on_loopback(text: str, port: Callable[[str], object] = str) -> str:
    """Replaces the host of each address with 127.0.0.1."""
    return ADDRESS.sub(lambda found: f"{found[1]}://127.0.0.1:{port(found[2])}", text)


def script(block: Block) -> str:
    """A shell block as a script that fails if any of its commands does.

    Lines with a machine's prompt and an address run at once, as on their own machines. Those that
    run the tests, which the block's mark must name, are left out.
    """
    lines = []
    for line in block.lines:
        if " ".join(line.split()[:2]) in block.runners:
            continue
        command = PROMPT.sub("", line)
        if command.endswith("&") or (command != line and ADDRESS.search(command)):
            command = "{ " + command.removesuffix("&") + '\n} & started="$started $!"'
        lines.append(command)
    return "\n".join(
        ["set -e -o pipefail; started=", *lines, "for job in $started; do wait $job; done\n"]
    )


def products(block: Block) -> list[str]:
    """Patterns for the files that a block names, which are there once it has run."""
    names = PRODUCT.findall(re.sub(r"~/\S+", "", block.text))
    split = "*" if "split" in block.text else ""
    return [re.sub(r"(\.[\w-]+)$", split + r"\1", name) for name in names]


class Sandbox:
    """A folder that looks like a built checkout, with dmaring on PATH and a HOME of its own."""

    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self.folder, self.home, self.stack = folder / "dmaring", folder / "home", stack
        self.ports: dict[str, int] = {}
        for new in self.folder, self.home:
            new.mkdir()
        for entry in ROOT.iterdir():
            (self.folder / entry.name).symlink_to(entry)
        cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
        self.environment = os.environ | {
            "PATH": os.pathsep.join([str(BUILD / "bin"), os.environ["PATH"]]),
            "PYTHONPATH": str(BUILD / "python"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "HOME": str(self.home),
            "XDG_CACHE_HOME": str(cache),
        }

    def port(self, written: str) -> int:
        """The free port that replaces one written in an example."""
        if written not in self.ports:
            self.ports[written] = reserve_port(self.stack)
        return self.ports[written]

    def shell(self, text: str, status: int = 0) -> str:
        """Returns all that it printed. Nothing that it started is left running."""
        text = f"ulimit -f {MOST_FILE_KIB}\n{on_loopback(text, self.port)}"
        with (self.home / "printed").open("w+", errors="replace") as log:
            shell = subprocess.Popen(
                ["bash", "-ec", text],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            with contextlib.suppress(subprocess.TimeoutExpired):
                shell.wait(TIMEOUT_S)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            log.seek(0)
            printed = log.read()
        assert shell.wait() == status, f"{text}\nended with {shell.returncode}:\n{printed}"
        return printed

    def run(self, block: Block, status: int = 0, before: str = "") -> str:
        """Runs a shell block, after shell code of the test's own."""
        printed = self.shell(f"{before}\n{script(block)}", status)
        for pattern in products(block):
            assert list(self.folder.glob(pattern)), f"{block} leaves no {pattern}"
        return printed

    def python(self, *blocks: Block, before: str = "", after: str = "") -> str:
        """Runs Python blocks as one program, between shell code and more Python."""
        program = "".join(block.text for block in blocks) + after
        (self.folder / "example.py").write_text(on_loopback(program, self.port))
        return self.shell(f"{before}\n'{sys.executable}' example.py")

    def compile(self, block: Block, package: str) -> None:
        """Builds a C block as ./example, against the libraries as they are installed."""
        prefix = self.home / "prefix"
        (self.folder / "example.c").write_text(block.text)
        self.shell(f"""
            [ -e '{prefix}' ] || make install-libraries DESTDIR=/ PREFIX='{prefix}'
            export PKG_CONFIG_PATH='{prefix}/lib/pkgconfig':$PKG_CONFIG_PATH
            cc {STRICT} example.c $(pkg-config --cflags --libs {package}) \\
                -Wl,--disable-new-dtags,-rpath,'{prefix}/lib' -o example
        """)
