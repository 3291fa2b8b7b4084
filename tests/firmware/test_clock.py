"""Setting the clock, and the floor that is not a set clock."""

import time

import pytest

from gossipfit_node import sntp
from gossipfit_node.wall_clock import WallClock
from support.nodes import START, HandClock
from support.uptime import TimeServer, time_reply

NONCE = b"12345678"
GOOD = time_reply(bytes(40) + NONCE, START)


@pytest.mark.parametrize("unix", [START, 2_200_000_000])
def test_a_reply_is_read_on_both_sides_of_2036(unix):
    assert sntp.read_reply(time_reply(bytes(40) + NONCE, unix), NONCE) == unix


@pytest.mark.parametrize(
    "reply",
    [GOOD[:47], b"\xe4" + GOOD[1:], b"\x23" + GOOD[1:], b"\x24\x00" + GOOD[2:], GOOD[:40] + bytes(8)]
    + [time_reply(bytes(48), START), time_reply(bytes(40) + NONCE, 1000)],
    ids=["short", "unsynchronised", "a request", "go away", "no time", "not ours", "1970"],
)
def test_a_bad_reply_sets_nothing(reply):
    assert sntp.read_reply(reply, NONCE) is None


@pytest.mark.parametrize("router", [False, True])
def test_sampling_goes_on_until_the_server_answers_and_drift_is_corrected(bench, router):
    bench.clock.unix_at_start = None
    with TimeServer() as server:
        by_router = {"time_server": {"port": server.settings["port"]}, "wifi": {"ssid": "shed"}}
        app = bench.boot(round_s=600, **(by_router if router else {"time_server": server.settings}))
        bench.run(30)
        assert not app.source.timed and app.core.window.times and any("no time from" in x for x in bench.lines)
        bench.run(60, also=lambda: server.serve(START + bench.clock.ms // 1000))
        assert app.clock.unix_time() == pytest.approx(START + 90, abs=1) and app.core.window.times[0] > START
        assert bench.rtc[0][:3] == time.gmtime(START)[:3]
        bench.run(3600, stride=3, also=lambda: server.serve(START + 20 + bench.clock.ms // 1000))
    assert app.clock.unix_time() == pytest.approx(START + 3710, abs=3) and app.sntp.replies == 2


def test_the_floor_is_the_later_of_deploy_and_stored_time_and_is_no_set_clock_even_after_a_reset(bench):
    state = str(bench.state)
    WallClock(HandClock(), state).keep()
    for built, floor in ((START - 10**6, START), (START + 10**6, START + 10**6)):
        board = HandClock(unix=None)
        clock = WallClock(board, state)
        clock.raise_to_floor(built)
        date = time.gmtime(floor)
        assert bench.rtc[-1] == (*date[:3], date.tm_wday, *date[3:6], 0)
        board.unix_at_start = floor
        assert clock.unix_time() is None
    bench.clock = board  # an ESP32's clock runs through a reset
    app = bench.boot()
    bench.run(30)
    assert not app.source.timed and max(app.core.window.times) < 100
    app.clock.set(floor + 5)
    assert WallClock(board, state).unix_time() == board.unix_time()


def test_a_floor_never_moves_a_set_clock(bench):
    clock = WallClock(HandClock(), str(bench.state))
    clock.raise_to_floor(START + 10**6)
    assert clock.unix_time() == START and not bench.rtc
