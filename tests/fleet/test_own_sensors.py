"""The README's path for sensors that are on a broker already: init, run and watch, as processes."""

import json
import random
import re
import signal
import time

from support import devices
from support.fleet import Run, run
from support.nodes import Listener, run_until
from support.webhook import SECRET, Webhook

KINDS = {f"shed{k}": kind for k, kind in enumerate([devices.esphome, devices.tasmota, devices.zigbee] * 2)}


def test_from_a_broker_to_a_value_and_one_alert(tmp_path, mosquitto):
    rng, errors = random.Random(0), dict.fromkeys(KINDS, 0.0)
    with Listener(mosquitto) as heard, Webhook() as hook:
        for name, kind in {**KINDS, "attic": devices.zigbee}.items():
            for topic, config in kind(name).items():
                heard.client.publish(topic, json.dumps(config), qos=1, retain=True).wait_for_publish()
        assert "attic" in run(tmp_path, "init", "--from-broker", mosquitto.url, "--match", "shed").stdout
        path = tmp_path / "fleet.toml"
        quick = re.sub(r'(read|block|round|hold_off) = ".*"', r'\1 = "1s"', path.read_text(encoding="utf-8"))
        path.write_text(quick.replace("expiry_rounds = 4", ""), encoding="utf-8")
        (tmp_path / "secrets.toml").write_text(f"[alerts]\nurls = ['{hook.url}']")

        def until(condition, air):
            def report():
                for name, kind in KINDS.items():
                    heard.client.publish(*devices.reading(kind, name, air + errors[name] + rng.gauss(0, 0.05)))
                time.sleep(0.3)

            run_until(condition, report)

        def alerted():
            return sum(title.endswith("shed4 is biased") for title in hook.titles)

        def shows(air):
            return abs((heard.last("fleet", "now").get("now", {}).get("temperature") or 99) - air) < 0.3

        with Run(tmp_path, "run") as nodes:
            until(lambda: shows(20), 20)
            with Run(tmp_path, "watch", "--no-page", "--json") as watch:
                until(lambda: len(heard.samples("shed4")) > 16, 20)  # its usual place is known by then
                errors["shed4"] = 4
                until(alerted, 20)
                until(lambda: shows(10), 10)
                for command in (watch, nodes):
                    command.process.send_signal(signal.SIGTERM)
                    assert command.finish() == 0
        assert alerted() == 1
        run_until(lambda: all(heard.payloads(name, "status")[-1] == b"offline" for name in KINDS))
    assert SECRET not in watch.stdout + watch.stderr + nodes.stderr
    assert SECRET.encode() not in (tmp_path / "recording.sqlite").read_bytes()
