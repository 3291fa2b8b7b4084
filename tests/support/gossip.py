"""Fleets of core nodes in one process, and data for them."""

import numpy as np

from gossipfit_core.gossip.bulletin import COUNTED
from gossipfit_core.gossip.layout import Layout
from gossipfit_core.robust.node import Node

THETA = np.array([20.0, 2.0, -1.0])


def draw(seed=0, nodes=8, samples=30, channels=1, noise=0.3, spread=0.0, glitches=0.0):
    """y (K, N, p) and H (K, N, p, 3) with an intercept, and the mask of glitches."""
    rng = np.random.default_rng(seed)
    H = rng.normal(size=(nodes, samples, channels, 3))
    H[..., 0] = 1
    y = H @ THETA + noise * rng.normal(size=H.shape[:3]) + spread * rng.normal(size=(nodes, 1, channels))
    bad = rng.random((nodes, samples)) < glitches
    y[bad] += rng.choice([-1, 1], size=(bad.sum(), channels)) * rng.uniform(10, 100, size=(bad.sum(), channels))
    return y, H, bad


def flat(y, H):
    """The arguments of `fit` and `simulate`."""
    return y.reshape(-1, y.shape[2]), H.reshape(-1, *H.shape[2:]), np.repeat(np.arange(len(y)), y.shape[1])


def joint(p, d):
    """The layout in which every coefficient applies to every channel."""
    return Layout(p, p * d, [(list(range(p)), list(range(p * d)))])


def make_node(k, y, H, **settings):
    node = Node(f"n{k}", joint(*H.shape[2:]), window=y.shape[1], dtype=np.float32, clock=COUNTED, **settings)
    for n in range(y.shape[1]):
        node.add_sample(n, y[k, n].tolist(), H[k, n].T.ravel().tolist())
    return node


def take(node, time, y, row=(1.0,)):
    """Give a node a block that holds one sample, or none if every reading is None."""
    if any(x is not None for x in y):
        node.add_sample(time, y, list(row))
    node.end_block(time, y, list(row))


def make_nodes(y, H, **settings):
    return [make_node(k, y, H, **settings) for k in range(len(y))]


def gossip(nodes, rounds, hears=lambda a, b: True):
    """Run rounds in which node b gets a's messages if `hears(a, b)`. Returns the last round's messages."""
    for _ in range(rounds):
        sent = [(node, node.step()) for node in nodes]
        for sender, messages in sent:
            for receiver in nodes:
                if receiver is not sender and hears(int(sender.name[1:]), int(receiver.name[1:])):
                    for payload in messages:
                        receiver.receive(payload)
    return [payload for _, messages in sent for payload in messages]


def chain(a, b):
    return abs(a - b) == 1


def origins(node):
    return [term[0] for term in node.estimate.bulletins]
