"""`gossipfit run`: the nodes that live on this computer."""

import argparse
from pathlib import Path
from typing import Any

from gossipfit.signals import stop_signals
from gossipfit.views import printing


def add_parser(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "run",
        help='run the nodes whose board is "host", such as sensors that already publish over MQTT',
        description="Run the host nodes of one or more fleet files in one process, until Ctrl-C or SIGTERM.",
    )
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="default: fleet.toml")
    printing.add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Run until told to stop."""
    with stop_signals() as stopped:
        from gossipfit.fleet.file.loading import load_fleet
        from gossipfit.fleet.hosted import running
        from gossipfit_core.gossip.topics import fleet_topic

        fleets = [load_fleet(path) for path in args.files or ["fleet.toml"]]
        for fleet in fleets:
            printing.progress(f"Starting {fleet.name!r} on {fleet.broker}. Its value goes to {fleet_topic(fleet.name)}")
        running.run(fleets, stopped, lambda fleet, node, line: printing.progress(f"{fleet.name}/{node}: {line}"))
    printing.progress("Stopped.")
    if args.json:
        printing.print_json({"fleets": [fleet.name for fleet in fleets]})
    return printing.DONE
