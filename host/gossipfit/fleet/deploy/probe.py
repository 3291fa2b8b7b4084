"""Asks a board what it is, and refuses one that could not run a node."""

import re
from dataclasses import dataclass

from gossipfit.errors import InputError
from gossipfit.fleet.deploy import bundle
from gossipfit.fleet.deploy.session import Session
from gossipfit_boards.profiles import PROFILES, Profile

OLDEST = (1, 24)

_PROBE = """
def probe(names):
    import gc
    about = sys.implementation
    found = [about.version[:3], getattr(about, '_mpy', 0) & 255, sys.platform, getattr(about, '_machine', '')]
    heap = gc.mem_alloc() + gc.mem_free()
    try:
        import ulab
    except ImportError:
        return found + [None, [], heap]
    missing = []
    for name in names:
        member = getattr(ulab, 'numpy', None)
        for part in name.split('.'):
            member = getattr(member, part, None)
        if member is None:
            missing.append(name)
    return found + [ulab.__version__, missing, heap]
"""


@dataclass(frozen=True)
class Facts:
    """What a board says of itself."""

    version: tuple[int, ...]
    mpy: int  # the version of bytecode that it loads
    platform: str
    machine: str
    ulab: str | None
    missing: list[str]  # of the names in ulab.numpy that the core uses
    heap_bytes: int  # in use and free: a restart gives all of it to the node

    def __str__(self) -> str:
        return f"{self.machine}, MicroPython {'.'.join(map(str, self.version))}, ulab {self.ulab or 'missing'}"

    def kind(self) -> Profile | None:
        """The profile with the longest word in the machine's name. "ESP32" is not in "ESP32S2" or "ESP32-C6"."""
        matches = [
            (len(word), profile.name)
            for profile in PROFILES.values()
            for word in profile.machine_words
            if profile.port == self.platform and re.search(re.escape(word) + r"(?!\w|-[A-Z]\d)", self.machine)
        ]
        return PROFILES[max(matches)[1]] if matches else None


def probe(board: Session) -> Facts:
    """Ask the board. Nothing is written."""
    board.run(_PROBE)
    return Facts(*board.call("probe", bundle.ulab_names()))


def require_fit(facts: Facts, profile: Profile) -> None:
    """Raise InputError unless this is the profile's kind of board, with a MicroPython that runs the node."""
    if (kind := facts.kind()) != profile:
        raise InputError(
            f"the node's board is {profile.name}, but this one is {kind.name if kind else 'of no known kind'} "
            f"({facts.machine}). Plug in the right board, or change `board` in the fleet file."
        )
    if problem := _image_problem(facts):
        advice = f" Get an image with ulab from {profile.image_url} and write it with `gossipfit flash`."
        raise InputError(f"the board's {problem}.{advice if profile.image_url else ''}")


def require_heap(facts: Facts, profile: Profile, needed: int) -> None:
    """Raise InputError if the board's real heap, less what its radio will take, is too small for the node."""
    room = facts.heap_bytes - profile.radio_bytes
    if not profile.virtual and room < needed:
        raise InputError(
            f"the node needs about {needed / 1000:,.0f} KB of heap, and this board has {room / 1000:,.0f} KB with "
            "Wi-Fi up. Nothing was changed. Use a smaller window or formula, or, if the board has PSRAM, an image "
            "that uses it."
        )


def _image_problem(facts: Facts) -> str | None:
    if facts.version[:2] < OLDEST:
        return f"MicroPython {facts.version[0]}.{facts.version[1]} is older than {OLDEST[0]}.{OLDEST[1]}"
    if facts.mpy != bundle.MPY_VERSION:
        return f"MicroPython loads .mpy version {facts.mpy}, not {bundle.MPY_VERSION}"
    if facts.ulab is None:
        return "MicroPython has no ulab"
    if facts.missing:
        return f"ulab {facts.ulab} was built without {', '.join(facts.missing)}"
    return None
