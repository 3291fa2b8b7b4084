"""The value now on the boards' state machine, through loss, skew, sparse links and partitions."""

import random
from unittest import mock

import numpy as np
import pytest

from gossipfit_core.gossip.bulletin import UNSET
from gossipfit_core.gossip.layout import separate
from gossipfit_core.robust.node import Node
from support.air import sensors
from support.gossip import chain, gossip, take

FROST = np.r_[np.full(25, 10.0), np.zeros(15)]


def fleet(size=6, terms=1, **settings):
    return [Node(f"n{k}", separate(1, terms), dtype=np.float32, **settings) for k in range(size)]


def block(nodes, t, readings, rounds=2, hears=lambda a, b: True):
    for node, y in zip(nodes, readings, strict=False):
        take(node, 60 * t + 60, [y])
    gossip(nodes, rounds, hears)
    return [node.estimate.now.value[0] for node in nodes]


def live(nodes, table, start=0, **settings):
    return np.array([block(nodes, start + t, row, **settings) for t, row in enumerate(table.to_numpy())], dtype=float)


def test_every_board_has_the_new_value_within_two_rounds():
    assert abs(live(fleet(), sensors(FROST, 6)) - FROST[:, None])[3:].max() < 0.1


def test_boards_on_a_chain_give_one_value():
    values = live(fleet(relay=True), sensors(FROST, 6), rounds=12, hears=chain)
    assert np.ptp(values, axis=1).max() == 0 and abs(values[3:, 0] - FROST[3:]).max() < 0.1


def test_loss_delays_nothing_for_long_and_blames_nobody():
    nodes, rng = fleet(), random.Random(0)
    values = live(nodes, sensors(FROST, 6), rounds=8, hears=lambda a, b: rng.random() > 0.3)
    assert abs(values - FROST[:, None])[3:].max() < 0.15 and not any(node.estimate.faulty for node in nodes)


def test_the_glitch_of_a_node_whose_clock_is_ahead_is_not_taken_for_the_value():
    nodes = fleet()
    live(nodes, sensors(FROST[:20], 6))
    take(nodes[0], 60 * 21, [85.0])
    gossip(nodes, 2)
    assert [node.estimate.now.value[0] for node in nodes] == pytest.approx([10] * 6, abs=0.1)
    for node in nodes[1:]:
        take(node, 60 * 21, [4.0])
    gossip(nodes, 2)
    assert [node.estimate.now.value[0] for node in nodes] == pytest.approx([4] * 6, abs=0.3)


def test_a_node_cut_off_follows_its_corrected_sensor_unless_that_was_faulty():
    nodes, table = fleet(), sensors(FROST, 6, offsets=0.6)
    table.iloc[15:, 1] += 8
    live(nodes, table[:22])
    values = live(nodes, table[22:], 22, rounds=6, hears=lambda a, b: False)
    assert abs(values[:, 0] - FROST[22:]).max() < 0.2 and nodes[0].estimate.status == "alone"
    assert np.isnan(values[:, 1]).all() and nodes[1].estimate.faulty == ["n1"]


def test_an_old_value_is_never_given():
    nodes = fleet()
    live(nodes, sensors(FROST[:20], 6))
    assert block(nodes, 20, [None] * 6) == [None] * 6


def test_without_a_common_clock_a_dead_nodes_reading_is_soon_dropped():
    nodes = fleet(3, clock=UNSET, expiry=200)
    live(nodes, sensors(FROST[:20], 3))
    gossip(nodes[:1], 10)
    assert block(nodes[:1], 20, [-0.3])[0] == pytest.approx(0, abs=0.1)


def test_accepting_a_sensor_clears_it_and_the_value_stays():
    nodes, table = fleet(), sensors(np.full(60, 10.0), 6)
    table.iloc[20:, 0] += 1.5
    live(nodes, table[:30])
    assert nodes[3].estimate.faulty == ["n0"]
    nodes[0].accept()
    assert abs(live(nodes, table[30:], 30) - 10).max() < 0.1 and nodes[3].estimate.faulty == []


def test_a_glitch_in_a_measured_regressor_moves_neither_the_value_nor_the_model():
    nodes, rng = fleet(terms=2), np.random.default_rng(0)
    for t in range(1, 40):
        for k, node in enumerate(nodes):
            x = rng.random()
            take(node, t, [3 + 2 * x + rng.normal(0, 0.05)], [1.0, 6553.5 if k == 0 and t in (2, 30) else x])
        gossip(nodes, 3)
        if t >= 10:
            assert 2.8 < nodes[0].estimate.now.value[0] < 5.2
            np.testing.assert_allclose(nodes[0].estimate.coef, [3, 2], atol=0.1)
    assert np.flatnonzero(nodes[0].outliers).tolist() == [1, 29]


def test_there_is_a_value_before_the_model_is_known():
    nodes = fleet(terms=3)
    for k, node in enumerate(nodes):
        take(node, 60, [10.0 + k], [1.0, 0.5, k])
    gossip(nodes, 3)
    now = nodes[0].estimate.now
    assert nodes[0].estimate.coef is None and now.value == [12.5] and now.stderr[0] > 1.5


def test_nothing_is_fitted_again_while_nothing_changes(monkeypatch):
    nodes = fleet()
    live(nodes, sensors(FROST[:20], 6))
    gossip(nodes, 3)
    estimates = [node.estimate for node in nodes]
    monkeypatch.setattr("gossipfit_core.robust.answer.pool", None)
    monkeypatch.setattr("gossipfit_core.robust.local.local_step", None)
    gossip(nodes, 20)
    assert [node.estimate.coef for node in nodes] == [estimate.coef for estimate in estimates]


