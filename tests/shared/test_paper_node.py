"""PaperNode on a bad network, with bad messages and with bad sensors."""

import math
import random

import numpy as np
import pytest

from gossipfit_core.gossip import wire
from gossipfit_core.paper import paper_wire
from gossipfit_core.paper.paper_node import PaperNode
from support.paper import NEIGHBOURS, THETA, as_lists, draw, make_node, run_fleet, run_round


def fresh_fleet(rounds):
    return [make_node(k, samples, NEIGHBOURS[k], rounds=rounds) for k, samples in enumerate(as_lists(draw()))]


def coefs(nodes):
    return [node.estimate.coef for node in nodes]


def run_badly(nodes, seed):
    """Nodes step at random; 40% of messages are lost, and the rest come late, out of order and often twice."""
    rng, in_flight = random.Random(seed), []
    for _ in range(5000):
        node = rng.choice(nodes)
        for message in node.step():
            in_flight += [(j, message) for j in node.neighbours if rng.random() > 0.4] * rng.choice([1, 2])
        rng.shuffle(in_flight)
        while len(in_flight) > 20:
            receiver, message = in_flight.pop()
            nodes[int(receiver)].receive(message)
        if all(node.finished for node in nodes):
            return
    pytest.fail("the fleet never finished")


@pytest.mark.parametrize("seed", range(3))
def test_loss_repeats_and_reordering_do_not_change_a_bit(seed):
    nodes, ideal = fresh_fleet(6), run_fleet(as_lists(draw()), NEIGHBOURS, 6)
    run_badly(nodes, seed)
    assert [vars(node.estimate) for node in nodes] == [vars(node.estimate) for node in ideal]
    assert not any(node.drops for node in nodes)


@pytest.mark.parametrize("rounds_before", [1, 3, 6])
def test_a_reboot_starts_the_fleet_again(rounds_before):
    nodes = fresh_fleet(6)
    for _ in range(rounds_before):
        run_round(nodes)
    nodes[3] = make_node(3, as_lists(draw())[3], NEIGHBOURS[3], rounds=6, boot=1)
    run_badly(nodes, seed=0)
    assert coefs(nodes) == coefs(run_fleet(as_lists(draw()), NEIGHBOURS, 6))
    assert nodes[0].estimate.bulletins[3][:2] == ("3", 1)


def test_it_stops_after_its_rounds():
    nodes = run_fleet(as_lists(draw()), NEIGHBOURS, 3)
    final = [node.estimate for node in nodes]
    run_round(nodes)
    assert all(node.finished and node.estimate is last for node, last in zip(nodes, final, strict=True))


def test_it_waits_for_a_silent_neighbour():
    nodes = fresh_fleet(6)[:4]
    for _ in range(5):
        run_round(nodes)
    assert [node.iteration for node in nodes] == [2, 1, 1, 0]
    assert (nodes[3].waiting_for(), nodes[3].estimate.status) == (["4"], "warming up")


def test_terms_list_the_windows_that_have_reached_the_node():
    nodes = fresh_fleet(6)
    for origins in ("01", "0123", "01234"):
        run_round(nodes)
        assert "".join(term[0] for term in nodes[0].estimate.bulletins) == origins
    assert nodes[0].estimate.bulletins[4] == ("4", 0, 0, 100, 121, 22, True)


def test_a_long_list_of_windows_is_sent_in_parts():
    names = [f"{k:064}" for k in range(60)]
    links = [names[1:]] + [names[:1]] * 59
    nodes = [PaperNode(name, 1, 1, 7, near, window=3, rounds=2) for name, near in zip(names, links, strict=True)]
    for node in nodes:
        for time, value in enumerate([1.0, 2.0, 4.0]):
            node.add_sample(time, [value], [[1.0]])
    run_round(nodes)
    first, second = nodes[0].step()
    nodes[1].step()
    for message in (second, second):
        nodes[1].receive(message)
    assert not nodes[1].finished
    nodes[1].receive(first)
    assert [term[0] for term in nodes[1].estimate.bulletins] == names


def share(sender="1", model_id=7, iteration=1, degree=3, value=1.0):
    frame = wire.frame(wire.PAPER, model_id, sender)
    return paper_wire.encode(frame, (0, 0, iteration), degree, [value] * 9, [("1", 0, 5, 9, 3, True)])[0]


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"", "malformed"),
        (share()[:30], "malformed"),
        (share()[:-1], "malformed"),
        (share(degree=0), "malformed"),
        (share() + bytes(wire.MAX_MESSAGE), "oversized"),
        (share(value=math.nan), "non-finite"),
        (share(value=math.inf), "non-finite"),
        (share(model_id=8), "other model"),
        (b"\x09" + share()[1:], "other protocol"),
        (share(sender="4"), "not a neighbour"),
        (share(iteration=5), "out of step"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_counted_and_changes_nothing(payload, reason):
    nodes = fresh_fleet(2)
    nodes[0].receive(payload)
    for _ in range(2):
        run_round(nodes)
    assert nodes[0].drops == {reason: 1}
    assert coefs(nodes) == coefs(run_fleet(as_lists(draw()), NEIGHBOURS, 2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_stuck_node_gives_no_term_at_its_own_fit(dtype):
    data = draw()
    data[1][0][:] = 122.153
    assert not run_fleet(as_lists(data), NEIGHBOURS, 1, dtype=dtype)[1].estimate.bulletins[1][6]
    np.testing.assert_allclose(coefs(run_fleet(as_lists(data), NEIGHBOURS, 8, dtype=dtype)), [THETA] * 5, atol=0.1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nodes_that_cannot_fix_theta_alone_do_so_together(dtype):
    data = draw()
    for k, (y, H) in enumerate(data):
        y -= H[..., k % 3] * THETA[k % 3]
        H[..., k % 3] = 0
    np.testing.assert_allclose(coefs(run_fleet(as_lists(data), NEIGHBOURS, 8, dtype=dtype)), [THETA] * 5, atol=0.1)


def test_a_node_with_too_few_samples_still_relays():
    data = draw()
    data[1] = (data[1][0][:2], data[1][1][:2])
    estimate = run_fleet(as_lists(data), NEIGHBOURS, 8)[0].estimate
    assert [term[6] for term in estimate.bulletins] == [True, False, True, True, True]
    np.testing.assert_allclose(estimate.coef, THETA, atol=0.1)


@pytest.mark.parametrize("status", ["exact fit", "collinear"])
def test_no_answer_has_a_name(status):
    data = draw()
    for y, H in data:
        if status == "collinear":
            H[..., 2] = 2 * H[..., 1]
        else:
            y[:] = 0
    assert {(n.estimate.status, n.estimate.coef) for n in run_fleet(as_lists(data), NEIGHBOURS, 3)} == {(status, None)}


@pytest.mark.parametrize("capacity", [4, 9])
def test_the_window_freezes_when_full_or_due_to_slide(capacity):
    node = PaperNode("a", 1, 1, 7, [], window=capacity)
    assert node.step() == []
    for time in range(8):
        node.forget_before(time - 3)
        node.add_sample(time, [time % 3], [[1.0]])
    node.step()
    assert (list(node.window.times), len(node.outliers), node.estimate.status) == ([0, 1, 2, 3], 4, "ok")


def test_a_window_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="at most 1000 samples"):
        PaperNode("a", 1, 1, 7, [], window=1001)
