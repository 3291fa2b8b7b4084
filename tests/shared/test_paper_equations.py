"""PaperNode against section 4 written out in plain numpy, and against itself on other number types."""

import inspect
import json

import numpy as np
import pytest

from support.paper import NEIGHBOURS, as_lists, draw, make_node, run_fleet, run_round


def local_set(v):
    """Section 3.2 for each h, and the MDL cost with K = 1."""
    N, p = v.shape
    costs = {}
    for h in range(int(0.4 * N) + 1):
        A, kept = np.eye(p), None
        while kept != (kept := tuple(sorted(np.argsort(np.diag(v @ np.linalg.inv(A) @ v.T))[: N - h]))):
            A = sum(np.outer(v[n], v[n]) for n in kept)
        costs[kept] = N / 2 * np.log(np.linalg.det(A / N)) + (p + 1) * h / 2 * np.log(N)
    return min(costs, key=costs.get)


def section_4(data, rounds):
    """Yields every node's θ and kept set after each iteration."""
    K, d = len(data), data[0][1].shape[2]
    W = np.zeros((K, K))
    for k in range(K):
        for j in NEIGHBOURS[k]:
            W[k, j] = 1 / (1 + max(len(NEIGHBOURS[k]), len(NEIGHBOURS[j])))
        W[k, k] = 1 - W[k].sum()
    theta = [np.linalg.lstsq(H.reshape(-1, d), y.ravel())[0] for y, H in data]
    Phi, psi = np.zeros((K, d, d)), np.zeros((K, d))
    for t in range(1, rounds + 1):
        M, g, sets = [], [], []
        for k, (y, H) in enumerate(data):
            v = y - H @ theta[k]  # (19)
            sets.append(local_set(v))
            S = sum(np.outer(v[n], v[n]) for n in sets[k]) / len(y)  # (20)
            M.append(sum(H[n].T @ np.linalg.inv(S) @ H[n] for n in sets[k]))  # (21)
            g.append(sum(H[n].T @ np.linalg.inv(S) @ y[n] for n in sets[k]))  # (22)
        alpha, beta = 1 / t, 1 - 1 / t**0.5  # (26)
        Phi = [sum(W[k, j] * (beta * Phi[j] + alpha * M[j]) for j in range(K)) for k in range(K)]  # (23)
        psi = [sum(W[k, j] * (beta * psi[j] + alpha * g[j]) for j in range(K)) for k in range(K)]  # (24)
        theta = [np.linalg.solve(Phi[k], psi[k]) for k in range(K)]  # (25)
        yield np.array(theta), sets


@pytest.mark.parametrize("p", [1, 2, 4])
def test_each_round_is_one_iteration_of_the_equations(p):
    data = draw(seed=p, p=p)
    nodes = [make_node(k, samples, NEIGHBOURS[k]) for k, samples in enumerate(as_lists(data))]
    for theta, sets in section_4(data, rounds=5):
        run_round(nodes)
        np.testing.assert_allclose([node.estimate.coef for node in nodes], theta, atol=1e-5)
        assert [tuple(np.flatnonzero(~np.array(node.outliers))) for node in nodes] == sets


def outcome(nodes):
    return [[node.estimate.coef, node.estimate.stderr, node.outliers, node.estimate.bulletins] for node in nodes]


def assert_same(actual, expected, unit=1.0):
    for (coef, stderr, outliers, terms), want in zip(actual, expected, strict=True):
        np.testing.assert_allclose(np.array(coef) / unit, want[0], atol=1e-4)
        np.testing.assert_allclose(np.array(stderr) / unit, want[1], rtol=1e-3)
        assert (outliers, [tuple(term) for term in terms]) == (want[2], want[3])


def awkward_data(unit=1.0):
    """Includes a stuck node and a missing reading, where the runtimes are most likely to part."""
    data = draw()
    data[4][0][:] = 21.5
    samples = as_lists([(y * unit, H) for y, H in data])
    samples[0][0][5][1] = None
    return samples


@pytest.mark.parametrize("unit", [1.0, 1e-5, 1e6])
def test_float32_in_any_units_matches_float64(unit):
    single = run_fleet(awkward_data(unit), NEIGHBOURS, 5, dtype=np.float32)
    assert_same(outcome(single), outcome(run_fleet(awkward_data(), NEIGHBOURS, 5)), unit)


def test_ulab_matches_numpy(micropython):
    source = "import json\nfrom gossipfit_core.paper.paper_node import PaperNode\n"
    source += "".join(inspect.getsource(f) for f in (make_node, run_round, run_fleet, outcome))
    source += f"print(json.dumps(outcome(run_fleet({awkward_data(1e-5)}, {NEIGHBOURS}, 5))))"
    assert_same(json.loads(micropython.run(source)), outcome(run_fleet(awkward_data(), NEIGHBOURS, 5)), 1e-5)
