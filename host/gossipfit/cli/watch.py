"""`gossipfit watch`: record a running fleet, and show it live."""

import argparse
import contextlib
import math
from pathlib import Path
from typing import Any

from gossipfit.cli import board_arguments, fleet_arguments
from gossipfit.errors import InputError
from gossipfit.mqtt.broker_url import Broker
from gossipfit.views import printing
from gossipfit_core.gossip.wire import MAX_NAME


def add_parser(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "watch",
        help="record a running fleet and show it live",
        description="Record a fleet, and show its value, who is wrong and what to do. Send its alerts.",
    )
    parser.add_argument(
        "recording",
        nargs="?",
        type=Path,
        default="recording.sqlite",
        metavar="RECORDING",
        help="made, or continued (default: %(default)s)",
    )
    parser.add_argument(
        "--fleet", default="fleet.toml", help="the fleet file (default: %(default)s) or, with --broker, a fleet's name"
    )
    parser.add_argument(
        "--broker",
        metavar="URL",
        help=f"mqtt[s]://[user@]host[:port]; put the password in {fleet_arguments.PASSWORD_VARIABLE}",
    )
    parser.add_argument("--ca", type=Path, metavar="FILE", help="the PEM certificate of an mqtts:// broker's authority")
    page = parser.add_mutually_exclusive_group()
    page.add_argument("--port", type=port, default=8765, help="of the page; 0 is any free one (default: %(default)s)")
    page.add_argument("--no-page", action="store_true", help="serve no page")
    parser.add_argument(
        "--seconds", type=board_arguments.seconds, default=math.inf, help="stop after this long (default: at Ctrl-C)"
    )
    printing.add_json_argument(parser)


def port(text: str) -> int:
    """An argparse type for a TCP port."""
    if not 0 <= int(text) < 2**16:
        raise argparse.ArgumentTypeError("must be from 0 to 65535")
    return int(text)


def run(args: argparse.Namespace) -> int:
    """Watch until told to stop."""
    from gossipfit.views.live.standing import Expected
    from gossipfit.watch.alerting import alerts_of
    from gossipfit.watch.session import expected_of, watch

    is_file = args.broker is None or args.fleet.lower().endswith(".toml")
    fleet, broker = _source(args, is_file)
    port, expected = None if args.no_page else args.port, expected_of(Path(args.fleet)) if is_file else Expected()
    with alerts_of(Path(args.fleet), broker, printing.progress) if is_file else contextlib.nullcontext():
        state = watch(broker, fleet, args.recording, port, args.seconds, args.json, expected)
    printing.progress(f"Stopped. The recording is {args.recording}.")
    if state is not None:
        printing.print_json({**state, "recording": str(args.recording)})
    return printing.DONE


def _source(args: argparse.Namespace, is_file: bool) -> tuple[str, Broker]:
    from gossipfit.fleet.file.loading import load_broker

    broker = fleet_arguments.broker_from_arguments(args)
    if broker and not is_file:
        if not 0 < len(args.fleet.encode(errors="replace")) <= MAX_NAME or not args.fleet.isprintable():
            raise InputError(f"a fleet's name is text of 1 to {MAX_NAME} bytes")
        return args.fleet, broker
    if not Path(args.fleet).exists():
        raise InputError(f"there is no fleet file {args.fleet}. Without one, give --broker URL and --fleet NAME.")
    fleet, from_file = load_broker(args.fleet)
    return fleet, broker or from_file
