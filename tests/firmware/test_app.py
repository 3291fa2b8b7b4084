"""Whole nodes on CPython, through Mosquitto."""

import json
import math
import random
import subprocess
import sys
from types import SimpleNamespace

import pytest

from gossipfit_core.gossip import topics
from gossipfit_node import backlog
from gossipfit_node.app import App
from support.nodes import (
    LINE,
    START,
    HandClock,
    Listener,
    line_samples,
    replay_files,
    run_until,
    settings,
    write_folder,
)

TRUTH = pytest.approx({"Intercept": 3, "x": 2}, abs=0.05)
TREND = {**LINE, "terms": [LINE["terms"][0], {"name": "trend", "factors": [["trend"]]}], "origin": START}


@pytest.fixture
def start(tmp_path, mosquitto):
    """Starts a node that replays 30 samples of a line, or reads `sensor`."""
    apps = []

    def start(name, count=30, sensor=None, clock=None, folder=None, **changes):
        if sensor:
            config = settings(name, mosquitto.port, read_s=1, block_s=5, round_s=5, **changes)
            files = {"config.json": json.dumps(config).encode()}
        else:
            files = replay_files(name, mosquitto.port, line_samples(name, count), **changes)
        folder = write_folder(folder or tmp_path / str(len(apps)), files)
        apps.append(App(folder, [SimpleNamespace(read=sensor)] if sensor else [], clock))
        return apps[-1]

    yield start
    for app in apps:
        app.close()


@pytest.fixture
def heard(mosquitto):
    with Listener(mosquitto) as listener:
        yield listener


def settle(heard, apps, count=30):
    """Run until every node has published an estimate over every node's whole window."""
    whole = {app.config.name: count for app in apps}
    run_until(lambda: all(heard.sizes(name) == whole for name in whole), *[app.step for app in apps])


def test_nodes_agree_and_publish_everything(start, heard, mosquitto):
    names = ["a/b#", "<b>=1+1", "café"]
    apps = [start(name, constants={"floor": 2}) for name in names]
    settle(heard, apps)
    run_until(
        lambda: all(
            len(heard.samples(n)) == 30 and heard.last(n, "flags").get("last") == START + 29 * 60 for n in names
        ),
        *[app.step for app in apps],
    )
    for name in names:
        assert heard.last(name, "estimate")["coef"]["y"] == TRUTH
        assert heard.last(name, "flags")["outliers"] == [s["time"] for s in line_samples(name) if s["values"]["y"] > 30]
        assert heard.samples(name) == [{**s, "values": {**s["values"], "floor": 2}} for s in line_samples(name)]
    apps[0].close()
    # A socket that closes on unread gossip is reset. The broker can then miss the goodbye, and adds the will.
    run_until(lambda: b"offline" in heard.payloads(names[0], "status"))
    assert heard.payloads(names[0], "status") in ([b"online", b"offline"], [b"online", b"offline", b"offline"])
    with Listener(mosquitto) as late:
        run_until(lambda: all(late.payloads("café", kind) for kind in ("info", "estimate", "status")))
        assert late.last("café", "info")["model"]["terms"] == LINE["terms"]


def test_neighbours_relay_and_a_node_hears_no_one_else(start, heard):
    chain = [start("a", neighbours=["b"]), start("b", neighbours=["a", "c"]), start("c", neighbours=["b"])]
    stranger = start("d")
    run_until(lambda: len(heard.sizes("d")) == 4, stranger.step, *[app.step for app in chain])
    settle(heard, chain)
    assert heard.last("a", "estimate")["coef"]["y"] == TRUTH


@pytest.mark.parametrize("window", [30, 48])
def test_the_paper_method_runs_on_the_roster_when_the_window_fills_or_the_log_ends(start, heard, window):
    apps = [start(name, method="paper", roster=list("abc"), window=window) for name in "abc"]
    run_until(lambda: all(heard.last(n, "estimate").get("round", 0) >= 10 for n in "abc"), *[app.step for app in apps])
    answers = [heard.last(name, "estimate")["coef"]["y"] for name in "abc"]
    assert answers == [TRUTH] * 3


