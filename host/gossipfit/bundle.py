"""What goes on a board: the core and the firmware, precompiled, and the way to put them there."""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

import mpy_cross
from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport

from gossipfit.errors import InputError

PACKAGES = ("gossipfit_core", "gossipfit_node")
WHEEL_MAIN = "_main.py"  # The name of firmware/main.py inside the installed gossipfit_node.
NOT_FOR_BOARDS = ("__main__.py", WHEEL_MAIN)
MPY_VERSION = 6  # MicroPython has loaded this bytecode since 1.19.
CHUNK_BYTES = 2048  # Per command. mpremote's own 256 spends most of its time waiting for replies.
REPLY_TIMEOUT_S = 60


class BundleError(OSError):
    """The code did not compile, or did not reach the board."""


def _package_folder(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise BundleError(f"the package {name} is not installed")
    return Path(spec.origin).parent


def main_source() -> Path:
    """The firmware's main.py: inside its package in a wheel, and beside it in a checkout."""
    package = _package_folder("gossipfit_node")
    return package / WHEEL_MAIN if (package / WHEEL_MAIN).exists() else package.parent / "main.py"


def library_sources() -> dict[str, Path]:
    """The modules that a board needs, by their path under its /lib."""
    return {
        source.relative_to(folder.parent).as_posix(): source
        for folder in map(_package_folder, PACKAGES)
        for source in sorted(folder.rglob("*.py"))
        if source.name not in NOT_FOR_BOARDS
    }


def compile_module(source: Path, target: Path, name: str) -> None:
    """Compile one module to bytecode that any processor runs. `name` is what tracebacks call it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    compiler = mpy_cross.run("-s", name, "-o", target, source, stderr=subprocess.PIPE, text=True)
    _, complaint = compiler.communicate()
    if compiler.returncode:
        raise BundleError(f"mpy-cross cannot compile {name}: {' '.join(complaint.split())}")
    if target.read_bytes()[1] != MPY_VERSION:
        raise BundleError(f"this mpy-cross does not write .mpy version {MPY_VERSION}, which the boards need")


def build_bundle(folder: str | os.PathLike[str]) -> Path:
    """Write main.py and lib/**/*.mpy into a new or empty folder, and return it."""
    bundle = Path(folder)
    if bundle.exists() and (not bundle.is_dir() or any(bundle.iterdir())):
        raise InputError(f"cannot build a bundle in {bundle}: it is not an empty folder")
    for name, source in library_sources().items():
        compile_module(source, (bundle / "lib" / name).with_suffix(".mpy"), name)
    (bundle / "main.py").write_bytes(main_source().read_bytes())
    return bundle


@contextlib.contextmanager
def raw_repl(port: str) -> Iterator[SerialTransport]:
    """mpremote's connection to a board, with the board's program stopped and its interpreter fresh."""
    try:
        with contextlib.closing(SerialTransport(port, timeout=REPLY_TIMEOUT_S)) as board:
            board.enter_raw_repl(timeout_overall=REPLY_TIMEOUT_S)
            yield board
    except TransportError as error:
        raise BundleError(f"board on {port}: {error}") from error


def load(port: str, bundle_dir: str | os.PathLike[str], extra_files: Mapping[str, bytes] | None = None) -> None:
    """Copy a bundle and `extra_files` ({path on the board: content}) to a board, then start its main.py.

    Files of the same name are overwritten in place. Different boards can be loaded at once from threads.
    """
    bundle = Path(bundle_dir)
    if not (bundle / "main.py").is_file():
        raise InputError(f"{bundle} is not a bundle: it has no main.py")
    files = {path.relative_to(bundle).as_posix(): path.read_bytes() for path in bundle.rglob("*") if path.is_file()}
    files.update(extra_files or {})
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents[:-1]}
    with raw_repl(port) as board:
        for name in sorted(folders):
            if not board.fs_isdir(name):
                board.fs_mkdir(name)
        # main.py goes last, so that a first load that is cut short leaves nothing to start.
        for name in sorted(files, key=lambda name: name == "main.py"):
            board.fs_writefile(name, files[name], chunk_size=CHUNK_BYTES)
        board.exit_raw_repl()
        board.serial.write(b"\x04")  # Outside the raw REPL, a soft reset runs main.py.
        if not board.read_until(1, b"soft reboot\r\n", timeout=REPLY_TIMEOUT_S).endswith(b"soft reboot\r\n"):
            raise TransportError("it did not restart")
