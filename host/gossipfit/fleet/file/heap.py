"""How much heap a node needs. docs/performance.md has the measurements behind the figures."""


def heap_needed(channels: int, coefs: int, window: int, nodes: int, ulab: bool = True) -> int:
    """The smallest heap that runs a node, in bytes, on a 32-bit board, with a margin."""
    terms = coefs // channels
    each_node = 420 + 250 * channels + (13 + 4 * channels) * terms * terms
    return 92_000 + 7000 * (not ulab) + 300 * terms + window * (30 + 6 * terms) + nodes * each_node
