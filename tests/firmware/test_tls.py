"""TLS to Mosquitto, and SNTP, with real sockets on CPython and on MicroPython's unix port."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import gossipfit_node
from gossipfit_node.errors import ConfigError
from support.mosquitto import Mosquitto
from support.nodes import START, WAIT_S, run_until
from support.uptime import TimeServer

FIRMWARE = str(Path(gossipfit_node.__file__).parent.parent)
CLIENT = """
import json, time
from gossipfit_node import link, mqtt, runtime, tally, tls, transport, watchdog

class Dog:
    fed = 0
    def feed(self):
        self.fed += 1

watchdog._armed = dog = Dog()
with open(%r, "rb") as file:
    server = transport.Server(%r, %d, tls.Tls(file.read(), %r))
heard, polls, hello = [], 0, mqtt.connect("a", 30, ("will", b"x"), None, None)
hear = lambda topic, payload: heard.append(len(payload))
it = link.Link(server.dial, hello, ["t"], 9000, hear, runtime.Clock(), tally.Tally(), lambda line: None)
while not (heard or it.error or polls == %d):
    it.poll()
    polls += 1
    if it.idle():
        it.publish("t", bytes(6000))
    time.sleep(0.005)
print(json.dumps([heard[:1], it.error, dog.fed]))
it.close()
"""


@pytest.fixture(params=["cpython", "micropython"])
def interpreter(request):
    if request.param == "cpython":
        return sys.executable
    path = shutil.which("micropython", path=os.pathsep.join([sys.prefix + "/unix-port/bin", os.environ["PATH"]]))
    return path or pytest.skip("micropython is not installed (see .ci/run)")


def launch(interpreter, source):
    environment = {**os.environ, "MICROPYPATH": ".frozen:" + FIRMWARE}
    return subprocess.Popen([interpreter, "-c", source], env=environment, stdout=subprocess.PIPE)


def result(process):
    try:
        return json.loads(process.communicate(timeout=WAIT_S)[0])
    finally:
        process.kill()


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")

    def openssl(words):
        subprocess.run(["openssl", *words.split()], cwd=folder, check=True, capture_output=True)

    new = "req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for name in ("ca", "other"):
        openssl(f"{new} -x509 -subj /CN={name} -keyout {name}.key -out {name}.pem -addext keyUsage=keyCertSign")
        openssl(f"x509 -in {name}.pem -outform DER -out {name}.der")
    openssl(f"{new} -subj /CN=localhost -keyout broker.key -out broker.csr")
    (folder / "names").write_text("subjectAltName=DNS:localhost\nauthorityKeyIdentifier=keyid\n")
    openssl("x509 -req -in broker.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out broker.pem")
    return folder


@pytest.fixture(scope="module")
def broker(keys):
    with Mosquitto(keys, ["allow_anonymous true", f"certfile {keys}/broker.pem", f"keyfile {keys}/broker.key"]) as made:
        yield made


def connect(interpreter, authority, port, name="localhost", polls=-1):
    return result(launch(interpreter, CLIENT % (str(authority), "127.0.0.1", port, name, polls)))


def test_a_message_makes_the_round_trip_and_the_handshake_feeds_the_watchdog(interpreter, keys, broker):
    heard, error, fed = connect(interpreter, keys / "ca.der", broker.port)
    assert (heard, error) == ([6000], None)
    assert fed > 8 or interpreter == sys.executable


@pytest.mark.parametrize(("authority", "name"), [("other.der", "localhost"), ("ca.der", "another.invalid")])
def test_another_authority_or_name_is_refused(interpreter, keys, broker, authority, name):
    heard, error, _ = connect(interpreter, keys / authority, broker.port, name)
    assert not heard and "certificate is refused" in error


def test_there_is_no_falling_back_to_plain_text(interpreter, keys, mosquitto):
    heard, error, _ = connect(interpreter, keys / "ca.der", mosquitto.port)
    assert not heard and error


def test_a_handshake_that_gets_no_answer_does_not_block(interpreter, keys):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        assert connect(interpreter, keys / "ca.der", mute.getsockname()[1], polls=20)[:2] == [[], None]
        with mute.accept()[0] as connection:
            assert connection.recv(1) == b"\x16"  # the start of a TLS handshake


def test_a_whole_node_connects_and_a_bad_authority_file_is_named(bench, keys, broker):
    secure = {"host": "localhost", "port": broker.port, "tls": True, "ca": "ca.der"}
    with pytest.raises(ConfigError, match="cannot read ca.der"):
        bench.boot({"ca.der": b"nonsense"}, broker=secure)
    bench.clock.unix_at_start = None
    app = bench.boot({"ca.der": (keys / "ca.der").read_bytes()}, broker=secure, built=START)
    assert bench.rtc[0][0] == 2025 and not app.source.timed
    run_until(lambda: app.link.online, app.step, lambda: bench.clock.advance(0.005))


def test_the_time_server_sets_the_clock(interpreter, tmp_path):
    with TimeServer() as server:
        process = launch(
            interpreter,
            f"""
import time
from gossipfit_node import runtime, sntp, time_source, wall_clock
clock = wall_clock.WallClock(runtime.Clock(), {str(tmp_path)!r})
asker = time_source.TimeSource({server.settings!r}, clock)
for _ in range(5000):
    sntp.poll(asker, clock, lambda line: None)
    if asker.replies:
        break
    time.sleep(0.005)
print(clock.unix_time())
""",
        )
        run_until(lambda: process.poll() is not None, lambda: server.serve(START))
    assert START <= result(process) < START + WAIT_S
