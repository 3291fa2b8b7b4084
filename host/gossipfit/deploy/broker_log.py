"""Follows a fleet's nodes through their broker, as lines for people."""

import json
import queue
import time
from collections.abc import Generator, Sequence
from typing import Any

from paho.mqtt.client import MQTTMessage

from gossipfit.broker_url import Broker
from gossipfit.mqtt_client import Connection
from gossipfit_core import topics

_KINDS = (topics.LOG, topics.STATUS, topics.ESTIMATE)
_POLL_S = 0.2
_LINE_CHARACTERS = 1000


def follow(broker: Broker, fleet: str, names: Sequence[str], seconds: float) -> Generator[str, None, None]:
    """Yield the log lines of these nodes (of all, if none is named), and each change of status or estimate."""
    filters = [topics.topic(fleet, name, kind) for name in names for kind in _KINDS]
    heard: queue.SimpleQueue[MQTTMessage] = queue.SimpleQueue()
    latest: dict[str, str] = {}
    with Connection(broker, filters or [topics.subscription(fleet, kind) for kind in _KINDS], heard.put):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            try:
                message = heard.get(timeout=_POLL_S)
                _, node, kind = topics.parse(message.topic)
            except (queue.Empty, ValueError):
                continue
            text = describe(kind, bytes(message.payload)) if kind in _KINDS else ""
            if kind == topics.LOG or text != latest.get(message.topic):
                latest[message.topic] = text
                for line in text.splitlines():
                    yield f"{time.strftime('%H:%M:%S')} {node} | {line[:_LINE_CHARACTERS]}"


def describe(kind: str, payload: bytes) -> str:
    """A message in words. It may come from anyone who can publish."""
    if kind == topics.STATUS or not payload:
        return payload.decode(errors="replace")
    try:
        message = json.loads(payload)
        return str(message["line"]) if kind == topics.LOG else _estimate(message)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        return f"({kind} message that cannot be read)"


def _estimate(estimate: dict[str, Any]) -> str:
    coefficients = [
        f"{response}: " + ", ".join(f"{term} {'?' if x is None else format(x, '.5g')}" for term, x in terms.items())
        for response, terms in (estimate["coef"] or {}).items()
    ]
    faulty = [f"faulty: {', '.join(estimate['faulty_nodes'])}"] if estimate["faulty_nodes"] else []
    return "; ".join([f"{estimate['status']}, {len(estimate['terms'])} node(s)", *coefficients, *faulty])
