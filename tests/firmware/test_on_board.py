"""The same files on real MicroPython."""

import json
import time

import pytest

from gossipfit.demo.runtimes import load
from gossipfit.fleet.deploy.bundle import release_files
from gossipfit_boards.virtual import VirtualBoard
from gossipfit_core.gossip import topics
from gossipfit_core.model_reader import read_model
from gossipfit_node.app import App
from support.nodes import START, Listener, line_samples, replay_files, run_until, write_folder

DAILY = {
    "responses": ["température"],
    "terms": [{"name": "c", "factors": [["cos", 2]]}, {"name": "t", "factors": [["trend"]]}],
    "utc_offset": -3600,
    "origin": START,
}


def test_model_topics_and_clock_match_cpython(micropython):
    before = int(time.time())
    output = micropython.run(f"""
import json
from gossipfit_core import blocks, model_reader
from gossipfit_core.gossip import topics
from gossipfit_node.runtime import Clock
daily = model_reader.read_model({DAILY!r})
topic = topics.topic("é/#", "a b", "info")
mean = blocks.robust_mean([109.59, 109.58, 109.6, 0])
print(json.dumps([daily.id, daily.row({START + 7}, {{}}), topic, topics.parse(topic), mean, Clock().unix_time()]))
""")
    model_id, row, topic, parts, mean, now = json.loads(output)
    assert model_id == read_model(DAILY).id
    assert row == pytest.approx(read_model(DAILY).row(START + 7, {}), rel=1e-4)
    assert (topic, parts) == (topics.topic("é/#", "a b", "info"), ["é/#", "a b", "info"])
    assert mean == [pytest.approx(109.59), 1]
    assert isinstance(now, int) and before - 1 <= now <= time.time() + 1


def test_live_sensors_make_blocks_across_the_wrap(micropython):
    output = micropython.run(f"""
import json
from gossipfit_node import config, sampler, tally

class Board:
    seconds = 0
    def ticks(self):
        return (self.seconds * 1000 - 5000) % (1 << 30)
    def unix_time(self):
        return {START} + self.seconds
    def read(self):
        return dict(y=self.seconds)

board = Board()
plain = dict(v=1, fleet="f", name="a", broker=dict(host="localhost"), model={DAILY!r}, read_s=1, block_s=10)
source = sampler.Sampler([board], config.Config(plain), board, tally.Tally())
samples = []
for _ in range(20):
    board.seconds += 1
    samples += [sample[:2] for sample in source.poll(False, 0, None)]
print(json.dumps(samples))
""")
    assert json.loads(output) == [[START, {"y": 5}], [START + 10, {"y": 14.5}]]


def test_a_board_agrees_with_cpython_through_a_broker_restart_and_a_power_cut(tmp_path, mosquitto):
    def files(name):
        return replay_files(name, mosquitto.port, line_samples(name), round_s=0.05)

    def agreed(heard):
        if not heard.sizes("bôard") == heard.sizes("pc") == {"bôard": 30, "pc": 30}:
            return False
        ours, theirs = (heard.last(name, "estimate")["coef"]["y"] for name in ("bôard", "pc"))
        return ours == pytest.approx(theirs, abs=1e-3) and ours["x"] == pytest.approx(2, abs=0.05)

    peer = App(write_folder(tmp_path / "pc", files("pc")))
    with VirtualBoard(tmp_path / "flash") as board:
        with Listener(mosquitto) as heard:
            load(board.port, release_files(files("bôard")))
            run_until(lambda: agreed(heard) and len(heard.samples("bôard")) == 30, peer.step)
            assert heard.last("bôard", "info")["runtime"] == "micropython"
            assert heard.samples("bôard")[7]["values"] == pytest.approx(line_samples("bôard")[7]["values"])
        mosquitto.restart()
        with Listener(mosquitto) as heard:
            run_until(lambda: agreed(heard), peer.step)
            heard.client.publish(topics.topic("test", "junk", "gossip"), bytes(100_000))
            late = App(write_folder(tmp_path / "late", files("late")))
            run_until(lambda: heard.sizes("bôard").get("late") == 30, peer.step, late.step)
            assert heard.payloads("bôard", "status") == [b"online"]
            board.stop()
            run_until(lambda: heard.payloads("bôard", "status")[-1] == b"offline")
            board.start()
            run_until(lambda: heard.last("bôard", "info").get("boot") == 1)
    peer.close()
    late.close()
