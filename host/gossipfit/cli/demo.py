"""`gossipfit demo`: a broker, a fleet in a simulated greenhouse, a recording and a report, with no hardware."""

import argparse
from typing import Any

from gossipfit.cli import output
from gossipfit.cli.fleet_arguments import add_fleet_arguments, run_and_report
from gossipfit.errors import InputError


def add_parser(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "demo",
        help="run a fleet in a simulated greenhouse, and write a report",
        description="Run nine nodes in a simulated greenhouse, where readings glitch and one sensor sticks. "
        "The nodes agree on a model over MQTT, and the host checks them and writes a report.",
    )
    parser.add_argument("--seed", type=int, default=0, help="chooses the noise and glitches (default: %(default)s)")
    add_fleet_arguments(parser, default_out="gossipfit-demo")


def run(args: argparse.Namespace) -> int:
    """Simulate the day and replay it."""
    from gossipfit import greenhouse
    from gossipfit.fleet.plan import Plan
    from gossipfit.logs import Log

    if args.seed < 0:
        raise InputError("--seed must be 0 or more")
    log = Log(greenhouse.simulate(args.seed), greenhouse.FORMULA, node="node", time="time")
    plan = Plan(log.model(), log.node_samples(), args.runtime, args.method)
    output.progress(f"Simulated a day in a greenhouse. Readings glitch, and one of {len(plan.samples)} sensors sticks.")
    return run_and_report(plan, "A day in a simulated greenhouse", args)
