"""A fault and a frost on whole nodes, through Mosquitto."""

import json
import random
import re
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

from gossipfit.cli import main
from gossipfit.fleet.file.loading import load_fleet
from gossipfit_node.app import App
from support.mosquitto import Mosquitto, find_program
from support.nodes import HandClock, Listener, run_until, write_folder

DOCS = Path(__file__).parents[2] / "docs"
NAMES = "abcdef"
BLOCK_S = 5
PIN = """
class Pin:
    OUT = on = None
    def __init__(self, *arguments, value): pass
    def value(self, on): self.on = bool(on)
"""


def write_fleet(folder, url, timing, defaults):
    text = f"version = 1\nname = 'my-fleet'\nformula = 'temperature ~ 1'\n[broker]\nurl = '{url}'\n[timing]\n{timing}\n"
    text += f"[defaults]\nboard = 'virtual'\n{defaults}\n" + "".join(f"[nodes.{name}]\n" for name in NAMES)
    (folder / "fleet.toml").write_text(text)
    return load_fleet(folder / "fleet.toml")


class Lockstep:
    """Nodes on one hand-turned clock, which moves only when each has heard the others. Load cannot change a result."""

    def __init__(self):
        self.clock, self.apps = HandClock(), {}

    def step(self):
        for app in self.apps.values():
            app.step()

    def live(self, seconds):
        run_until(lambda: all(app.echoed for app in self.apps.values()), self.step)
        for _ in range(seconds):
            self.clock.advance(1)
            self.step()
            run_until(self._in_step, self.step)

    def _in_step(self):
        beats = {name: app.core.round for name, app in self.apps.items()}
        heard = [{name: entry.beat for name, entry in app.core.ledger.entries.items()} for app in self.apps.values()]
        return all(own == beats for own in heard)


def test_the_documented_heater_switches_on_within_two_blocks_of_a_frost(tmp_path, mosquitto, monkeypatch):
    hook = re.search(r"```python\n(.*?)```", (DOCS / "unattended.md").read_text(), re.DOTALL)[1]
    (tmp_path / "heater.py").write_text(hook.replace("from machine import Pin", PIN))
    timing = f"read = '1s'\nblock = '{BLOCK_S}s'\nround = '1s'"
    fleet = write_fleet(tmp_path, mosquitto.url, timing, "hook = 'heater.py'\nsensors = [{ driver = 'simulated' }]")
    nodes, rng, air, heaters = Lockstep(), random.Random(0), [10], []
    sensor = SimpleNamespace(read=lambda: {"temperature": air[0] + rng.random() / 5})
    monkeypatch.setattr(sys, "path", list(sys.path))
    with Listener(mosquitto) as heard:
        for name in NAMES:
            nodes.apps[name] = App(write_folder(tmp_path / name, without_sensors(fleet, name)), [sensor], nodes.clock)
            heaters.append(sys.modules.pop("heater").heater)  # each node has its own
        nodes.live(12 * BLOCK_S)
        assert [heater.on for heater in heaters] == [False] * len(NAMES)
        air[0] = 0
        nodes.live(2 * BLOCK_S)
        assert [heater.on for heater in heaters] == [True] * len(NAMES)
        nodes.live(4 * BLOCK_S)
        states = [state for name in NAMES for state in heard.all(name, "state")]
        assert states and not [state for state in states if state["problem"]]
    for app in nodes.apps.values():
        app.close()


def without_sensors(fleet, name):
    files = fleet.node_files(name)
    return {**files, "config.json": json.dumps({**json.loads(files["config.json"]), "sensors": []}).encode()}


def test_a_fault_outlives_a_power_cut_and_ends_when_it_is_accepted(tmp_path):
    (tmp_path / "access").write_text(re.search(r"```acl\n(.*?)```", (DOCS / "security.md").read_text(), re.DOTALL)[1])
    (tmp_path / "passwords").write_text("".join(f"{user}:pw\n" for user in ("host", *NAMES)))
    subprocess.run([find_program("mosquitto_passwd"), "-U", tmp_path / "passwords"], check=True)
    logins = "".join(f"[nodes.{name}]\npassword = 'pw'\n" for name in NAMES)
    (tmp_path / "secrets.toml").write_text(f"[broker]\npassword = 'pw'\n{logins}")
    nodes, rng, errors = Lockstep(), random.Random(0), dict.fromkeys(NAMES, 0.0)
    apps = nodes.apps

    def boot(name):
        sensor = SimpleNamespace(read=lambda: {"temperature": rng.gauss(20 + errors[name], 0.1)})
        apps[name] = App(write_folder(tmp_path / name, without_sensors(fleet, name)), [sensor], nodes.clock)

    def live(blocks):
        nodes.live(3 * blocks)
        return apps["a"].core.estimate.faulty

    with Mosquitto(tmp_path, [f"password_file {tmp_path}/passwords", f"acl_file {tmp_path}/access"]) as server:
        url, timing = f"mqtt://host@127.0.0.1:{server.port}", "read = '1s'\nblock = '3s'\nround = '1s'"
        fleet = write_fleet(tmp_path, url, timing, "sensors = [{ driver = 'simulated' }]")
        for name in NAMES:
            boot(name)
        assert live(15) == []
        errors["c"] = 1.5
        assert live(5) == ["c"]
        apps["c"].link.suspend()
        boot("c")
        assert live(2) == ["c"]  # sooner than it could be named again
        assert live(13) == ["c"] and apps["a"].core.estimate.verdicts["c"].evidence[0][0] == "moved"

        statuses = []
        command = threading.Thread(target=lambda: statuses.append(main(["accept", "c", "--fleet", str(fleet.path)])))
        command.start()
        run_until(lambda: statuses, nodes.step)
        assert statuses == [0] and live(15) == [] and abs(apps["a"].core.estimate.now.value[0] - 20) < 0.2
        for app in apps.values():
            app.close()
