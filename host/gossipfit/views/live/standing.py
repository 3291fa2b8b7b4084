"""How a fleet stands at this moment: what the terminal, the page and `--json` all show."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from gossipfit.fleet.alerts.conditions import QUIET_S
from gossipfit.fleet.file.alerts import Limit
from gossipfit.names import listed, natural
from gossipfit.times import when
from gossipfit.views.advice import advice
from gossipfit.views.pages import words
from gossipfit.views.pages.news import headline
from gossipfit.views.pages.words import BAD, GOOD, NEVER_CONNECTED, NOT_HEARD, OFFLINE, UNSURE, WARN, Finding
from gossipfit_core.estimate import ALONE, CONSTANT_CHANNEL, DISAGREE, NO_MAJORITY, NO_READING
from gossipfit_core.verdicts import HEALTHY, NOT_JUDGED, SILENT

ONLINE = "online"
NOTHING: dict[str, Any] = {"responses": [], "conclusion": "", "notes": [], "nodes": [], "disagreeing": []}
_STATUSES = {
    NO_MAJORITY: Finding(BAD, "Most sensors disagree", "There is no majority to trust, so the fleet gives no value."),
    DISAGREE: Finding(BAD, "The sensors disagree", "There are too few to tell which is wrong."),
    NO_READING: Finding(BAD, "No sensor gives a reading", "The fleet has no value."),
    ALONE: Finding(WARN, "The value rests on one sensor", "No other node has been heard in this block."),
    CONSTANT_CHANNEL: Finding(WARN, "No sensor shows any change", "Check that they are not all stuck."),
}
_LATE_BLOCKS = 3  # a value is of the last whole block, so two can have begun since. One more is for a slow clock
_UNSEEN = {
    **dict.fromkeys(("now_time", "block_s")),
    **dict.fromkeys(("last_heard", "since", "now", "now_stderr", "coef", "stderr", "gap_se", "release", "reading")),
    **{"link": NEVER_CONNECTED, "verdict": NOT_JUDGED, "reason": "", "status": "no estimate", "health": {}},
    **{"text": {"coef": [], "gap": "not checked", "health": "not reported"}, "notes": [], "gaps": []},
}


@dataclass(frozen=True)
class Expected:
    """What the fleet file says, if there is one."""

    nodes: Sequence[str] = ()
    units: Mapping[str, str | None] = field(default_factory=dict)
    limits: Sequence[Limit] = ()


def standing(
    snapshot: dict[str, Any], heard: Mapping[str, float], now: float, expected: Expected, alerts: Sequence[str] = ()
) -> dict[str, Any]:
    """The snapshot at the time `now`. `heard` has when each node last spoke, and `alerts` why all may be stale."""
    known = {node["name"]: node for node in snapshot["nodes"]}
    nodes = [
        _node(known.get(name, {**_UNSEEN, "name": name}), heard.get(name), now, snapshot["disagreeing"])
        for name in {*known, *expected.nodes}
    ]
    nodes.sort(key=lambda node: (words.rank(node["state"]), not node["attention"], natural(node["name"])))
    online = [node for node in nodes if node["link"] == ONLINE and not node["other_model"]]
    values = {name: _value(online, name) for name in snapshot["responses"]}
    findings = _of_fleet(snapshot, nodes, online) + _of_values(values, online, now, expected)
    findings += filter(None, map(_of_node, nodes))
    findings.sort(key=lambda finding: words.LEVELS.index(finding.level))
    states = {node["name"]: node["state"] for node in nodes}
    worst = Finding(BAD, "This view is out of date") if alerts else headline(states, findings, "All nodes are healthy")
    return {
        **snapshot,
        "nodes": nodes,
        "now": {name: value for name, (value, _) in values.items()},
        "now_stderr": {name: error for name, (_, error) in values.items()},
        "units": dict(expected.units),
        "headline": asdict(worst),
        "findings": [asdict(finding) for finding in findings],
        "advice": advice({name: SILENT if own in words.ABSENT else own for name, own in states.items()}),
        "alerts": list(alerts),
    }


def _node(node: dict[str, Any], heard: float | None, now: float, disagreeing: list[str]) -> dict[str, Any]:
    """A node is online while it speaks. A broker that was down when it died still has its `online`."""
    link = node["link"]
    if link not in (OFFLINE, NEVER_CONNECTED):
        link = ONLINE if heard is not None and now - heard <= QUIET_S else NOT_HEARD
    state = node["verdict"] if link == ONLINE else link
    attention = words.gravity(state) not in (GOOD, UNSURE) or node["name"] in disagreeing or node.get("odd", False)
    last = heard if link == ONLINE or (heard and link == NOT_HEARD) else node["last_heard"]
    return {**node, "link": link, "state": state, "attention": attention, "last_heard": last}


def _value(online: list[dict[str, Any]], name: str) -> tuple[float | None, float | None]:
    """The middle one of the nodes' values, which differ only by where they stand, with its standard error."""
    pairs = [((node["now"] or {}).get(name), (node["now_stderr"] or {}).get(name)) for node in online]
    given = [(x, error) for x, error in pairs if x is not None]
    middle = statistics.median_low([x for x, _ in given]) if given else None
    return next((pair for pair in given if pair[0] == middle), (None, None))


