"""The `micropython` fixture: runs source on real MicroPython with ulab, with the bundled core and firmware.

It uses a virtual board, or the unix-port binary that GOSSIPFIT_MICROPYTHON names.
"""

import os
import subprocess
from pathlib import Path

import pytest

from gossipfit.fleet.deploy.bundle import library
from gossipfit.fleet.deploy.repl import raw_repl
from gossipfit_boards.virtual import VirtualBoard

TIMEOUT_S = 300
I386 = Path(__file__).parents[2] / ".venv/i386"  # where .ci/run unpacks Debian's 32-bit MicroPython


def micropython_32():
    """The command that runs it, through its own loader. Skips the test if it is not there."""
    if not (I386 / "usr/bin/micropython").exists():
        pytest.skip("there is no 32-bit MicroPython (.ci/micropython-i386 installs one)")
    libraries = I386 / "usr/lib/i386-linux-gnu"
    return [str(libraries / "ld-linux.so.2"), "--library-path", str(libraries), str(I386 / "usr/bin/micropython")]


class MicroPythonError(Exception):
    """The source raised an exception. The message holds its output and traceback."""


class OnVirtualBoard:
    def __init__(self, repl):
        self._repl = repl

    def run(self, source):
        """Run the source in a fresh interpreter and return what it printed."""
        self._repl.exit_raw_repl()
        self._repl.enter_raw_repl()
        output = bytearray()
        _, traceback = self._repl.exec_raw(source, timeout=TIMEOUT_S, data_consumer=output.extend)
        text = output.removesuffix(b"\x04").decode().replace("\r\n", "\n")
        if traceback:
            raise MicroPythonError(text + traceback.decode())
        return text


class OnUnixPort:
    def __init__(self, command, folder):
        self._command, self._folder = command, folder

    def run(self, source):
        """Run the source in a fresh interpreter and return what it printed."""
        (self._folder / "script.py").write_text(source, encoding="utf-8")
        done = subprocess.run(
            [*self._command, "-X", "heapsize=16M", "script.py"],
            cwd=self._folder,
            env={**os.environ, "MICROPYPATH": f".frozen:{self._folder / 'lib'}"},
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_S,
        )
        if done.returncode:
            raise MicroPythonError(f"{done.stdout}{done.stderr}exit status {done.returncode}")
        return done.stdout


def write_library(folder, ulab=True):
    for name, content in library(ulab).items():
        (folder / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "lib" / name).write_bytes(content)


def without_ulab(folder):
    """The same as the fixture, on the 32-bit MicroPython with the stand-in for ulab."""
    write_library(folder, ulab=False)
    return OnUnixPort(micropython_32(), folder)


@pytest.fixture(scope="session")
def micropython(tmp_path_factory):
    folder = tmp_path_factory.mktemp("micropython")
    write_library(folder)
    if binary := os.environ.get("GOSSIPFIT_MICROPYTHON"):
        yield OnUnixPort([os.path.abspath(binary)], folder)
    else:
        with VirtualBoard(folder) as board, raw_repl(board.port) as repl:
            yield OnVirtualBoard(repl)
