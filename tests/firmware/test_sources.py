"""Where samples come from, and where they wait for the broker."""

import json
import math
from types import SimpleNamespace

import pytest

from gossipfit_node import backlog
from gossipfit_node.app import App
from gossipfit_node.config import Config
from gossipfit_node.drivers import calibrate
from gossipfit_node.replay import Replay
from gossipfit_node.sampler import Sampler
from gossipfit_node.tally import Tally
from support.nodes import START, HandClock, settings, write_folder


def sampler(read, clock, drops):
    return Sampler([SimpleNamespace(read=read)], Config(settings("a", 1883, read_s=1, block_s=10)), clock, drops)


def collect(source, clock, seconds):
    samples = []
    for _ in range(seconds):
        clock.advance(1)
        samples += [sample[:2] for sample in source.poll(False, 0, None)]
    return samples


def test_blocks_align_to_unix_time_and_shed_glitches():
    clock, drops = HandClock(START + 3), Tally()

    def read():
        second = clock.unix_time() - START
        return {"y": 999 if second == 19 else second}

    samples = collect(sampler(read, clock, drops), clock, 20)
    assert samples == [(START, {"y": 6.5}), (START + 10, {"y": 14})]
    assert drops.counts == {"glitch": 1}


def test_a_failed_read_is_a_missing_value():
    clock, drops = HandClock(), Tally()

    def read():
        if clock.ms == 2000:
            raise Exception("checksum error")
        return {"x": 1, "y": math.nan}

    assert collect(sampler(read, clock, drops), clock, 10) == [(START, {"x": 1, "y": None})]
    assert drops.counts == {"failed read": 10}


@pytest.mark.parametrize(("step", "era"), [(-8, 0), (-3600, 1), (3600, 0)])
def test_times_increase_within_an_era_when_the_clock_is_stepped(step, era):
    clock = HandClock()
    source = sampler(lambda: {"y": 1}, clock, Tally())
    before = collect(source, clock, 22)
    clock.unix_at_start += step
    after = collect(source, clock, 30)
    times = [time for time, _ in (after if era else before + after)]
    assert source.era == era and len(after) >= 2 and times == sorted(set(times))


def test_replay_skips_bad_lines_and_waits_for_room(tmp_path):
    def line(time, **values):
        return json.dumps({"time": time, "values": values})

    lines = [line(0, y=1), "{", "", line(0, y=2), line(1.5), "[" * 4000, line(2, y="x" * 9000), line(3, y=math.inf)]
    (tmp_path / "samples.jsonl").write_text("\n".join(lines))
    drops = Tally()
    replay = Replay(str(tmp_path), {"per_round": 100}, True, drops)
    assert replay.poll(False, 100, None) == replay.poll(True, 0, None) == []
    assert replay.poll(True, 1, None) == [(0, {"y": 1}, 0)]
    assert replay.poll(True, 100, None) == [(3, {"y": None}, 3)]
    assert replay.finished and drops.counts == {"bad replay line": 5}


def sample(time):
    return time, {"y": time / 2}, True


def test_a_batch_is_sent_again_until_it_is_acknowledged():
    clock = HandClock()
    queue = backlog.Backlog(clock, Tally())
    queue.add(*sample(1))
    assert [queue.next_batch(), queue.next_batch()] == [[sample(1)], []]
    first_id = queue.packet_id
    queue.add(*sample(2))
    clock.advance(backlog.RESEND_S)
    assert queue.next_batch() == [sample(1), sample(2)]
    queue.add(*sample(3))
    queue.acknowledge(first_id)
    assert len(queue) == 3
    queue.acknowledge(queue.packet_id)
    assert queue.next_batch() == [sample(3)]


def test_overflow_drops_the_oldest_and_an_acknowledgement_removes_only_what_was_sent():
    drops = Tally()
    queue = backlog.Backlog(HandClock(), drops)
    room = backlog.BYTES // 13  # a flag, a time and one double
    for time in range(room):
        queue.add(*sample(time))
    queue.next_batch()
    queue.add(*sample(room))
    queue.acknowledge(queue.packet_id)
    assert queue.next_batch()[0] == sample(backlog.BATCH)
    assert drops.counts == {"backlog full": 1}


def test_the_core_is_told_that_a_counters_step_is_one_count_in_a_block(tmp_path):
    config = settings("a", 1883, read_s=1, block_s=10)
    counter = calibrate(SimpleNamespace(steps={"rate": 0}, take=lambda: (0, 0)), {"y": {"gain": 60}})
    app = App(write_folder(tmp_path, {"config.json": json.dumps(config).encode()}), [counter], HandClock(START))
    assert app.core.resolution == [6]
