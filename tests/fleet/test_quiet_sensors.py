"""Sensors that report when they choose, or stop, through Mosquitto."""

import random
from contextlib import contextmanager

import pytest

from gossipfit.analysis import fit_log
from gossipfit.fleet.validation import validate
from gossipfit.logs.loading import load_log
from gossipfit.recording.reader import Recording
from gossipfit.recording.recorder import Recorder
from support.hosted import Shed, write_fleet
from support.nodes import START, run_until

NAMES = "abcde"
WELL = {"healthy", "not judged"}


class Room:
    """Five sensors that each report every `period` minutes, at their own moments."""

    def __init__(self, shed, period):
        self.shed, self.ticks, self.rng, self.said = shed, 3 * period, random.Random(period), {}

    def minute(self, air, silent="", errors=()):
        for _ in range(3):
            for k, name in enumerate(NAMES):
                if name not in silent and (self.shed.seconds // 20 + k * self.ticks // 5) % self.ticks == 0:
                    self.shed.say(name, round(air + k / 10 + dict(errors).get(name, 0) + self.rng.gauss(0, 0.04), 2))
                    self.said[name] = START + self.shed.seconds
            self.shed.tick()
        return self.shed.estimate()


@contextmanager
def settled(tmp_path, mosquitto, period):
    with Shed(write_fleet(tmp_path, mosquitto.url, NAMES)).running() as shed:
        room = Room(shed, period)
        for _ in range(16 * period):
            room.minute(20)
        assert set(shed.states().values()) == {"healthy"}
        yield room


@pytest.mark.parametrize("period", [1, 5])
@pytest.mark.parametrize("gone", ["c", "ace", "abcd", NAMES])
def test_sensors_that_go_quiet_neither_hide_a_frost_nor_have_the_others_blamed(tmp_path, mosquitto, gone, period):
    with settled(tmp_path, mosquitto, period) as room:
        for minute in range(1, 22 + 2 * period):
            estimate = room.minute(air := max(20 - minute, -1), gone)
            states, overdue = room.shed.states(), minute > 3 * period + 2
            if estimate.status == "ok" and (overdue or gone != NAMES):
                assert abs(estimate.now.value[0] - 0.2 - air) < period + 2  # which is how old a report may be
            assert {states[name] for name in NAMES if name not in gone} <= WELL and not estimate.faulty
            assert minute < 3 * period + 5 or {states[name] for name in gone} == {"silent"}
        for name in gone:
            assert estimate.verdicts[name].since == pytest.approx(room.said[name], abs=60)
        if gone == NAMES:
            assert (estimate.status, estimate.now.value) == ("no reading", [None])
        else:
            assert estimate.now.value[0] == pytest.approx(-0.8, abs=0.2)


def test_a_slow_reporter_that_lies_is_named_and_never_moves_the_value(tmp_path, mosquitto):
    with settled(tmp_path, mosquitto, 5) as room:
        for _ in range(25):
            assert room.minute(20, errors={"b": 4}).now.value[0] == pytest.approx(20.2, abs=0.15)
        assert room.shed.estimate().faulty == ["b"] and room.shed.estimate().status == "ok"


@pytest.mark.parametrize("jump", [8 * 3600, -1800])
def test_a_sleep_or_a_step_of_the_clock_revives_no_old_value(tmp_path, mosquitto, jump):
    with settled(tmp_path, mosquitto, 1) as room:
        room.shed.say("a", 20.0)
        room.shed.hosted.sensors.poll()
        room.shed.clock.unix_at_start += jump
        for _ in range(120):
            room.shed.tick()
            assert room.shed.estimate().now is None or room.shed.value() is None


def test_sensors_that_report_on_change_stay_healthy_in_still_air_for_nodes_and_host_alike(tmp_path, mosquitto):
    shed, rng, path = Shed(write_fleet(tmp_path, mosquitto.url, NAMES)), random.Random(1), tmp_path / "fleet.sqlite"
    said, reports = dict.fromkeys("cde", 99.0), 0
    with Recorder(shed.fleet.broker, "shed", path), shed.running():
        for tick in range(3 * 200):
            air = 10 + min(tick, 240) / 40
            for name in "ab" if tick % 3 == 0 else "":
                shed.say(name, round(air + rng.gauss(0, 0.04), 2))
            for name, value in said.items():
                if abs((reading := round(air + rng.gauss(0, 0.02), 2)) - value) >= 0.3:
                    said[name], reports = reading, reports + 1
                    shed.say(name, reading)
            shed.tick()
            assert tick < 240 or (set(shed.states().values()), shed.estimate().status) == ({"healthy"}, "ok")
        assert shed.value() == pytest.approx(air, abs=0.2)
        run_until(lambda: Recording(path).samples().node.isin(list(said)).sum() >= reports, shed.hosted.step)
        run_until(lambda: validate(path).agree, shed.hosted.step)
        assert not validate(path).host.faulty_nodes
    assert Recording(path).samples().node.isin(list(said)).sum() == reports  # what was only held is no sample
    assert {node.verdict for node in fit_log(load_log([path], None)).result.nodes.values()} == {"healthy"}


def test_a_sensor_that_reports_on_change_is_silent_once_the_air_has_moved_without_it(tmp_path, mosquitto):
    rng, said = random.Random(2), 99.0
    fleet = write_fleet(tmp_path, mosquitto.url, "abcd")
    with Shed(fleet).running() as shed:
        for tick in range(3 * 160):
            air = 10 + tick / 30
            for name in "abc":
                shed.say(name, round(air + rng.gauss(0, 0.04), 2))
            if abs(air - said) >= 0.3 and tick < 3 * 50:
                shed.say("d", said := round(air, 2))
            shed.tick()
            assert tick < 30 or abs(shed.value() - air) < 0.4
        assert shed.states() == {"a": "healthy", "b": "healthy", "c": "healthy", "d": "silent"}
