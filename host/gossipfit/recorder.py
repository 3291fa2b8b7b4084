"""Record a fleet from its broker. A message is acknowledged only once it is on disk.

paho's thread fills a bounded queue. A second thread commits whatever has gathered there as one batch,
so a quiet fleet is written at once and a busy one shares each sync among many messages.
"""

import queue
import sqlite3
import threading
import time
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from gossipfit.broker_url import Broker
from gossipfit.errors import InputError
from gossipfit.recording_writer import RecordingWriter
from gossipfit.table import FilePath
from gossipfit_core import topics

KINDS = (topics.INFO, topics.SAMPLES, topics.ESTIMATE, topics.FLAGS, topics.STATUS, topics.HEALTH, "log")
CONNECT_TIMEOUT_S = 10
MAX_QUEUED = 1_000  # when it is full, the socket is not read, and the broker holds the rest


class _Arrival(NamedTuple):
    message: MQTTMessage
    received: float
    connection: int


class Recorder:
    """A context manager that is subscribed on entry, and has committed all that it received on exit.

    Its session on the broker is persistent and belongs to the file, so what was not acknowledged before a
    lost connection or a kill is delivered again. A clean exit unsubscribes, unless `keep_session` asks the
    broker to go on queueing samples for the next run.
    """

    def __init__(self, broker: Broker, fleet: str, path: FilePath, keep_session: bool = False) -> None:
        self._broker, self._fleet, self._path, self._keep_session = broker, fleet, path, keep_session
        self._filters = [topics.subscription(fleet, kind) for kind in KINDS]
        self._queue: queue.Queue[_Arrival | None] = queue.Queue(MAX_QUEUED)
        self._thread = threading.Thread(target=self._write_batches, name="recorder", daemon=True)
        self._answered = threading.Event()  # the broker has answered the last connect, subscribe or unsubscribe
        self._failure: str | None = None
        self._lock = threading.Lock()
        self._connection = 0  # a packet id means something only on the connection that it came by

    @property
    def latest(self) -> dict[str, dict[str, Any]]:
        """Each node's latest committed estimate. Raises InputError if recording has failed."""
        self.check()
        return self._writer.latest

    @property
    def drops(self) -> dict[str, int]:
        """Messages dropped in this run, by reason."""
        return dict(self._writer.drops)

    def check(self) -> None:
        """Raise InputError if the broker has refused the recorder or the file cannot be written."""
        if self._failure:
            raise InputError(self._failure)

    def __enter__(self) -> "Recorder":
        self._writer = RecordingWriter(self._path, self._fleet)
        self._client = self._new_client()
        self._thread.start()
        try:
            self._connect()
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if not self._keep_session and self._client.is_connected():
                self._answered.clear()
                self._client.unsubscribe(self._filters)
                self._answered.wait(2)
        finally:
            self._stop()
        if error_type is None:
            self.check()

    def _new_client(self) -> Client:
        name = f"gossipfit{self._writer.recording_id}"  # 23 letters and digits, which every broker must accept
        client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False, manual_ack=True)
        if self._broker.username is not None:
            client.username_pw_set(self._broker.username, self._broker.password)
        client.reconnect_delay_set(1, 10)
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_unsubscribe = lambda *_: self._answered.set()
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        return client

    def _connect(self) -> None:
        try:
            self._client.connect(self._broker.host, self._broker.port, keepalive=30)
        except (OSError, UnicodeError) as error:
            raise InputError(f"cannot reach the broker at {self._broker}: {error}") from error
        self._client.loop_start()
        if not self._answered.wait(CONNECT_TIMEOUT_S):
            raise InputError(f"{self._broker} did not answer as an MQTT broker within {CONNECT_TIMEOUT_S} s")
        self.check()

    def _stop(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()
        self._queue.put(None)
        self._thread.join()
        try:
            self._writer.close()
        except sqlite3.Error as error:
            self._failure = self._failure or f"cannot write the recording {self._path}: {error}"

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if not reason.is_failure:
            client.subscribe([(topic, 1) for topic in self._filters])
        elif not self._answered.is_set():  # a later refusal may pass, as when a broker restarts, so paho retries
            self._failure = f"the broker at {self._broker} refused the connection: {reason}"
            self._answered.set()

    def _on_subscribe(self, _client: Client, _data: Any, _mid: int, reasons: Any, _properties: Any) -> None:
        if any(reason.is_failure for reason in reasons):
            self._failure = f"the broker at {self._broker} refused a subscription to the fleet's topics"
        self._answered.set()

    def _on_disconnect(self, *_: Any) -> None:
        with self._lock:
            self._connection += 1

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        self._queue.put(_Arrival(message, time.time(), self._connection))

    def _write_batches(self) -> None:
        """After a failure the queue is still emptied, unacknowledged, so that paho's thread never hangs on it."""
        while True:
            items = [self._queue.get()]
            items += [self._queue.get() for _ in range(self._queue.qsize())]
            batch = [item for item in items if item is not None]
            if batch and not self._failure:
                self._commit(batch)
            if len(batch) < len(items):
                return

    def _commit(self, batch: list[_Arrival]) -> None:
        try:
            self._writer.write((item.message.topic, bytes(item.message.payload), item.received) for item in batch)
        except sqlite3.Error as error:
            self._failure = f"cannot write the recording {self._path}: {error}"
            return
        with self._lock:
            for item in batch:
                if item.connection == self._connection:
                    self._client.ack(item.message.mid, item.message.qos)
