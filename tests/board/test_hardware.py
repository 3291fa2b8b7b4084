"""Hardware in the loop: `pytest tests/board/test_hardware.py --board PORT --board-fleet fleet.toml`.

Without the options the same tests run on virtual boards and a Mosquitto of their own, and one of those boards
gets the stand-in for ulab. A board that holds a node or its own main.py is refused.
What the tests install, they remove.
"""

import json
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from gossipfit.demo import runtimes
from gossipfit.demo.listener import Listener
from gossipfit.demo.plan import Plan
from gossipfit.demo.settling import Settling
from gossipfit.fleet.deploy import bundle
from gossipfit.fleet.deploy.install import HOME, MAIN, release_folder
from gossipfit.fleet.deploy.node import deploy
from gossipfit.fleet.deploy.probe import probe
from gossipfit.fleet.deploy.session import stopped
from gossipfit.fleet.file.loading import load_fleet
from gossipfit.fleet.validation import validate
from gossipfit.mqtt.broker_url import parse
from gossipfit.recording.reader import Recording
from gossipfit.recording.recorder import Recorder
from gossipfit_core.model_reader import read_model
from shared.test_vectors import assert_matches
from support import vectors
from support.boards import hide_secrets
from support.mosquitto import Mosquitto
from support.nodes import LINE, line_samples

NODES = 4  # at least; CPython nodes make up the number
SAMPLES = 30
TIMEOUT_S = 300
VECTORS_S = 7200  # on a slow board without ulab


@pytest.fixture(scope="module")
def network(request, tmp_path_factory):
    """The broker, and the settings by which a board reaches it."""
    if path := request.config.getoption("--board-fleet"):
        hide_secrets(request.config)
        fleet = load_fleet(path)
        config = json.loads(fleet.node_files(next(iter(fleet.nodes)))["config.json"])
        yield fleet.broker, {key: config[key] for key in ("wifi", "time_server", "built") if key in config}
    elif not all(port.startswith("socket://127.") for port in request.config.getoption("--board")):
        pytest.fail("a real board needs Wi-Fi and a broker: add --board-fleet fleet.toml", pytrace=False)
    else:
        with Mosquitto(tmp_path_factory.mktemp("mosquitto")) as broker:
            yield parse(broker.url), {}


def uninstall(port):
    time.sleep(0.5)  # for the reset with which the last test ended
    with stopped(port) as board:
        board.call("remove", MAIN)
        board.call("remove", HOME)
        board.reset()


def put_on_board(port, plan, name, network):
    """Deploy a node that replays known samples."""
    broker, settings = network
    with stopped(port) as board:
        facts = probe(board)
        board.reset()
    assert facts.kind(), f"no profile fits {facts}"
    files = dict(plan.files(name, broker))
    files["config.json"] = json.dumps(json.loads(files["config.json"]) | settings).encode()
    return deploy(port, facts.kind(), (plan.fleet, name), files, wait_s=TIMEOUT_S, progress=print)


def settle(plan, listener, recorder, path):
    settling, deadline = Settling(plan.samples), time.monotonic() + TIMEOUT_S
    while True:
        gossip = listener.gossip()
        settling.observe(dict(recorder.latest), gossip)
        if not settling.obstacle() and len(Recording(path).samples()) >= SAMPLES * len(plan.samples):
            return
        assert time.monotonic() < deadline, settling.obstacle() or "samples are missing"
        time.sleep(0.2)


@pytest.fixture(scope="module")
def run(request, board_ports, network, tmp_path_factory):
    """Feeds a fleet y = 3 + 2x. Gives each board's deploy by node, and the host's check of the recording."""
    scratch, broker = tmp_path_factory.mktemp("hardware"), network[0]
    names = [f"node{number}" for number in range(max(NODES, len(board_ports)))]
    plan = Plan(read_model(LINE), {name: line_samples(name, SAMPLES) for name in names})
    with ExitStack() as stack:
        listener = stack.enter_context(Listener(broker, plan.fleet, names))
        with Recorder(broker, plan.fleet, scratch / "run.sqlite", last_run=True) as recorder:
            deployed = {}
            for name, port in zip(names, board_ports, strict=False):
                with pytest.MonkeyPatch.context() as patch:
                    if name == "node1" and not request.config.getoption("--board"):  # as if it had a stock image
                        patch.setattr("gossipfit.fleet.deploy.node.probe", lambda b: replace(probe(b), ulab=None))
                    deployed[name] = put_on_board(port, plan, name, network)
                stack.callback(uninstall, port)
                assert deployed[name].state == "connected", deployed[name].log
            others = {name: plan.files(name, broker) for name in names if name not in deployed}
            stack.enter_context(runtimes.running("cpython", others, scratch))
            settle(plan, listener, recorder, scratch / "run.sqlite")
        yield deployed, validate(Recording(scratch / "run.sqlite"))


def test_the_boards_agree_with_the_host_and_the_truth(run):
    deployed, validation = run
    assert validation.agree, validation.cannot_check
    for name in deployed:
        check = validation.nodes[name]
        assert check.runtime == "micropython" and check.gap_se < 0.1
        assert check.coef["y"] == pytest.approx({"Intercept": 3, "x": 2}, abs=0.03)


def test_a_board_has_the_stand_in_only_if_it_lacks_ulab(run):
    for deployed in run[0].values():
        with stopped(deployed.port) as board:
            modules = board.call("os.listdir", release_folder(deployed.release))
            board.reset()
        assert ("gf__plain_arrays.mpy" in modules) == ("ulab missing" in deployed.board)


def test_the_cores_vectors_match_on_each_board(board_ports, tmp_path):
    reference = vectors.run(np.float64)
    bundle.compile_module(Path(vectors.__file__), tmp_path / "vectors.mpy", "vectors.py")
    for port in board_ports:
        with stopped(port) as board:
            ulab = probe(board).has_ulab
            files = board.keep_fed(partial(bundle.library, ulab)) | {
                "vectors.mpy": (tmp_path / "vectors.mpy").read_bytes()
            }
            with board.borrowed(f"{HOME}-vectors", files):
                board.run(
                    f"sys.path.insert(0, '{HOME}-vectors')\nimport json, vectors\nfrom gossipfit_core import arrays"
                )
                found = board.run("arrays.pulse = feed\nprint(json.dumps(vectors.run(vectors.np.float)))", VECTORS_S)
            board.reset()
        assert_matches(json.loads(found), reference)
