"""The window and the backlog on flash. It is imported when needed and dropped afterwards.

A file is a version byte, a body, and a digest of the body and of the settings that give samples their meaning.
So a file that is damaged, or was written under another model, is ignored.
"""

import hashlib
import json
import struct

from gossipfit_node import store
from gossipfit_node.runtime import FLOAT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from gossipfit_node.app import App

VERSION = b"\x01"
BACKLOG = "/backlog"
WINDOWS = ("/window_untimed", "/window")  # apart, so that a boot with no clock yet does not cost the timed one
_DIGEST_BYTES = 8


def save(app: "App") -> None:
    """The backlog goes first, so that no stored window holds a sample that can no longer reach the recorder."""
    backlog, timed = app.backlog, app.source.timed
    if backlog.count:
        head = json.dumps([backlog.count, backlog.layouts]).encode() + b"\n"
        store.write(app.state + BACKLOG, _sealed(app, [head, backlog.records]))
    else:
        store.remove(app.state + BACKLOG)
    if app.core.window.times and app.config.method == "robust":
        store.write(app.state + WINDOWS[timed], _sealed(app, _rows(app.core.window)))
    if timed:
        store.remove(app.state + WINDOWS[False])


def restore_backlog(app: "App") -> None:
    body = _read(app, BACKLOG)
    if body and app.config.publish_samples:
        end = body.index(b"\n")
        app.backlog.count, app.backlog.layouts = json.loads(body[:end])
        app.backlog.records = bytearray(body[end + 1 :])


def restore_window(app: "App") -> None:
    """Fill the empty window with the stored samples that are still young enough.

    Samples taken since the save were published but are lost to the window, so `app.gaps` tells the host where
    the window has none. With no clock, time goes on from the last stored sample.
    """
    config, timed = app.config, app.source.timed
    body = _read(app, WINDOWS[timed]) if config.method == "robust" else b""
    if not body:
        return
    p = config.model.channels
    layout = "<I%d%s" % (p * (1 + config.model.coefs), FLOAT)
    size = struct.calcsize(layout)
    if not timed:
        app.shift = struct.unpack_from("<I", body, len(body) - size)[0] + config.block_s - app.source.time
    now = app.source.time + app.shift
    for at in range(0, len(body), size):
        row = list(struct.unpack_from(layout, body, at))
        if now - config.window * config.block_s <= row[0] < now:
            H = [[row[i] for i in range(1 + p + c, len(row), p)] for c in range(p)]
            app.core.add_sample(row[0], row[1 : 1 + p], H)
    times = list(app.core.window.times)
    app.gaps = [pair for pair in zip(times, times[1:] + [now]) if pair[1] - pair[0] > config.block_s]
    app.log("restored %d samples" % len(times))


def _rows(window: "Any") -> "Iterator[bytes]":
    y, H = window.arrays()
    for i, time in enumerate(window.times):
        numbers = y[:, i].tolist() + H[:, i].tolist()
        yield struct.pack("<I%d%s" % (len(numbers), FLOAT), time, *numbers)


def _ordered(value: "Any") -> "Any":
    """Boards' dicts have no order."""
    if isinstance(value, dict):
        return [[key, _ordered(value[key])] for key in sorted(value)]
    return [_ordered(item) for item in value] if isinstance(value, list) else value


def _digest(app: "App") -> "Any":
    c = app.config
    meaning = [FLOAT, c.fleet, c.name, c.model.id, c.block_s, c.constants, c.sensors]
    return hashlib.sha256(json.dumps(_ordered(meaning)).encode())


def _sealed(app: "App", pieces: "Iterable[Any]") -> "Iterator[bytes]":
    digest = _digest(app)
    yield VERSION
    for piece in pieces:
        digest.update(piece)
        yield piece
    yield digest.digest()[:_DIGEST_BYTES]


def _read(app: "App", name: str) -> bytes:
    try:
        with open(app.state + name, "rb") as file:
            data = file.read()
    except OSError:
        return b""
    body, digest = data[1:-_DIGEST_BYTES], _digest(app)
    digest.update(body)
    if data[:1] == VERSION and data[-_DIGEST_BYTES:] == digest.digest()[:_DIGEST_BYTES]:
        return body
    app.log("ignored the stored %s: it is damaged or from other settings" % name[1:])
    return b""
