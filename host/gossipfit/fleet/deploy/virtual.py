"""The virtual boards of a fleet file. Their flash, and the ports of those that run, are in .gossipfit beside it."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from gossipfit.errors import InputError
from gossipfit_boards.virtual import VirtualBoard
from gossipfit_core.gossip import topics

HOME = ".gossipfit"

_PORT, _LOCK = "port", "lock"


def _folder(fleet_file: Path, name: str) -> Path:
    """A name can be any text, and some file systems ignore case."""
    tag = hashlib.sha256(f"{fleet_file.name}/{name}".encode()).hexdigest()[:8]
    return fleet_file.parent / HOME / f"{topics.escape(name)}-{tag}"


@contextlib.contextmanager
def powered(fleet_file: Path, name: str, on_line: Callable[[str], None]) -> Iterator[VirtualBoard]:
    """Run a node's virtual board, where `port_of` finds it, until the context ends."""
    folder = _folder(fleet_file, name)
    folder.parent.mkdir(mode=0o700, exist_ok=True)  # the flash will hold the broker's password
    (folder.parent / ".gitignore").write_text("*\n")
    folder.mkdir(exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(timeout=0.5)  # `port_of` holds it for a moment
    except Timeout:
        raise InputError(f"the virtual board of {name!r} is running already") from None
    with lock:
        (folder / _PORT).unlink(missing_ok=True)
        with VirtualBoard(folder / "flash", on_line) as board:
            (folder / _PORT).write_text(board.port)
            yield board


def port_of(fleet_file: Path, name: str) -> str:
    """The port of a node's running board. Without the lock held, the port on file may be anyone's by now."""
    folder = _folder(fleet_file, name)
    if (folder / _PORT).is_file():
        try:
            with FileLock(folder / _LOCK, timeout=0):
                pass
        except Timeout:
            return (folder / _PORT).read_text()
    raise InputError(f"the virtual board of {name!r} is not running. Start `gossipfit board` in another terminal.")
