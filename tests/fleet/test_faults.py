"""A fault and a frost on whole nodes, through Mosquitto."""

import json
import random
import re
import subprocess
import threading
import time
from pathlib import Path
from types import SimpleNamespace

from gossipfit.cli import main
from gossipfit.demo import runtimes
from gossipfit.fleet.file.loading import load_fleet
from gossipfit_node.app import App
from support.mosquitto import Mosquitto, find_program
from support.nodes import HandClock, Listener, run_until, write_folder

DOCS = Path(__file__).parents[2] / "docs"
NAMES = "abcdef"
BLOCK_S, PERIOD_S = 5, 30
# Warm for half of each period, and then freezing.
AIR = f"""
import random, time
def read():
    return dict(temperature=(10 if int(time.time()) % {PERIOD_S} < {PERIOD_S // 2} else 0) + random.random() / 5)
"""
PIN = """
import time
class Pin:
    OUT = on = None
    def __init__(self, *arguments, value): pass
    def value(self, on):
        if on and self.on is False:
            print("heater on at", int(time.time()))
        self.on = bool(on)
"""


def write_fleet(folder, url, timing, defaults):
    text = f"version = 1\nname = 'my-fleet'\nformula = 'temperature ~ 1'\n[broker]\nurl = '{url}'\n[timing]\n{timing}\n"
    text += f"[defaults]\nboard = 'virtual'\n{defaults}\n" + "".join(f"[nodes.{name}]\n" for name in NAMES)
    (folder / "fleet.toml").write_text(text)
    return load_fleet(folder / "fleet.toml")


def test_the_documented_heater_switches_on_within_two_blocks_of_a_frost(tmp_path, mosquitto):
    hook = re.search(r"```python\n(.*?)```", (DOCS / "unattended.md").read_text(), re.DOTALL)[1]
    (tmp_path / "heater.py").write_text(hook.replace("from machine import Pin", PIN))
    (tmp_path / "air.py").write_text(AIR)
    sensors = "sensors = [{ driver = 'python', module = 'air.py', channels = { temperature = {} } }]"
    timing = f"read = '1s'\nblock = '{BLOCK_S}s'\nround = '1s'"
    fleet = write_fleet(tmp_path, mosquitto.url, timing, f"hook = 'heater.py'\n{sensors}")
    files = {name: fleet.node_files(name) for name in NAMES}
    with Listener(mosquitto) as heard, runtimes.running("micropython", files, tmp_path) as boards:
        run_until(lambda: all(len(heard.sizes(name)) == len(NAMES) for name in NAMES))
        frost = time.time() + BLOCK_S
        frost += (PERIOD_S // 2 - frost) % PERIOD_S

        def switched():
            found = [re.findall(r"heater on at (\d+)", board.output()) for board in boards.values()]
            return [int(at) for times in found for at in times if int(at) >= frost]

        run_until(lambda: len(switched()) == len(NAMES))
        assert max(switched()) <= frost + 2 * BLOCK_S
        assert not [state for name in NAMES for state in heard.all(name, "state") if state["problem"]]


def test_a_fault_outlives_a_power_cut_and_ends_when_it_is_accepted(tmp_path):
    (tmp_path / "access").write_text(re.search(r"```acl\n(.*?)```", (DOCS / "security.md").read_text(), re.DOTALL)[1])
    (tmp_path / "passwords").write_text("".join(f"{user}:pw\n" for user in ("host", *NAMES)))
    subprocess.run([find_program("mosquitto_passwd"), "-U", tmp_path / "passwords"], check=True)
    logins = "".join(f"[nodes.{name}]\npassword = 'pw'\n" for name in NAMES)
    (tmp_path / "secrets.toml").write_text(f"[broker]\npassword = 'pw'\n{logins}")
    clock, rng, apps, errors = HandClock(), random.Random(0), {}, dict.fromkeys(NAMES, 0.0)

    def boot(name):
        files = fleet.node_files(name)
        files["config.json"] = json.dumps({**json.loads(files["config.json"]), "sensors": []}).encode()
        sensor = SimpleNamespace(read=lambda: {"temperature": rng.gauss(20 + errors[name], 0.1)})
        apps[name] = App(write_folder(tmp_path / name, files), [sensor], clock)

    def step():
        for app in apps.values():
            app.step()

    def live(blocks):
        run_until(lambda: all(app.echoed for app in apps.values()), step)
        for _ in range(3 * blocks):
            clock.advance(1)
            step()
            beats = {name: app.core.round for name, app in apps.items()}
            run_until(lambda beats=beats: all(heard(app) == beats for app in apps.values()), step)
        return apps["a"].core.estimate.faulty

    def heard(app):
        return {name: entry.beat for name, entry in app.core.ledger.entries.items()}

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
        assert live(15) == ["c"] and apps["a"].core.estimate.verdicts["c"].evidence[0][0] == "moved"

        statuses = []
        command = threading.Thread(target=lambda: statuses.append(main(["accept", "c", "--fleet", str(fleet.path)])))
        command.start()
        run_until(lambda: statuses, step)
        assert statuses == [0] and live(15) == [] and abs(apps["a"].core.estimate.now.value[0] - 20) < 0.2
        for app in apps.values():
            app.close()