def test_gossip_and_retained_state_return_after_a_broker_restart(start, mosquitto):
    apps = [start("a"), start("b")]
    with Listener(mosquitto) as heard:
        settle(heard, apps)
    mosquitto.restart()
    with Listener(mosquitto) as heard:
        settle(heard, [*apps, start("c")])
        assert heard.last("a", "info") and heard.payloads("a", "status") == [b"online"]
    assert apps[0].link.connections == 2


def test_a_replay_waits_for_an_absent_broker_and_loses_no_sample(start, mosquitto):
    mosquitto.stop()
    app = start("a", count=100, per_round=30)
    run_until(lambda: app.core.round > 5, app.step)
    assert len(app.backlog) == backlog.LIMIT and app.core.estimate.coef is not None
    mosquitto.start()
    with Listener(mosquitto) as heard:
        run_until(lambda: len(heard.samples("a")) == 100 and not len(app.backlog), app.step)


def test_bad_gossip_is_counted_and_the_node_goes_on(start, heard):
    app = start("a")
    run_until(lambda: app.link.online, app.step)
    for payload in (bytes(300_000), b"", b"\x63" * 20):
        heard.client.publish(topics.topic("test", "junk", "gossip"), payload)
    settle(heard, [app, start("b")])
    assert [app.drops().get(reason) for reason in ("oversized", "malformed", "other protocol")] == [1, 1, 1]
    assert app.link.connections == 1


def test_samples_can_be_withheld(start, heard):
    settle(heard, [start("a", publish_samples=False)])
    assert heard.last("a", "info")["publishes_samples"] is False and not heard.payloads("a", "samples")


def test_the_boot_count_persists_and_peers_correct_a_lost_one(start, heard, tmp_path):
    folder = tmp_path / "a"
    assert [start("a", folder=folder).core.boot for _ in range(3)] == [0, 1, 2]
    peer, old = start("b"), start("a", folder=folder)
    settle(heard, [peer, old])
    old.close()
    (folder / "boot_count").write_bytes(b"\xff")
    new = start("a", folder=folder, count=20)
    run_until(lambda: heard.sizes("b") == {"a": 20, "b": 30}, peer.step, new.step)
    assert int((folder / "boot_count").read_text()) == new.core.boot > 3


def test_an_unset_clock_gives_readings_but_no_term_until_it_is_set(start, heard):
    clock, rng = HandClock(unix=None), random.Random(0)
    app = start("a", sensor=lambda: {"y": rng.gauss(20, 1), "x": math.nan}, clock=clock, model=TREND)
    run_until(lambda: app.link.online, app.step)
    steps = (app.step, lambda: clock.advance(0.25))
    run_until(lambda: len(heard.samples("a")) > 15 and heard.last("a", "health"), *steps)
    assert heard.last("a", "info")["timed"] is False and not any(heard.sizes("a").values())
    assert all(sample["timed"] is False and sample["values"]["x"] is None for sample in heard.samples("a"))
    assert heard.last("a", "health")["drops"]["clock unset"] > 0
    clock.unix_at_start = START
    run_until(lambda: heard.sizes("a").get("a"), *steps)
    assert heard.last("a", "info")["timed"] is True
    assert heard.last("a", "estimate")["terms"][0][3] >= START


def test_the_window_empties_when_a_sensor_dies(start):
    clock, rng = HandClock(), random.Random(0)
    app = start(
        "a", sensor=lambda: {"x": rng.random(), "y": rng.random()} if clock.ms < 10**5 else {}, clock=clock, window=10
    )
    sizes = []
    for _ in range(170):
        clock.advance(1)
        app.step()
        sizes.append(len(app.core.window.times))
    assert (max(sizes), sizes[-1]) == (10, 0)


def test_a_killed_process_leaves_its_will(tmp_path, mosquitto, heard):
    folder = write_folder(tmp_path, replay_files("a", mosquitto.port, line_samples("a")))
    with subprocess.Popen([sys.executable, "-m", "gossipfit_node", folder]) as process:
        try:
            run_until(lambda: heard.sizes("a") == {"a": 30})
        finally:
            process.kill()
    run_until(lambda: heard.payloads("a", "status") == [b"online", b"offline"])
