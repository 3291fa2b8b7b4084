"""`gossipfit init`: write a fleet file to start from."""

import argparse
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gossipfit.errors import InputError
from gossipfit.fleet.file import template
from gossipfit.views import printing
from gossipfit_boards.profiles import PROFILES


def add_parser(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "init",
        help="write a fleet file to start from",
        description="Write a commented fleet.toml, and a secrets.toml that git ignores. Nothing is overwritten.",
    )
    parser.add_argument("folder", nargs="?", type=Path, default=".", help="default: the current folder")
    printing.add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Write the files. The fleet file comes last, so that a run that failed can be repeated."""
    from gossipfit.fleet.file.table import SECRETS_FILE

    fleet, secrets, ignore = (args.folder / name for name in ("fleet.toml", SECRETS_FILE, ".gitignore"))
    if os.path.lexists(fleet):
        raise InputError(f"{fleet} already exists, and is left as it is. Edit it, or name another folder.")
    args.folder.mkdir(parents=True, exist_ok=True)
    written = [ignore] if _add_line(ignore, SECRETS_FILE.encode()) else []
    if os.path.lexists(secrets):
        printing.progress(f"Keeping the existing {secrets}.")
    else:
        written.append(_create(secrets, template.SECRETS, 0o600))
    boards = ", ".join(name for name, profile in PROFILES.items() if not profile.virtual)
    written.append(_create(fleet, template.FLEET.substitute(today=datetime.now(UTC).date(), boards=boards), 0o666))
    if args.json:
        printing.print_json({"written": [str(path) for path in written]})
    else:
        printing.print_text(f"Wrote {', '.join(map(str, written))}.\nNext: edit {fleet}, then run `gossipfit check`.")
    return printing.DONE


def _create(path: Path, text: str, mode: int) -> Path:
    with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(text)
    return path


def _add_line(path: Path, line: bytes) -> bool:
    """Append a line to a file, unless it is there."""
    before = path.read_bytes() if path.exists() else b""
    if line in before.splitlines():
        return False
    with path.open("ab") as file:
        file.write((b"\n" if before and not before.endswith(b"\n") else b"") + line + b"\n")
    return True
