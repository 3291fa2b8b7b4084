"""The MQTT client: against Mosquitto, and against a scripted socket for what Mosquitto will not do on demand."""

import errno
import random
import subprocess

import pytest

from gossipfit_node import link, mqtt
from gossipfit_node.tally import Tally
from gossipfit_node.transport import Server
from support.mosquitto import Mosquitto, find_program
from support.nodes import HandClock, run_until

WELCOME = b"\x20\x02\x00\x00" + b"\x90\x03\x00\x01\x00"  # CONNACK, SUBACK
LIMIT = 300


def publish(topic, payload, **settings):
    return mqtt.publish_head(topic, len(payload), **settings) + payload


class Script:
    """A transport that hands over `incoming` and takes `accepts` more bytes."""

    def __init__(self, incoming=WELCOME, chunk=1000):
        self.incoming, self.chunk = bytearray(incoming), chunk
        self.sent, self.accepts = b"", 10**9
        self.error, self.closed = None, False

    def read_into(self, buffer):
        count = min(len(buffer), len(self.incoming), self.chunk)
        buffer[:count] = self.incoming[:count]
        del self.incoming[:count]
        return count

    def write(self, data):
        if self.error:
            raise self.error
        taken = bytes(data[: self.accepts])
        self.sent += taken
        self.accepts -= len(taken)
        return len(taken)

    def close(self):
        self.closed = True


class Rig:
    def __init__(self, dial, username=None, password=None):
        self.clock, self.drops, self.heard, self.lines = HandClock(), Tally(), [], []
        hello = mqtt.connect("rig", link.KEEPALIVE_S, ("will", b"offline"), username, password)
        self.link = link.Link(dial, hello, ["t"], LIMIT, self.hear, self.clock, self.drops, self.lines.append)

    def hear(self, topic, payload):
        self.heard.append(payload)

    def wait(self, seconds):
        for _ in range(seconds):
            self.link.poll()
            self.clock.advance(1)


def scripted(*scripts):
    queue = iter(scripts)
    return Rig(lambda attempt: next(queue))


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_packets_are_reassembled_and_an_oversized_one_is_skipped(chunk):
    payloads = [b"", b"a" * 124, b"b" * 125, b"c" * (LIMIT - 3), b"d" * (LIMIT - 2), b"e" * 900, b"last"]
    rig = scripted(Script(WELCOME + b"".join(publish("t", payload) for payload in payloads), chunk))
    rig.wait(10)
    assert rig.heard == payloads[:4] + [b"last"]
    assert rig.drops.counts == {"oversized": 2}


@pytest.mark.parametrize("incoming", [b"", WELCOME, WELCOME + publish("t", b"half a message")[:8]])
def test_a_silent_broker_is_given_up(incoming):
    silent = Script(incoming)
    rig = scripted(silent, Script(WELCOME + publish("t", b"again")))
    rig.wait(link.KEEPALIVE_S + 3)
    assert silent.closed and rig.link.online
    assert rig.heard == [b"again"]


def test_pings_keep_a_quiet_connection_up():
    script = Script()
    rig = scripted(script)
    for _ in range(200):
        rig.wait(1)
        if script.sent.endswith(mqtt.PING):
            script.sent, script.incoming = b"", bytearray(b"\xd0\x00")
    assert rig.link.online and rig.link.connections == 1


def test_no_buffer_space_closes_the_socket_and_recovers():
    starved = Script()
    rig = scripted(starved, Script())
    rig.wait(1)
    starved.error = OSError(errno.ENOBUFS, "No buffer space")
    rig.link.publish("t", b"lost")
    assert starved.closed and rig.drops.counts == {"offline": 1}
    rig.wait(2)
    assert rig.link.online


def test_retries_back_off_but_never_stop_and_are_logged_once():
    times = []

    def refuse(attempt):
        times.append(rig.clock.ms / 1000)
        raise OSError("refused")

    rig = Rig(refuse)
    rig.wait(600)
    gaps = [later - earlier for earlier, later in zip(times, times[1:], strict=False)]
    assert gaps[0] == 1 and all(link.LAST_RETRY_S / 2 <= gap <= link.LAST_RETRY_S for gap in gaps[7:])
    assert times[-1] >= 600 - link.LAST_RETRY_S and len(rig.lines) == 1


def test_a_blocked_socket_fills_a_bounded_outbox_and_then_sends_whole_packets():
    script = Script()
    rig = scripted(script)
    rig.wait(1)
    script.sent, script.accepts = b"", 10
    for _ in range(50):
        rig.link.publish("t", bytes(1000))
    script.accepts = 10**9
    rig.wait(1)
    assert script.sent == publish("t", bytes(1000)) * 8
    assert rig.drops.counts == {"outbox full": 42}


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n" * 5, "broker"),
        (b"\xff" * 9, "not MQTT"),
        (WELCOME[:-1] + b"\x80", "access rules"),
    ],
)
def test_a_wrong_reply_is_explained(reply, words):
    rig = scripted(Script(reply), Script(b""), Script(b""))
    rig.wait(link.CONNECT_S + 1)
    assert not rig.link.online and words in rig.lines[0]


def test_damaged_streams_never_raise():
    rng = random.Random(0)
    clean = WELCOME + publish("t", b"abc") + b"\x40\x02\x00\x02" + publish("t", b"d" * 130, packet_id=3)
    outcomes = set()
    for _ in range(2000):
        damaged = bytearray(clean)
        damaged[rng.randrange(30)] = rng.randrange(256)
        rig = scripted(Script(damaged))
        rig.link.poll()
        outcomes.add(rig.link.online)
    assert outcomes == {True, False}


def test_mosquitto_takes_the_right_password_and_a_refusal_is_in_words(tmp_path):
    passwords = tmp_path / "passwords"
    subprocess.run([find_program("mosquitto_passwd"), "-b", "-c", passwords, "node", "sésame"], check=True)
    with Mosquitto(tmp_path, [f"password_file {passwords}"]) as broker:
        wrong, right = (Rig(Server(broker.host, broker.port).dial, "node", word) for word in ("nope", "sésame"))
        run_until(lambda: wrong.link.error and right.link.online, wrong.link.poll, right.link.poll)
        right.link.publish("t", b"echo", packet_id=258)
        run_until(lambda: right.heard == [b"echo"] and right.link.acknowledged == 258, right.link.poll)
        right.link.close()
    assert "check the user name and password" in wrong.link.error and "nope" not in wrong.link.error
