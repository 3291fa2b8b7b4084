"""What a fitted model says, in plain words: each response's level, its daily swing and what moves it."""

import re
from dataclasses import dataclass

import numpy as np

from gossipfit.formulas.design import Design
from gossipfit.mdl.result import FitResult
from gossipfit.reading.times import DAY

_HARMONIC = re.compile(r"daily_(cos|sin)(\d+)")
_CLOCK = np.arange(0, DAY, 600)


@dataclass(frozen=True)
class Level:
    """A response's mean under the model. `cycle` is its departure from that through the day, if that is known."""

    mean: float
    stderr: float
    cycle: np.ndarray | None

    def shown(self, value: float) -> str:
        """A value of this response, to the digits that the standard error leaves meaningful."""
        return _rounded(value, self.stderr)


def has_daily(design: Design) -> bool:
    """Whether the model depends on the time of day."""
    return any(_HARMONIC.search(name) for name in design.term_names)


def clock_span(times: np.ndarray) -> float:
    """The seconds of the day that the times cover: all but the longest stretch of the clock with no sample."""
    clock = np.sort(times % DAY)
    return float(DAY - np.diff(clock, append=clock[0] + DAY).max())


def levels(design: Design, result: FitResult) -> dict[str, Level]:
    """The level of each response, with other regressors at their mean over the samples that were used.

    It is the whole day's mean if the samples cover half the clock. Otherwise that would be an extrapolation, and
    it is the mean over the samples.
    """
    width = len(design.term_names)
    cycles = np.column_stack([_over_the_day(name) for name in design.term_names])
    whole_day = cycles.any() and design.times is not None and clock_span(design.times) >= DAY / 2
    found = {}
    for i, response in enumerate(design.responses):
        own = slice(i * width, (i + 1) * width)
        rows = design.H[result.used if result.used.any() else slice(None)]
        typical = (rows.reshape(-1, width) if design.shared else rows[:, i, own]).mean(axis=0)
        if whole_day:
            typical[cycles.any(axis=0)] = 0
        variance = max(float(typical @ result.cov[own, own] @ typical), 0.0)
        cycle = cycles @ result.coef[own] if whole_day else None
        found[response] = Level(float(typical @ result.coef[own]), variance**0.5, cycle)
    return found


def sentences(design: Design, result: FitResult) -> list[str]:
    """A few sentences for each response. A fit with no answer has none."""
    if not np.isfinite(result.coef).all():
        return []
    shape = (len(design.responses), -1)
    fits = zip(levels(design, result).items(), result.coef.reshape(shape), result.stderr.reshape(shape), strict=True)
    lines = []
    for (response, level), coefs, errors in fits:
        parts = [f"{response} averages {level.shown(level.mean)} ± {level.shown(1.96 * level.stderr)}."]
        if level.cycle is not None:
            parts.append(_swing(level, level.cycle))
        for term, coef, error in zip(design.term_names, coefs, errors, strict=True):
            if _acts_alone(term, design.term_names):
                parts.append(_effect(term, coef, error))
        lines.append(" ".join(parts))
    return lines


def _over_the_day(term: str) -> np.ndarray:
    """A harmonic's value round the clock; zero for any other term."""
    if not (match := _HARMONIC.fullmatch(term)):
        return np.zeros(len(_CLOCK))
    angle = 2 * np.pi * int(match[2]) * _CLOCK / DAY
    return np.cos(angle) if match[1] == "cos" else np.sin(angle)


def _swing(level: Level, cycle: np.ndarray) -> str:
    low, high = (
        f"{level.shown(level.mean + cycle[i])} at {_CLOCK[i] // 3600:02}:{_CLOCK[i] % 3600 // 60:02}"
        for i in (cycle.argmin(), cycle.argmax())
    )
    return f"Over the day it swings by {level.shown(float(np.ptp(cycle)))}, from {low} to {high} UTC."


def _acts_alone(term: str, terms: list[str]) -> bool:
    """Whether a coefficient can be read on its own: it is no harmonic, and no other term involves its variable."""
    if term == "Intercept" or ":" in term or _HARMONIC.fullmatch(term):
        return False
    word = re.compile(rf"(?<!\w){re.escape(term)}(?!\w)")
    return not term.startswith(("I(", "poly(", "bs(")) and not any(word.search(t) for t in terms if t != term)


def _effect(term: str, coef: float, error: float) -> str:
    if abs(coef) <= 1.96 * error:
        return "It has no clear trend." if term == "trend" else f"It shows no clear effect of {term}."
    size = f"{_rounded(abs(coef), error)} ± {_rounded(1.96 * error, error)}"
    if term.endswith("]"):
        return f"It is {size} {'higher' if coef > 0 else 'lower'} for {term}."
    return f"It {'rises' if coef > 0 else 'falls'} by {size} {'a day' if term == 'trend' else f'per unit of {term}'}."


def _rounded(value: float, error: float) -> str:
    if not 1e-9 < error < 1e9:
        return f"{value:.6g}"
    return f"{value:.{max(0, -int(np.floor(np.log10(error / 3))))}f}"
