"""What ESPHome, Tasmota and Zigbee2MQTT publish. A payload is only ever data."""

import json
from collections.abc import Sequence
from typing import Any

from gossipfit_core.model import finite

MAX_PAYLOAD = 65_536  # a device's whole state is a few hundred bytes


def parsed(payload: bytes) -> Any:
    """The payload as JSON, or else as text."""
    text = payload.decode(errors="replace") if len(payload) <= MAX_PAYLOAD else ""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def reading(message: Any, path: Sequence[str], fahrenheit: bool) -> float | None:
    """The number at `path`, in °C if it is a temperature. None is no reading, as `unavailable` and `nan` are.

    Raises LookupError if the message is about something else.
    """
    value = message
    for key in path if isinstance(message, dict | list) else ():
        if not isinstance(value, dict | list) or (isinstance(value, list) and not key.isdecimal()):
            raise LookupError(key)
        value = value[key] if isinstance(value, dict) else value[int(key)]
    if path and isinstance(message, dict) and path[-1] in ("Temperature", "DewPoint") and "TempUnit" in message:
        fahrenheit = message["TempUnit"] == "F"  # Tasmota says which in each message
    try:
        number = None if isinstance(value, bool) or (path and value is message) else finite(float(value))
    except (TypeError, ValueError, OverflowError):
        return None
    return (number - 32) / 1.8 if fahrenheit and number is not None else number


def is_offline(message: Any) -> bool:
    """Whether a will says that its device has gone."""
    state = message.get("state") if isinstance(message, dict) else message
    return isinstance(state, str) and state.strip().lower() == "offline"
