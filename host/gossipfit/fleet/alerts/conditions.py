"""What is wrong with a fleet at this moment, from its nodes' latest messages."""

from dataclasses import dataclass, field
from typing import Any

from gossipfit.fleet.file.types import Fleet
from gossipfit.recording.messages import decode
from gossipfit_core.estimate import DISAGREE, NO_MAJORITY
from gossipfit_core.gossip import topics
from gossipfit_core.verdicts import BIASED, NOT_JUDGED, SILENT, STUCK
from gossipfit_node.app import FIGURES_S

BROKER, FLEET, DISAGREEMENT, NODE = "broker", "fleet", "disagree", "node"
KINDS = (topics.ESTIMATE, topics.HEALTH, topics.STATUS)
QUIET_S = 2.5 * FIGURES_S  # a live node sends its health every minute, and one may be lost


@dataclass(frozen=True)
class Condition:
    """One thing that can be wrong, and whether it `holds`. `kind` may also be a limit's side, "above" or "below"."""

    kind: str
    subject: str  # a node, a response or nothing
    holds: bool
    facts: dict[str, Any] = field(default_factory=dict)


class Hearing:
    """The nodes' latest words. What the broker has retained is of unknown age, so it is no sign of life."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._listening: float | None = None  # since when, with no break
        self._heard: dict[str, float] = {}
        self._estimates: dict[str, dict[str, Any]] = {}

    def hear(self, topic: str, payload: bytes, retained: bool, now: float) -> None:
        """Take a message of one of KINDS."""
        try:
            _, node, kind = topics.parse(topic)
            if node not in self._fleet.nodes:
                return
            if kind == topics.ESTIMATE and (estimate := decode(node, kind, payload)):
                self._estimates[node] = estimate
        except ValueError:
            return
        if kind == topics.STATUS and payload != topics.ONLINE:
            self._heard.pop(node, None)
        elif not retained:
            self._heard[node] = now

    def conditions(self, connected: bool, now: float) -> list[Condition]:
        """All that can be told. Without a broker or a fleet nothing else can, so one outage is one condition."""
        found = [Condition(BROKER, "", not connected)]
        if not connected:
            self._listening = None
            return found
        self._listening = now if self._listening is None else self._listening
        live = [node for node, heard in self._heard.items() if now - heard <= QUIET_S and node in self._estimates]
        # A host node has no verdict, even on itself, while its sensor's first report is not due.
        starting = [node for node in live if self._is_starting(node)]
        live = [node for node in live if node not in starting]
        if not live and (starting or now - self._listening <= QUIET_S):  # too soon to tell
            return found
        # The widest view, since a node that is cut off takes all the others for silent.
        speaker = max(live, key=lambda node: (len(self._estimates[node]["terms"]), self._heard[node]), default=None)
        estimate = {} if speaker is None else self._estimates[speaker]
        verdicts = {name: {"state": SILENT, **estimate.get("verdicts", {}).get(name, {})} for name in self._fleet.nodes}
        found.append(Condition(FLEET, "", all(verdict["state"] == SILENT for verdict in verdicts.values())))
        if found[-1].holds:
            return found
        found.append(Condition(DISAGREEMENT, "", estimate["status"] in (DISAGREE, NO_MAJORITY), estimate))
        for name, verdict in verdicts.items():
            if name in starting:
                continue
            # In a fleet of two nobody is ever judged, but a node that was silent is known to be back.
            facts = {**verdict, "judged": verdict["state"] != NOT_JUDGED}
            found.append(Condition(NODE, name, verdict["state"] in (BIASED, STUCK, SILENT), facts))
        for limit in self._fleet.alerts.limits:
            if (value := (estimate.get("now") or {}).get(limit.response)) is not None:
                beyond = limit.is_passed(value)
                found.append(Condition(limit.side, limit.response, beyond, {"value": value, "bound": limit.bound}))
        return found

    def _is_starting(self, node: str) -> bool:
        return self._fleet.method == "robust" and node not in self._estimates[node].get("verdicts", {})
