"""What tests of the node need: its folder, a clock to turn by hand, and an ear on the broker."""

import json
import random
import threading
import time

import paho.mqtt.client as paho

from gossipfit_core.gossip import topics
from gossipfit_node.runtime import TICKS_MASK

START = 1_750_000_200  # a multiple of 600
LINE = {
    "responses": ["y"],
    "terms": [{"name": "Intercept", "factors": []}, {"name": "x", "factors": [["column", "x"]]}],
}
WAIT_S = 60


class HandClock:
    """Moves only when told to. Its ticks begin five seconds short of wrapping, so every test crosses the wrap."""

    def __init__(self, unix=START):
        self.ms = 0
        self.unix_at_start = unix

    def advance(self, seconds):
        self.ms += round(seconds * 1000)

    def ticks(self):
        return (self.ms - 5000) & TICKS_MASK

    def unix_time(self):
        return None if self.unix_at_start is None else self.unix_at_start + self.ms // 1000


def settings(name, port, **changes):
    broker = {"host": "127.0.0.1", "port": port}
    return {"v": 1, "fleet": "test", "name": name, "broker": broker, "model": LINE, **changes}


def line_samples(seed, count=30):
    """y = 3 + 2x with a little noise, and one glitch, at a time that depends on the seed."""
    rng = random.Random(seed)
    samples, glitch = [], 5 + sum(str(seed).encode()) % 10
    for i in range(count):
        x = rng.uniform(-1, 1)
        y = 3 + 2 * x + rng.gauss(0, 0.05) + (40 if i == glitch else 0)
        samples.append({"time": START + 60 * i, "values": {"x": x, "y": y}})
    return samples


def replay_files(name, port, samples, per_round=10, **changes):
    """The files of a node that replays samples in quick rounds, as {file name: bytes}."""
    sensors = [{"driver": "replay", "per_round": per_round}]
    config = settings(name, port, **{"round_s": 0.02, "expiry_rounds": 250, "sensors": sensors, **changes})
    lines = "".join(json.dumps(sample) + "\n" for sample in samples)
    return {"config.json": json.dumps(config).encode(), "samples.jsonl": lines.encode()}


def write_folder(folder, files):
    folder.mkdir(exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return str(folder)


def run_until(condition, *steps):
    deadline = time.monotonic() + WAIT_S
    while not condition():
        assert time.monotonic() < deadline, "the condition was never met"
        for step in steps:
            step()
        time.sleep(0.002)


def _refuse_constant(name):
    raise AssertionError(f"{name} reached the wire")


class Listener:
    """A paho client that keeps everything published on the broker. It is subscribed on entry."""

    def __init__(self, broker):
        self._broker = broker
        self._heard = []
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)

    def __enter__(self):
        subscribed = threading.Event()
        self.client.on_message = lambda client, data, message: self._heard.append(message)
        self.client.on_subscribe = lambda *arguments: subscribed.set()
        self.client.connect(self._broker.host, self._broker.port)
        self.client.subscribe(topics.ROOT + "/#")
        self.client.loop_start()
        assert subscribed.wait(WAIT_S)
        return self

    def __exit__(self, *exception):
        self.client.disconnect()
        self.client.loop_stop()

    def payloads(self, node, kind):
        return [message.payload for message in list(self._heard) if topics.parse(message.topic)[1:] == (node, kind)]

    def all(self, node, kind):
        return [json.loads(payload, parse_constant=_refuse_constant) for payload in self.payloads(node, kind)]

    def last(self, node, kind):
        payloads = self.payloads(node, kind)
        return json.loads(payloads[-1], parse_constant=_refuse_constant) if payloads else {}

    def samples(self, node):
        """The node's samples in order, without repeats."""
        by_time = {entry["time"]: entry for message in self.all(node, "samples") for entry in message["samples"]}
        return list(by_time.values())

    def sizes(self, node):
        """{origin: samples} over the terms in the node's latest estimate."""
        return {term[0]: term[5] for term in self.last(node, "estimate").get("terms", [])}
