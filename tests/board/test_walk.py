"""The walk in docs/boards.md: init, check, board, deploy and logs, through a Mosquitto with a password."""

import contextlib
import json
import re
import signal
import subprocess
import sys

import pytest

from gossipfit.cli import main
from gossipfit.fleet.deploy import broker_log
from gossipfit.fleet.file.loading import load_fleet
from gossipfit_core.gossip import topics
from support.mosquitto import Mosquitto, find_program

PASSWORD = 'pässword "#1"'
NODES = ("north", "middle", "south")


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, after `init` and the edits that the page asks for, with its broker running."""
    monkeypatch.chdir(tmp_path)
    assert main(["init"]) == 0
    subprocess.run([find_program("mosquitto_passwd"), "-b", "-c", "passwords", "host", PASSWORD], check=True)
    with Mosquitto(tmp_path, ["allow_anonymous false", f"password_file {tmp_path / 'passwords'}"]) as broker:
        edit(tmp_path / "fleet.toml", "mqtt://127.0.0.1:1883", broker.url)
        edit(tmp_path / "fleet.toml", '# username = "host"', 'username = "host"')
        edit(tmp_path / "secrets.toml", "[broker]\n", f"[broker]\npassword = '{PASSWORD}'\n")
        yield tmp_path


@contextlib.contextmanager
def powered_boards():
    command = [sys.executable, "-m", "gossipfit", "board"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("gossipfit deploy" in line for line in process.stderr)
            yield
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()


def agreed_mean(fleet):
    """Each node has its own newest sample before the others do, so a live fleet agrees only closely."""
    latest = {}
    with contextlib.closing(broker_log.follow(fleet.broker, fleet.name, (), 120)) as lines:
        for line in lines:
            if match := re.search(r"(\w+) \| ok, 3 node\(s\); temperature: Intercept (\S+)$", line):
                latest[match[1]] = float(match[2])
            if len(latest) == 3 and max(latest.values()) - min(latest.values()) < 0.05:
                return latest["north"]
    raise AssertionError(f"no agreement: {latest}")


def test_three_virtual_boards_agree(folder, capsys):
    for old, new in (('read = "2s"', 'read = "1s"'), ('block = "6s"', 'block = "1s"')):  # only to save time
        edit(folder / "fleet.toml", old, new)
    assert main(["check"]) == 0
    with powered_boards():
        assert main(["board", "north"]) == 2 and "running already" in capsys.readouterr().err
        assert main(["deploy", "--json", "--wait", "120"]) == 0
        out, err = capsys.readouterr()
        states = {name: node["state"] for name, node in json.loads(out)["nodes"].items()}
        assert states == dict.fromkeys(NODES, "connected")
        assert "pässword" not in out + err
        assert 0 < agreed_mean(load_fleet()) < 40
        assert main(["logs", "south", "--seconds", "1"]) == 0
        out = capsys.readouterr().out
        assert "south | online" in out and "north |" not in out
    assert main(["deploy"]) == 2 and "Start `gossipfit board`" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("deploy nroth", "no node 'nroth'"),
        ("deploy --port x", "name one node"),
        ("deploy --wait nan", "number of seconds"),
        ("logs --usb", "name one node"),
        ("logs north --usb", "is not running"),
        ("logs --port ./absent", "cannot open ./absent"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, capsys, arguments, words):
    monkeypatch.chdir(tmp_path)
    assert main(["init"]) == 0
    assert main(arguments.split()) == 2 and words in capsys.readouterr().err


@pytest.mark.parametrize("payload", [b"\xff", b"[]", b"{}", b'{"coef": 1}', b"[" * 100_000], ids=range(5))
def test_junk_on_the_broker_is_no_crash(payload):
    for kind in (topics.LOG, topics.ESTIMATE):
        assert "cannot be read" in broker_log.describe(kind, payload)
