"""`gossipfit replay`: feeds a log through a fleet over MQTT, and compares the boards with the host."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gossipfit.cli.fleet_arguments import add_fleet_arguments, run_and_report
from gossipfit.cli.log_arguments import add_log_arguments, log_from_arguments
from gossipfit.errors import InputError
from gossipfit.regression.from_log import log_design, log_model, node_samples
from gossipfit.views import printing

if TYPE_CHECKING:
    from gossipfit.logs.loading import Log


def add_parser(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "replay",
        help="feed a log through a fleet over MQTT, and compare it with the host",
        description="Run the firmware once for each node in a log, give it that node's rows, wait for the fleet "
        "to settle, and compare each node's answer with the host's.",
    )
    add_log_arguments(parser)
    parser.add_argument(
        "--window",
        metavar="LENGTH",
        help="what each node keeps: a number of samples or, with --every, a duration such as 12h (default: all)",
    )
    add_fleet_arguments(parser, default_out="gossipfit-replay")


def run(args: argparse.Namespace) -> int:
    """Load the log and replay it."""
    from gossipfit.demo.plan import Plan

    log = log_from_arguments(args)
    window, block_s = _window(args.window, log.block_s)
    plan = Plan(log_model(log), node_samples(log), args.runtime, args.method, log.time is not None, window, block_s)
    _refuse_collinear(log)
    if args.counts:
        _refuse_what_ep_cannot_take(log)
    count = sum(map(len, plan.samples.values()))
    printing.progress(f"Read {count} samples from {len(plan.samples)} nodes.")
    if skipped := log.rows_skipped + len(log.frame) - count:
        printing.progress(f"Skipped {skipped} with no time, no node or nothing to fit.")
    return run_and_report(plan, "Replay of " + ", ".join(Path(file).name for file in args.files), args)


def _refuse_collinear(log: "Log") -> None:
    """Boards take a collinear model for one that needs more data, and would stay warming up to the end."""
    from gossipfit.regression.fitting import fit_design
    from gossipfit_core.estimate import COLLINEAR

    result = fit_design(log_design(log), log.labels, "robust")
    if result.status == COLLINEAR:
        raise InputError(f"the formula is collinear on this log. {result.message}")


def _refuse_what_ep_cannot_take(log: "Log") -> None:
    """Say so now, not after the fleet has run."""
    import numpy as np

    from gossipfit.counts.fleets.measurements import measurements

    design = log_design(log)
    measurements(design, log.frame, np.asarray(log.labels)[design.rows])


def _window(text: str | None, block_s: int | None) -> tuple[int | None, int]:
    """Read --window as a number of samples, with the length of a block if samples are also to age out."""
    from gossipfit.times import parse_duration

    if text is None:
        return None, 0
    if text.isdecimal():
        if int(text) == 0:
            raise InputError("--window must be at least 1")
        return int(text), 0
    duration = parse_duration(text)
    if block_s is None or duration % block_s:
        raise InputError("a --window that is a duration needs --every, and must be a whole number of its blocks")
    return duration // block_s, block_s
