"""How much heap a node needs. docs/performance.md has the measurements behind the figures."""

from gossipfit_core.layout import separate


def heap_needed(channels: int, coefs: int, window: int, nodes: int) -> int:
    """An estimate of the smallest heap that runs a node, in bytes, on a 32-bit board and without TLS."""
    code_and_buffers = 99_850 + 1450 * coefs
    code_and_buffers += 70 * max(coefs**2 - 100, 0)  # several d × d factors are held while a spread is searched for
    each_sample = 106 + 15.3 * (coefs + 1) * channels
    each_node = 1267.5 + 1.5 * separate(channels, coefs // channels).term_size
    return round(code_and_buffers + window * each_sample + nodes * each_node)
