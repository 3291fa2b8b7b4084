"""A fleet that starts empty and takes its samples one at a time, as real boards do."""

import math

import numpy as np
import pytest

from gossipfit_core.gossip.layout import separate
from gossipfit_core.robust.node import Node
from gossipfit_core.robust.trend import Trend
from support.gossip import THETA, draw, gossip, make_node, make_nodes, take

DAILY = np.array([20, -3, 2, 1, 0.5])


def daily_row(time):
    angle = 2 * math.pi * time / 86400
    return [1.0, math.cos(angle), math.sin(angle), math.cos(2 * angle), math.sin(2 * angle)]


def live(nodes, blocks, block_s, fault=lambda k, n, value: value, seed=0):
    """Yield after each block, in which every node takes a sample and three rounds pass."""
    rng = np.random.default_rng(seed)
    offsets = 0.2 * rng.normal(size=len(nodes))
    for n in range(blocks):
        row = daily_row(n * block_s)
        for k, node in enumerate(nodes):
            take(node, n * block_s, [fault(k, n, float(row @ DAILY + offsets[k] + 0.1 * rng.normal()))], row)
        gossip(nodes, 3)
        yield n


def fleet(size, dtype=np.float32, window=24):
    return [Node(f"n{k}", separate(1, 5), window=window, dtype=dtype) for k in range(size)]


@pytest.mark.parametrize(("dtype", "block_s"), [(np.float32, 900), (np.float64, 1800), (np.float32, 3600)])
def test_a_cold_start_warms_up_and_then_is_right(dtype, block_s):
    nodes = fleet(4, dtype, window=48)
    for n in live(nodes, 30, block_s):
        estimate = nodes[0].estimate
        assert estimate.faulty == []
        if n < 4 or n * block_s < 7200:
            assert (estimate.status, estimate.coef) == ("warming up", None)
        elif estimate.coef:
            assert (abs(estimate.coef - DAILY) < 5 * np.array(estimate.stderr)).all()
    assert all(node.estimate.status == "ok" and not node.drops and node.boot == 0 for node in nodes)


@pytest.mark.parametrize(("state", "wrong"), [("stuck", lambda value: 21.37), ("biased", lambda value: value + 8)])
def test_a_later_fault_is_named_cannot_pull_and_is_cleared(state, wrong):
    nodes = fleet(7)
    for n in live(nodes, 72, 3600, lambda k, n, value: wrong(value) if k < 2 and 26 <= n < 48 else value):
        estimate = nodes[3].estimate
        if n >= 24:
            np.testing.assert_allclose(estimate.coef, DAILY, atol=0.3)
        if n == 47:
            assert estimate.faulty == ["n0", "n1"]
            assert estimate.verdicts["n0"].state == state
            assert 26 <= estimate.verdicts["n0"].since / 3600 <= 27
    assert [verdict.state for verdict in estimate.verdicts.values()] == ["healthy"] * 7


def test_faulty_nodes_that_reboot_or_return_from_a_partition_capture_nobody():
    y, H, _ = draw(nodes=9)
    y[:3] = 2 * H[:3] @ THETA + 1e-3 * np.random.default_rng(0).normal(size=y[:3].shape)
    nodes = make_nodes(y, H, expiry=4)
    gossip(nodes, 10, lambda a, b: (a < 3) == (b < 3))
    np.testing.assert_allclose(nodes[0].estimate.coef, 2 * THETA, atol=0.01)
    for round_ in range(12):
        if round_ == 6:
            nodes[:3] = [make_node(k, y, H, expiry=4, boot=1) for k in range(3)]
        gossip(nodes, 1)
        for node in nodes[3:]:
            np.testing.assert_allclose(node.estimate.coef, THETA, atol=0.1)
    assert all(node.estimate.faulty == ["n0", "n1", "n2"] for node in nodes)
    np.testing.assert_allclose(nodes[0].estimate.coef, THETA, atol=0.1)


def test_a_trend_does_not_wear_out_as_its_origin_recedes():
    rng, start = np.random.default_rng(0), 20_000 * 86400 - 240  # the window spans a midnight
    nodes = [Node(f"n{k}", separate(1, 2), dtype=np.float32, trend=Trend([(1, 0)], 0)) for k in range(4)]
    for time in range(start, start + 480, 10):
        for node in nodes:
            take(node, time, [20 + 300 * (time - start) / 86400 + 0.1 * rng.normal()], [1.0, time % 86400 / 86400])
        gossip(nodes, 2)
    estimate = nodes[0].estimate
    assert estimate.status == "ok" and estimate.coef[1] == pytest.approx(300, abs=15)
    assert estimate.coef[0] == pytest.approx(20 - 20_000 * estimate.coef[1], rel=1e-4)


@pytest.mark.parametrize("victim", ["local.local_step", "answer.pool"])
def test_a_round_that_runs_out_of_memory_is_tried_again(monkeypatch, victim):
    def fail(*arguments):
        raise MemoryError

    node = make_node(0, *draw()[:2])
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr("gossipfit_core.robust." + victim, fail)
        node.step()
    node.step()
    np.testing.assert_allclose(node.estimate.coef, THETA, atol=0.2)


def test_a_glitch_in_a_young_window_makes_nobody_noisy():
    nodes = fleet(7, window=48)
    for _ in live(nodes, 16, 900, lambda k, n, value: value + 12 * (k < 2 and n == k + 2)):
        assert "noisy" not in {verdict.state for verdict in nodes[0].estimate.verdicts.values()}
