import time

from gossipfit_node import runtime
from gossipfit_node.timer import Timer, Uptime
from support.nodes import HandClock


def test_a_period_neither_stops_nor_drifts_through_several_wraps():
    clock = HandClock()
    timer, uptime, fired = Timer(clock, 3600), Uptime(clock), 0
    for _ in range(5000):
        clock.advance(700.7)
        fired += timer.due()
        assert uptime.seconds() == clock.ms // 1000
    assert clock.ms > 3 << 30
    assert fired == clock.ms // 3_600_000


def test_missed_periods_do_not_come_in_a_burst():
    clock = HandClock()
    timer = Timer(clock, 1)
    clock.advance(10.5)
    assert [timer.due(), timer.due()] == [True, False]


def test_both_epochs_give_the_same_unix_time():
    assert runtime.to_unix(1_750_000_001, 1970) == runtime.to_unix(803_315_201, 2000) == 1_750_000_001


def test_the_time_at_which_a_board_wakes_counts_as_unset():
    assert runtime.to_unix(12, 2000) is None
    assert runtime.to_unix(1_609_459_212, 1970) is None


def test_the_real_clock_gives_whole_unix_seconds():
    before, now, after = int(time.time()), runtime.Clock().unix_time(), time.time()
    assert isinstance(now, int) and before <= now <= after
