"""`gossipfit calibrate`: offset and gain of sensors that stood side by side."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gossipfit.cli.log_arguments import add_reading_arguments, reading_options, report_skipped
from gossipfit.errors import InputError
from gossipfit.views import printing

if TYPE_CHECKING:
    from gossipfit.calibration.loading import Instruments
    from gossipfit.calibration.series import Series


def add_parser(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "calibrate",
        help="find the offset and gain of sensors that stood side by side",
        description="Find each sensor's offset and gain, such that true value = offset + gain × reading.",
        epilog="Exit status: 0 done, 1 no sensor could be calibrated, 2 bad input.",
    )
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="the sensors' logs, wide or long")
    add("--sensors", action="append", metavar="A,B", help="columns, or a long log's nodes; * matches anything")
    add("--node", metavar="COLUMN", help="in a long log, the column that names the sensors; --values has the readings")
    add("--reference", action="extend", nargs="+", metavar="FILE", help="the reference's logs; repeatable")
    add("--reference-column", metavar="COLUMN", help="the true values, in --reference or else in FILE")
    add("--reference-time", metavar="COLUMN", help="the column of times in --reference (default: found)")
    add("--clock-shift", metavar="DURATION", help="how far the sensors' clock is ahead, as in 2h, -90s or 0")
    add("--channel", metavar="NAME", help="the channel in the lines for fleet.toml (default: by the columns' names)")
    add_reading_arguments(parser)
    printing.add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Calibrate."""
    from gossipfit.calibration import choice
    from gossipfit.calibration.loading import load
    from gossipfit.calibration.procedure import calibrate
    from gossipfit.views import calibration_text as text

    if args.clock_shift is not None and not (args.reference or args.reference_column):
        raise InputError("--clock-shift is measured from a reference's clock, so it needs a reference")
    shift = None if args.clock_shift is None else _signed_seconds(args.clock_shift)
    log = load(args.files, reading_options(args), None if args.reference else args.reference_column)
    report_skipped(log.skipped)
    name, reference = _reference(args, log)
    result = calibrate(_sensors(args, log, reference), reference, shift)
    channel = args.channel or choice.quantity([*result.sensors, name or "", args.values or ""])
    if args.json:
        printing.print_json(text.to_json(result, name, channel))
    else:
        printing.print_text(text.describe(result, name, channel))
    return printing.DONE if any(sensor.line for sensor in result.sensors.values()) else printing.BAD_RESULT


def _signed_seconds(text: str) -> float:
    from gossipfit.times import parse_duration

    amount = text.strip().lstrip("+-")
    if amount in ("0", "0s", "0min", "0h"):
        return 0.0
    return parse_duration(amount) * (-1.0 if text.strip().startswith("-") else 1.0)


def _reference(args: argparse.Namespace, log: "Instruments") -> "tuple[str | None, Series | None]":
    """The reference's name and readings. Its files are another instrument's, so options of layout do not apply."""
    from gossipfit.calibration.loading import load
    from gossipfit.logs.columns import listed
    from gossipfit.logs.options import ReadOptions

    name = args.reference_column
    if args.reference:
        kept = ("timezone", "day_first", "missing", "encoding", "decimal")
        options = ReadOptions(**{key: getattr(reading_options(args), key) for key in kept})
        log = load(args.reference, replace(options, time=args.reference_time))
        report_skipped({f"{reason} (reference)": count for reason, count in log.skipped.items()})
        if name is None:
            if len(names := log.numeric()) != 1:
                raise InputError(f"say which column holds the true values with --reference-column: {listed(names)}")
            name = names[0]
    return name, None if name is None else log.series(name)


def _sensors(args: argparse.Namespace, log: "Instruments", reference: "Series | None") -> "dict[str, Series]":
    """The sensors that were named, or else those that look alike."""
    from gossipfit.calibration import choice
    from gossipfit.logs.columns import listed

    own = None if args.reference else args.reference_column
    if args.sensors:
        names = [name for name in choice.named(args.sensors, list(log.columns)) if name != own]
    else:
        candidates = {name: log.series(name) for name in log.numeric() if name != own}
        names = list(candidates) if log.long else choice.guessed(candidates, reference)
        if others := [name for name in candidates if name not in names]:
            printing.progress(f"Left out, as they seem to measure something else: {listed(others)}. See --sensors.")
    if not 0 < len(names) <= choice.MAX_SENSORS:
        raise InputError(f"give 1 to {choice.MAX_SENSORS} sensors besides the reference, not {len(names)}")
    return {name: log.series(name) for name in names}
