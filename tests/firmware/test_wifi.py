"""Recovery from socket to radio to reset, with a stand-in for the radio."""

import socket
import sys
from types import SimpleNamespace

import pytest

from gossipfit_node import start, watchdog
from gossipfit_node.transport import LOOK_UP_EVERY, Server
from support.nodes import START, HandClock, run_until
from support.uptime import Reset

WIFI = {"ssid": "shed", "password": "open sesame"}
SLOW = {"wifi": WIFI, "read_s": 20, "block_s": 120, "round_s": 600}


def test_power_saving_is_off_and_a_refusing_broker_costs_neither_radio_nor_reset(bench):
    app = bench.boot(**SLOW)
    bench.run(3 * 3600, stride=10)
    assert bench.radio.pm == bench.radio.PM_NONE and bench.radio.starts == 1
    assert len(app.core.window.times) >= 47 and len(app.backlog) >= 89


def test_a_radio_that_raises_on_connect_is_restarted_and_the_node_rejoins(bench, mosquitto):
    bench.port, bench.radio.wedged = mosquitto.port, True
    app = bench.boot(wifi=WIFI)
    bench.run(40)
    run_until(lambda: app.link.online, app.step)
    bench.radio.asked = False  # it drops off, and never rejoins by itself
    bench.run(2)
    assert not app.link.online
    bench.run(40)
    run_until(lambda: app.link.online, app.step)
    assert app.wifi.restarts == 2 and app.wifi.signal() == -61 and bench.radio.pm == bench.radio.PM_NONE


def until_reset(bench):
    began, restarts = bench.clock.ms, []
    with pytest.raises(Reset):
        bench.run(6 * 3600, stride=10, also=lambda: restarts.append(bench.app.wifi.restarts))
    return (bench.clock.ms - began) // 1000, [restarts.count(n) for n in range(restarts[-1])]


def test_a_link_that_passes_nothing_escalates_with_back_off_and_the_reset_loses_nothing(bench):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        bench.port = mute.getsockname()[1]
        old = bench.boot(**SLOW)
        first, waits = until_reset(bench)
        assert len(waits) == 6 and waits[0] < waits[1] < waits[2] < waits[3]
        now = bench.clock.unix_time()
        bench.clock = HandClock(unix=None)  # a Pico's clock stops, and its ticks start again
        bench.clock.ms = 7000
        new = bench.boot(**SLOW)
        assert new.clock.unix_time() == now + 2
        assert new.core.window.times == old.core.window.times and new.core.window.times[0] == START
        assert new.backlog.records == old.backlog.records and len(new.backlog) > 20
        assert until_reset(bench)[0] > 2 * first


def test_a_wrong_wifi_password_is_explained_and_sampling_goes_on(bench):
    bench.radio.in_range = False
    app = bench.boot(wifi=WIFI)
    bench.run(100)
    assert "check its name and password" in bench.lines[-1] and len(app.core.window.times) == 10


class Dog:
    def __init__(self, timeout):
        self.timeout, self.fed = timeout, 0

    def feed(self):
        self.fed += 1


@pytest.mark.parametrize("seconds", [30, 1000])
def test_a_slow_look_up_on_a_pico_feeds_the_watchdog_but_not_for_ever(bench, monkeypatch, seconds):
    timers = []

    def timer(period, callback):
        timers.append(callback)
        return SimpleNamespace(deinit=timers.clear)

    def look_up(*arguments):
        for _ in range(seconds):
            timers[0](None)
        raise OSError(-2)

    vars(sys.modules["machine"]).update(WDT=Dog, Timer=timer)
    monkeypatch.setattr(watchdog, "sys", SimpleNamespace(platform="rp2"))
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    watchdog.arm()
    with pytest.raises(OSError, match="no address for broker"):
        Server("broker", 1883).dial(0)
    assert watchdog._armed.timeout <= 8388 and not timers
    assert watchdog._armed.fed == 1 + min(seconds, watchdog.PATIENCE_S)


def test_an_address_is_seldom_looked_up_and_outlives_the_dns_server(monkeypatch):
    server, asked = Server("127.0.0.1", 1883), []
    known = server.address(0)

    def dead(*arguments):
        asked.append(arguments)
        raise OSError(-2)

    monkeypatch.setattr(socket, "getaddrinfo", dead)
    assert {server.address(n) for n in range(2 * LOOK_UP_EVERY)} == {known} and len(asked) == 1


def test_a_node_with_no_broker_feeds_the_watchdog_and_is_healthy_once(bench):
    sys.modules["machine"].WDT = Dog
    watchdog.arm()
    calls = []
    loop = start.Loop(bench.boot(), lambda: calls.append(bench.clock.ms))
    for _ in range(100):
        bench.clock.advance(1)
        fed = watchdog._armed.fed
        loop.app.step()
        loop.note_health()
        assert watchdog._armed.fed > fed
    assert calls == [start.HEALTHY_S * 1000]


def test_the_watchdog_is_fed_within_a_round(bench):
    sys.modules["machine"].WDT = Dog
    watchdog.arm()
    app = bench.boot()
    bench.run(100)
    app.core.forget_before(app.core.window.times[1])
    fed, app.core.pace = watchdog._armed.fed, 0
    app.core.step()
    assert watchdog._armed.fed >= fed + 4
