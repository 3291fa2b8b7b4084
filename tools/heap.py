"""Finds the smallest heap in which a whole node, MQTT included, runs in a fleet of a given size.

    GOSSIPFIT_MICROPYTHON=path python tools/heap.py 3,1,1,48 21,2,10,48

Each argument is nodes,channels,coefficients,window. The binary is MicroPython's unix port with ulab; only a 32-bit
one with single-precision floats says anything about a board.
"""

import argparse
import itertools
import json
import math
import os
import queue
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from gossipfit.deploy import bundle
from gossipfit.fleet.broker import embedded_broker
from gossipfit.fleet_file import home_assistant
from gossipfit.fleet_file.heap import heap_needed
from gossipfit.mdl.boards import SharingNode
from gossipfit_core import topics, wire
from gossipfit_core.layout import separate
from gossipfit_core.model import DAY, Model
from gossipfit_core.node import Node

STEP_KB = 2
REPEATS = 3  # fragmentation depends on when messages arrive
ROUND_S = 0.02
WAIT_S = 0.1
TIMEOUT_S = 60
START = 1_750_000_200

# The node also holds the code that a real board has and a replay lacks: the radio, the time server and the sampler.
SCRIPT = """
import gc, sys, time
sys.modules["network"] = sys
from gossipfit_node import runtime, start
app = start.load("node", "node", lambda line: None)
from gossipfit_node import drivers, sampler, sntp, wifi
runtime.collect_often(app.config.heap_needed)
whole = 0
while whole < 10 and not app.tally.counts.get("out of memory"):
    before = app.core.round
    app.step()
    if app.tally.counts.get("error"):
        sys.exit(1)
    if app.core.round > before and app.source.finished and app.core.estimate.status == "ok":
        whole += len(app.core.estimate.terms) == int(sys.argv[1])
    time.sleep(0.002)
if whole == 10 and app.link.connections == 1:
    gc.collect()
    print("ran", gc.mem_alloc() + gc.mem_free(), gc.mem_alloc())
"""


