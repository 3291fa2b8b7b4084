"""What a walk through a log knows and a single fit cannot: who was wrong before, and so who may vouch for an answer."""

from collections.abc import Set
from dataclasses import dataclass, field

import numpy as np

from gossipfit_core.judging import NOISY_RATIO

SAME_SHARE = 0.9  # of a window's readings; a dead sensor still glitches, and a live one passes through any value


@dataclass
class Memory:
    """The record of the windows so far.

    `stuck_at` holds each stuck node's frozen values by channel. `unproven` nodes have yet to agree with a trusted
    answer. `scatters` holds, for each trusted answer, the typical distance (p,) of a reading from it.
    `seen` holds every node that has reported.
    """

    stuck_at: dict[str, dict[int, float]] = field(default_factory=dict)
    unproven: set[str] = field(default_factory=set)
    seen: set[str] = field(default_factory=set)
    scatters: list[np.ndarray] = field(default_factory=list)

    def frozen(self, node: str, readings: np.ndarray) -> dict[int, float]:
        """The channels in which a node's readings (n, p), in order of time, still hold the value that it stuck at."""
        found = {}
        for channel, value in self.stuck_at.get(node, {}).items():
            seen = readings[np.isfinite(readings[:, channel]), channel]
            if seen.size and np.isclose(seen, value, rtol=1e-9, atol=0).mean() >= SAME_SHARE:
                found[channel] = value
        return found

    def is_close(self, node: str, scatter: np.ndarray) -> bool:
        """Whether a node at this distance (p,) from an answer counts as agreeing with it.

        A single fit judges by the spread among its own nodes, so sensors that fail together excuse each other. An
        unproven node is held to the closeness that the fleet has shown before.
        """
        if node not in self.unproven or not self.scatters:
            return True
        usual = np.ma.median(np.ma.masked_invalid(self.scatters), axis=0).filled(0.0)
        return not ((usual > 0) & (scatter > NOISY_RATIO * usual)).any()

    def is_majority(self, agreeing: Set[str], reporting: Set[str]) -> bool:
        """Whether an answer that rests on the `agreeing` nodes can be trusted.

        Either those with a clean record are most of the nodes that report (one of two will do, as in a single fit), or
        the agreeing outnumber all the rest, counting those that have fallen silent. The second is how a
        repaired fleet comes back, and what its last survivors cannot do.
        """
        clean = len(agreeing - self.unproven)
        if clean and (2 * clean > len(reporting) or len(reporting) <= 2):
            return True
        return 2 * len(agreeing) > len(reporting | self.seen)

    def note_stuck(self, node: str, readings: np.ndarray, channels: list[int]) -> None:
        """Remember the last reading in each of the channels that a fit found stuck."""
        for channel in channels:
            seen = readings[np.isfinite(readings[:, channel]), channel]
            self.stuck_at.setdefault(node, {})[channel] = float(seen[-1])

    def clear(self, node: str) -> None:
        """Forget the faults of a node that agrees with a trusted answer."""
        self.unproven.discard(node)
        self.stuck_at.pop(node, None)
