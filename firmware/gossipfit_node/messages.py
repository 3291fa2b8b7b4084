"""The JSON that a node publishes. docs/protocol.md describes each message."""

import json

from gossipfit_core import __version__, topics
from gossipfit_node import runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gossipfit_node.config import Config


def info(config: "Config", core: "Any", timed: bool) -> bytes:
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
    }
    return _encode(config, core, fields)


def sample(time: int, values: "dict[str, Any]", timed: bool) -> str:
    """One entry of a samples message. It waits in the backlog as text, which takes less heap than a dict."""
    fields: dict[str, Any] = {"time": time, "values": values}
    if not timed:
        fields["timed"] = False
    return _dumps(fields)


def samples(config: "Config", core: "Any", entries: "list[str]") -> bytes:
    return _encode(config, core, {})[:-1] + b',"samples":[' + ",".join(entries).encode() + b"]}"


def estimate(config: "Config", core: "Any", time: "int | None") -> bytes:
    model, answer = config.model, core.estimate
    fields = {
        "round": core.round,
        "time": time,
        "status": answer.status,
        "coef": None if answer.coef is None else model.named(answer.coef),
        "stderr": None if answer.stderr is None else model.named(answer.stderr),
        "faulty_nodes": answer.faulty,
        "verdicts": {
            name: {"state": verdict.state, "reason": verdict.reason(model.responses), "since": verdict.since}
            for name, verdict in answer.verdicts.items()
        },
        "terms": answer.terms,
    }
    return _encode(config, core, fields)


def flags(config: "Config", core: "Any", first: int, last: int, outliers: "list[int]") -> bytes:
    return _encode(config, core, {"first": first, "last": last, "outliers": outliers})


def health(config: "Config", core: "Any", connections: int, drops: "dict[str, int]") -> bytes:
    return _encode(config, core, {"round": core.round, "connections": connections, "drops": drops})


def _encode(config: "Config", core: "Any", fields: "dict[str, Any]") -> bytes:
    fields.update({"v": topics.VERSION, "node": config.name, "boot": core.boot, "model_id": config.model.id})
    return _dumps(fields).encode()


def _dumps(fields: "dict[str, Any]") -> str:
    return json.dumps(fields, separators=(",", ":"))
