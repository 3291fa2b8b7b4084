"""Reads a node's config.json."""

import json

from gossipfit_core.model import is_integer
from gossipfit_node import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gossipfit_core.model import Model

FILE = "config.json"
MAX_PERIOD_S = 86400


class ConfigError(ValueError):
    """A node's settings or files are wrong. The message names the setting and never quotes a password."""


class Config:
    """A node's settings, as attributes. docs/protocol.md describes each one."""

    fleet: str
    name: str
    host: str
    port: int
    tls: bool
    ca: str
    username: "str | None"
    password: "str | None"
    secrets: "list[str]"
    wifi: "Any"
    time_server: "Any"
    model: "Model"
    method: str
    constants: "dict[str, float]"
    neighbours: "list[str] | None"
    read_s: float
    round_s: float
    block_s: int
    window: int
    expiry_rounds: int
    publish_samples: bool
    timed: bool
    sensors: "list[dict[str, Any]]"
    replays: bool
    watchdog: bool
    built: int
    heap_needed: int
    hook: "str | None"
    home_assistant: "Any"  # None, or the discovery message's file and topic, and the topic of Home Assistant's status

    def __init__(self, plain: "Any") -> None:
        runtime.call_once("config_reader", "read", self, plain)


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
    require(is_integer(value) and low <= value <= high, key, "a whole number from %d to %d" % (low, high))
    return value


def require(condition: bool, key: str, expected: str) -> None:
    if not condition:
        raise wrong(key, expected)


def wrong(key: str, expected: str) -> ConfigError:
    return ConfigError("%s: %s must be %s" % (FILE, key, expected))
