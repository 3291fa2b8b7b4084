"""Listens to a replayed fleet for signs of life, and leaves its broker as it was found."""

import threading
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from gossipfit.broker_url import Broker
from gossipfit.errors import InputError
from gossipfit_core import topics

_ANSWER_S = 10.0


class Listener:
    """Counts each node's gossip, which the recorder does not keep. On exit it clears the fleet's retained topics.

    Stop the nodes before leaving the context, or they will publish again.
    """

    def __init__(self, broker: Broker, fleet: str, names: Iterable[str]) -> None:
        self._broker, self._fleet = broker, fleet
        self._topics = {topics.topic(fleet, name, kind): (name, kind) for name in names for kind in topics.KINDS}
        self._gossip: Counter[str] = Counter()
        self._online: set[str] = set()
        self._answer: Any = None  # the broker's refusal of the connection, or its reply to the subscription
        self._changed = threading.Condition()
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.username_pw_set(broker.username, broker.password)
        self._client.on_connect = self._on_connect
        self._client.on_subscribe = self._on_subscribe
        self._client.on_message = self._on_message

    @property
    def connected(self) -> bool:
        """Whether the broker is there. A lost connection is tried again."""
        return self._client.is_connected()

    def gossip(self) -> Counter[str]:
        """How many gossip messages each node has sent so far."""
        with self._changed:
            return self._gossip.copy()

    def __enter__(self) -> Self:
        try:
            self._client.connect(self._broker.host, self._broker.port)
        except (OSError, UnicodeError) as error:
            raise InputError(f"cannot reach the broker at {self._broker}: {error}") from error
        self._client.loop_start()
        try:
            self._await_subscription()
        except BaseException:
            self._hang_up()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._clear_retained()
        finally:
            self._hang_up()

    def _await_subscription(self) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._answer is not None, _ANSWER_S):
                raise InputError(f"{self._broker} did not answer as an MQTT broker within {_ANSWER_S:g} s")
            if self._answer.is_failure:
                raise InputError(f"the broker at {self._broker} refused: {self._answer}")

    def _clear_retained(self) -> None:
        # A stopped node's will is retained too, so it has to arrive before it can be cleared.
        with self._changed:
            self._changed.wait_for(lambda: not self._online or not self.connected, _ANSWER_S)
        deadline = time.monotonic() + _ANSWER_S
        for message in [self._client.publish(topic, b"", qos=1, retain=True) for topic in self._topics]:
            if not message.rc:  # with the broker gone, there is no one to wait for
                message.wait_for_publish(max(0.0, deadline - time.monotonic()))

    def _hang_up(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._on_subscribe(client, None, 0, [reason], None)
        else:
            client.subscribe([(topics.subscription(self._fleet, kind), 0) for kind in (topics.GOSSIP, topics.STATUS)])

    def _on_subscribe(self, _client: Client, _data: Any, _mid: int, reasons: Any, _properties: Any) -> None:
        with self._changed:
            self._answer = max(reasons, key=lambda reason: reason.is_failure)
            self._changed.notify_all()

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        name, kind = self._topics.get(message.topic, ("", ""))
        with self._changed:
            if kind == topics.GOSSIP:
                self._gossip[name] += 1
            elif kind == topics.STATUS and message.payload == topics.ONLINE:
                self._online.add(name)
            elif kind == topics.STATUS:
                self._online.discard(name)
                self._changed.notify_all()
