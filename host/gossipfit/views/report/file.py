"""Put a report in a file that the user named, whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

from gossipfit.errors import InputError
from gossipfit.files import check_output, replacing


def check_report(path: Path, overwrite: bool, inputs: Iterable[str]) -> None:
    """Raise InputError unless a report can go to `path` with nothing lost."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page, so end the name {path} with .html")
    check_output(path, overwrite, inputs)


def write_report(html: str, path: Path, overwrite: bool, inputs: Iterable[str]) -> None:
    """Write the page. It appears by a rename, so an interruption leaves the earlier file."""
    check_report(path, overwrite, inputs)
    with replacing(path) as file:
        file.write(html.encode(errors="replace"))
