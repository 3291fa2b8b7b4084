"""Rewrites the boards' modules to use fewer names, as MicroPython keeps each name that it loads in its heap for ever.

Public functions, classes, attributes and keywords keep their names, and every line keeps its number. Constants and
private names do not survive, so a user's code on a board cannot import them.
"""

from collections.abc import Mapping

from gossipfit.deploy.shorten.constants import fold
from gossipfit.deploy.shorten.names import rename


def shorten(sources: Mapping[str, bytes]) -> dict[str, bytes]:
    """Whole packages, as {path such as "package/module.py": text}, rewritten for MicroPython alone."""
    return rename(fold(sources))
