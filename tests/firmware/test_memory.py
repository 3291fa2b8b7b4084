"""What the node does to fit a board's heap, and the estimate of its need."""

import re
from pathlib import Path

import pytest

from gossipfit.fleet_file.heap import heap_needed
from gossipfit_boards.profiles import PROFILES
from gossipfit_core.gossip import topics
from gossipfit_core.gossip.layout import separate
from gossipfit_core.model_reader import read_model
from gossipfit_core.robust.node import Node
from gossipfit_node.app import App
from support.gossip import take
from support.nodes import START, HandClock, Listener, line_samples, replay_files, run_until, write_folder


def test_the_estimate_lies_just_above_every_measured_heap():
    page = (Path(__file__).parents[2] / "docs/performance.md").read_text(encoding="utf-8").replace(",", "")
    rows = re.findall(r"^" + r"\| (\d+) " * 7 + r"\|$", page.split("## Memory")[1], re.MULTILINE)
    assert len(rows) > 10
    for nodes, channels, coefs, window, measured, _, planned in (map(int, row) for row in rows):
        assert measured <= heap_needed(channels, coefs, window, nodes) == planned < 1.05 * measured


def test_the_first_fleet_fits_an_esp32_and_a_large_one_a_pico_w():
    assert heap_needed(1, 1, 48, 3) <= PROFILES["esp32"].heap_bytes < heap_needed(2, 10, 48, 21)
    assert heap_needed(2, 10, 48, 21) <= PROFILES["pico-w"].heap_bytes


@pytest.mark.parametrize(("error", "frugal"), [(MemoryError, True), (ValueError, False)])
def test_running_out_of_memory_makes_the_core_frugal(tmp_path, mosquitto, error, frugal):
    def fail():
        raise error

    clock = HandClock()
    app = App(write_folder(tmp_path, replay_files("a", mosquitto.port, line_samples(1))), clock=clock)
    app.core.step = fail
    clock.advance(1)
    app.step()
    assert app.core.frugal is frugal
    app.close()


@pytest.mark.parametrize("coefs", [1, 13, 14, 24])
def test_the_receive_buffer_takes_the_longest_gossip(tmp_path, mosquitto, coefs):
    """A relay with the longest name passes on a full term from another such node."""
    plain = {"responses": ["y"], "terms": [{"name": str(i), "factors": []} for i in range(coefs)]}
    far, relay = (Node(letter * 64, separate(1, coefs), read_model(plain).id, relay=True) for letter in "/#")
    take(far, START, [20.0], [1.0] * coefs)
    for payload in far.ledger.messages():
        relay.receive(payload)
    app = App(write_folder(tmp_path, replay_files("a", mosquitto.port, [], model=plain)))
    with Listener(mosquitto) as heard:
        run_until(lambda: app.link.online, app.step)
        for payload in relay.ledger.messages():
            heard.client.publish(topics.topic("test", relay.name, topics.GOSSIP), payload)
        run_until(lambda: app.core.ledger.terms() or "oversized" in app.drops(), app.step)
    assert [term.origin for term in app.core.ledger.terms()] == [far.name]
    app.close()