@dataclass(frozen=True)
class Case:
    """The size of a fleet. `coefs` counts those of all channels."""

    nodes: int
    channels: int
    coefs: int
    window: int

    def planned(self) -> int:
        """The heap that `gossipfit check` plans on."""
        return heap_needed(**asdict(self))

    def model(self) -> Model:
        """An intercept and daily harmonics for each channel."""
        waves = [[[("cos", "sin")[i % 2], i // 2 + 1]] for i in range(self.coefs // self.channels - 1)]
        terms = [{"name": f"daily_term{i}", "factors": factors} for i, factors in enumerate([[], *waves])]
        return Model({"responses": [f"response{i}" for i in range(self.channels)], "terms": terms})

    def names(self) -> list[str]:
        """The measured node, and then its peers."""
        return ["board", *(f"node{number:02}" for number in range(1, self.nodes))]

    def samples(self, number: int) -> Iterator[tuple[int, dict[str, float]]]:
        """A window spans a day, one sample in 20 is a glitch, and the third node jumps when the window is full."""
        rng, swing, responses = random.Random(number), 3 * (self.coefs > self.channels), self.model().responses
        for i in range(self.window + 24):
            at = START + i * DAY // self.window
            level = 20 + swing * math.cos(2 * math.pi * (at % DAY) / DAY) + 30 * ((i + number) % 20 == 7)
            yield at, {name: level + 9 * (number == 2 and i > self.window) + rng.gauss(0, 0.2) for name in responses}


@dataclass(frozen=True)
class Measured:
    """A heap that ran a case, as `gc` counts it, what was live between rounds, and what `gossipfit check` plans on."""

    heap_bytes: int
    live_bytes: int
    planned_bytes: int


class Rig:
    """One node on MicroPython, and its peers, which keep pace with it block by block. One of them is faulty."""

    def __init__(self, binary: str, case: Case, folder: Path, client: paho.Client) -> None:
        self._binary, self._case, self._folder, self._client = os.path.abspath(binary), case, folder, client
        self._sent = self._rehearse()
        self._heard: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        client.on_message = lambda _client, _data, message: self._heard.put(bytes(message.payload))
        client.subscribe(topics.topic("heap", "board", topics.GOSSIP))
        for name, content in bundle.release_files({**self._node_files(), "run.py": SCRIPT.encode()}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        bundle.compile_module(folder / "run.py", folder / "measured.mpy", "run.py")

    def _node(self, name: str, known: dict) -> Node:
        case, model = self._case, self._case.model()
        layout = separate(case.channels, len(model.term_names))
        return SharingNode(known, name, layout, model_id=model.id, window=case.window)

    def _rehearse(self) -> dict[int, list[tuple[str, bytes]]]:
        """What the peers say in each block, in a run of the same fleet here."""
        case, model, known = self._case, self._case.model(), {}  # type: ignore[var-annotated]
        nodes, sent = [self._node(name, known) for name in case.names()], {}
        for samples in zip(*(case.samples(number) for number in range(case.nodes)), strict=True):
            for node, (at, values) in zip(nodes, samples, strict=True):
                node.add_sample(at, list(values.values()), model.row(at, values) or [])
                node.end_block(at, list(values.values()), model.row(at, values))
            sent[at] = [(node.name, payload) for node in nodes for payload in node.step()]
            for node, (_, payload) in itertools.product(nodes, sent[at]):
                node.receive(payload)
        return sent

    def _node_files(self) -> dict[str, bytes]:
        case = self._case
        config: dict[str, Any] = {"v": 1, "fleet": "heap", "name": "board", "model": case.model().plain}
        config |= {"broker": {"host": self._client.host, "port": self._client.port}, "window": case.window}
        config |= {"block_s": 0, "round_s": ROUND_S, "expiry_rounds": 250, "heap_needed": case.planned()}
        config["sensors"] = [{"driver": "replay", "per_round": 3, "in_step_with": case.names()}]
        lines = [json.dumps({"time": at, "values": values}) for at, values in case.samples(0)]
        config["home_assistant"] = home_assistant.node_settings(home_assistant.PREFIX, "heap", "board")
        responses = case.model().responses
        sensors = [{"driver": "bme280", "channels": {name: {"from": "humidity"} for name in [*responses, "spare"]}}]
        return {
            "node/config.json": json.dumps(config).encode(),
            "node/samples.jsonl": "\n".join([*lines, ""]).encode(),
            f"node/{home_assistant.FILE}": home_assistant.discovery("heap", "board", "esp32", sensors, responses, True),
        }

    def run(self, heap_kb: int) -> Measured | None:
        """The heap's figures, or None unless the node fills and slides its window and hears everyone with no error."""
        command = [self._binary, "-X", f"heapsize={heap_kb}K", "-m", "measured", str(self._case.nodes)]
        environment, deadline = {"MICROPYPATH": str(self._folder)}, time.monotonic() + TIMEOUT_S
        watcher, due = self._node("watcher", {}), dict(self._sent)
        with subprocess.Popen(
            command, cwd=self._folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as node:
            try:
                while node.poll() is None and time.monotonic() < deadline:
                    self._answer(watcher, due)
            finally:
                node.kill()
            words = node.communicate()[0].split()
        time.sleep(WAIT_S)
        self._heard = queue.SimpleQueue()
        return Measured(int(words[1]), int(words[2]), self._case.planned()) if words[:1] == ["ran"] else None

    def _answer(self, watcher: Node, due: dict[int, list[tuple[str, bytes]]]) -> None:
        """Wait for the node's next message, and send what its peers have to say of the blocks that it has reached."""
        with suppress(queue.Empty):
            watcher.receive(self._heard.get(timeout=WAIT_S))
        while due and watcher.reported(at := min(due)):
            for name, payload in due.pop(at):
                if name != "board":
                    self._client.publish(topics.topic("heap", name, topics.GOSSIP), payload)


@contextmanager
def rig(binary: str, case: Case) -> Iterator[Rig]:
    """A rig with a broker of its own on the loopback interface."""
    with embedded_broker() as broker, tempfile.TemporaryDirectory() as folder:
        client = paho.Client(CallbackAPIVersion.VERSION2)
        client.connect(broker.host, broker.port)
        client.loop_start()
        try:
            yield Rig(binary, case, Path(folder), client)
        finally:
            client.disconnect()
            client.loop_stop()


def smallest_heap(binary: str, case: Case) -> Measured:
    """Bisect to STEP_KB, and then go up until REPEATS runs in a row pass. Raises RuntimeError if no heap will do."""
    low, high = case.planned() // 2000, case.planned() // 1000
    limit = 8 * high
    with rig(binary, case) as fleet:
        while fleet.run(high) is None:
            low, high = high, high * 3 // 2
            if high > limit:
                raise RuntimeError(f"the node does not run on {binary} in {low} KB. Does it have ulab?")
        while high - low > STEP_KB:
            middle = (low + high) // 2
            low, high = (low, middle) if fleet.run(middle) else (middle, high)
        for heap_kb in range(high, limit, STEP_KB):
            if all(fleet.run(heap_kb) for _ in range(REPEATS - 1)) and (measured := fleet.run(heap_kb)):
                return measured
    raise RuntimeError(f"the node does not run reliably on {binary}")


def _case(text: str) -> Case:
    try:
        nodes, channels, coefs, window = map(int, text.split(","))
        wire.check_shape(channels, coefs, window)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text} is not nodes,channels,coefficients,window: {error}") from None
    if coefs % channels or not 0 < nodes <= wire.MAX_NODES:
        raise argparse.ArgumentTypeError(f"use 1 to {wire.MAX_NODES} nodes, and equal coefficients for each channel")
    return Case(nodes, channels, coefs, window)


def main() -> None:
    """Print one JSON line for each case."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=_case, metavar="nodes,channels,coefficients,window")
    cases = parser.parse_args().cases
    if not os.path.isfile(binary := os.environ.get("GOSSIPFIT_MICROPYTHON", "")):
        parser.error("set GOSSIPFIT_MICROPYTHON to the path of a unix MicroPython with ulab")
    for case in cases:
        print(json.dumps(asdict(case) | asdict(smallest_heap(binary, case))), flush=True)


if __name__ == "__main__":
    main()
