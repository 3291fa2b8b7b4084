"""Ten real nodes on Mosquitto get over each kind of trouble within 20 rounds. Only their clock is turned by hand."""

import contextlib
import random
import signal
import time

import numpy as np
import pytest

import gossipfit
from gossipfit_node.app import App
from support.nodes import HandClock, line_samples, replay_files, write_folder

ROUND_S = 5
NAMES = [f"n{k}" for k in range(10)]


def samples_of(name):
    """Each node has an offset of its own, and n0 is broken."""
    k = NAMES.index(name)
    samples = line_samples(k, 32)
    for sample in samples:
        sample["values"]["y"] += 5 if k == 0 else random.Random(k).gauss(0, 0.05)
    return samples


class Fleet:
    def __init__(self, folder, broker):
        self.folder, self.broker, self.clock, self.apps = folder, broker, HandClock(), {}
        self.hears = lambda sender, receiver: True

    def start(self, name):
        settings = {"round_s": ROUND_S, "expiry_rounds": 12, "block_s": 0}
        files = replay_files(name, self.broker.port, samples_of(name), per_round=8, **settings)
        self.apps[name] = app = App(write_folder(self.folder / name, files), clock=self.clock)
        receive = app.core.receive
        app.core.receive = lambda payload: self.hears(payload[7:9].decode(), name) and receive(payload)

    def kill(self, name):
        self.apps.pop(name).link.close()

    def run(self, rounds):
        for _ in range(rounds * ROUND_S):
            self.clock.advance(1)
            for _ in range(4):
                for app in self.apps.values():
                    app.step()
                time.sleep(0.001)

    def close(self):
        for name in list(self.apps):
            self.kill(name)


def broker_restart(fleet):
    fleet.broker.stop()
    fleet.run(15)
    fleet.broker.start()


def silent_broker(fleet):
    fleet.broker.send_signal(signal.SIGSTOP)
    fleet.run(15)
    fleet.broker.send_signal(signal.SIGCONT)


def reboot(fleet):
    fleet.run(5)
    for name in ("n0", "n4"):
        fleet.kill(name)
        fleet.start(name)


def death(fleet):
    fleet.run(5)
    fleet.kill("n4")


def new_node(fleet):
    fleet.kill("n9")
    fleet.run(15)
    for app in fleet.apps.values():
        app.core.ledger.forget("n9")
    (fleet.folder / "n9" / "boot_count").unlink()
    fleet.start("n9")


def healed_partition(fleet):
    fleet.hears = lambda sender, receiver: (sender < "n3") == (receiver < "n3")
    fleet.run(15)
    assert len(fleet.apps["n1"].core.estimate.bulletins) == 3
    fleet.hears = lambda sender, receiver: True


def loss_of_30_percent(fleet):
    rng = random.Random(0)
    fleet.hears = lambda sender, receiver: rng.random() > 0.3
    fleet.run(20)  # the loss goes on, and a repair takes three messages in a row, so one in 40 fleets needs longer


@pytest.mark.parametrize(
    "trouble", [broker_restart, silent_broker, reboot, death, new_node, healed_partition, loss_of_30_percent]
)
def test_the_fleet_agrees_again(tmp_path, mosquitto, trouble):
    with contextlib.closing(Fleet(tmp_path, mosquitto)) as fleet:
        for name in NAMES:
            fleet.start(name)
        fleet.run(2)  # the trouble comes while samples are still arriving
        trouble(fleet)
        fleet.run(20)
        estimates = {name: app.core.estimate for name, app in fleet.apps.items()}

    rows = [(name, s["time"], s["values"]["x"], s["values"]["y"]) for name in estimates for s in samples_of(name)]
    node, times, x, y = map(np.array, zip(*rows, strict=True))
    H = np.c_[np.ones(len(x)), x]
    host, undisturbed = gossipfit.fit(y, H, node, time=times), gossipfit.simulate(y, H, node, time=times)
    for estimate in estimates.values():
        assert [(term[0], term[5]) for term in estimate.bulletins] == [(name, 32) for name in sorted(estimates)]
        assert estimate.faulty == ["n0"]
        assert (abs(estimate.coef - host.coef) < host.stderr).all()
        # Whether a borderline sample is kept depends on the order in which bulletins came.
        assert (abs(estimate.coef - undisturbed.coef[0]) < 0.6 * host.stderr).all()
