"""What tests of an unattended node need: a node on a hand-turned clock, a radio, `machine`, and a time server."""

import json
import random
import socket
import struct
import sys
import time
from types import SimpleNamespace

import pytest

import gossipfit_node
from gossipfit_node import watchdog
from gossipfit_node.app import App
from support.mosquitto import free_port
from support.nodes import HandClock, settings, write_folder


class Reset(BaseException):
    """`machine.reset()`, which never returns."""


class Radio:
    """A station that, like an ESP32's, raises when told to connect while it is still trying."""

    PM_NONE = 0

    def __init__(self):
        self.on = self.asked = False
        self.in_range, self.wedged = True, False
        self.pm, self.starts = None, 0

    def active(self, on):
        self.on, self.asked, self.pm = on, False, "saving"
        self.starts += on
        self.wedged &= on

    def config(self, pm):
        self.pm = pm

    def connect(self, ssid, key):
        if self.asked or self.wedged or not self.on:
            raise OSError("Wifi Internal Error")
        self.asked = True

    def disconnect(self):
        if self.wedged:
            raise OSError("Wifi Internal Error")

    def isconnected(self):
        return self.asked and self.in_range

    def status(self, name):
        return {"rssi": -61}[name]

    def ifconfig(self):
        return ("127.0.0.1", "255.0.0.0", "127.0.0.1", "127.0.0.1")


class Bench:
    """Boots nodes that share one state folder and read y = 3 + 2x each second, in blocks of 10 s."""

    def __init__(self, folder):
        self.folder, self.state = folder / "release", folder / "state"
        self.state.mkdir()
        self.clock, self.radio, self.lines, self.rtc = HandClock(), Radio(), [], []
        self.port, self.app = free_port(), None
        self._rng = random.Random(0)

    def read(self):
        x = self._rng.uniform(-1, 1)
        return {"x": x, "y": 3 + 2 * x + self._rng.gauss(0, 0.05)}

    def boot(self, files=(), **changes):
        """Start a node. One that was running loses its power."""
        self.cut_power()
        config = settings("a", self.port, **{"read_s": 1, "block_s": 10, "round_s": 10, **changes})
        write_folder(self.folder, {"config.json": json.dumps(config).encode(), **dict(files)})
        self.app = App(self.folder, [self], self.clock, self.lines.append, self.state)
        return self.app

    def cut_power(self):
        if self.app:
            self.app.link.suspend()
            if self.app.sntp:
                self.app.sntp.rest(0)

    def run(self, seconds, stride=1, also=lambda: None):
        for _ in range(seconds // stride):
            self.clock.advance(stride)
            self.app.step()
            if self.app.link.online:
                time.sleep(0.0005)  # for the broker to answer
            also()


@pytest.fixture
def bench(tmp_path, monkeypatch):
    made = Bench(tmp_path)

    def reset():
        raise Reset

    machine = SimpleNamespace(reset=reset, RTC=lambda: SimpleNamespace(datetime=made.rtc.append))
    monkeypatch.setitem(sys.modules, "machine", machine)
    monkeypatch.setitem(sys.modules, "network", SimpleNamespace(STA_IF=0, WLAN=lambda interface: made.radio))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(watchdog, "_armed", None)
    yield made
    made.cut_power()
    sys.modules.pop("gossipfit_node.wifi", None)  # it holds this test's `network`
    vars(gossipfit_node).pop("wifi", None)


def time_reply(request, unix):
    return b"\x24\x02" + bytes(22) + request[40:48] + bytes(8) + struct.pack(">II", (unix + 2208988800) % 2**32, 0)


class TimeServer:
    """An SNTP server on loopback, which answers when `serve` is called."""

    def __enter__(self):
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self.settings = {"host": "127.0.0.1", "port": self._socket.getsockname()[1]}
        return self

    def __exit__(self, *exception):
        self._socket.close()

    def serve(self, unix):
        while True:
            try:
                request, sender = self._socket.recvfrom(48)
            except BlockingIOError:
                return
            self._socket.sendto(time_reply(request, unix), sender)
