"""`gossipfit fit`: the central fit of a log or a recording."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gossipfit.cli.log_arguments import add_log_arguments, log_from_arguments
from gossipfit.errors import InputError
from gossipfit.regression.from_log import log_cells, log_design
from gossipfit.views import printing
from gossipfit_core.gossip.wire import METHODS

if TYPE_CHECKING:
    import pandas as pd

    from gossipfit.counts.fleets.comparison import Comparison, NotRun
    from gossipfit.logs.loading import Log
    from gossipfit.regression.design import Design
    from gossipfit.regression.result import Fit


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
    parser.add_argument("--method", choices=METHODS, default="robust", help="default: robust")
    parser.add_argument("--window", metavar="DURATION", help="fit each window of this length, as in 1d: a timeline")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write the report to this .html file")
    parser.add_argument("--rows", type=Path, metavar="FILE", help="write the rows and their flags, as .csv or .parquet")
    parser.add_argument("--force", action="store_true", help="replace the files of --report and --rows if they exist")
    printing.add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Fit a log, as a whole or window by window."""
    from gossipfit.times import parse_duration

    length = None if args.window is None else parse_duration(args.window)
    if length is not None and args.method == "paper":
        raise InputError("--window follows each node's verdict, and --method paper judges no nodes")
    _check_files(args)
    log = log_from_arguments(args, args.sample)
    design = log_design(log)
    printing.progress(f"Fitting {_extent(log, design)}.")
    answered = _whole(log, design, args) if length is None else _in_windows(log, design, length, args)
    return printing.DONE if answered else printing.BAD_RESULT


def _whole(log: "Log", design: "Design", args: argparse.Namespace) -> bool:
    """Make one fit, give its results, and return whether it has an answer."""
    import numpy as np

    from gossipfit.regression.fitting import fit_design
    from gossipfit.views import fit_text as result_text
    from gossipfit.views.advice import advice
    from gossipfit.views.fit_json import fit_json
    from gossipfit.views.fit_rows import fit_columns
    from gossipfit.views.model_text import sentences

    labels = log.labels
    result = fit_design(design, labels, args.method, log.accepted)
    counts = _compare(log, design, result, args)
    if args.rows:
        _write_rows(log, fit_columns(log, design, result), args)
    if args.report:
        from gossipfit.views.report import FitView, render

        view = FitView(design, result, None if labels is None else labels[design.rows])
        _write_report(render(_title(args), view, None, counts, _notes(log, design)), args)
    printed = fit_json(design, result, _rows_read(log))
    printed["counts"] = counts and counts.to_json()
    if log.node is None:
        printed["verdicts"] = {}
    todo = advice({name: verdict["state"] for name, verdict in printed["verdicts"].items()})
    text = result_text.describe(result, sentences(design, result), todo)
    if counts is not None:
        from gossipfit.views.counters_text import describe

        text += f"\n\n{describe(counts)}"
    _print(printed, text, log, design, args)
    return bool(np.isfinite(result.coef).all())


def _in_windows(log: "Log", design: "Design", length: int, args: argparse.Namespace) -> bool:
    """Walk through the log, give the timeline, and return whether any window has an answer."""
    from gossipfit.regression.timeline import walk
    from gossipfit.views import timeline_text as text
    from gossipfit.views.timeline_rows import timeline_columns

    if log.block_s is not None and length % log.block_s:
        raise InputError("--window must be a whole number of the blocks of --every")
    if args.counts:
        printing.progress("Poisson EP is not run with --window: the timeline is that of the rates.")
    timeline = walk(design, log.labels, length, _progress, log.accepted)
    if args.rows:
        _write_rows(log, timeline_columns(log, design, timeline), args)
    if args.report:
        from gossipfit.views.report.timeline import render_timeline

        extent = f"{_extent(log, design)}, in windows of {args.window}."
        _write_report(render_timeline(_title(args), timeline, [extent, *_notes(log, design)]), args)
    skipped = _rows_read(log) - design.rows_used
    printed = {**text.to_json(timeline), "rows_used": design.rows_used, "rows_skipped": skipped}
    _print(printed, text.describe(timeline), log, design, args)
    return any(window.result is not None for window in timeline.windows)


def _progress(done: int, total: int) -> None:
    """Speak at each tenth of the way."""
    if done * 10 // total > (done - 1) * 10 // total:
        printing.progress(f"Window {done} of {total}")


