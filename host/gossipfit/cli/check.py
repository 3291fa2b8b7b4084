"""`gossipfit check`: find the mistakes in a fleet file, with no board and no network."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gossipfit.views import printing

if TYPE_CHECKING:
    from gossipfit.fleet.file.loading import Fleet


def add_parser(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "check",
        help="find the mistakes in a fleet file",
        description="Name every mistake in a fleet file with its key. No board or broker is contacted.",
        epilog="Exit status: 0 no mistake, 2 some.",
    )
    parser.add_argument("file", nargs="?", type=Path, default="fleet.toml", help="default: %(default)s")
    printing.add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Check a fleet file, and say what it describes."""
    from gossipfit.fleet.file.checks import check_boards
    from gossipfit.fleet.file.loading import examine, list_mistakes

    fleet, findings = examine(args.file)
    if fleet:
        check_boards(fleet, findings)
    found = {kind: [{"key": key, "message": text} for key, text in items] for kind, items in vars(findings).items()}
    for key, message in findings.warnings:
        printing.progress(f"Warning: {key}: {message}")
    if fleet is None:
        printing.print_error(message := list_mistakes(args.file, findings), as_json=False)
        if args.json:
            printing.print_json({"error": message, **found})
        return printing.BAD_INPUT
    summary = _summary(fleet)
    if args.json:
        printing.print_json({**summary, **found})
    else:
        printing.print_text(_describe(summary))
    return printing.DONE


def _summary(fleet: "Fleet") -> dict[str, Any]:
    return {
        "fleet": fleet.name,
        "broker": str(fleet.broker),
        "model_id": fleet.model.id,
        "responses": fleet.model.responses,
        "terms": fleet.model.term_names,
        "timing": vars(fleet.timing),
        "heap_bytes": fleet.heap_needed(),
        "nodes": {
            name: {"board": node.profile.name, "channels": node.columns, "constants": node.constants}
            for name, node in fleet.nodes.items()
        },
    }


def _describe(summary: dict[str, Any]) -> str:
    lines = [
        f"Fleet {summary['fleet']!r} on {summary['broker']} has no mistake.",
        f"Model {summary['model_id']}: {' + '.join(summary['responses'])} ~ {' + '.join(summary['terms'])}",
        "A read every {read_s}s, a window of {window} blocks of {block_s}s, a round every {round_s}s.".format(
            **summary["timing"]
        ),
        f"Each node needs about {summary['heap_bytes'] / 1000:,.0f} KB of heap with ulab and one sensor.",
    ]
    lines += [f"  {name}: {node['board']}, {', '.join(node['channels'])}" for name, node in summary["nodes"].items()]
    return "\n".join(lines)
