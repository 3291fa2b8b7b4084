"""Sets the interpreter up like a board's when imported, and runs programs for cpu.mjs."""

import io
import os
import sys
import time

import _hardware
import vfs

import __main__

from . import loop, machine, network, select, socket, waiting
from .flash import Flash

_traceback = io.StringIO()


def run_source(source: str, name: str) -> None:
    try:
        exec(compile(source, name, "exec"), __main__.__dict__)
    except BaseException as error:  # noqa: BLE001 - the REPL reports whatever a program raises
        _fail(error)


def run_file(name: str) -> None:
    if name in os.listdir("/"):
        with open("/" + name) as file:
            source = file.read()
        run_source(source, name)


def turn(interrupted: bool) -> "int | None":
    """One turn of the event loop: see `loop.turn`."""
    try:
        if interrupted:
            raise KeyboardInterrupt
        return loop.turn()
    except BaseException as error:  # noqa: BLE001 - as above
        _fail(error)
        return None


def take_error() -> str:
    """The traceback that ended the last program, if any, without the frames of this package."""
    global _traceback
    lines = _traceback.getvalue().split("\n")
    _traceback = io.StringIO()
    return "\n".join(line for line in lines if not line.startswith('  File "rom/'))


def _fail(error: BaseException) -> None:
    loop.clear()
    if not isinstance(error, SystemExit):
        sys.print_exception(error, _traceback)  # type: ignore[attr-defined]


def _urandom(size: int) -> bytes:
    return bytes.fromhex(_hardware.random_hex(size))


def _install() -> None:
    sys.modules.update({"machine": machine, "network": network, "select": select, "socket": socket})
    for name in ("sleep", "sleep_ms", "sleep_us"):
        setattr(time, name, getattr(waiting, name))
    os.urandom = _urandom
    loop.install()
    flash = Flash("/flash")
    vfs.umount("/")
    vfs.mount(flash, "/")
    os.chdir("/")


_install()