def _print(printed: dict[str, Any], text: str, log: "Log", design: "Design", args: argparse.Namespace) -> None:
    """Print the result in the form that was asked for, with what was left out and the files that were written."""
    files = {name: str(path) for name, path in (("report", args.report), ("rows", args.rows)) if path}
    notes = _notes(log, design)
    if args.json:
        for note in notes:
            printing.progress(note)
        counted = {"rows_outside_range": log.rows_outside, "readings_dropped": log.readings_dropped}
        printing.print_json({**printed, **counted, "left_out": _left_out(log, design), **files})
    else:
        notes += [f"{name.capitalize()}: {path}" for name, path in files.items()]
        printing.print_text("\n".join([text, "", *notes]).rstrip())


def _check_files(args: argparse.Namespace) -> None:
    """Refuse a file that cannot be written now, not after the fit."""
    if args.rows:
        from gossipfit.views.table_file import check_target

        check_target(args.rows, overwrite=args.force, inputs=args.files)
    if args.report:
        from gossipfit.views.report.file import check_report

        check_report(args.report, args.force, args.files)


def _write_rows(log: "Log", columns: "pd.DataFrame", args: argparse.Namespace) -> None:
    from gossipfit.views.fit_rows import annotated
    from gossipfit.views.table_file import write_table

    rows = log
    if log.block_s is not None:  # the blocks have replaced the user's rows
        rows = log_from_arguments(argparse.Namespace(**{**vars(args), "every": None}), args.sample)
    write_table(annotated(log, columns, rows), args.rows, overwrite=args.force, inputs=args.files)


def _write_report(html: str, args: argparse.Namespace) -> None:
    from gossipfit.views.report.file import write_report

    write_report(html, args.report, args.force, args.files)


def _title(args: argparse.Namespace) -> str:
    others = len(args.files) - 1
    return f"Fit of {Path(args.files[0]).name}" + (f" and {others} more" if others else "")


def _compare(log: "Log", design: "Design", result: "Fit", args: argparse.Namespace) -> "Comparison | NotRun | None":
    """Poisson EP, if there are counters. Boards are shown when the fit is of their model and their own samples."""
    from gossipfit.logs.count_columns import counters

    if not counters(log.frame, design.responses):
        return None  # before the imports below, which are slow
    from gossipfit.counts.fleets.boards import boards_of
    from gossipfit.counts.fleets.comparison import NotRun, compare
    from gossipfit.recording.reader import Recording
    from gossipfit.views.counters_text import not_run

    labels, boards = log.labels, None
    node = None if labels is None else labels[design.rows]
    if node is not None and (args.formula, args.every, args.node, args.time, args.live) == (None,) * 5:
        boards = boards_of(Recording(args.files[0]), design, node, result.faulty_nodes)
    counts = compare(design, log.frame, node, result, boards, cells=log_cells(log) if design.shared else None)
    if isinstance(counts, NotRun):
        if args.counts:
            raise InputError(counts.reason)
        if args.json:
            printing.progress(not_run(counts))
    return counts


def _extent(log: "Log", design: "Design") -> str:
    """What goes into the fit. The span of time shows at a glance whether times were read rightly."""
    from gossipfit.times import format_time

    text = f"{design.rows_used} {'rows' if log.block_s is None else 'blocks'}"
    if design.times is not None:
        text += f" from {format_time(design.times.min())} to {format_time(design.times.max())}"
    return text


def _rows_read(log: "Log") -> int:
    return len(log.frame) + log.rows_skipped + sum(log.skipped.values())


def _left_out(log: "Log", design: "Design") -> dict[str, int]:
    """How much of the input is not in the fit, by reason."""
    counts = {
        "rows outside the time range": log.rows_outside,
        "rows with no time or node": log.rows_skipped,
        **log.skipped,
        f"{'rows' if log.block_s is None else 'blocks'} with missing values": len(log.frame) - design.rows_used,
        "glitches within blocks": log.readings_dropped,
    }
    return {reason: count for reason, count in counts.items() if count}


def _notes(log: "Log", design: "Design") -> list[str]:
    reasons = ", ".join(f"{count} {reason}" for reason, count in _left_out(log, design).items())
    return [f"Left out: {reasons}."] if reasons else []
