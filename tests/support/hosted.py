"""A fleet of sensors that publish over MQTT, on a clock that is turned by hand."""

import contextlib
import json

from gossipfit.fleet.file.loading import load_fleet
from gossipfit.fleet.hosted.running import hosting
from support.nodes import HandClock, run_until

READ_S, BLOCK_S = 20, 60


def write_fleet(folder, url, names, more="", formula="temperature ~ 1", node=lambda name: ""):
    text = f"version = 1\nname = 'shed'\nformula = '{formula}'\n[broker]\nurl = '{url}'\n{more}\n"
    text += "[timing]\nread = '20s'\nblock = '60s'\nround = '20s'\nexpiry_rounds = 4\n[defaults]\nboard = 'host'\n"
    for name in names:
        text += f"[nodes.{name}]\nsensors = [{{ driver = 'mqtt', topic = 'z/{name}', channel = 'temperature' }}]\n"
        text += f"{node(name)}\n"
    (folder / "fleet.toml").write_text(text)
    return load_fleet(folder / "fleet.toml")


class Shed:
    def __init__(self, fleet):
        self.fleet, self.clock = fleet, HandClock()

    @contextlib.contextmanager
    def running(self):
        with hosting(self.fleet, clock=self.clock, now=self.clock.unix_time) as self.hosted:
            run_until(lambda: all(node.echoed for node in self.hosted.nodes.values()), self.hosted.step)
            yield self

    @property
    def seconds(self):
        return self.clock.ms // 1000

    def say(self, name, value, retained=False):
        self.hosted.sensors.put(f"z/{name}", json.dumps(value).encode(), retained)

    def tick(self):
        """One read and one round. Each node's ping comes back only after all that the broker had for it."""
        self.hosted.sensors.poll()
        self.clock.advance(READ_S)
        self.hosted.step()
        nodes = self.hosted.nodes.values()
        run_until(lambda: all(node.link.online and not node.link._pinged for node in nodes), self.hosted.step)

    def estimate(self):
        return list(self.hosted.nodes.values())[-1].core.estimate

    def value(self):
        return self.estimate().now.value[0]

    def states(self):
        return {name: verdict.state for name, verdict in self.estimate().verdicts.items()}
