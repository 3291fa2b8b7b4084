"""Append a fleet's messages to a recording. It knows nothing of the network."""

import json
import secrets
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gossipfit.errors import InputError
from gossipfit.files import FilePath
from gossipfit.recording import messages
from gossipfit.recording.schema import SCHEMA, reading
from gossipfit_core import __version__
from gossipfit_core.gossip import topics

# A repeat changes nothing. Other values for the same time are kept beside the first, as the next revision.
_ADD_SAMPLE = """
INSERT INTO samples
SELECT :model_id, :node, :time, held, :boot, :received, :body
FROM (SELECT count(*) AS held, total(body = :body AND (boot = :boot OR revision = (
          SELECT max(revision) FROM samples WHERE model_id = :model_id AND node = :node AND time = :time))) AS same
      FROM samples WHERE model_id = :model_id AND node = :node AND time = :time)
WHERE same = 0
"""

# Only a repeat of a node's latest message is dropped, so that online, offline, online stays three messages.
_ADD_MESSAGE = """
INSERT INTO messages (received, kind, node, model_id, body)
SELECT :received, :kind, :node, :model_id, :body
WHERE :body IS NOT (SELECT body FROM messages WHERE kind = :kind AND node = :node ORDER BY id DESC LIMIT 1)
"""


class RecordingWriter:
    """Creates a recording, or continues one of the same fleet. Any other file is refused and left as it is.

    One thread at a time may use it.
    """

    def __init__(self, path: FilePath, fleet: str) -> None:
        self.fleet = fleet
        self.drops: Counter[str] = Counter()
        self.latest: dict[str, dict[str, Any]] = {}  # each node's last estimate; replaced whole, never changed
        is_new = not Path(path).exists() or Path(path).stat().st_size == 0
        self.recording_id = secrets.token_hex(7) if is_new else _existing_id(path, fleet)
        try:
            self._database = sqlite3.connect(Path(path).absolute(), check_same_thread=False)
            self._session = self._begin_session(is_new)
        except sqlite3.Error as error:
            raise InputError(f"cannot write the recording {path}: {error}") from error

    def write(self, batch: Iterable[tuple[str, bytes, float]]) -> None:
        """Store (topic, payload, time received) triples in one transaction, which is on disk when this returns."""
        latest = dict(self.latest)
        with self._database:
            for topic, payload, received in batch:
                try:
                    self._store(topic, payload, received, latest)
                except messages.BadRecord as reason:
                    self.drops[str(reason)] += 1
            counts = [(self._session, reason, count) for reason, count in self.drops.items()]
            self._database.executemany("INSERT OR REPLACE INTO drops VALUES (?, ?, ?)", counts)
            self._database.execute("UPDATE sessions SET last_commit = ? WHERE id = ?", (time.time(), self._session))
        self.latest = latest

    def close(self) -> None:
        """End the session, and leave one plain file that can be copied, or read from a read-only folder."""
        try:
            with self._database:
                self._database.execute("UPDATE sessions SET ended = ? WHERE id = ?", (time.time(), self._session))
            self._database.execute("PRAGMA busy_timeout = 0")
            self._database.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:  # with a reader attached it stays in WAL mode, intact
                raise
        finally:
            self._database.close()

    def _begin_session(self, is_new: bool) -> int | None:
        with self._database:
            if is_new:  # in one transaction, so that a kill leaves an empty file or a whole recording
                self._database.executescript("BEGIN;" + SCHEMA)
                meta = {"fleet": self.fleet, "id": self.recording_id}
                self._database.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())
            now = time.time()
            cursor = self._database.execute(
                "INSERT INTO sessions VALUES (NULL, ?, ?, ?, NULL)", (__version__, now, now)
            )
        self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = FULL")  # an acknowledged sample must survive a power cut
        return cursor.lastrowid

    def _store(self, topic: str, payload: bytes, received: float, latest: dict[str, dict[str, Any]]) -> None:
        try:
            fleet, node, kind = topics.parse(topic)
        except ValueError as error:
            raise messages.BadRecord("bad topic") from error
        if fleet != self.fleet or kind == topics.GOSSIP:
            return
        body = messages.decode(node, kind, payload)
        row = {"received": received, "kind": kind, "node": node, "model_id": body.get("model_id") if body else None}
        if body and kind == topics.SAMPLES:
            rows = [
                {**row, "boot": body["boot"], "time": sample.pop("time"), "body": _text(sample)}
                for sample in body["samples"]
            ]
            self._database.executemany(_ADD_SAMPLE, rows)
            return
        self._database.execute(_ADD_MESSAGE, {**row, "body": _text(body)})
        if body and kind == topics.INFO:
            self._database.execute(
                "INSERT OR IGNORE INTO models VALUES (?, ?)", (body["model_id"], _text(body["model"]))
            )
        elif body and kind == topics.ESTIMATE:
            latest[node] = body
        elif kind == topics.ESTIMATE:
            latest.pop(node, None)


def _existing_id(path: FilePath, fleet: str) -> str:
    with reading(path) as database:
        meta = dict(database.execute("SELECT key, value FROM meta"))
    if meta.get("fleet") != fleet:
        raise InputError(f"{path} is a recording of the fleet {meta.get('fleet')!r}, not {fleet!r}. Use another file.")
    return meta["id"]


def _text(body: Any) -> str:
    """JSON with sorted keys, so that equal messages have equal text although boards' dicts have no order."""
    return json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
