"""The window and the backlog, through outages and reboots."""

import json
import shutil
from pathlib import Path

import pytest

from gossipfit.fleet.validation import validate
from gossipfit.mqtt.broker_url import Broker
from gossipfit.recording.recorder import Recorder
from gossipfit_core.compare.findings import finding
from gossipfit_core.compare.screening import ANYTHING
from gossipfit_node import app as node
from gossipfit_node import backlog, runtime, snapshot
from gossipfit_node.tally import Tally
from support.nodes import LINE, START, HandClock, Listener, run_until, settings


def test_a_restored_window_validates_though_the_samples_since_the_save_are_lost(
    bench, mosquitto, tmp_path, monkeypatch
):
    monkeypatch.setattr(node, "CALM_SAVE_S", node.SAVE_S)
    bench.port, path = mosquitto.port, tmp_path / "fleet.sqlite"
    quick = {"window": 200, "round_s": 100, "read_s": 5}

    def run(app, seconds):
        for _ in range(seconds // 5):
            bench.run(5, stride=5)
            run_until(lambda: app.link.online and not len(app.backlog), app.step)

    with Recorder(Broker(mosquitto.host, mosquitto.port), "test", path) as recorder:
        run(bench.boot(**quick), node.SAVE_S + 100)
        app = bench.boot(**quick)
        assert len(app.core.window.times) == 90
        app.core.pace = 0  # so that θ rests on samples from both sides of the gap
        run(app, 100)
        run_until(lambda: [t[5] for t in recorder.latest.get("a", {}).get("terms", []) if t[1] == 1] == [100], app.step)
        run_until(lambda: validate(path).nodes["a"].gap_se is not None)
    assert validate(path).agree


def test_an_outage_and_a_reboot_lose_no_sample(bench, mosquitto):
    bench.port = mosquitto.port
    mosquitto.stop()
    old = bench.boot(round_s=1000, read_s=5, constants={"floor": 2})
    bench.run(3000, stride=5)
    old.close()
    mosquitto.start()
    with Listener(mosquitto) as heard:
        app = bench.boot(round_s=1000, read_s=5, constants={"floor": 2})
        run_until(lambda: len(heard.samples("a")) == 300, app.step)
    assert [sample["time"] for sample in heard.samples("a")] == list(range(START, START + 3000, 10))
    assert heard.samples("a")[-1]["values"] == old.latest


def test_a_full_backlog_drops_the_oldest_and_keeps_columns_and_gaps():
    drops = Tally()
    queue = backlog.Backlog(HandClock(), drops)
    added = [(i, {"x": i / 3, "y": None} if i % 3 else {"z": 1.5}, i % 2 == 0) for i in range(2000)]
    for sample in added:
        queue.add(*sample)
    assert len(queue.records) <= backlog.BYTES
    sent = []
    while len(queue):
        sent += queue.next_batch()
        queue.acknowledge(queue.packet_id)
    assert len(sent) > 300 and sent == added[drops.counts["backlog full"] :]


@pytest.mark.parametrize(("waiting", "saves"), [(True, 24), (False, 6)])
def test_flash_is_written_every_hour_or_more_often_while_samples_wait(bench, monkeypatch, waiting, saves):
    bench.boot(block_s=60, read_s=30, round_s=3600, publish_samples=waiting)  # there is no broker
    writes, replace = [], runtime.replace_file
    monkeypatch.setattr(runtime, "replace_file", lambda old, new: (writes.append(new), replace(old, new)))
    bench.run(6 * 3600, stride=30)
    assert len(writes) == saves * (2 + waiting)  # the window, the records, and any backlog


def saved(bench):
    app = bench.boot(round_s=1000)
    bench.run(200)
    app.close()
    return app


@pytest.mark.parametrize(
    "change", [{"model": {**LINE, "terms": LINE["terms"][:1]}}, {"block_s": 20}, {"constants": {"x": 1}}]
)
def test_what_was_stored_under_other_settings_is_discarded(bench, change):
    saved(bench)
    app = bench.boot(**change)
    assert not app.core.window.times and not len(app.backlog) and "other settings" in bench.lines[-1]


def test_a_cut_write_keeps_the_old_window_and_a_damaged_or_newer_file_is_ignored(bench):
    old, path = saved(bench), bench.state / "window"
    whole = path.read_bytes()
    (bench.state / "window.new").write_bytes(whole[:50])
    for before, after in zip(old.core.window.arrays(), bench.boot().core.window.arrays(), strict=True):
        assert before.size and (before == after).all()
    for damaged in (b"", whole[:-1], b"\x03" + whole[1:], whole[:9] + bytes([whole[9] ^ 1]) + whole[10:]):
        path.write_bytes(damaged)
        assert not bench.boot().core.window.times


def test_the_window_waits_for_the_clock_and_old_samples_are_left_out(bench):
    saved(bench)
    bench.clock.unix_at_start = None
    app = bench.boot(round_s=1000)
    bench.run(30)
    app.close()
    app = bench.boot(round_s=1000)
    app.clock.set(START + 580)
    bench.run(1)
    assert list(app.core.window.times) == list(range(START + 100, START + 200, 10))


def test_a_node_with_no_clock_carries_on_from_its_stored_window(bench):
    bench.clock.unix_at_start = None
    saved(bench)
    app = bench.boot()
    bench.run(50)
    assert list(app.core.window.times) == list(range(0, 250, 10))


def test_the_window_and_backlog_survive_on_micropython(micropython):
    config = settings("a", 1, read_s=1, block_s=2, round_s=1000, wifi=None)
    output = micropython.run(f"""
import json, os, sys
from gossipfit_node.app import App

class Board:
    seconds = 0
    def ticks(self):
        return self.seconds * 1000
    def unix_time(self):
        return {START} + self.seconds
    def read(self):
        return dict(x=self.seconds % 7, y=self.seconds / 3)

def boot():
    app = App("reboot", [board], board)
    app.link.poll = lambda: None
    return app

def state(app):
    return [list(app.core.window.times), [a.tolist() for a in app.core.window.arrays()], app.backlog.next_batch()]

os.mkdir("reboot")
with open("reboot/config.json", "w") as file:
    file.write({json.dumps(config)!r})
board = Board()
old = boot()
for board.seconds in range(1, 21):
    old.step()
old.close()
print(json.dumps([state(old), state(boot()), old.drops()]))
""")
    before, after, drops = json.loads(output)
    assert before == after and len(after[0]) == len(after[2]) == 10 and set(drops) == {"offline"}


def test_a_window_of_version_1_opens_whole(bench):
    """The file was saved by 0.1.0, after 80 s in which y counted the blocks."""
    terms = [LINE["terms"][0], {"name": "trend", "factors": [["trend"]]}, LINE["terms"][1]]
    shutil.copy(Path(__file__).parent / "fixtures/window-v1.bin", bench.state / "window")
    bench.clock.advance(80)
    app = bench.boot(model={"responses": ["y", "z"], "terms": terms, "origin": START - 400 * 86400})
    y, rows = app.core.window.arrays()
    assert list(app.core.window.times) == list(range(START, START + 80, 10)) and y.tolist() == [
        list(range(8)),
        [-1.5] * 8,
    ]
    for i, time in enumerate(app.core.window.times):
        assert rows[:, i] == pytest.approx(app.config.model.row(time, {"x": i % 3}, daily_origin=True), abs=1e-9)


def test_records_of_version_1_keep_their_baselines_and_faults(bench):
    """The file was saved by 0.2.0. Its sensors read 0.3 above six others, until one jumped and one froze."""
    shutil.copy(Path(__file__).parent / "fixtures/records-v1.bin", bench.state / "records")
    model = {"responses": ["sound", "moved", "stuck"], "terms": LINE["terms"][:1]}
    for _ in range(2):  # the second boot reads what the first has saved
        app = bench.boot(model=model)
        findings = [finding(habit, 0.05, ANYTHING) for habit in app.core.habits]
        assert findings == [("agrees",), ("moved", pytest.approx(3, abs=0.2)), ("stuck", pytest.approx(26.3, abs=0.2))]
        assert [habit.offset for habit in app.core.habits] == pytest.approx([0.26] * 3, abs=0.05)
        assert [habit.since for habit in app.core.habits[1:]] == [START + 600] * 2
        snapshot.save_records(app)
    assert (bench.state / "records").read_bytes()[0] == snapshot.RECORDS_VERSION
