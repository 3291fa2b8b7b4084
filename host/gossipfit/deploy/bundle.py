"""The code that goes on a board: the launcher, and the core and the firmware, precompiled."""

import ast
import functools
import subprocess
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

import mpy_cross

from gossipfit.deploy.shorten import shorten

PACKAGES = ("gossipfit_core", "gossipfit_node")
WHEEL_MAIN = "_main.py"  # The name of firmware/main.py inside the installed gossipfit_node.
NOT_FOR_BOARDS = ("__main__.py", WHEEL_MAIN, "catalogue.py")
MPY_VERSION = 6  # MicroPython has loaded this bytecode since 1.19.

_ONLY_IN_NUMPY = {"count_nonzero", "float32", "float64"}  # named only in branches that a board does not take


class BundleError(OSError):
    """The code did not compile."""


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
    """The modules that a board needs, by their path in a release."""
    return {
        source.relative_to(folder.parent).as_posix(): source
        for folder in map(_package_folder, PACKAGES)
        for source in sorted(folder.rglob("*.py"))
        if source.name not in NOT_FOR_BOARDS
    }


@functools.cache
def ulab_names() -> tuple[str, ...]:
    """What the modules use of ulab.numpy, such as "linalg.cholesky". An image can be built without any of them."""
    dotted = {
        ast.unparse(node)
        for source in library_sources().values()
        for node in ast.walk(ast.parse(source.read_bytes()))
        if isinstance(node, ast.Attribute)
    }
    names = {name.removeprefix("np.") for name in dotted if name.startswith("np.") and "(" not in name}
    return tuple(sorted(names - _ONLY_IN_NUMPY))


def compile_module(source: Path, target: Path, name: str) -> None:
    """Compile one module to bytecode that any processor runs. `name` is what tracebacks call it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    compiler = mpy_cross.run("-s", name, "-o", target, source, stderr=subprocess.PIPE, text=True)
    _, complaint = compiler.communicate()
    if compiler.returncode:
        raise BundleError(f"mpy-cross cannot compile {name}: {' '.join(complaint.split())}")
    if target.read_bytes()[1] != MPY_VERSION:
        raise BundleError(f"this mpy-cross does not write .mpy version {MPY_VERSION}, which the boards need")


@functools.cache
def _library() -> dict[str, bytes]:
    files = {}
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch) / "module.py", Path(scratch) / "module.mpy"
        for name, text in shorten({name: path.read_bytes() for name, path in library_sources().items()}).items():
            source.write_bytes(text)
            compile_module(source, target, name)
            files[name.removesuffix(".py") + ".mpy"] = target.read_bytes()
    return files


def release_files(node_files: Mapping[str, bytes]) -> dict[str, bytes]:
    """A whole release by path: the precompiled modules, and one node's own files as they are."""
    return {**_library(), **node_files}
