"""Data and a network for the tests of method "paper". `run_fleet` is also sent to MicroPython as source."""

import numpy as np

from gossipfit_core.paper.paper_node import PaperNode

THETA = np.array([1.5, -0.7, 0.3])
NEIGHBOURS = [[1], [0, 2, 3], [1, 3], [1, 2, 4], [3]]


def draw(seed=0, counts=(20, 24, 18, 25, 22), p=2):
    """One (y, H) for each node, with its own correlated noise. Samples 3 and 11 of each are outliers."""
    rng = np.random.default_rng(seed)
    data = []
    for n in counts:
        H = rng.normal(size=(n, p, len(THETA)))
        H[..., 0] = 1
        y = H @ THETA + rng.normal(size=(n, p)) @ (0.2 * np.eye(p) + 0.1 * rng.random((p, p)))
        y[[3, 11]] += rng.uniform(20, 60, (2, p)) * rng.choice([-1, 1], (2, p))
        data.append((y, H))
    return data


def as_lists(data):
    return [(y.tolist(), H.tolist()) for y, H in data]


def make_node(k, samples, neighbours, **options):
    y, H = samples
    node = PaperNode(str(k), len(y[0]), len(H[0][0]), 7, [str(j) for j in neighbours], len(y), **options)
    for i in range(len(y)):
        node.add_sample(100 + i, y[i], H[i])
    return node


def run_round(nodes):
    for node, messages in [(node, node.step()) for node in nodes]:
        for other in nodes:
            if other.name in node.neighbours:
                for message in messages:
                    other.receive(message)


def run_fleet(data, neighbours, rounds, **options):
    nodes = [make_node(k, data[k], neighbours[k], rounds=rounds, **options) for k in range(len(data))]
    for _ in range(rounds):
        run_round(nodes)
    return nodes
