"""`gossipfit doctor` on a virtual board, with a broker that has logins and access rules."""

import json
import subprocess
import threading

import pytest

from gossipfit.cli import main
from gossipfit.fleet.deploy import bundle, doctor
from gossipfit.fleet.deploy.node import DROPPED
from gossipfit.fleet.file.loading import load_fleet
from gossipfit_boards.virtual import VirtualBoard
from gossipfit_node import checkup_vectors
from gossipfit_node.app import App
from support.micropython import micropython_32, write_library
from support.mosquitto import Mosquitto, find_program
from support.nodes import run_until, write_folder
from support.virtual_board import files_in, small_release

SECRET = "s3cret-word"
FLEET = """version = 1
name = "f"
formula = "temperature ~ 1"
[broker]
url = "mqtt://ann-the-owner@127.0.0.1:%d"
[wifi]
ssid = "the barn"
[timing]
round = "1s"
[defaults]
board = "virtual"
sensors = [{ driver = "simulated" }]
[nodes.a]
sensors = [{ driver = "simulated" }, { driver = "python", module = "probe.py", channels = { level = {} } }]
[nodes.b]
[nodes.c]
"""


@pytest.fixture
def fleet(tmp_path):
    """A fleet file, and its broker, where the login `mute` may only read."""
    (tmp_path / "passwords").write_text(f"ann-the-owner:{SECRET}\nmute:{SECRET}\n")
    subprocess.run([find_program("mosquitto_passwd"), "-U", tmp_path / "passwords"], check=True)
    (tmp_path / "access").write_text("user ann-the-owner\ntopic readwrite #\nuser mute\ntopic read #\n")
    (tmp_path / "secrets.toml").write_text(f"[broker]\npassword = '{SECRET}'\n[wifi]\npassword = '{SECRET}-too'\n")
    (tmp_path / "probe.py").write_text("def read():\n    print('reading')\n    return {'level': 3}\n")
    with Mosquitto(tmp_path, [f"password_file {tmp_path}/passwords", f"acl_file {tmp_path}/access"]) as broker:
        (tmp_path / "fleet.toml").write_text(FLEET % broker.port)
        yield tmp_path / "fleet.toml"


@pytest.fixture
def board(tmp_path):
    (tmp_path / "flash").mkdir()
    (tmp_path / "flash/main.py").write_text("print('mine')")
    with VirtualBoard(tmp_path / "flash") as board:
        yield board


def command(name, fleet, board, *options):
    return main([name, "a", "--fleet", str(fleet), "--port", board.port, *options])


def test_a_sound_board_passes_every_step_and_is_left_as_it_was(fleet, board, tmp_path, capsys):
    peer, statuses = App(write_folder(tmp_path / "b", load_fleet(fleet).node_files("b"))), []
    run_until(lambda: peer.echoed, peer.step)
    threading.Thread(target=lambda: statuses.append(command("doctor", fleet, board, "--json"))).start()
    run_until(lambda: statuses, peer.step)
    peer.close()
    steps = {step["name"]: step for step in json.loads(capsys.readouterr().out)["steps"]}
    assert statuses == [0] and len(steps) == 11 and {step["outcome"] for step in steps.values()} == {"ok"}
    assert steps["sensor python"]["values"] == {"level": 3}
    assert steps["peers"]["values"] == {"heard": ["b"], "not online": ["c"]}
    assert files_in(board.folder) == {"main.py": b"print('mine')"}


def test_each_failure_is_named_with_advice_and_nothing_private(fleet, board, tmp_path, capsys, monkeypatch):
    fleet.write_text(fleet.read_text().replace("ann-the-owner", "mute"))
    (tmp_path / "probe.py").write_text(f"def read():\n    raise OSError('{SECRET} on the barn, 10.0.0.7, as mute')\n")
    right = checkup_vectors.vectors()
    monkeypatch.setattr(checkup_vectors, "vectors", lambda: [right[0] + 0.01, *right[1:]])
    assert command("doctor", fleet, board) == 1
    out = capsys.readouterr().out
    outcomes = {line[8:26].strip(): line[:8].strip() for line in out.splitlines()[1:] if line[0] != " "}
    failed = [name for name, outcome in outcomes.items() if outcome == "FAILED"]
    assert failed == ["test vectors", "sensor python", "access rules"] and outcomes["peers"] == "skipped"
    assert "*** on ***, ***, as ***" in out and "Check its wires" in out and "write its own topics" in out
    assert SECRET not in out and "127.0.0.1" not in out


def test_the_vectors_are_right():
    found = checkup_vectors.vectors()
    assert found[:2] == pytest.approx([20.1, 2], abs=0.1) and found[5:] == [n == 3 for n in range(12)]


def test_the_vectors_fit_a_plain_esp32_without_ulab(tmp_path):
    write_library(tmp_path, ulab=False)
    source = "from gossipfit_node import checkup_vectors\nprint(checkup_vectors.vectors())"
    command = [*micropython_32(), "-X", "heapsize=112000", "-c", source]
    printed = subprocess.check_output(command, env={"MICROPYPATH": str(tmp_path / "lib")}, timeout=60)
    assert json.loads(printed) == pytest.approx(checkup_vectors.vectors(), abs=2e-3)


def test_another_kind_of_board_ends_the_examination(fleet, board):
    fleet.write_text(fleet.read_text().replace('"virtual"', '"pico-w"').replace("127.0.0.1", "broker.invalid"))
    (step,) = doctor.examine(load_fleet(fleet), "a", board.port)
    assert (step.name, step.outcome) == ("image", "failed") and "this one is virtual" in step.found


def test_deploy_fails_when_the_node_says_that_its_messages_are_dropped(fleet, board, capsys, monkeypatch):
    monkeypatch.setattr(bundle, "release_files", lambda *_: small_release("a", f"print({DROPPED!r})"))
    assert command("deploy", fleet, board, "--replace") == 1
    assert "the broker drops its messages" in capsys.readouterr().out
