"""The JSON that a node publishes. docs/protocol.md describes each message."""

import json

from gossipfit_core import __version__, topics
from gossipfit_core.model import finite
from gossipfit_node import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gossipfit_node.app import App
    from gossipfit_node.config import Config


def info(config: "Config", core: "Any", timed: bool, gaps: "list[tuple[int, int]]", accepted: "int | None") -> bytes:
    fields = {
        "release": __version__,
        "runtime": runtime.NAME,
        "runtime_version": runtime.VERSION,
        "method": config.method,
        "model": config.model.plain,
        "window": config.window,
        "block_s": config.block_s,
        "timed": timed,
        "publishes_samples": config.publish_samples,
        "gaps": gaps,
        "accepted": accepted,
    }
    return encode(config, core, fields)


def samples(config: "Config", core: "Any", batch: "list[tuple[int, dict[str, Any], bool]]") -> bytes:
    entries = []
    for time, values, timed in batch:
        values.update(config.constants)
        entries.append({"time": time, "values": values} if timed else {"time": time, "values": values, "timed": False})
    return encode(config, core, {"samples": entries})


def estimate(app: "App") -> bytes:
    config, core, source = app.config, app.core, app.source
    model, answer = config.model, core.estimate
    time, values, errors = app.now()
    fields = {
        "round": core.round,
        "time": source.time if source.timed and source.time >= 0 else None,
        "status": answer.status,
        "now": dict(zip(model.responses, map(finite, values))),
        "now_stderr": dict(zip(model.responses, errors)),
        "now_time": time,
        "coef": None if answer.coef is None else model.named(answer.coef),
        "stderr": None if answer.stderr is None else model.named(answer.stderr),
        "faulty_nodes": answer.faulty,
        "verdicts": {name: verdict.plain(model.responses) for name, verdict in answer.verdicts.items()},
        "terms": answer.terms,
    }
    return encode(config, core, fields)


def flags(config: "Config", core: "Any", first: int, last: int, outliers: "list[int]") -> bytes:
    return encode(config, core, {"first": first, "last": last, "outliers": outliers})


def health(app: "App") -> bytes:
    used, free = runtime.heap()
    fields = {
        "round": app.core.round,
        "round_ms": app.round_ms,
        "uptime_s": app.uptime.seconds(),
        "heap_used": used,
        "heap_free": free,
        "signal_dbm": app.wifi and app.wifi.signal(),
        "radio_restarts": app.wifi and app.wifi.restarts,
        "connections": app.link.connections,
        "backlog": len(app.backlog),
        "drops": app.drops(),
        "strangers": app.peers.strangers,
    }
    return encode(app.config, app.core, fields)


def log(config: "Config", core: "Any", time: "int | None", line: str) -> bytes:
    return encode(config, core, {"time": time, "line": line})


def encode(config: "Config", core: "Any", fields: "dict[str, Any]") -> bytes:
    fields.update({"v": topics.VERSION, "node": config.name, "boot": core.boot, "model_id": config.model.id})
    return json.dumps(fields, separators=(",", ":")).encode()
