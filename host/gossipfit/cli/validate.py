"""`gossipfit validate`: the boards in a recording against the host."""

import argparse
from typing import Any

from gossipfit.cli import output


def add_parser(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "validate",
        help="check the boards in a recording against the host",
        description="Refit centrally on exactly the samples that each board held, and give its gap in standard errors.",
        epilog="Exit status: 0 the boards agree, 1 they disagree or cannot be checked, 2 bad input.",
    )
    parser.add_argument("recording", metavar="RECORDING", help="a recording, which may still be being written")
    parser.add_argument("--model", type=int, metavar="ID", help="one of its models (default: what most nodes run)")
    output.add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Validate a recording."""
    from gossipfit.recording import Recording
    from gossipfit.validate import validate
    from gossipfit.validation_text import describe, notes

    recording = Recording(args.recording, args.model)
    if drops := recording.drops():
        output.progress("The recorder dropped messages: " + ", ".join(f"{n} {reason}" for reason, n in drops.items()))
    if len(models := recording.models()) > 1:
        output.progress(f"Using model {recording.model.id} of {', '.join(map(str, models))}; choose with --model.")
    validation = validate(recording)
    if not args.json:
        output.print_text(describe(validation))
    else:
        for note in notes(validation):
            output.progress(note)
        if validation.cannot_check:
            output.progress(f"gossipfit cannot check this fleet: {validation.cannot_check}.")
        output.print_json(validation.to_json())
    return output.DONE if validation.agree else output.BAD_RESULT
