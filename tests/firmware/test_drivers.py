"""The drivers on fake buses, on both runtimes, and what the sampler makes of them."""

import importlib
import inspect
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from gossipfit.recording import messages as host_messages
from gossipfit_node import drivers, messages
from gossipfit_node.config import Config
from gossipfit_node.drivers.catalogue import DRIVERS
from gossipfit_node.errors import ConfigError
from gossipfit_node.sampler import Sampler
from gossipfit_node.tally import Tally
from support import sensor_bench, sensor_cases
from support.nodes import START, HandClock, settings
from support.sensor_bench import bench


@pytest.fixture(autouse=True)
def hardware():
    sensor_bench.install()
    yield
    sensor_bench.install()  # forgets the drivers that hold fakes
    for name in ("machine", "dht", "onewire", "ds18x20", "mine"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("case", sensor_cases.CASES)
def test_on_cpython(case):
    getattr(sensor_cases, case)()


def test_on_micropython(micropython):
    cases = Path(sensor_cases.__file__).read_text().replace("from support.", "# ")
    run = "for name in CASES:\n    install()\n    globals()[name]()\n    print(name)\n"
    assert micropython.run(Path(sensor_bench.__file__).read_text() + cases + run).split() == sensor_cases.CASES


def test_a_board_without_pins_says_so_and_loads_only_the_driver_in_use(micropython):
    output = micropython.run(
        "import sys\nfrom gossipfit_node.drivers import make_sensor\nmake_sensor({'driver': 'simulated'})\n"
        "print([name for name in sys.modules if '.drivers.' in name and 'sensor' not in name])\n"
        "try:\n    make_sensor({'driver': 'dht22', 'pin': 4})\nexcept ValueError as error:\n    print(error)\n"
    )
    assert output.startswith("['gossipfit_node.drivers.simulated']\nthe dht22 driver needs hardware")


@pytest.mark.parametrize("name", drivers.NAMES)
def test_the_catalogue_describes_the_driver(name):
    assert set(DRIVERS) == set(drivers.NAMES)
    driver = importlib.import_module("gossipfit_node.drivers." + name).Driver
    taken = {key: value.default for key, value in inspect.signature(driver).parameters.items() if key != "clock"}
    assert taken == {
        key: item.get("default", inspect.Parameter.empty) for key, item in DRIVERS[name]["options"].items()
    }
    assert set(driver.steps) == set(DRIVERS[name]["quantities"] or ())


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"driver": "catalogue"}, "no sensor driver called catalogue"),
        ({"driver": "dht22"}, "sensor dht22.*pin"),
        ({"driver": "dht22", "pin": 99}, "invalid pin"),
        ({"driver": "dht22", "pin": 4, "channels": {"t": {}}}, "measures humidity, temperature, not t"),
        ({"driver": "adc", "pin": 4, "channels": {"t": {"gain": 0}}}, "gain of t"),
        ({"driver": "pulses", "pin": 4, "edge": "both"}, "falling or rising"),
        ({"driver": "python", "module": "absent"}, "cannot load absent.py"),
        ({"driver": "python", "module": "math"}, "has no read"),
    ],
)
def test_a_wrong_setting_is_named(entry, words):
    with pytest.raises(ConfigError, match=words):
        drivers.make_sensor(entry)


def test_a_users_file_that_fails_while_unplugged_recovers(tmp_path, monkeypatch):
    source = "import machine\nmachine.SoftI2C(1, 2, freq=1).writeto(9, b'')\ndef read():\n    return {'y': 1}\n"
    (tmp_path / "mine.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    mine = sensor_cases.sensor("python", module="mine", channels={"y": {}})
    assert mine.read() == {"y": None}
    bench.i2c[9] = SimpleNamespace()
    assert mine.read() == {"y": 1}


@pytest.mark.parametrize(("platform", "more"), [("rp2", {"hard": True}), ("esp32", {})])
def test_the_interrupt_is_hard_where_the_port_allows(platform, more, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        sensor_cases.sensor("pulses", pin=4)
    assert bench.pins[4].more == more


def run_sampler(sensor, clock, seconds, each_second=lambda: None):
    drops, samples = Tally(), []
    source = Sampler([sensor], Config(settings("a", 1883, read_s=1, block_s=10)), clock, drops)
    for _ in range(seconds):
        each_second()
        clock.advance(1)
        samples += [sample[:2] for sample in source.poll(False, 0, None)]
    return samples, drops.counts


def test_partial_and_full_blocks_give_one_rate_and_their_own_counts():
    clock = HandClock(START + 6)
    geiger = drivers.make_sensor({"driver": "pulses", "pin": 4, "channels": {"cpm": {"gain": 60}}}, clock)
    samples, _ = run_sampler(geiger, clock, 14, lambda: sensor_cases.pulse(bench.pins[4], 3))
    batch = [(time, values, True) for time, values in samples]
    app = SimpleNamespace(config=Config(settings("a", 1883)), core=SimpleNamespace(boot=1))
    payload = messages._encode(app, messages._samples(app, batch))
    sent = host_messages.decode("a", "samples", payload)["samples"]
    assert sent == [
        {"time": START, "values": {"cpm": 180, "cpm:count": 12, "cpm:live_s": 4}},
        {"time": START + 10, "values": {"cpm": 180, "cpm:count": 30, "cpm:live_s": 10}},
    ]
    assert geiger.resolution == {"cpm": 6}


def test_a_coarse_sensors_next_step_is_averaged_and_its_glitch_dropped():
    readings = iter([20.0] * 6 + [20.0625] * 2 + [85, 20.0])
    sensor = SimpleNamespace(read=lambda: {"t": next(readings)}, resolution={"t": 0.0625})
    assert run_sampler(sensor, HandClock(), 10) == ([(START, {"t": 20.015625})], {"glitch": 1})
