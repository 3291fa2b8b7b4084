"""Where a node meets the outside world: access rules, a broker that forgets, a service manager, a radio."""

import json
import signal
import subprocess
import sys

import pytest

from gossipfit.fleet.deploy.node import DROPPED
from gossipfit.fleet.file import home_assistant
from gossipfit.mqtt.broker_url import Broker
from gossipfit.recording.reader import Recording
from gossipfit.recording.recorder import Recorder
from gossipfit_node import backlog, runtime, snapshot, start, store
from gossipfit_node.tally import Tally
from support.mosquitto import Mosquitto
from support.nodes import HandClock, Listener, run_until, settings, write_folder


def sample(bench, blocks):
    """Take samples, and wait until the broker has acknowledged them."""
    bench.run(10 * blocks, stride=5)
    run_until(
        lambda: bench.app.echoed and not len(bench.app.backlog), bench.app.step, lambda: bench.clock.advance(0.01)
    )


def test_a_recorder_that_starts_late_or_was_away_gets_the_window(bench, mosquitto, tmp_path):
    bench.port, path, broker = mosquitto.port, tmp_path / "run.sqlite", Broker(mosquitto.host, mosquitto.port)
    quiet = {"window": 20, "read_s": 5, "round_s": 1000}

    def recorded(app):
        wanted = set(app.core.window.times)
        with Recorder(broker, "test", path):
            run_until(lambda: Recording(path).models() and wanted <= set(Recording(path).samples()["time"]), app.step)
        return len(wanted)

    app = bench.boot(**quiet)
    sample(bench, 30)
    assert recorded(app) == 20
    sample(bench, 10)
    app.close()
    mosquitto.restart()
    app = bench.boot(**quiet)
    assert not len(app.backlog) and recorded(app) == 20
    times = list(Recording(path).samples()["time"])
    assert times == list(range(times[0], times[-1] + 1, 10)) and len(times) >= 30


def test_the_backlog_keeps_a_window_and_no_more():
    queue, added = backlog.Backlog(HandClock(), Tally(), 20), [(i, {"xyz"[i % 3]: i / 2}, True) for i in range(100)]

    def drain():
        sent = []
        while len(queue):
            sent += queue.next_batch()
            queue.acknowledge(queue.packet_id)
        return sent

    for entry in added[:-2]:
        queue.add(*entry)
        assert drain() == [entry]
    for entry in added[-2:]:
        queue.add(*entry)
    queue.next_batch()
    queue.rewind()
    queue.acknowledge(queue.packet_id)  # of the batch before, which must not count for the older samples
    assert drain() == added[-20:] and queue.kept == 20


def test_a_backlog_of_version_1_is_restored(bench):
    old = bench.boot(round_s=1000)
    bench.run(50)
    head = json.dumps([old.backlog.count, old.backlog.layouts]).encode() + b"\n"
    store.write(old.state + snapshot.BACKLOG, snapshot._sealed(old, 1, [head, old.backlog.records]))
    assert bench.boot(round_s=1000).backlog.next_batch() == old.backlog.next_batch() != []


def test_a_node_whose_messages_are_dropped_says_so_and_keeps_its_samples(bench, tmp_path):
    (tmp_path / "access").write_text("topic read #\n")
    with Mosquitto(tmp_path, ["allow_anonymous true", f"acl_file {tmp_path}/access"]) as broker:
        bench.port = broker.port
        app = bench.boot(round_s=1000)
        run_until(lambda: app.link.online, app.step)
        bench.run(20)
        assert bench.lines[-1] == DROPPED and "connected to the broker" not in bench.lines
        assert len(app.backlog) == 2


def test_the_state_is_repeated_before_home_assistant_lets_it_expire(bench, mosquitto):
    bench.port, message = mosquitto.port, home_assistant.discovery("test", "a", "esp32", [], ["y"], True)
    assert {entity["expire_after"] for entity in json.loads(message)["components"].values()} == {300}
    settings = home_assistant.node_settings("h", "test", "a")
    app = bench.boot({home_assistant.FILE: message}, home_assistant=settings, read_s=60, block_s=3600, round_s=5)
    with Listener(mosquitto) as heard:
        run_until(lambda: app.echoed, app.step)
        for _ in range(30):  # five minutes of one block
            bench.run(10, stride=10)
            run_until(lambda: not app.link._pinged, app.step)
        run_until(lambda: len(heard.payloads("a", "state")) >= 5, app.step)
    assert app.link.connections == 1


def test_the_state_is_saved_before_the_radio_is_switched_off(bench):
    saved, bench.radio.in_range = [], False
    bench.radio.deinit = lambda: saved.append((bench.state / "window").exists())
    bench.boot(wifi={"ssid": "shed"})
    bench.run(40)
    assert saved == [True]


def test_the_loop_sleeps_long_enough_for_the_processor_to_idle(bench, monkeypatch):
    def sleep(seconds):
        assert seconds >= 0.2  # an ESP32 spins for the last 10 ms
        raise KeyboardInterrupt

    monkeypatch.setattr(start.time, "sleep", sleep)
    with pytest.raises(KeyboardInterrupt):
        start.Loop(bench.boot(read_s=5, round_s=5)).run()


def test_an_esp32_reports_the_heap_that_is_left_for_wifi(micropython):
    output = micropython.run("""
import sys
from gossipfit_node import runtime
class Esp32:
    platform, HEAP_DATA = "esp32", 4
    def idf_heap_info(kind):
        return [(99000, 30000, 20000, 100), (9000, 2000, 1000, 100)]
sys.modules["esp32"] = runtime.sys = Esp32
print(runtime.heap()[2])
""")
    assert int(output) == 32_000 and runtime.heap() == (None, None, None)


def test_sigterm_saves_the_window(tmp_path, mosquitto):
    model = {"responses": ["temperature"], "terms": [{"name": "Intercept", "factors": []}]}
    config = settings("a", mosquitto.port, model=model, sensors=[{"driver": "simulated"}], read_s=0.2, block_s=1)
    folder = write_folder(tmp_path, {"config.json": json.dumps(config).encode()})
    with Listener(mosquitto) as heard, subprocess.Popen([sys.executable, "-m", "gossipfit_node", folder]) as process:
        try:
            run_until(lambda: heard.samples("a"))
            assert not (tmp_path / "window").exists()
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0 and (tmp_path / "window").exists()
        finally:
            process.kill()
