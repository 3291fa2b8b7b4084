"""A verdict for each node and channel, with its evidence."""

import math

from .arrays import median
from .screen import FEWEST_JUDGES, Screen
from .stack import Stack
from .term import Term

HEALTHY = "healthy"
SILENT = "silent"
NOISY = "noisy"
BIASED = "biased"
STUCK = "stuck"

SHORTEST_RUN = 5
NOISY_RATIO = 4.0

# Findings, from least to most grave: the state that each implies and its words.
_FINDINGS = {
    "agrees": (0, HEALTHY, "agrees with the fleet"),
    "warming": (1, HEALTHY, "not judged: the data cannot fix the model yet"),
    "few": (1, HEALTHY, "too few nodes to tell"),
    "left out": (
        2,
        HEALTHY,
        "differs from the others and is left out, but there are too few nodes to tell if it is faulty",
    ),
    "missing": (3, SILENT, "%s has no readings"),
    "gone": (3, SILENT, "has no current data"),
    "glitches": (4, NOISY, "%d of %d samples are outliers"),
    "astray": (4, NOISY, "the latest %d samples are all outliers"),
    "noise": (5, NOISY, "%s scatters by %.3g, where a typical node does by %.3g"),
    "shape": (6, BIASED, "%s does not follow the fleet's curve, which suggests a wrong gain or a drift"),
    "offset": (7, BIASED, "%s is off by %+.3g, where nodes differ by about %.2g"),
    "run": (8, STUCK, "%s has not changed for %d samples, longer than its resolution can explain"),
}


class Verdict:
    """One finding per channel, each a key of ``_FINDINGS`` followed by its figures.

    ``channels`` holds their states and ``state`` the gravest. ``since`` is when that began, if known.
    """

    def __init__(self, findings: "list[tuple]", since: "int | None" = None) -> None:
        self.findings, self.since = findings, since
        self.channels = [_FINDINGS[finding[0]][1] for finding in findings]
        self.state = max([_FINDINGS[finding[0]] for finding in findings])[1]
        self.faulty = self.state in (BIASED, STUCK)

    def reason(self, channel_names: "list[str]") -> str:
        """The evidence in words."""
        gravest = max([_FINDINGS[finding[0]][0] for finding in self.findings])
        sentences: list[str] = []
        for name, finding in zip(channel_names, self.findings):
            rank, _, words = _FINDINGS[finding[0]]
            sentence = words % ((name,) + finding[1:] if words.startswith("%s") else finding[1:])
            if (rank >= 2 or rank == gravest) and sentence not in sentences:
                sentences.append(sentence)
        return "; ".join(sentences)


def uniform(finding: str, channels: int) -> Verdict:
    """The same finding, one without figures, in every channel."""
    return Verdict([(finding,)] * channels)


def find_stuck(stack: Stack) -> "dict[tuple[int, int], tuple]":
    """The finding for each (node, channel) whose latest readings repeat for longer than its resolution explains."""
    layout, found = stack.layout, {}
    parts = [stack.part(span).transpose().tolist() for span in (layout.run, layout.swing, layout.step, layout.noise)]
    memory = median(stack.part(layout.memory)[:, 0].tolist())
    for c in range(stack.p):
        runs, swings, steps, noises = [part[c] for part in parts]
        if max(runs) < SHORTEST_RUN:
            continue
        moving = [k for k in range(stack.K) if runs[k] and swings[k] > 0 and runs[k] < stack.terms[k].size]
        for k in range(stack.K):
            if runs[k] < SHORTEST_RUN:
                continue
            others = [j for j in moving[:65] if j != k]
            if steps[k] == 0 and stack.K > 1 and runs[k] >= stack.terms[k].size / 2:
                found[k, c] = ("run", int(runs[k]))
                continue
            if not others or runs[k] <= 3 * sorted([runs[j] for j in others])[len(others) // 4]:
                continue  # all repeat together, as light sensors do at night
            step = max(steps[k], median([steps[j] for j in others]), 1e-30)
            swing = median([swings[j] for j in others])
            jitter = median([noises[j] for j in others]) * math.sqrt(2 * (1 - max(memory, 0.0)))
            # A smooth signal is flattest at its peak, where it moves with the square of the time that passes.
            should_have_moved = swing * (runs[k] / stack.terms[k].size) ** 2 > 0.75 * step
            should_have_jittered = runs[k] >= 2 * SHORTEST_RUN and runs[k] * math.log(max(jitter / step, 1.0)) > 25
            if should_have_moved or should_have_jittered:
                found[k, c] = ("run", int(runs[k]))
    return found


def judge(stack: Stack, screen: Screen, stuck: "dict[tuple[int, int], tuple]", noise: "list[float]") -> "list[Verdict]":
    """A verdict for each term. ``noise`` is that of a typical node."""
    layout, p = stack.layout, stack.p
    runs, noises, steps = [stack.part(span).tolist() for span in (layout.run, layout.noise, layout.step)]
    astray = stack.part(layout.astray).flatten().tolist()
    judges = sum(screen.accepted) + len(screen.failed)
    fine = uniform("agrees" if judges >= FEWEST_JUDGES else "few", p)
    verdicts = []
    for k, term in enumerate(stack.terms):
        findings, failed, run = list(fine.findings), screen.failed.get(k), 0
        for c in range(p):
            if not runs[k][c]:
                findings[c] = ("missing",)
            elif (k, c) in stuck:
                findings[c] = stuck[k, c]
            elif failed and c in failed and runs[k][c] >= max(SHORTEST_RUN, term.size / 2):
                findings[c] = ("run", int(runs[k][c]))
            elif failed and c in failed:
                findings[c] = ("offset", float(screen.offset[k, c]), float(screen.usual[k, c]))
            elif failed and p in failed and _departs(stack, k, c, noise, failed == [p]):
                findings[c] = ("shape",)
            elif k in screen.doubtful:
                findings[c] = ("left out",)
            elif judges >= FEWEST_JUDGES and term.dof >= 5 and noises[k][c] > max(NOISY_RATIO * noise[c], steps[k][c]):
                findings[c] = ("noise", noises[k][c], noise[c])
            if findings[c][0] == "run":
                run = max(run, findings[c][1])
        if findings != fine.findings:
            verdicts.append(Verdict(findings, _start_of(term, run) if run else None))
        elif astray[k] >= max(SHORTEST_RUN, 3 * median(astray)):
            verdicts.append(Verdict([("astray", int(astray[k]))] * p, _start_of(term, int(astray[k]))))
        elif term.size >= 10 and term.size - term.kept - term.missing > 0.4 * term.size:
            verdicts.append(Verdict([("glitches", term.size - term.kept - term.missing, term.size)] * p))
        else:
            verdicts.append(fine)
    return verdicts


def _start_of(term: Term, run: int) -> int:
    """The time of the first of the last ``run`` samples, taking them to be evenly spaced."""
    return term.last - (term.last - term.first) * (min(run, term.size) - 1) // max(term.size - 1, 1)


def _departs(stack: Stack, k: int, c: int, noise: "list[float]", only_fault: bool) -> bool:
    """Whether channel c is among those to blame for the shape of node k's curve."""
    start, end = stack.layout.departure
    departures = [x / max(n, 1e-15) for x, n in zip(stack.terms[k].data[start:end].tolist(), noise)]
    return departures[c] >= max(departures) / 2 if max(departures) else only_fault
