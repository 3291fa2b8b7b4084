"""A calibration as text, as JSON, and as lines to paste into fleet.toml and ESPHome."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd

from gossipfit.calibration.line import Line
from gossipfit.calibration.procedure import Calibration
from gossipfit.calibration.verdicts import BROKEN, Calibrated

_FIGURES = ("offset", "gain", "offset_interval", "gain_interval", "error_before", "error_after")


def to_json(result: Calibration, reference: str | None, channel: str) -> dict[str, Any]:
    """The object for --json. A sensor with no calibration has null for every figure."""
    sensors = {
        name: {
            **{figure: getattr(sensor.line, figure, None) for figure in _FIGURES},
            "status": sensor.status,
            "reason": sensor.reason,
            "readings_used": len(sensor.pairs.times),
            "dropped": sensor.pairs.dropped,
            "fleet_toml": sensor.line and fleet_line(sensor.line, channel),
            "esphome": sensor.line and esphome_lines(sensor.line),
        }
        for name, sensor in result.sensors.items()
    }
    return {
        "sensors": sensors,
        "clock_shift_s": result.clock.shift,
        "clock_reason": result.clock.reason,
        "reference": reference,
        "broken": [name for name, sensor in result.sensors.items() if sensor.status == BROKEN],
    }


def describe(result: Calibration, reference: str | None, channel: str) -> str:
    """The report for people."""
    parts = [_heading(result, reference)]
    lines = {name: sensor.line for name, sensor in result.sensors.items() if sensor.line}
    if lines:
        rows = [_row(name, line, result.sensors[name]) for name, line in lines.items()]
        parts.append(pd.DataFrame(rows).to_string(index=False))
        parts.append("true value = offset + gain × reading. ± is a 95% interval; errors are RMS on held-out time.")
    notes = [f"{name}: {sensor.status}: {sensor.reason}." for name, sensor in result.sensors.items() if sensor.reason]
    parts.append("\n".join(notes))
    if lines:
        comments = {name: f"# {name if name.isprintable() else ascii(name)}" for name in lines}
        parts.append("For fleet.toml, in each sensor's entry (add the sensor's other channels, if you use them):")
        parts.append("\n".join(f"{comments[name]}\n{fleet_line(line, channel)}" for name, line in lines.items()))
        parts.append("For ESPHome, under each sensor:")
        parts.append("\n".join(f"{comments[name]}\n{esphome_lines(line)}" for name, line in lines.items()))
    return "\n\n".join(part for part in parts if part)


def fleet_line(line: Line, channel: str) -> str:
    """The `channels` key of a sensor in fleet.toml."""
    key = channel if channel.isascii() and channel.isidentifier() else json.dumps(channel, ensure_ascii=False)
    return f"channels = {{ {key} = {{ offset = {_decimal(line.offset)}, gain = {_decimal(line.gain)} }} }}"


def esphome_lines(line: Line) -> str:
    """ESPHome's filter: two points of the line, as `measured -> true`, at round readings that span the data."""
    low, high = line.span
    unit = 10.0 ** math.floor(math.log10(max(high - low, abs(high) / 100) or 1))
    ends = (math.floor(low / unit) * unit, (math.floor(high / unit) + 1) * unit)
    points = [f"        - {_decimal(end, 7)} -> {_decimal(line.offset + line.gain * end, 7)}" for end in ends]
    return "\n".join(["filters:", "  - calibrate_linear:", "      method: least_squares", "      datapoints:", *points])


def _decimal(value: float, digits: int = 6) -> str:
    return np.format_float_positional(value, precision=digits, fractional=False, trim="0")


def _heading(result: Calibration, reference: str | None) -> str:
    if reference is None:
        sound = sum(sensor.line is not None for sensor in result.sensors.values())
        return (
            "No reference was given, so the sensors are calibrated to their consensus. They will agree with each "
            "other,\nbut an error that they share remains."
        ) + ("\nWith fewer than three sound sensors, the data cannot say which is right." if sound < 3 else "")
    shift, reason = result.clock.shift, result.clock.reason
    if not shift:
        return f"Reference: {reference}\nNo clock shift was applied: {reason}."
    minutes, seconds = divmod(round(abs(shift)), 60)
    amount = f"{minutes // 60} h {minutes % 60} min {seconds} s {'ahead' if shift > 0 else 'behind'}"
    return f"Reference: {reference}\nThe sensors' clock is {amount} ({reason})."


def _row(name: str, line: Line, sensor: Calibrated) -> dict[str, Any]:
    return {
        "sensor": name,
        "offset": _with_interval(line.offset, line.offset_interval),
        "gain": "1 (fixed)" if line.gain_interval is None else _with_interval(line.gain, line.gain_interval),
        "error before": f"{line.error_before:.3g}",
        "after": f"{line.error_after:.3g}",
        "used": len(sensor.pairs.times),
        **{reason.replace("_", "-"): count for reason, count in sensor.pairs.dropped.items()},
    }


def _with_interval(value: float, interval: tuple[float, float]) -> str:
    """Rounded to two digits of the interval."""
    half = (interval[1] - interval[0]) / 2
    places = min(max(1 - math.floor(math.log10(half)), 0), 8) if half > 0 else 4
    return f"{value:.{places}f} ± {half:.{places}f}"
