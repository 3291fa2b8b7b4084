"""The state of a fleet as plain data: what the terminal, the page and `--json` all show."""

from collections import Counter
from typing import Any

from gossipfit.files import FilePath
from gossipfit.fleet.validation import Validation, validate
from gossipfit.recording.reader import Message
from gossipfit.recording.recent import Recent
from gossipfit.recording.schema import reading
from gossipfit.views.live import words
from gossipfit.views.live.series import node_series
from gossipfit_core import __version__
from gossipfit_core.gossip import topics
from gossipfit_core.verdicts import HEALTHY, NOT_JUDGED

VERSION = 1
_ONLINE = topics.ONLINE.decode()

Snapshot = dict[str, Any]


def take(path: FilePath) -> Snapshot:
    """The fleet as of the recording's last commit."""
    with reading(path) as database:
        return describe(Recent(path, database))


def describe(recent: Recent) -> Snapshot:
    """Every node that has been heard and not retired. Those that need attention come first."""
    has_model = bool(recent.infos())
    validation = validate(recent, boards_only=True) if has_model else Validation(None, {})
    names = sorted({*recent.infos(), *recent.statuses(), *recent.latest(topics.ESTIMATE)})
    nodes = [_node(recent, validation, name) for name in names]
    if has_model:
        _add_series(recent, [node for node in nodes if not node["other_model"]])
    notes = [words.pause(pause) for pause in recent.pauses()]
    if drops := recent.drops():
        notes.append(f"The recorder dropped messages: {words.counted(drops)}.")
    return {
        "v": VERSION,
        "fleet": recent.fleet,
        "responses": recent.model.responses if has_model else [],
        "agree": validation.agree,
        "conclusion": words.conclusion(validation) if nodes else "No node of this fleet has been heard yet.",
        "pauses": recent.pauses(),
        "notes": notes,
        "nodes": sorted(nodes, key=lambda node: not node["attention"]),
    }


def _node(recent: Recent, validation: Validation, name: str) -> dict[str, Any]:
    info, estimate = recent.infos().get(name, {}), recent.latest(topics.ESTIMATE).get(name, {})
    if info and estimate.get("model_id") != info["model_id"]:  # left on the broker from before a deploy
        estimate = {}
    board, health = validation.nodes.get(name), recent.latest(topics.HEALTH).get(name, {})
    verdict, reason = _verdict(recent, validation, name)
    link, gap = recent.statuses().get(name, "unknown"), board and board.gap_se
    notes = []
    if name in validation.other_models:
        notes.append("Runs another model, so it is not part of the fit.")
    if name in validation.other_releases:
        notes.append(f"Runs release {validation.other_releases[name]}; the host has {__version__}.")
    if board and board.missing_terms:
        notes.append(f"Holds no bulletin from {', '.join(board.missing_terms)}.")
    return {
        "name": name,
        "link": link,
        "verdict": verdict,
        "reason": reason,
        "attention": bool(notes)
        or link != _ONLINE
        or verdict not in (HEALTHY, NOT_JUDGED)
        or bool(board and board.disagrees),
        "status": estimate.get("status", "no estimate"),
        "now": estimate.get("now"),
        "now_stderr": estimate.get("now_stderr"),
        "coef": estimate.get("coef"),
        "stderr": estimate.get("stderr"),
        "gap_se": gap,
        "health": health,
        "timed": info.get("timed") is not False,
        "other_model": name in validation.other_models,
        "release": info.get("release"),
        "text": {"coef": words.coefficients(estimate), "gap": words.gap_to_host(board), "health": words.health(health)},
        "notes": notes,
        "series": None,
    }


def _verdict(recent: Recent, validation: Validation, name: str) -> tuple[str, str]:
    """What most boards say of a node. Those that are offline are asked only if all are."""
    statuses = recent.statuses()
    boards = {board: message for board, message in recent.latest(topics.ESTIMATE).items() if board in validation.nodes}
    judges = [board for board in boards if statuses.get(board) == _ONLINE] or list(boards)
    views: list[Message] = [boards[judge].get("verdicts", {}).get(name, {}) for judge in sorted(judges)]
    reasons = [(view["state"], str(view.get("reason", ""))) for view in views if isinstance(view.get("state"), str)]
    if not reasons:
        return NOT_JUDGED, ""
    state = Counter(state for state, _ in reasons).most_common(1)[0][0]
    return state, dict(reasons)[state]


def _add_series(recent: Recent, nodes: list[dict[str, Any]]) -> None:
    by_node = dict(iter(recent.samples().groupby(recent.node_column)))
    for node in nodes:
        if (name := node["name"]) in by_node:
            estimate = recent.latest(topics.ESTIMATE).get(name, {}) if node["coef"] else {}
            node["series"] = node_series(recent, name, by_node[name], estimate)
            node["notes"] += words.missing_samples(node["series"]["gaps"], node["timed"])
