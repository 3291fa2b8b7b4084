"""What a node tells Home Assistant. A board loads this module for each message, and then frees it."""

from gossipfit_core import topics
from gossipfit_core.model import finite
from gossipfit_core.verdicts import BIASED, NOISY, SILENT, STUCK
from gossipfit_node.runtime import call_once

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gossipfit_node.app import App


def send(app: "App", kind: str) -> None:
    """Publish the node's state, or the discovery message that the host wrote."""
    if kind == topics.STATE:
        app.publisher.send(kind, call_once("messages", "encode", app.config, app.core, _state(app)), True)
        return
    path, topic, _ = app.config.home_assistant
    try:
        with open(path, "rb") as file:
            app.link.publish(topic, file.read(), True)
    except OSError:  # not raised, or the node would try for ever and reset
        app.tally.add("storage failed")
        app.log("cannot read " + path)


def _state(app: "App") -> "dict[str, Any]":
    view = call_once("hook", "View", app)
    return {
        "status": view.status,
        "values": view.values if app.config.publish_samples else {},
        "fitted": {name: finite(value) for name, value in (view.fitted or {}).items()},
        "fitted_stderr": {name: finite(value) for name, value in (view.fitted_stderr or {}).items()},
        "alone": view.alone,
        "verdict": view.verdict,
        "reason": view.reason,
        "problem": view.verdict and view.verdict in (SILENT, NOISY, BIASED, STUCK),
    }
