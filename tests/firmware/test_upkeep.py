"""Errors that a node survives, what it says of itself and its peers, and the user's hook."""

import json
import sys

import pytest

from gossipfit_core.gossip import topics, wire
from gossipfit_node import app as node
from gossipfit_node import messages
from gossipfit_node.app import App
from support.nodes import LINE, Listener, line_samples, replay_files, run_until, write_folder
from support.uptime import Reset


def failing(error):
    def fail(*arguments):
        raise error

    return fail


@pytest.mark.parametrize(("error", "reason"), [(MemoryError(), "out of memory"), (ZeroDivisionError("x"), "error")])
def test_a_failed_round_is_counted_and_the_next_one_runs(bench, monkeypatch, error, reason):
    app = bench.boot()
    with monkeypatch.context() as patch:
        patch.setattr(type(app.core), "step", failing(error))
        bench.run(30)
    assert app.drops()[reason] == app.bad_rounds == 3 and any(type(error).__name__ in x for x in bench.lines)
    bench.run(200)
    assert len(app.core.window.times) == 23 and app.core.estimate.coef and not app.bad_rounds


def test_lasting_errors_end_in_a_reset_that_keeps_the_window(bench, monkeypatch):
    monkeypatch.setattr(type(bench.boot().core), "step", failing(MemoryError()))
    with pytest.raises(Reset):
        bench.run(1000)
    assert len(bench.boot().core.window.times) == node.BAD_ROUNDS


def test_ctrl_c_is_never_swallowed(bench, monkeypatch):
    monkeypatch.setattr(type(bench.boot().core), "step", failing(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        bench.run(10)


@pytest.fixture
def hook(bench):
    yield lambda source, **changes: bench.boot({"my_hook.py": source.encode()}, hook="my_hook", **changes)
    sys.modules.pop("my_hook", None)


def test_the_hook_sees_the_estimate_the_fitted_value_and_the_verdict(bench, hook):
    hook("seen = []\non_round = seen.append")
    bench.run(300)
    first, *_, last = sys.modules["my_hook"].seen
    assert first.status == "warming up" and first.coef is None and first.fitted["y"] == pytest.approx(first.values["y"])
    assert (last.verdict, last.alone) == ("not judged", True) and last.coef["y"]["x"] == pytest.approx(2, abs=0.1)
    assert last.fitted["y"] == pytest.approx(last.values["y"])


@pytest.mark.parametrize("source", ["def on_round(node): 1 / 0", "def on_round(node): raise SystemExit", "def (", ""])
def test_a_broken_hook_stops_nothing(bench, hook, source):
    app = hook(source)
    bench.run(250)
    assert app.drops()["hook failed"] and app.core.estimate.coef and any("the hook failed" in x for x in bench.lines)


def test_health_and_log_reach_the_broker_with_no_secret(bench, hook, mosquitto):
    broker = {"host": mosquitto.host, "port": mosquitto.port, "username": "a", "password": "hunter2"}
    source = "def on_round(node): raise ValueError('hunter2 and open sesame')"
    with Listener(mosquitto) as heard:
        app = hook(source, broker=broker, wifi={"ssid": "shed", "password": "open sesame"})
        run_until(lambda: app.link.online, app.step)
        bench.run(10)
        run_until(lambda: heard.last("a", "health") and "hook" in heard.last("a", "log").get("line", ""), app.step)
    assert [entry["line"] for entry in heard.all("a", "log")] == bench.lines
    assert bench.lines[-1] == "the hook failed: ValueError: *** and ***"
    health = heard.last("a", "health")
    assert (health["signal_dbm"], health["connections"], health["uptime_s"]) == (-61, 1, 10)
    assert health["drops"]["hook failed"] == 1


def test_a_configured_sensor_is_read_and_gives_the_core_its_resolution(bench):
    sensor = {"driver": "python", "module": "my_sensor", "resolution": 0.5, "channels": {"z": {"gain": 2}}}
    files = {"my_sensor.py": b"def read(): return {'z': 4}"}
    app = bench.boot(files, sensors=[sensor], model={**LINE, "responses": ["y", "z"]})
    bench.run(10)
    assert app.core.resolution == [0, 1] and app.latest["z"] == 8


def test_strangers_are_named_and_a_retired_node_is_forgotten(tmp_path, mosquitto):
    def start(name, **changes):
        return App(write_folder(tmp_path / name, replay_files(name, mosquitto.port, line_samples(name), **changes)))

    def tell(name, kind, payload):
        heard.client.publish(topics.topic("test", name, kind), payload, retain=True)

    a, b, c = apps = [start("a"), start("b"), start("c", model={**LINE, "terms": LINE["terms"][:1]})]
    with Listener(mosquitto) as heard:
        run_until(lambda: len(heard.sizes("a")) == 2, *[app.step for app in apps])
        tell("d/#", "gossip", bytes([wire.PROTOCOL + 1]) + bytes(20))
        tell("b", "info", json.dumps({**heard.last("b", "info"), "release": "0.0"}))
        for junk in (b"[" * 1100, b"7", b"\xff"):
            tell("junk", "info", junk)
        named = {"b": "other release", "c": "other model", "d/#": "other protocol"}
        run_until(lambda: a.strangers == named and a.drops().get("malformed") == 3, a.step, b.step, c.step)
        assert messages._health(a)["strangers"] == named and "b" in a.core.estimate.verdicts
        run_until(lambda: any(x["line"] == "node c differs: other model" for x in heard.all("a", "log")), a.step)
        b.close()
        run_until(lambda: heard.payloads("b", "status")[-1] == b"offline")
        tell("b", "status", b"")
        run_until(lambda: list(heard.last("a", "estimate")["verdicts"]) == ["a"], a.step)
        assert "b" not in a.strangers and "error" not in a.drops()
    a.close()
    c.close()
