"""What a node tells Home Assistant: its own state and, if it speaks for the fleet, the fleet's."""

from gossipfit_core.model import finite
from gossipfit_core.reasons import reason
from gossipfit_core.verdicts import BIASED, NOISY, SILENT, STUCK
from gossipfit_node.view import View

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gossipfit_node.context import Context

MAX_REASONS = 8  # so that the message finds room on a board


def states(app: "Context") -> "tuple[dict[str, Any], dict[str, Any] | None]":
    """The fields of both messages. The second is None if another node sends it."""
    view, config, problems = View(app), app.config, _problems(app)
    fitted = {name: finite(value) for name, value in (view.fitted or {}).items()}
    errors = {name: finite(value) for name, value in (view.fitted_stderr or {}).items()}
    own = {
        "status": view.status,
        "values": view.values if config.publish_samples else {},
        "fitted": fitted,
        "fitted_stderr": errors,
        "alone": view.alone,
        "verdict": view.verdict,
        "reason": view.reason,
        "problem": view.verdict and config.name in problems,
    }
    if not config.whole_fleet or _speaker(app) != config.name:
        return own, None
    verdicts = app.core.estimate.verdicts
    return own, {
        "status": view.status,
        "now": _at_centre(app, fitted, view.values) if config.whole_fleet["centre"] and view.coef else fitted,
        "now_stderr": errors,
        "problem": bool(problems),
        "nodes": problems,
        "reasons": {name: reason(verdicts[name], config.model.responses) for name in problems[:MAX_REASONS]},
    }


def _problems(app: "Context") -> "list[str]":
    """The nodes whose trouble has lasted for the hold-off."""
    now, hold_off_s, began = app.uptime.seconds(), app.config.hold_off_s, {}
    for name, verdict in app.core.estimate.verdicts.items():
        if verdict.state in (SILENT, NOISY, BIASED, STUCK):
            # A node that has only just started cannot have watched for long, so it takes the verdict's own date.
            age = app.source.time + app.shift - verdict.since if verdict.since and now < hold_off_s else 0
            began[name] = app.troubled.get(name, now - max(age, 0))
    app.troubled = began
    return sorted([name for name in began if now - began[name] >= hold_off_s])


def _speaker(app: "Context") -> str:
    """The first live node by name, of those that have ended a block and so have a value."""
    names = app.core.reported(0) if app.config.method == "robust" else []
    return str(min(names or [bulletin[0] for bulletin in app.core.estimate.bulletins] or [app.config.name]))


def _at_centre(app: "Context", fitted: "dict[str, Any]", values: "dict[str, Any]") -> "dict[str, Any]":
    """The values at the mean of the nodes' constants, so that they do not step when another node speaks."""
    model, centre = app.config.model, dict(values)
    centre.update(app.config.whole_fleet["centre"])
    here, there = model.row(app.source.time, values), model.row(app.source.time, centre)
    if here is None or there is None:
        return {}
    moved = model.dense([b - a for a, b in zip(here, there)])
    return {
        name: fitted[name] + sum([x * y for x, y in zip(row, app.core.estimate.coef)])
        for name, row in zip(model.responses, moved)
        if fitted.get(name) is not None
    }
