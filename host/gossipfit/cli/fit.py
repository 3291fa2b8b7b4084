"""`gossipfit fit`: the central fit of a log or a recording."""

import argparse
from typing import TYPE_CHECKING, Any

from gossipfit.cli import output
from gossipfit.cli.log_arguments import add_log_arguments, log_from_arguments, node_labels
from gossipfit.errors import InputError

if TYPE_CHECKING:
    from gossipfit.counts_check.comparison import Comparison, NotRun
    from gossipfit.formula import Design
    from gossipfit.logs import Log
    from gossipfit.result import FitResult


def add_parser(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "fit",
        help="fit a model to CSV files or a recording",
        description="Fit a linear model to a log on the host, and name the readings and nodes that are wrong.",
        epilog="Exit status: 0 done, 1 the data give no answer, 2 bad input.",
    )
    add_log_arguments(parser)
    parser.add_argument("--sample", metavar="COLUMN", help="in a long table, rows that share this form one sample")
    parser.add_argument("--method", choices=("robust", "paper"), default="robust", help="default: robust")
    output.add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Fit a log."""
    import numpy as np

    from gossipfit.counts_check.text import describe
    from gossipfit.fit_output import fit_json
    from gossipfit.refit import fit_design

    log = log_from_arguments(args, args.sample)
    design = log.design()
    output.progress(_describe(log, design))
    result = fit_design(design, node_labels(log), args.method)
    counts = _compare(log, design, result, args)
    if args.json:
        printed = fit_json(design, result, len(log.frame) + log.rows_skipped)
        printed.update(rows_outside_range=log.rows_outside, readings_dropped=log.readings_dropped)
        if log.node is None:
            printed["verdicts"] = {}
        printed["counts"] = counts and counts.to_json()
        output.print_json(printed)
    else:
        output.print_text(result.summary() + ("" if counts is None else f"\n\n{describe(counts)}"))
    return output.DONE if np.isfinite(result.coef).all() else output.BAD_RESULT


def _compare(
    log: "Log", design: "Design", result: "FitResult", args: argparse.Namespace
) -> "Comparison | NotRun | None":
    """Poisson EP, if there are counters. Boards are shown when the fit is of their model and their own samples."""
    from gossipfit.count_columns import counters
    from gossipfit.counts_check.boards import boards_of
    from gossipfit.counts_check.comparison import NotRun, compare
    from gossipfit.counts_check.text import not_run
    from gossipfit.recording import Recording

    if not counters(log.frame, design.responses):
        return None
    labels, boards = node_labels(log), None
    node = None if labels is None else labels[design.rows]
    if node is not None and (args.formula, args.every, args.node, args.time, args.live) == (None,) * 5:
        boards = boards_of(Recording(args.files[0]), design, node, result.faulty_nodes)
    counts = compare(design, log.frame, node, result, boards, cells=log.cells() if design.shared else None)
    if isinstance(counts, NotRun):
        if args.counts:
            raise InputError(counts.reason)
        if args.json:
            output.progress(not_run(counts))
    return counts


def _describe(log: "Log", design: "Design") -> str:
    """What goes into the fit and what does not. The span of time shows at a glance whether times were read rightly."""
    from gossipfit.times import format_time

    unit = "rows" if log.block_s is None else "blocks"
    text = f"Fitting {design.rows_used} {unit}"
    if design.times is not None:
        text += f" from {format_time(design.times.min())} to {format_time(design.times.max())}"
    left_out = {
        "rows outside the time range": log.rows_outside,
        "rows with no time or node": log.rows_skipped,
        f"{unit} with missing values": len(log.frame) - design.rows_used,
        "glitches within blocks": log.readings_dropped,
    }
    reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items() if count)
    return f"{text}. Left out: {reasons}." if reasons else f"{text}."
