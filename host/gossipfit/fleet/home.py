"""The folder .gossipfit beside a fleet file, for what its nodes and alerts on this computer keep."""

import hashlib
from pathlib import Path

from gossipfit_core.gossip import topics

HOME = ".gossipfit"


def folder_of(fleet_file: Path, name: str) -> Path:
    """The folder of one node, or with no name of the fleet. A name can be any text, and some systems ignore case."""
    tag = hashlib.sha256(f"{fleet_file.name}/{name}".encode()).hexdigest()[:8]
    return fleet_file.parent / HOME / f"{topics.escape(name)}-{tag}"


def made_folder(fleet_file: Path, name: str) -> Path:
    """That folder, made private and hidden from git, since it may come to hold the broker's password."""
    folder = folder_of(fleet_file, name)
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    (folder.parent / ".gitignore").write_text("*\n")
    folder.mkdir(exist_ok=True)
    return folder
