"""A real Mosquitto on a free loopback port, which a test can stop and start again."""

import os
import shutil
import socket
import subprocess
import time

import pytest

START_TIMEOUT_S = 20


def find_program(name):
    """The path of a Mosquitto program; Debian keeps the broker in sbin. Skips the test if there is none."""
    path = shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"]))
    if path is None:
        pytest.skip(f"{name} is not installed (apt install mosquitto, or brew install mosquitto)")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Mosquitto:
    """A broker that keeps nothing across a restart. `settings` are lines of mosquitto.conf."""

    host = "127.0.0.1"

    def __init__(self, folder, settings=("allow_anonymous true",)):
        self._program = find_program("mosquitto")
        self._process = None
        self.port = free_port()
        self.url = f"mqtt://{self.host}:{self.port}"
        self.log = folder / "mosquitto.log"
        self._config = folder / "mosquitto.conf"
        # Started by root, Mosquitto would become a user who cannot read the test's files. Others ignore the line.
        lines = [f"listener {self.port} {self.host}", "user root", "set_tcp_nodelay true", *settings]
        self._config.write_text("\n".join(lines) + "\n")

    def start(self):
        with self.log.open("ab") as log:
            self._process = subprocess.Popen([self._program, "-c", self._config], stdout=log, stderr=log)
        deadline = time.monotonic() + START_TIMEOUT_S
        while self._process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((self.host, self.port)) == 0:
                    return
            time.sleep(0.01)
        self.stop()
        raise RuntimeError(f"Mosquitto did not start:\n{self.log.read_text()}")

    def stop(self):
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None

    def send_signal(self, number):
        self._process.send_signal(number)

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()


@pytest.fixture
def mosquitto(tmp_path_factory):
    """A running broker of the test's own, with `host`, `port` and `url`."""
    with Mosquitto(tmp_path_factory.mktemp("mosquitto")) as broker:
        yield broker
