"""Sensors, from their entries in config.json. Only the drivers that are named get imported.

A driver is a module with a class `Driver(clock, **options)`, which has `steps`, the resolution of each quantity, and
`read()`, which returns {quantity: number}, returns {} while it has nothing new, and raises if the read failed. Its
constructor does not talk to the sensor, so one that is unplugged at start-up is only a failed read.
"""

import sys

from gossipfit_core.model import finite
from gossipfit_node.config import ConfigError
from gossipfit_node.runtime import Clock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAMES = ("dht22", "ds18b20", "sht3x", "bme280", "adc", "pulses", "python", "simulated")


class Sensor:
    """A driver's quantities as calibrated columns. `resolution` is {column: step}.

    `counter` says that the driver has `take()` in place of `read()`, and that the sampler sums what it gives.
    """

    def __init__(self, driver: "Any", channels: "dict[str, Any] | None") -> None:
        self.driver = driver
        self.counter = hasattr(driver, "take")
        self.resolution: dict[str, float] = {}
        self.channels = []
        steps = driver.steps
        for column, channel in (channels or {name: {} for name in steps}).items():
            quantity = channel.get("from", list(steps)[0] if len(steps) == 1 else column)
            offset, gain = finite(channel.get("offset", 0)), finite(channel.get("gain", 1))
            if steps and quantity not in steps:
                raise ValueError("it measures %s, not %s" % (", ".join(sorted(steps)), quantity))
            if offset is None or not gain:
                raise ValueError("the offset and gain of %s must be numbers, and the gain not 0" % column)
            self.channels.append((column, quantity, offset, gain))
            self.resolution[column] = abs(gain) * (steps[quantity] if steps else driver.step)
        if not self.channels:
            raise ValueError("it needs channels")

    def read(self) -> "dict[str, float | None]":
        """{column: true value, or None if it is missing}; empty if the sensor has nothing new yet."""
        try:
            readings = self.driver.read()
        except Exception:  # noqa: BLE001 - MicroPython's own DHT and 1-Wire drivers raise plain Exception
            return self.calibrated({})
        return self.calibrated(readings) if readings else {}

    def calibrated(self, readings: "dict[str, Any]") -> "dict[str, float | None]":
        values = {}
        for column, quantity, offset, gain in self.channels:
            number = finite(readings.get(quantity))
            values[column] = None if number is None else finite(offset + gain * number)
        return values


def make_sensor(settings: "dict[str, Any]", clock: "Clock | None" = None) -> Sensor:
    """The sensor that one entry of `sensors` describes. Raises ConfigError if it cannot work on this board."""
    options = dict(settings)
    name, channels = options.pop("driver", None), options.pop("channels", None)
    if name not in NAMES:
        raise ConfigError("there is no sensor driver called %s" % name)
    module = "gossipfit_node.drivers." + name
    try:
        __import__(module)
    except ImportError as error:
        raise ConfigError("the %s driver needs hardware that this board lacks (%s); try simulated" % (name, error))
    try:
        return Sensor(sys.modules[module].Driver(clock or Clock(), **options), channels)
    except (AttributeError, OSError, TypeError, ValueError) as error:
        raise ConfigError("sensor %s: %s" % (name, error))
