"""`gossipfit init`: write a fleet file to start from."""

import argparse
import shlex
from pathlib import Path
from typing import Any

from gossipfit.cli import fleet_arguments
from gossipfit.errors import InputError
from gossipfit.fleet.file import starting, template
from gossipfit.views import printing


def add_parser(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "init",
        help="write a fleet file to start from, or for sensors that are on a broker already",
        description="Write a commented fleet.toml, and a secrets.toml that git ignores. Nothing is overwritten.",
    )
    add = parser.add_argument
    add("folder", nargs="?", type=Path, default=".", help="default: the current folder")
    add(
        "--from-broker",
        dest="broker",
        metavar="URL",
        help=f"list the sensors at mqtt[s]://[user@]host[:port]; password in {fleet_arguments.PASSWORD_VARIABLE}",
    )
    add("--match", action="append", metavar="PATTERN", help="take those whose name or topic holds this; repeatable")
    add("--name", help="of the fleet that --match makes (default: the folder's)")
    add("--prefix", default="homeassistant", help="of the discovery topics (default: %(default)s)")
    add("--ca", type=Path, metavar="FILE", help="the PEM certificate of an mqtts:// broker's authority")
    printing.add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Write the files, or with no --match only list the sensors."""
    path = args.folder / "fleet.toml"
    if (broker := fleet_arguments.broker_from_arguments(args)) is None:
        if args.match or args.name:
            raise InputError("--match and --name are for the sensors on a broker, so they need --from-broker URL")
        written = starting.start_fleet(path, template.fleet_text(), template.SECRETS)
        found, lines = {}, []
    else:
        from gossipfit.fleet.adopt.adopting import adopt
        from gossipfit.views import found_sensors

        printing.progress(f"Listening to {broker}.")
        sensors, choice, written = adopt(broker, path, args.match or [], args.name, args.prefix)
        found, lines = found_sensors.to_json(sensors, choice), [found_sensors.describe(sensors, choice), ""]
    if not written:
        lines.append("Nothing was written. Choose sensors that stand in the same air with --match, as in --match shed.")
    else:
        lines.append(f"Wrote {', '.join(map(str, written))}.")
        running = f"Next: gossipfit run {shlex.quote(path.as_posix())}"
        lines.append(running if broker else f"Next: edit {path}, then run `gossipfit check`.")
    if path.with_name("secrets.toml") not in written and written:
        printing.progress(f"Keeping the existing {path.with_name('secrets.toml')}.")
    if args.json:
        printing.print_json({"written": [str(path) for path in written], **found})
    else:
        printing.print_text("\n".join(lines))
    return printing.DONE
