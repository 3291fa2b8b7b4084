"""The node fits a board's heap: the real release, through a broker, on a 32-bit MicroPython."""

import importlib
from pathlib import Path

import pytest

from gossipfit.fleet.file.heap import heap_needed
from gossipfit_boards.profiles import PROFILES
from gossipfit_core.gossip import topics
from gossipfit_core.gossip.layout import separate
from gossipfit_core.model_reader import read_model
from gossipfit_core.robust.node import Node
from gossipfit_node.app import App
from support.gossip import take
from support.micropython import micropython_32
from support.nodes import START, Listener, replay_files, run_until, write_folder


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
        run_until(lambda: app.core.ledger.bulletins() or "oversized" in app.drops(), app.step)
    assert [term.origin for term in app.core.ledger.bulletins()] == [far.name]
    app.close()


@pytest.fixture(scope="module")
def heap():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(str(Path(__file__).parents[2] / "tools"))
        return importlib.import_module("heap")


def fits(heap, mosquitto, folder, sizes, size=None):
    """Whether the node, with the stand-in for ulab, runs in that heap, or else in the one that `check` plans on."""
    case = heap.Case(*sizes, ulab=False)
    with heap.rig(micropython_32(), case, folder, mosquitto.port) as rig:
        return rig.run(size or case.planned()) is not None, rig.output


@pytest.mark.parametrize(
    ("board", "sizes"), [("esp32", (6, 2, 2, 48)), ("esp32", (4, 1, 3, 48)), ("pico-w", (40, 2, 10, 48))]
)
def test_a_board_holds_what_check_promises(heap, mosquitto, tmp_path, board, sizes):
    assert heap.Case(*sizes, ulab=False).planned() <= PROFILES[board].heap_bytes
    ran, output = fits(heap, mosquitto, tmp_path, sizes)
    assert ran, output


def test_the_rig_fails_in_too_small_a_heap(heap, mosquitto, tmp_path):
    ran, output = fits(heap, mosquitto, tmp_path, (6, 2, 2, 48), 90_000)
    assert not ran and "memory" in output.lower()


def test_check_lets_an_esp32_with_ulab_hold_a_useful_fleet():
    assert max(heap_needed(2, 2, 48, 12), heap_needed(1, 5, 48, 8)) <= PROFILES["esp32"].heap_bytes
