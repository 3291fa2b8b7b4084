"""The options that say how to read a log, shared by every command that takes one."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from gossipfit.logs import Log


def add_log_arguments(parser: argparse.ArgumentParser) -> None:
    """Add FILE..., --formula, --node, --time, --from, --to, --every, --missing, --counts and --live."""
    parser.add_argument("files", nargs="+", metavar="FILE", help="CSV files with the same columns, or one recording")
    parser.add_argument("--formula", help='the model, such as "temperature + humidity ~ daily(2)"')
    parser.add_argument("--node", metavar="COLUMN", help="the column that names each row's node")
    parser.add_argument("--time", metavar="COLUMN", help="the column of times: ISO 8601 or Unix seconds")
    parser.add_argument("--from", dest="start", metavar="TIME", help="the first time to use (UTC unless it has a zone)")
    parser.add_argument("--to", dest="end", metavar="TIME", help="stop before this time")
    parser.add_argument("--every", metavar="DURATION", help="one sample per node and block of this length, as in 30min")
    parser.add_argument(
        "--missing",
        action="extend",
        nargs="+",
        default=[],
        metavar="VALUE",
        help="cell values that mean no reading, such as -200",
    )
    parser.add_argument("--counts", action="store_true", help="the responses are counts: also run Poisson EP")
    parser.add_argument("--live", metavar="COLUMN", help="with --counts, the seconds for which each row was counted")


def log_from_arguments(args: argparse.Namespace, sample: str | None = None) -> "Log":
    """Load the log that the options of `add_log_arguments` describe."""
    from gossipfit.logs import load_log

    return load_log(
        args.files,
        args.formula,
        node=args.node,
        time=args.time,
        start=args.start,
        end=args.end,
        every=args.every,
        missing=args.missing,
        sample=sample,
        counts=args.counts,
        live=args.live,
    )


def node_labels(log: "Log") -> "np.ndarray | None":
    """The node of each of the log's rows, or None without --node."""
    return None if log.node is None else log.frame[log.node].to_numpy()
