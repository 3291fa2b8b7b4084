"""The two layers: the value in every block, and θ at a slower pace."""

import math
from itertools import product

import numpy as np
import pytest

from gossipfit_core.gossip.layout import separate
from gossipfit_core.gossip.ledger import WITH_FITS
from gossipfit_core.robust.node import Node, pace_of
from support.gossip import gossip, take

WINDOW, BLOCK_S, ROUNDS = 24, 3600, 8


def fleet(pace):
    return [Node(f"n{k}", separate(1, 3, True), window=WINDOW, pace=pace) for k in range(5)]


def air(block):
    return 15 + 5 * math.cos(2 * math.pi * block / WINDOW) + block / 20


def live(nodes, blocks, error=lambda k, block: 0, rounds=ROUNDS, hears=lambda a, b: True):
    """Yields after each block."""
    for block in blocks:
        angle, rng = 2 * math.pi * block / WINDOW, np.random.default_rng(block)
        for k, node in enumerate(nodes):
            y = air(block) + (k - 2) / 10 + rng.normal(0, 0.05) + error(k, block)
            take(node, BLOCK_S * block, [y], [1.0, math.cos(angle), math.sin(angle)])
        gossip(nodes, rounds, hears)
        yield block


@pytest.fixture
def paced():
    nodes = fleet(pace_of(WINDOW, BLOCK_S))
    list(live(nodes, range(1, 50)))
    return nodes


def test_the_value_is_new_in_every_block_and_theta_four_times_in_a_window(paced):
    fits = set()
    for block in live(paced, range(54, 54 + WINDOW)):
        assert paced[0].estimate.now.value[0] == pytest.approx(air(block), abs=0.1)
        assert len({(*node.estimate.now.value, *node.estimate.coef) for node in paced}) == 1
        fits.add(tuple(paced[0].estimate.coef))
    assert len(fits) == 4


def test_theta_at_the_pace_is_that_of_a_fleet_that_fits_in_every_block(paced):
    eager = fleet(0)
    list(live(eager, range(1, 55)))
    list(live(paced, range(50, 55)))
    ours, theirs = paced[0].estimate, eager[0].estimate
    assert ours.now.value == pytest.approx(theirs.now.value, abs=1e-3)
    assert np.all(abs(np.subtract(ours.coef, theirs.coef)) < 0.01 * np.array(theirs.stderr))


def test_a_sensor_that_is_named_between_two_fits_leaves_theta_in_that_block(paced):
    list(live(paced, range(50, 53), lambda k, block: 8 * (k == 1)))
    for node in paced:
        assert node.estimate.faulty == ["n1"]
        assert [(term[4], term[6]) for term in node.estimate.bulletins] == [(52 * BLOCK_S, k != 1) for k in range(5)]


def test_a_blocks_message_carries_no_summary(paced):
    take(paced[0], 50 * BLOCK_S, [air(50)], [1.0, 0.0, 0.0])
    (message,) = paced[0].step()
    assert len(message) < 110 and not message[9] & WITH_FITS


def test_a_node_that_missed_a_summary_catches_up_though_a_block_ends_in_every_round(paced):
    list(live(paced, range(50, 55), hears=lambda a, b: b != 4, rounds=2))
    list(live(paced, range(55, 59), rounds=1))
    gossip(paced, ROUNDS)
    assert paced[4].estimate.bulletins == paced[0].estimate.bulletins and len(paced[0].estimate.bulletins) == 5
    assert paced[4].estimate.now.time == 58 * BLOCK_S


@pytest.mark.parametrize("rounds", [1, 2, 3])
@pytest.mark.parametrize("step", [24, 25, 27])
def test_theta_stays_the_mean_of_its_samples_as_a_step_in_the_air_passes_through_the_window(rounds, step):
    """Each node ends its block and steps before the next does, so the first never hears the rest in that round."""
    nodes = [Node(f"n{k}", separate(1, 1, True), window=WINDOW, pace=pace_of(WINDOW, 1)) for k in range(5)]
    readings = np.random.default_rng(step).normal(0, 0.06, (70, 5)) + np.arange(5) / 20
    readings += np.where(np.arange(70) < step, 20, 17)[:, None]
    gaps = []
    for block, round_, k in product(range(1, 70), range(rounds), range(5)):
        if not round_:
            take(nodes[k], block, [readings[block, k]])
        for message, other in product(nodes[k].step(), nodes):
            other.receive(message)
        if block > 20 and (round_, k) == (rounds - 1, 0):
            estimate = nodes[0].estimate
            held = [readings[term[3] : term[4] + 1, j] for j, term in enumerate(estimate.bulletins)]
            gaps.append(abs(estimate.coef[0] - np.concatenate(held).mean()) / estimate.stderr[0])
    assert np.sum(np.array(gaps) > 1) <= 2  # while revisions are on their way