def test_nodes_that_are_never_content_still_come_to_rest():
    nodes = fleet(3)
    live(nodes, sensors(FROST[:5], 3))
    with (
        mock.patch("gossipfit_core.robust.revise.is_outdated", return_value=True),
        mock.patch("gossipfit_core.robust.local.shared_signal", side_effect=range(1, 1000)),
    ):
        live(nodes, sensors(FROST[:1], 3), 5, rounds=30)
        before = [node.ledger.own.seq for node in nodes]
        gossip(nodes, 5)
    assert [node.ledger.own.seq for node in nodes] == before


def test_daily_waves_are_not_fitted_to_a_few_hours():
    nodes, rng = fleet(4, terms=5), np.random.default_rng(0)
    for t in range(8):
        angles = np.array([1, 2]) * t * 2 * np.pi / 96
        for node in nodes:
            take(node, 900 * (t + 1), [rng.normal(20, 0.1)], [1.0, *np.cos(angles), *np.sin(angles)])
        gossip(nodes, 3)
    assert nodes[0].estimate.status == "warming up" and nodes[0].estimate.now.value[0] == pytest.approx(20, abs=0.2)


def test_a_frost_does_not_spoil_the_slopes_behind_the_value():
    nodes, rng = fleet(terms=2), np.random.default_rng(0)
    for t, air in enumerate(FROST, 1):
        xs = rng.random(6)
        for node, x in zip(nodes, xs, strict=True):
            take(node, t, [air + 2 * x + rng.normal(0, 0.05)], [1.0, x])
        gossip(nodes, 3)
    np.testing.assert_allclose([node.estimate.now.value[0] for node in nodes], 2 * xs, atol=0.1)


@pytest.mark.parametrize("size", [3, 4])
def test_early_glitches_spoil_neither_the_model_nor_the_slopes_behind_the_value(size):
    for seed in range(4):
        nodes, rng = fleet(size, terms=2), np.random.default_rng(seed)
        glitches = rng.permutation(6)[:size]
        for t in range(16):
            xs = rng.uniform(-1, 1, size)
            for node, x, glitch in zip(nodes, xs, glitches, strict=True):
                take(node, t + 1, [3 + 2 * x + rng.normal(0, 0.05) + 40 * (t == glitch)], [1.0, x])
            gossip(nodes, 3)
        np.testing.assert_allclose(nodes[0].estimate.coef, [3, 2], atol=0.05)
        np.testing.assert_allclose([node.estimate.now.value[0] for node in nodes], 3 + 2 * xs, atol=0.15)


def test_boards_keep_an_event_in_their_first_blocks():
    nodes, air = fleet(), np.r_[np.zeros(4), np.full(4, 6.0), np.zeros(16)]
    live(nodes, sensors(air, 6), rounds=3)
    assert nodes[0].estimate.coef == pytest.approx([1], abs=0.05)


def test_an_accepted_sensor_stays_so_if_it_settles_in_its_first_blocks():
    nodes, table = fleet(), sensors(np.full(50, 10.0), 6)
    table.iloc[15:, 0] += 6
    table.iloc[26:, 0] += 2
    live(nodes, table[:22])
    nodes[0].accept()
    live(nodes, table[22:], 22)
    assert nodes[3].estimate.verdicts["n0"].state == "healthy"


def test_an_accepted_sensor_is_not_tested_again_and_the_value_stays():
    nodes, table = fleet(), sensors(np.full(80, 10.0), 6, noise=0.02)
    table.iloc[12:, 0] += 6
    table[1] += 9
    live(nodes, table[:20])
    nodes[0].accept()
    before = live(nodes, table[20:58], 20)[-1, 2]
    assert abs(live(nodes, table[58:], 58) - before)[:, 2].max() < 0.06
    assert nodes[3].estimate.faulty == ["n1"]


@pytest.mark.parametrize("seed", range(3))
def test_a_glitch_in_a_window_too_short_to_trim_names_nobody(seed):
    nodes, rng = fleet(7, terms=2), np.random.default_rng(seed)
    for t in range(4):
        for k, (node, x) in enumerate(zip(nodes, rng.uniform(-1, 1, 7), strict=True)):
            take(node, 60 * t + 60, [3 + 2 * x + rng.normal(0, 0.05) + 40 * (k == t == 1)], [1.0, x])
        for _ in range(3):
            gossip(nodes, 1)
            assert not nodes[0].estimate.faulty


@pytest.mark.parametrize("burst", [2, 8])
def test_blocks_that_come_faster_than_rounds_teach_no_offsets(burst):
    """Each node sees only those peers' blocks that were sent before its own turn, so each has other company."""
    nodes, table = fleet(7), sensors(np.full(32, 10.0), 7, offsets=0.05).to_numpy().copy()
    table[:, 0] += 5
    table[burst - 2, 1] += 40
    for start in range(0, len(table) + 3 * burst, burst):
        for k, node in enumerate(nodes):
            for t in range(start, min(start + burst, len(table))):
                take(node, 60 * t + 60, [table[t, k]])
            for payload in node.step():
                for peer in nodes:
                    peer.receive(payload)
    for node in nodes:
        assert node.estimate.faulty == ["n0"] and node.estimate.now.value[0] == pytest.approx(10, abs=0.1)
        assert node.habits[0].age == 0
