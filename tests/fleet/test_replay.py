"""`gossipfit replay` on a small log: brokers, methods, bad input, and runs that are cut short."""

import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest

from gossipfit.cli import main
from gossipfit.recording.reader import Recording
from support.fleet import TIMEOUT_S, Run, alive, retained_topics
from support.mosquitto import Mosquitto, find_program

NAMES = ["<b>=1+1", "a/b#", "../Küche $x$"]
REPLAY = ("replay", "log.csv", "--formula", "y ~ x", "--node", "node")
PASSWORD = "s3cret-horse"


@pytest.fixture
def folder(tmp_path):
    """A folder whose log.csv has y = 2 + 3x, and one glitch on each node."""
    rng = np.random.default_rng(1)
    log = pd.DataFrame({"node": np.repeat(NAMES, 30), "time": np.tile(60 * np.arange(30), 3), "x": rng.normal(size=90)})
    log["y"] = 2 + 3 * log["x"] + 0.1 * rng.normal(size=90)
    log.loc[[15, 50, 85], "y"] += 40
    log["twice"] = 2 * log["x"]
    log.to_csv(tmp_path / "log.csv", index=False)
    return tmp_path


@pytest.fixture
def locked_broker(tmp_path_factory):
    home = tmp_path_factory.mktemp("locked")
    subprocess.run([find_program("mosquitto_passwd"), "-b", "-c", home / "users", "ann", PASSWORD], check=True)
    with Mosquitto(home, [f"password_file {home / 'users'}"]) as broker:
        yield broker


def assert_true_line(result):
    assert sorted(result["nodes"]) == sorted(NAMES)
    for fit in (result["host"], *result["nodes"].values()):
        assert fit["coef"]["y"] == pytest.approx({"Intercept": 2, "x": 3}, abs=0.1)


def test_a_broker_with_a_password_is_left_clean_and_the_password_is_nowhere(folder, locked_broker):
    url = f"mqtt://ann@127.0.0.1:{locked_broker.port}"
    options = ("--time", "time", "--every", "1min", "--window", "20min", "--broker", url, "--json")
    with Run(folder, *REPLAY, *options, env={"GOSSIPFIT_BROKER_PASSWORD": PASSWORD}) as replay:
        nodes = replay.nodes_when_up()
        assert len(nodes) == len(NAMES)
        assert not any(PASSWORD in word for node in nodes for word in node.cmdline())
        assert not list(replay.scratch.rglob("config.json"))
        assert retained_topics(locked_broker, "ann", PASSWORD)
        assert replay.finish() == 0, replay.stderr

    assert_true_line(replay.json())
    assert replay.json()["host"]["rows_used"] == 3 * 20
    assert retained_topics(locked_broker, "ann", PASSWORD) == []
    assert not alive(nodes)
    assert PASSWORD not in replay.stdout + replay.stderr
    assert not any(PASSWORD.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_wrong_password_is_refused_and_not_repeated(folder, locked_broker, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    assert main([*REPLAY, "--broker", f"mqtt://ann:wrong-pony@127.0.0.1:{locked_broker.port}"]) == 2
    error = capsys.readouterr().err
    assert "refused" in error
    assert "wrong-pony" not in error


def test_the_papers_method_runs_all_its_iterations_on_a_log_with_no_times(folder):
    with Run(folder, *REPLAY, "--method", "paper", "--out", "a/b", "--json") as replay:
        status, result = replay.finish(), replay.json()

    assert status == (not result["agree"])  # the paper's standard errors are too small to count on agreement
    assert_true_line(result)
    recording = Recording(folder / result["recording"])
    assert {info["method"] for info in recording.infos().values()} == {"paper"}
    assert min(estimate["round"] for estimate in recording.latest("estimate").values()) >= 30


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing_behind(folder, mosquitto, number):
    with Run(folder, *REPLAY, "--broker", mosquitto.url) as replay:
        nodes = replay.nodes_when_up()
        replay.process.send_signal(number)
        assert replay.finish() == 130

    assert nodes
    assert not alive(nodes)
    assert "Traceback" not in replay.stderr
    assert retained_topics(mosquitto) == []
    assert sorted(path.name for path in folder.rglob("*")) == ["log.csv", "scratch"]


def test_nodes_end_when_the_command_is_killed(folder):
    with Run(folder, *REPLAY) as replay:
        nodes = replay.nodes_when_up()
    deadline = time.monotonic() + TIMEOUT_S
    while alive(nodes) and time.monotonic() < deadline:
        time.sleep(0.02)

    assert nodes
    assert not alive(nodes)


def test_a_dead_node_is_named(folder):
    with Run(folder, *REPLAY, "--json") as replay:
        nodes = replay.nodes_when_up()
        next(node for node in nodes if node.cmdline()[-1].endswith("node0")).kill()
        assert replay.finish() == 1

    assert f"node {min(NAMES)!r} died: it was killed by signal 9" in replay.json()["error"]
    assert not alive(nodes)


def test_a_dead_broker_is_named(folder, mosquitto):
    with Run(folder, *REPLAY, "--broker", mosquitto.url, "--json") as replay:
        nodes = replay.nodes_when_up()
        mosquitto.stop()
        assert replay.finish() == 1

    assert f"lost the broker at {mosquitto.url}" in replay.json()["error"]
    assert not alive(nodes)


def test_the_deadline_says_what_was_missing(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    assert main([*REPLAY, "--timeout", "0.001"]) == 1
    assert "did not settle in 0.001 s: nothing has been heard from" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--window", "0"], "at least 1"),
        (["--window", "1h"], "needs --every"),
        (["--window", "99999"], "holds at most"),
        (["--timeout", "nan"], "invalid seconds"),
        (["--node", "y", "--formula", "x ~ 1", "--runtime", "micropython"], "90 nodes"),
        (["--time", "time", "--formula", "y ~ daily(20)"], "too large for boards"),
        (["--formula", "y ~ x + twice"], "collinear on this log. The data cannot tell these terms apart"),
        (["--out", "log.csv"], "not a folder"),
        (["--broker", "mqtt://127.0.0.1:1"], "cannot reach the broker"),
    ],
)
def test_bad_input_is_refused_in_words(folder, monkeypatch, capsys, options, words):
    monkeypatch.chdir(folder)

    assert main([*REPLAY, *options]) == 2
    assert words in capsys.readouterr().err
    assert [path.name for path in folder.iterdir()] == ["log.csv"]
