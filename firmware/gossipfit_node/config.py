"""Reads and checks a node's config.json."""

import json

from gossipfit_core.model import Model, finite, is_integer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE = "config.json"
MAX_NAME_BYTES = 64
MAX_PERIOD_S = 86400
MAX_WINDOW = 10000
MAX_NODES = 1000
_KEYS = (
    "v fleet name broker model method neighbours roster constants read_s block_s window round_s expiry_rounds "
    "publish_samples timed sensors wifi time_server watchdog hook built"
)


class ConfigError(ValueError):
    """A node's settings or files are wrong. The message names the setting and never quotes a password."""


class Config:
    """A node's settings, as attributes. docs/protocol.md describes each one."""

    def __init__(self, plain: "Any") -> None:
        _require(isinstance(plain, dict) and plain.get("v") == 1, "v", "1")
        for key in plain:
            if key not in _KEYS.split():
                raise ConfigError("%s: there is no setting called %s" % (FILE, key))
        self.fleet = _name(plain.get("fleet"), "fleet")
        self.name = _name(plain.get("name"), "name")
        self._read_broker(plain.get("broker"))
        self._read_model(plain)
        self._read_peers(plain)
        self.read_s = _period(plain, "read_s", 5)
        self.round_s = _period(plain, "round_s", 5)
        self.block_s = whole_number(plain, "block_s", 60, 0, 366 * 86400)
        self.window = whole_number(plain, "window", 48, 1, MAX_WINDOW)
        self.expiry_rounds = whole_number(plain, "expiry_rounds", 12, 2, 250)
        self.publish_samples = _switch(plain, "publish_samples")
        self.timed = _switch(plain, "timed")
        self.sensors = plain.get("sensors", [])
        listed = isinstance(self.sensors, list) and all(isinstance(sensor, dict) for sensor in self.sensors)
        _require(listed, "sensors", "a list of objects")
        self.replays = any(sensor.get("driver") == "replay" for sensor in self.sensors)
        self.watchdog = _switch(plain, "watchdog", not self.replays)
        self.built = whole_number(plain, "built", 0, 0, 0xFFFFFFFF)
        self.hook = _text(plain, "hook")
        self._read_network(plain)

    def _read_network(self, plain: "dict[str, Any]") -> None:
        self.wifi, self.time_server = plain.get("wifi"), plain.get("time_server")
        secrets = [self.password]
        if self.wifi is not None:
            _require(isinstance(self.wifi, dict) and bool(_text(self.wifi, "ssid")), "wifi", "an object with an ssid")
            _text(self.wifi, "country")
            secrets.append(_text(self.wifi, "password"))
        self.secrets = sorted([secret for secret in secrets if secret], key=len, reverse=True)
        if self.time_server is not None:
            _require(isinstance(self.time_server, dict), "time_server", "an object")
            _require(bool(_text(self.time_server, "host") or self.wifi), "time_server.host", "given without wifi")
            whole_number(self.time_server, "port", 123, 1, 65535)

    def _read_broker(self, broker: "Any") -> None:
        _require(isinstance(broker, dict), "broker", "an object with a host")
        self.host = broker.get("host")
        named = isinstance(self.host, str) and all(0 < len(part) < 64 for part in self.host.rstrip(".").split("."))
        _require(named, "broker.host", "a host name or address")
        self.tls = _switch(broker, "tls", False)
        self.ca = _text(broker, "ca") or ""
        _require(self.tls == bool(self.ca), "broker.ca", "given when broker.tls is true, and only then")
        self.port = whole_number(broker, "port", 8883 if self.tls else 1883, 1, 65535)
        self.username = broker.get("username")
        self.password = broker.get("password")
        for key, text in (("username", self.username), ("password", self.password)):
            _require(text is None or (isinstance(text, str) and len(text) <= 1024), key, "up to 1024 characters")
        _require(self.password is None or self.username is not None, "username", "given with a password")

    def _read_model(self, plain: "dict[str, Any]") -> None:
        try:
            self.model = Model(plain.get("model"))
        except ValueError as error:
            raise ConfigError("%s: %s" % (FILE, error))
        self.method = plain.get("method", "robust")
        _require(self.method in ("robust", "paper"), "method", "robust or paper")
        self.constants = plain.get("constants", {})
        numbers = isinstance(self.constants, dict) and all(finite(x) is not None for x in self.constants.values())
        _require(numbers, "constants", "an object of finite numbers")

    def _read_peers(self, plain: "dict[str, Any]") -> None:
        """`neighbours` is None for everyone. The paper's weights need names, so there everyone is the roster."""
        key = "roster" if self.method == "paper" and plain.get("neighbours") is None else "neighbours"
        names = plain.get(key)
        self.neighbours: list[str] | None = None
        if names is not None or self.method == "paper":
            if not isinstance(names, list) or len(names) > MAX_NODES:
                raise _wrong(key, "a list of at most %d names" % MAX_NODES)
            self.neighbours = sorted({_name(name, "each name in " + key) for name in names} - {self.name})


def load(folder: str) -> Config:
    path = folder + "/" + FILE
    try:
        with open(path, "rb") as file:
            plain = json.loads(file.read())
    except OSError:
        raise ConfigError("cannot read " + path)
    except ValueError as error:
        raise ConfigError("%s is not JSON: %s" % (path, error))
    return Config(plain)


def whole_number(plain: "dict[str, Any]", key: str, default: int, low: int, high: int) -> int:
    value = plain.get(key, default)
    _require(is_integer(value) and low <= value <= high, key, "a whole number from %d to %d" % (low, high))
    return value


def _period(plain: "dict[str, Any]", key: str, default: float) -> float:
    value = finite(plain.get(key, default))
    if value is None or not 0.001 <= value <= MAX_PERIOD_S:
        raise _wrong(key, "from 0.001 to %d seconds" % MAX_PERIOD_S)
    return value


def _switch(plain: "dict[str, Any]", key: str, default: bool = True) -> bool:
    value = plain.get(key, default)
    _require(isinstance(value, bool), key, "true or false")
    return value


def _text(plain: "dict[str, Any]", key: str) -> "str | None":
    value = plain.get(key)
    _require(value is None or isinstance(value, str), key, "text")
    return value


def _name(value: "Any", key: str) -> str:
    fits = isinstance(value, str) and 0 < len(value.encode()) <= MAX_NAME_BYTES
    _require(fits, key, "text of 1 to %d bytes" % MAX_NAME_BYTES)
    return value


def _require(condition: bool, key: str, expected: str) -> None:
    if not condition:
        raise _wrong(key, expected)


def _wrong(key: str, expected: str) -> ConfigError:
    return ConfigError("%s: %s must be %s" % (FILE, key, expected))
