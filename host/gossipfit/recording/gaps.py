"""Where a node's samples are missing."""

from typing import Any

import numpy as np


def missing_before(times: np.ndarray, block_s: Any) -> np.ndarray:
    """How many blocks are missing before each of a node's increasing times.

    `block_s` is as the node announced it. A replay has none, so its usual step stands in.
    """
    steps = np.diff(times)
    if not len(steps):
        return np.zeros(len(times), int)
    block = block_s if isinstance(block_s, int) and block_s > 0 else np.median(steps)
    return np.concatenate(([0], np.maximum(np.rint(steps / block) - 1, 0))).astype(int)
