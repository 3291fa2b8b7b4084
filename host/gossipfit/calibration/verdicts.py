"""Calibrate each sensor against one reference, and name those that no offset and gain can mend."""

from dataclasses import dataclass, replace

import numpy as np

from gossipfit.calibration.cleaning import Pairs, clean_pairs
from gossipfit.calibration.line import FOLLOWS, Line, fit_line
from gossipfit.calibration.series import MIN_READINGS, Series, noise

CALIBRATED, OFFSET_ONLY, BROKEN, NO_DATA = "calibrated", "offset only", "broken", "too few readings"


@dataclass(frozen=True)
class Calibrated:
    """What became of one sensor. `line` is None unless it is calibrated, fully or by its offset."""

    status: str
    reason: str
    pairs: Pairs
    line: Line | None = None


def calibrate_each(sensors: dict[str, Series], reference: Series, mirrored: bool = False) -> dict[str, Calibrated]:
    """Fit every sensor, then judge each beside the others."""
    fitted = {name: _fitted(clean_pairs(series, reference)) for name, series in sensors.items()}
    judged = {}
    for name, sensor in fitted.items():
        others = [other.line for other in fitted.values() if other.line and other is not sensor]
        fault = sensor.line and _fault(sensor.line, sensor.pairs, others, mirrored)
        judged[name] = replace(sensor, status=BROKEN, reason=fault, line=None) if fault else sensor
    return judged


def _fitted(pairs: Pairs) -> Calibrated:
    kept, lost = len(pairs.times), sum(pairs.dropped.values())
    if lost > kept and pairs.dropped["stuck"] >= lost / 2:
        return Calibrated(
            BROKEN, f"it is stuck for {pairs.dropped['stuck'] / (kept + lost):.0%} of its readings", pairs
        )
    if pairs.dropped["glitches"] > kept / 2:
        return Calibrated(BROKEN, f"{pairs.dropped['glitches'] / (kept + lost):.0%} of its readings are far off", pairs)
    if kept < MIN_READINGS:
        return Calibrated(NO_DATA, f"it has fewer than {MIN_READINGS} good readings beside the reference", pairs)
    line = fit_line(pairs)
    if line.gain_interval is None:
        span = f"{pairs.truth.min():.5g} to {pairs.truth.max():.5g}"
        return Calibrated(OFFSET_ONLY, f"the range, {span}, is too narrow for its noise to fix a gain", pairs, line)
    return Calibrated(CALIBRATED, "", pairs, line)


def _fault(line: Line, pairs: Pairs, others: list[Line], mirrored: bool) -> str:
    """Why a sensor is broken, or nothing. Not following the reference is no fault if there was little to follow."""
    r, movement = (-line.correlation if mirrored else line.correlation), float(pairs.truth.std())
    usual = float(np.median([other.error_after for other in others])) if others else np.inf
    if r <= -FOLLOWS and line.gain_interval is not None:
        return f"it moves the wrong way (correlation {line.correlation:.2f}), so it may measure something else"
    if line.error_after > 5 * usual and line.error_after > 0.3 * movement:
        return f"its error after correction is {line.error_after:.2g}, where the others have {usual:.2g}"
    wide = movement > 5 * noise(pairs.truth) and movement > 0.05 * abs(pairs.truth.mean())
    if r < FOLLOWS and wide:
        return f"it does not follow the reference (correlation {line.correlation:.2f})"
    return ""
