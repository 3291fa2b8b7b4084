"""What real nodes send, in bytes of gossip payload. MQTT adds the topic and 4 or 5 bytes to each message."""

import numpy as np
from bench_board_cases import COEFS, WINDOW, Source
from bench_host import table

from gossipfit_core.node import REVISIONS, Node

SIZES = (5, 10, 20, 40)
BUSY_ROUNDS = 2


def _formula_node(p: int) -> Node:
    """A node for a formula with an intercept and d/p − 1 slopes for each response."""
    node, rng, each = Node("n", p, COEFS, window=WINDOW, dtype=np.float32), np.random.default_rng(0), COEFS // p
    for time in range(WINDOW):
        H = np.kron(np.eye(p), [1.0, *rng.normal(size=each - 1)])
        node.add_sample(time, (H.sum(axis=1) + rng.normal(size=p)).tolist(), H.tolist())
    return node


def _dense_node(name: str, seed: int, p: int, relay: bool = False) -> tuple[Node, Source]:
    node, source = Node(name, p, COEFS, window=WINDOW, relay=relay, dtype=np.float32), Source(seed, p, COEFS)
    source.give(node, WINDOW)
    return node, source


def term_sizes() -> str:
    """A term alone, and in a message with the frame, a one-letter name and the heartbeat."""
    models = [("Formula", p, _formula_node(p)) for p in (1, 2)]
    models += [("Dense", p, _dense_node("n", 0, p)[0]) for p in (1, 2, 3, 8)]
    rows = []
    for kind, p, node in models:
        (message,) = node.step()
        rows.append([kind, p, len(node.ledger.terms()[0].pack(node.layout)), len(message)])
    return table([f"Model with d={COEFS}", "Channels", "Term, bytes", "Message, bytes"], rows)


def _round(nodes: list[Node], reach: int) -> float:
    """Run one round on a ring where each node hears `reach` others on either side. Returns the mean bytes sent."""
    sent = [node.step() for node in nodes]
    for k, node in enumerate(nodes):
        for j in sorted({(k + hop) % len(nodes) for hop in range(-reach, reach + 1)} - {k}):
            for message in sent[j]:
                node.receive(message)
    return sum(len(message) for messages in sent for message in messages) / len(nodes)


def traffic(size: int, sparse: bool) -> tuple[float, float]:
    """Bytes that a node sends in a round: while every node gets a sample each round, and once the fleet has settled."""
    nodes, sources = map(list, zip(*(_dense_node(f"n{k:02}", k, 3, sparse) for k in range(size)), strict=True))
    reach = 2 if sparse else size
    hops = -(-size // (2 * reach))
    busy = []
    for _ in range(hops + BUSY_ROUNDS):
        for source, node in zip(sources, nodes, strict=True):
            source.give(node)
        busy.append(_round(nodes, reach))
    for _ in range((REVISIONS + 2) * (hops + 1)):
        changes = [node.ledger.changes for node in nodes]
        _round(nodes, reach)
        if changes == [node.ledger.changes for node in nodes]:
            return float(np.mean(busy[hops:])), _round(nodes, reach)
    raise RuntimeError(f"a fleet of {size} did not settle")


def wire(sizes: tuple[int, ...] = SIZES) -> list[str]:
    """Tables of the sizes of terms, and of traffic against the number of nodes."""
    rows = [[size, *(f"{x:,.0f}" for sparse in (False, True) for x in traffic(size, sparse))] for size in sizes]
    return [term_sizes(), table(["Nodes", "Mesh, busy", "Mesh, settled", "Sparse, busy", "Sparse, settled"], rows)]
