"""The boot counter, which lets peers tell a node's new terms from those of its last run."""

from gossipfit_node import runtime

FILE = "boot_count"
LAST = 0xFFFFFFFF  # what the wire holds


def next_boot(folder: str) -> int:
    """One more than the stored count. A lost or damaged file counts as none: peers correct a count that is low."""
    try:
        with open(folder + "/" + FILE) as file:
            return max(0, min(int(file.read(16)) + 1, LAST))
    except (OSError, ValueError):
        return 0


def save(folder: str, boot: int) -> None:
    """Store the count so that a power cut leaves the old one or the new one."""
    path = folder + "/" + FILE
    with open(path + ".new", "w") as file:
        file.write(str(boot))
    runtime.replace_file(path + ".new", path)
