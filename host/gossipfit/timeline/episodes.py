"""A timeline's story: each node's spells of trouble, and the stretches of windows that are alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby

from gossipfit.mdl.verdict_words import TROUBLE
from gossipfit.timeline.walk import Timeline, Window
from gossipfit_core.verdicts import HEALTHY, NOISY


@dataclass(frozen=True)
class Episode:
    """A spell of trouble, under its gravest `state`. Only a window in which the node is healthy ends it."""

    node: str
    state: str
    reason: str
    since: float  # the first sign of trouble, which may have been milder
    until: int | None  # the start of the first healthy window; None if there has been none
    maybe_earlier: bool  # whether the window before could not vouch for the node


def episodes(timeline: Timeline) -> list[Episode]:
    """Every spell: first those that have not ended, then the faults that have, then noise, each in order of time."""
    found = []
    for node in timeline.nodes:
        spell, before = None, None
        for window in timeline.windows:
            verdict = window.verdicts.get(node)
            if verdict is None:
                continue
            if verdict.state == HEALTHY and spell is not None:
                found.append(replace(spell, until=window.start))
                spell = None
            elif verdict.state in TROUBLE and spell is None:
                since = window.start if verdict.since is None else verdict.since
                spell = Episode(node, verdict.state, verdict.reason, since, None, before != HEALTHY)
            elif spell is not None and verdict.state in TROUBLE[: TROUBLE.index(spell.state)]:
                spell = replace(spell, state=verdict.state, reason=verdict.reason)
            before = verdict.state
        if spell is not None:
            found.append(spell)
    return sorted(found, key=lambda spell: (spell.until is not None, spell.state == NOISY, spell.since))


def stretches(timeline: Timeline, kind: Callable[[Window], str]) -> list[tuple[str, list[Window]]]:
    """Consecutive windows of the same kind."""
    return [(name, list(windows)) for name, windows in groupby(timeline.windows, kind)]
