"""What real nodes send, in bytes of gossip payload. MQTT adds the topic and 4 or 5 bytes to each message."""

import numpy as np
from bench_board_cases import Source, formula_node
from bench_host import table

from gossipfit.regression.boards import run_round
from gossipfit_core.compare.thresholds import SETTLING
from gossipfit_core.robust.constants import REVISIONS

SIZES = (5, 10, 20)
WINDOW = 48
FORMULAS = {"t ~ 1": (1, 1), "t + h ~ 1": (2, 2), "t ~ daily(2)": (1, 5), "t + h ~ daily(2)": (2, 10)}


def bulletin_sizes() -> str:
    """A bulletin alone, and in a message with the frame, a one-letter name and the heartbeat."""
    rows = []
    for formula, (p, d) in FORMULAS.items():
        node = formula_node("n", p, d, WINDOW)
        Source(0).give(node, WINDOW)
        (message,) = node.step()
        rows.append([f"`{formula}`", len(node.ledger.bulletins()[0].report), len(message)])
    return table(["Formula", "Bulletin, bytes", "Message, bytes"], rows)


def traffic(size: int, sparse: bool) -> tuple[float, float]:
    """Bytes that a node sends on account of one block, and in a round once the fleet has settled."""
    nodes = [formula_node(f"n{k:02}", 1, 5, WINDOW, relay=sparse) for k in range(size)]
    sources, reach = [Source(k) for k in range(size)], 2 if sparse else size
    ring = [sorted({(k + hop) % size for hop in range(-reach, reach + 1)} - {k}) for k in range(size)]
    hops = -(-size // (2 * reach))
    for block in range(SETTLING + 2):
        for source, node in zip(sources, nodes, strict=True):
            source.give(node, 1 if block else WINDOW)
        rounds = (REVISIONS + 2) * (hops + 1) if block >= SETTLING else hops + 1
        sent = [np.mean(run_round(nodes, ring.__getitem__, refit=block >= SETTLING)) for _ in range(rounds)]
    return float(np.sum(sent) - len(sent) * sent[-1]), float(sent[-1])


def wire(sizes: tuple[int, ...] = SIZES) -> list[str]:
    """Tables of the sizes of bulletins, and of traffic against the number of nodes."""
    rows = [[size, *(f"{x:,.0f}" for sparse in (False, True) for x in traffic(size, sparse))] for size in sizes]
    return [
        bulletin_sizes(),
        table(["Nodes", "Mesh, a block", "Mesh, a round", "Sparse, a block", "Sparse, a round"], rows),
    ]
