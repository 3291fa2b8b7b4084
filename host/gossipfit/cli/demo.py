"""`gossipfit demo`: a broker, a fleet in a simulated greenhouse, a recording and a report, with no hardware."""

import argparse
from typing import Any

from gossipfit.cli.fleet_arguments import add_fleet_arguments, run_and_report
from gossipfit.errors import InputError
from gossipfit.views import printing


def add_parser(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "demo",
        help="run a fleet in a simulated greenhouse, and write a report",
        description="Run nine nodes in a simulated greenhouse, where the heater fails, one sensor sticks and another "
        "drifts. The nodes follow the air over MQTT, and the host checks them and writes a report.",
    )
    parser.add_argument("--seed", type=int, default=0, help="chooses the noise and glitches (default: %(default)s)")
    parser.add_argument(
        "--counts", action="store_true", help="simulate Geiger counters round a source, and also run Poisson EP"
    )
    add_fleet_arguments(parser, default_out="gossipfit-demo")


def run(args: argparse.Namespace) -> int:
    """Simulate the day and replay it."""
    from gossipfit.demo import greenhouse, radiation
    from gossipfit.demo.plan import Plan
    from gossipfit.logs.log import Log
    from gossipfit.regression.from_log import log_model, node_samples

    if args.seed < 0:
        raise InputError("--seed must be 0 or more")
    if args.counts:
        frame, formula, title = radiation.simulate(args.seed), radiation.FORMULA, "Simulated counters round a source"
        story = (
            f"Simulated Geiger counters in a background of {radiation.BACKGROUND_CPM:g} cpm, round a source of "
            f"{radiation.SOURCE_CPM:g} cpm at 1 m. There are bursts, and one of {len(radiation.METRES)} tubes dies."
        )
    else:
        frame, formula, title = greenhouse.simulate(args.seed), greenhouse.FORMULA, "A day in a simulated greenhouse"
        story = (
            f"Simulated a day in a greenhouse. Of {len(greenhouse.NODES)} sensors, one sticks and one drifts. "
            "Readings glitch, and before dawn the heater fails."
        )
    log = Log(frame, formula, node="node", time="time")
    plan = Plan(log_model(log), node_samples(log), args.runtime, args.method)
    printing.progress(story)
    return run_and_report(plan, title, args)
