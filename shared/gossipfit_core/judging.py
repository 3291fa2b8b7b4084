"""Reaching a verdict for each node and channel."""

import math

from .arrays import median, np
from .screen import FEWEST_JUDGES, Screen
from .stack import Stack
from .term import Term
from .verdicts import Verdict, uniform

SHORTEST_RUN = 5
NOISY_RATIO = 4.0


def find_stuck(stack: Stack) -> "dict[tuple[int, int], tuple]":
    """The finding for each (node, channel) whose latest readings repeat for longer than its resolution explains."""
    layout, found = stack.layout, {}
    if float(np.max(stack.part(layout.run))) < SHORTEST_RUN:
        return {}
    parts = [stack.part(span).transpose().tolist() for span in (layout.run, layout.swing, layout.step, layout.noise)]
    memory = median(stack.part(layout.memory)[:, 0].tolist())
    for c in range(stack.p):
        runs, swings, steps, noises = [part[c] for part in parts]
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
    longest_astray = max(SHORTEST_RUN, 3 * median(astray))
    judges = sum(screen.accepted) + len(screen.failed)
    fine = uniform("agrees" if judges >= FEWEST_JUDGES else "few", p)
    verdicts, loud = [], [NOISY_RATIO * x if judges >= FEWEST_JUDGES else math.inf for x in noise]
    for k, term in enumerate(stack.terms):
        findings, failed, run = list(fine.findings), screen.failed.get(k), 0
        for c in range(p):
            if not runs[k][c]:
                findings[c] = ("missing",)
            elif stuck and (k, c) in stuck:
                findings[c] = stuck[k, c]
            elif failed and c in failed and runs[k][c] >= max(SHORTEST_RUN, term.size / 2):
                findings[c] = ("run", int(runs[k][c]))
            elif failed and c in failed:
                findings[c] = ("offset", float(screen.offset[k, c]), float(screen.usual[k, c]))
            elif failed and p in failed and _departs(stack, k, c, noise, failed == [p]):
                findings[c] = ("shape",)
            elif k in screen.doubtful:
                findings[c] = ("left out",)
            elif noises[k][c] > loud[c] and noises[k][c] > steps[k][c] and term.dof >= 5:
                findings[c] = ("noise", noises[k][c], noise[c])
            if findings[c][0] == "run":
                run = max(run, findings[c][1])
        if findings != fine.findings:
            verdicts.append(Verdict(findings, _start_of(term, run) if run else None))
        elif astray[k] >= longest_astray:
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
