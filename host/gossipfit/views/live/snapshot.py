"""The state of a fleet as its recording has it. standing.py adds what is known of the present."""

from collections import Counter
from typing import Any

from gossipfit.files import FilePath
from gossipfit.fleet.validation import Validation, validate
from gossipfit.recording.gaps import missing_before
from gossipfit.recording.reader import Message
from gossipfit.recording.recent import SHOWN_SAMPLES, Recent
from gossipfit.recording.schema import reading
from gossipfit.times import MAX_SECONDS
from gossipfit.views.live import words
from gossipfit_core import __version__
from gossipfit_core.gossip import topics
from gossipfit_core.model import finite, is_integer
from gossipfit_core.verdicts import NOT_JUDGED

VERSION = 1
_ONLINE = topics.ONLINE.decode()

Snapshot = dict[str, Any]


def take(path: FilePath) -> Snapshot:
    """The fleet as of the recording's last commit."""
    with reading(path) as database:
        return describe(Recent(path, database))


def describe(recent: Recent) -> Snapshot:
    """Every node that has been heard and not retired."""
    has_model = bool(recent.infos())
    validation = validate(recent, boards_only=True) if has_model else Validation(None, {})
    names = sorted({*recent.infos(), *recent.statuses(), *recent.latest(topics.ESTIMATE)})
    nodes = [_node(recent, validation, name) for name in names]
    if has_model:
        _add_readings(recent, [node for node in nodes if not node["other_model"]])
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
        "disagreeing": validation.disagreeing,
        "nodes": nodes,
    }


def _node(recent: Recent, validation: Validation, name: str) -> dict[str, Any]:
    info, estimate = recent.infos().get(name, {}), recent.latest(topics.ESTIMATE).get(name, {})
    if info and estimate.get("model_id") != info["model_id"]:  # left on the broker from before a deploy
        estimate = {}
    board, health = validation.nodes.get(name), recent.latest(topics.HEALTH).get(name, {})
    verdict = _verdict(recent, validation, name)
    link, gap = recent.statuses().get(name, "unknown"), board and board.gap_se
    notes = []
    if name in validation.other_models:
        notes.append("Runs another model, so it is not part of the fit.")
    if name in validation.other_releases:
        notes.append(f"Runs release {validation.other_releases[name]}; the host has {__version__}.")
    if board and board.missing_terms:
        notes.append(f"Does not hear {', '.join(board.missing_terms)}.")
    return {
        "name": name,
        "link": link,
        "last_heard": _last_heard(recent, name, info, estimate),
        "verdict": verdict["state"],
        "reason": str(verdict.get("reason", "")),
        "since": _time(verdict.get("since")),
        "status": estimate.get("status", "no estimate"),
        "now": estimate.get("now"),
        "now_stderr": estimate.get("now_stderr"),
        "now_time": _time(estimate.get("now_time")),
        "block_s": info["block_s"] if is_integer(info.get("block_s")) else None,
        "coef": estimate.get("coef"),
        "stderr": estimate.get("stderr"),
        "gap_se": gap,
        "health": health,
        "timed": info.get("timed") is not False,
        "other_model": name in validation.other_models,
        "odd": bool(notes),
        "release": info.get("release"),
        "text": {"coef": words.coefficients(estimate), "gap": words.gap_to_host(board), "health": words.health(health)},
        "notes": notes,
        "reading": None,
        "gaps": [],
    }


def _time(value: Any) -> int | None:
    """A node's time, if it is one that a calendar has."""
    return value if is_integer(value) and 0 <= value < MAX_SECONDS else None


def _last_heard(recent: Recent, name: str, info: Message, estimate: Message) -> float | None:
    """What the broker has retained arrives late, so the node's own clock is believed where it says earlier."""
    received = [own["received"] for own in (info, estimate, recent.latest(topics.HEALTH).get(name)) if own]
    block, length = _time(estimate.get("time")), _time(info.get("block_s"))
    timed = info.get("timed") is not False
    dated = [block + length] if timed and block is not None and length is not None else []
    return min([max(received), *dated]) if received else None


def _verdict(recent: Recent, validation: Validation, name: str) -> Message:
    """What most boards say of a node. Those that are offline or have stopped are asked only if all have."""
    statuses, infos = recent.statuses(), recent.infos()
    boards = {board: message for board, message in recent.latest(topics.ESTIMATE).items() if board in validation.nodes}
    judges = [board for board in boards if statuses.get(board) == _ONLINE] or list(boards)
    blocks = {board: boards[board]["time"] if is_integer(boards[board].get("time")) else 0 for board in judges}
    length = next((own["block_s"] for own in infos.values() if is_integer(own.get("block_s"))), 0)
    newest = max(blocks.values(), default=0)
    views = [
        boards[judge].get("verdicts", {}).get(name, {})
        for judge in sorted(judges)
        if blocks[judge] >= newest - abs(length)
    ]
    views = [view for view in views if isinstance(view.get("state"), str)] or [{"state": NOT_JUDGED}]
    state = Counter(view["state"] for view in views).most_common(1)[0][0]
    return next(view for view in views if view["state"] == state)


def _add_readings(recent: Recent, nodes: list[dict[str, Any]]) -> None:
    """Each node's latest reading, and where samples are missing before it."""
    by_node = dict(iter(recent.samples().groupby(recent.node_column)))
    for node in (node for node in nodes if node["name"] in by_node):
        samples = by_node[node["name"]].tail(SHOWN_SAMPLES)
        times, last = samples[recent.time_column].to_numpy(), samples.iloc[-1]
        missing = missing_before(times, recent.infos().get(node["name"], {}))
        node["reading"] = {
            "time": int(times[-1]),
            "values": {name: finite(last[name]) for name in recent.model.responses},
        }
        node["gaps"] = [
            {"after": int(times[row - 1]), "before": int(times[row]), "missing": int(missing[row])}
            for row in missing.nonzero()[0]
        ]
        node["notes"] += words.missing_samples(node["gaps"], node["timed"])