def absence(node: dict[str, Any]) -> str:
    """Why a node is not online, or nothing if it is."""
    if node["link"] == ONLINE:
        return ""
    if node["link"] == NEVER_CONNECTED:
        return "Never connected"
    since = "" if node["last_heard"] is None else f" since {when(node['last_heard'])}"
    return f"Offline, and not heard{since}" if node["link"] == OFFLINE else f"Not heard{since}"


def _of_node(node: dict[str, Any]) -> Finding | None:
    name, level = node["name"], words.gravity(node["state"])
    if node["link"] != ONLINE:
        was = f" It was {node['verdict']} before that." if words.gravity(node["verdict"]) == BAD else ""
        return Finding(level, f"Node {name}", f"{absence(node)}.{was}", True)
    if level in (BAD, WARN):
        since = "" if node["since"] is None or not node["timed"] else f" since {when(node['since'])}"
        since = since.replace("since", "since its last report at") if node["state"] == SILENT else since
        return Finding(level, f"Node {name} is {node['state']}{since}", node["reason"] and f"{node['reason']}.", True)
    return None


def _of_values(values: dict, online: list[dict[str, Any]], now: float, expected: Expected) -> list[Finding]:
    """A value that is past a limit, missing, or not of the present."""
    found = []
    for limit in expected.limits:
        value, unit = values.get(limit.response, (None,))[0], expected.units.get(limit.response) or ""
        if value is not None and limit.is_passed(value):
            found.append(Finding(BAD, f"{limit.response} is {limit.side} {limit.bound:g} {unit}".strip()))
    missing = [name for name, (value, _) in values.items() if value is None]
    if missing and any(node["verdict"] == HEALTHY for node in online):  # else they are starting, or say why
        found.append(Finding(WARN, f"There is no value for {', '.join(missing)}"))
    # What a broker queued while `watch` was stopped arrives as if dead nodes had just spoken.
    dated = [node for node in online if node["timed"] and node["now_time"] and node["block_s"]]
    if dated and all(now > node["now_time"] + _LATE_BLOCKS * node["block_s"] + QUIET_S for node in dated):
        newest = when(max(node["now_time"] for node in dated))
        found.append(
            Finding(WARN, f"The latest value is from {newest}", "the nodes have stopped, or a clock is wrong.")
        )
    return found


def _of_fleet(snapshot: dict[str, Any], nodes: list[dict[str, Any]], online: list[dict[str, Any]]) -> list[Finding]:
    if not snapshot["nodes"]:
        return [Finding(WARN, "No node of this fleet has been heard yet")]
    if not online:
        last = max((node["last_heard"] for node in nodes if node["last_heard"]), default=None)
        return [Finding(BAD, "No node is online" if last is None else f"No node has been heard since {when(last)}")]
    status = statistics.mode(node["status"] for node in online)
    found = [_STATUSES[status]] if status in _STATUSES else []
    if wrong := [node["name"] for node in online if node["name"] in snapshot["disagreeing"]]:
        found.append(Finding(WARN, "Some boards disagree with the host", f"{listed(wrong)}."))
    if odd := [node["name"] for node in nodes if node.get("odd") and node["link"] == ONLINE]:
        found.append(Finding(WARN, "Some nodes do not work with all the others", f"see {listed(odd)}."))
    return found
