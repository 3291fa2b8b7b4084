"""The exchange of terms: exact despite a bad network, and unmoved by bad messages."""

import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gossipfit_core.gossip import wire
from gossipfit_core.robust.node import Node
from support.gossip import THETA, chain, draw, gossip, joint, make_node, make_nodes, origins


def term_counts(node, messages):
    return sum(bool(record[2]) for payload in messages for record in node.ledger.decode(payload)[1])


@pytest.mark.parametrize("relay", [False, True])
def test_every_node_ends_with_the_same_terms_despite_loss(relay):
    rng = np.random.default_rng(0)
    nodes = make_nodes(*draw(nodes=6)[:2], relay=relay)
    gossip(nodes, 50, lambda a, b: (chain(a, b) or not relay) and rng.random() > 0.3)
    assert len(origins(nodes[0])) == 6
    assert all(node.estimate.bulletins == nodes[0].estimate.bulletins for node in nodes)
    assert all(node.estimate.coef == nodes[0].estimate.coef for node in nodes)


@pytest.fixture(scope="module")
def traffic():
    nodes = make_nodes(*draw(nodes=5, glitches=0.1)[:2])
    messages = [payload for _ in range(6) for payload in gossip(nodes, 1)]
    return messages, nodes[0].estimate


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.data())
def test_order_and_repeats_change_nothing(traffic, data):
    messages, expected = traffic
    repeats = data.draw(st.lists(st.sampled_from(messages), max_size=20))
    listener = Node("listener", joint(1, 3), dtype=np.float32)
    for payload in data.draw(st.permutations(messages + repeats)):
        listener.receive(payload)
    listener.step()
    assert listener.estimate.bulletins == expected.bulletins
    assert listener.estimate.coef == expected.coef


@pytest.mark.parametrize("relay", [False, True])
def test_a_settled_fleet_sends_only_heartbeats(relay):
    nodes = make_nodes(*draw(nodes=5, glitches=0.1)[:2], relay=relay)
    hears = chain if relay else lambda a, b: True
    assert term_counts(nodes[0], gossip(nodes, 1, hears)) == 5
    gossip(nodes, 25, hears)
    assert [term_counts(nodes[0], gossip(nodes, 1, hears)) for _ in range(3)] == [0, 0, 0]


def test_a_silent_node_expires_and_cannot_return_by_relay():
    y, H, _ = draw(nodes=5)
    nodes = make_nodes(y, H, relay=True, expiry=4)
    old = [payload for _ in range(8) for payload in gossip(nodes, 1, chain)]
    assert "n0" in origins(nodes[4])
    gossip(nodes[1:], 10, chain)
    for node in nodes[1:]:
        for payload in old:
            node.receive(payload)
    newcomer = make_node(4, y, H, relay=True, expiry=4, boot=1)
    gossip([*nodes[1:4], newcomer], 8, chain)
    for node in [*nodes[1:4], newcomer]:
        assert origins(node) == ["n1", "n2", "n3", "n4"]
    assert nodes[3].estimate.verdicts["n0"].state == "silent"

    gossip([*nodes[:4], newcomer], 12, chain)
    assert "n0" in origins(newcomer)
    assert nodes[3].estimate.verdicts["n0"].state == "healthy"


@pytest.mark.parametrize("relay", [False, True])
@pytest.mark.parametrize("boot", [0, 7, 8])
def test_a_restarted_node_is_heard_even_if_it_lost_its_boot_counter(relay, boot):
    y, H, _ = draw(nodes=4)
    nodes = make_nodes(y, H, relay=relay, boot=7)
    hears = chain if relay else lambda a, b: True
    gossip(nodes, 20, hears)
    nodes[0] = make_node(0, y[:, :20], H[:, :20], relay=relay, boot=boot)
    gossip(nodes, 12, hears)
    assert nodes[0].boot == 8
    assert [node.estimate.bulletins[0][5] for node in nodes] == [20] * 4
    assert len(origins(nodes[0])) == 4


def test_a_node_whose_window_empties_withdraws_its_term():
    nodes = make_nodes(*draw(nodes=4)[:2])
    gossip(nodes, 5)
    nodes[0].forget_before(1000)
    gossip(nodes, 3)
    assert [origins(node) for node in nodes] == [["n1", "n2", "n3"]] * 4


def first_message(**settings):
    y, H, _ = draw(nodes=1)
    return make_node(0, y, H, **settings).step()[0]


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"", wire.MALFORMED),
        (first_message()[:-1], wire.MALFORMED),
        (first_message() + b"\x7f", wire.MALFORMED),
        (first_message() + bytes(wire.MAX_MESSAGE), wire.OVERSIZED),
        (first_message()[:-4] + struct.pack("<f", np.nan), wire.NON_FINITE),
        (first_message()[:-4] + struct.pack("<f", np.inf), wire.NON_FINITE),
        (first_message(model_id=5), wire.OTHER_MODEL),
        (b"\x09" + first_message()[1:], wire.OTHER_PROTOCOL),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_counted_and_dropped(payload, reason):
    node = make_node(1, *draw(nodes=2)[:2])
    node.receive(payload)
    node.step()
    assert node.drops == {reason: 1}
    assert origins(node) == ["n1"]
    np.testing.assert_allclose(node.estimate.coef, THETA, atol=0.3)


def test_limits_are_refused_in_words():
    with pytest.raises(ValueError, match="1 to 8 channels"):
        Node("a", joint(9, 3))
    with pytest.raises(ValueError, match="1 to 64 bytes"):
        Node("a" * 65, joint(1, 3))
    with pytest.raises(ValueError, match="that a message holds"):
        Node("a", joint(8, 24))
