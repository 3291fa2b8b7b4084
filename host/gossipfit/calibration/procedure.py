"""The whole calibration: settle the reference and the clock, then fit and judge each sensor."""

from dataclasses import dataclass

from gossipfit.calibration.clock import Clock, find_shift
from gossipfit.calibration.consensus import consensus
from gossipfit.calibration.series import MIN_READINGS, Series
from gossipfit.calibration.verdicts import NO_DATA, Calibrated, calibrate_each
from gossipfit.errors import InputError
from gossipfit.times import format_time


@dataclass(frozen=True)
class Calibration:
    """Each sensor's result, and the clock shift that was taken off their times."""

    sensors: dict[str, Calibrated]
    clock: Clock


def calibrate(sensors: dict[str, Series], reference: Series | None = None, shift: float | None = None) -> Calibration:
    """Calibrate to `reference`, or to the sensors' consensus. `shift` is found from the data unless it is given."""
    if reference is None:
        return Calibration(calibrate_each(sensors, consensus(sensors)), Clock(0.0, "there is no reference"))
    usable = [series for series in sensors.values() if len(series) >= MIN_READINGS]
    if not usable or len(reference) < MIN_READINGS:
        raise InputError(f"the reference and at least one sensor need {MIN_READINGS} readings or more")
    reference = reference.without_spikes()
    clock = find_shift(usable, reference)
    if shift is not None:
        clock = Clock(shift, "as given", clock.mirrored)
    results = calibrate_each(sensors, Series(reference.times + clock.shift, reference.values), clock.mirrored)
    if all(sensor.status == NO_DATA for sensor in results.values()):
        raise InputError(
            f"the logs hardly overlap: the sensors run {_period(usable)}, and the reference {_period([reference])}. "
            "If a clock was wrong, say how far the sensors' was ahead with --clock-shift."
        )
    return Calibration(results, clock)


def _period(logs: list[Series]) -> str:
    first, last = min(log.times[0] for log in logs), max(log.times[-1] for log in logs)
    return f"from {format_time(first)} to {format_time(last)}"
