"""Put a report in a file that the user named, whole or not at all."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from gossipfit.errors import InputError


def check_report(path: Path, overwrite: bool, inputs: Iterable[str]) -> None:
    """Raise InputError unless a report can go to `path` with nothing lost."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page, so end the name {path} with .html")
    if not os.path.isdir(path.parent):
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.path.exists(path):
        return
    if not path.is_file() or any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input or is not a file, and will not be overwritten. Choose another name.")
    if not overwrite:
        raise InputError(f"{path} exists. Choose another name, or replace it with --force.")


def write_report(html: str, path: Path, overwrite: bool, inputs: Iterable[str]) -> None:
    """Write the page. It appears by a rename, so an interruption leaves the earlier file."""
    check_report(path, overwrite, inputs)
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".gossipfit-") as folder:
            staged = Path(folder, "report")
            staged.write_text(html, encoding="utf-8", errors="replace")
            staged.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
