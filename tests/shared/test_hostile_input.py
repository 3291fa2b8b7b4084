"""Damaged messages and absurd terms: the node goes on, and what it publishes stays finite."""

import math
import random
import struct

import numpy as np
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from gossipfit_core import reasons
from gossipfit_core.gossip import wire
from gossipfit_core.gossip.bulletin import Bulletin, read_fits
from gossipfit_core.gossip.layout import SPAN_FORMAT, separate
from gossipfit_core.robust.node import Node
from gossipfit_core.robust.summary import packed, spans, unpacked
from support.gossip import THETA, chain, draw, gossip, make_nodes, take

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # numpy warns of overflow, where ulab just goes on


def mutated(payload, rng):
    data = bytearray(payload)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, kind = rng.randrange(len(data) + 1), rng.randrange(4)
        if kind == 0:
            data[at : at + rng.randrange(1, 9)] = b""
        elif kind == 1:
            data[at:at] = rng.randbytes(rng.randrange(1, 9))
        else:
            data[at : at + 1] = rng.choice([b"\x00", b"\x7f", b"\x80", b"\xff", rng.randbytes(1)])
    return bytes(data)


def assert_finite(estimate):
    assert all(map(math.isfinite, (estimate.coef or []) + (estimate.stderr or []) + estimate.spread))
    assert all(x is None or math.isfinite(x) for x in estimate.now.value + estimate.now.stderr)
    assert all(reasons.reason(verdict, ["a", "b"]) for verdict in estimate.verdicts.values())


def test_the_node_survives_100000_mutated_messages():
    rng = random.Random(0)
    nodes = [Node(f"n{k}", separate(2, 2), relay=True) for k in range(4)]
    for time in range(1, 20):
        for node in nodes:
            take(node, time, [rng.gauss(20, 1), rng.gauss(50, 1)], [1, rng.random()])
        originals = gossip(nodes, 1, chain) + gossip(nodes, 1, chain)
    dropped = answers = 0
    for _ in range(250):
        node = Node("listener", separate(2, 2), relay=True, dtype=np.float32)
        for _ in range(400):
            node.receive(mutated(rng.choice(originals), rng))
        take(node, 19, [20, 50], [1, 0.5])
        take(node, 20, [20, 50], [1, 0.5])
        assert all(len(payload) <= wire.MAX_MESSAGE for payload in node.step())
        assert_finite(node.estimate)
        dropped += sum(node.drops.values())
        answers += len(node.estimate.bulletins) > 1
    assert 50_000 < dropped < 100_000 and answers > 200  # so both the decoder and the sums behind it were reached


@given(st.binary(max_size=300))
@settings(max_examples=200, deadline=None, derandomize=True)
def test_any_bytes_after_a_good_frame_are_read_or_refused(body):
    node = Node("listener", separate(1, 2))
    node.receive(wire.frame(wire.ROBUST, 0, "peer") + body)
    assert set(node.drops) <= {wire.MALFORMED, wire.NON_FINITE}


@pytest.fixture(scope="module")
def settled():
    nodes = make_nodes(*draw(nodes=7, channels=2)[:2])
    gossip(nodes, 4)
    return nodes[0]


def over_the_wire(fits, node):
    read_fits(fits, 0, node.layout)
    return Bulletin("n0", 1, 1, b"\0", 1, fits)


def test_a_summary_survives_the_wire(settled):
    own = settled.ledger.own.bulletin
    summary = unpacked(over_the_wire(own.fits, settled).fit(settled.layout, 0), 3, np.float32)
    assert summary.kept == 30 and own.fits.endswith(packed(summary, 3, settled.layout.sizes[0]))


@given(st.data())
@seed(0)
@settings(max_examples=150, deadline=None, database=None)
def test_one_absurd_term_cannot_move_the_answer(settled, data):
    honest, *others = settled.ledger.bulletins()
    summary = unpacked(honest.fit(settled.layout, 0), 3, np.float64)
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, spans(2, 3).noise[0] - 1))
        summary.numbers[start : start + data.draw(st.integers(1, 12))] *= 10.0 ** data.draw(st.integers(-16, 16))
    try:
        term = over_the_wire(struct.pack(SPAN_FORMAT, 0, 29, 30) + packed(summary, 3, settled.layout.sizes[0]), settled)
    except wire.BadMessage:
        return
    # What the others cannot refute is an error within four of one node's own standard errors.
    np.testing.assert_allclose(settled.combine([term, *others]).coef, THETA, atol=4 * 0.3 / math.sqrt(60))
