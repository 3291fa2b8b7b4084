"""Show snapshots in a terminal, or as plain lines in a pipe."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from gossipfit.times import format_time
from gossipfit.views import printing

Shown = dict[str, Any]


@contextmanager
def display() -> Iterator[Callable[[Shown], None]]:
    """A function that shows a state in the way that suits standard output."""
    console = Console()
    if not console.file.isatty() or console.is_dumb_terminal:
        yield PlainLines().show
        return
    with Live(console=console, auto_refresh=False) as live:
        yield lambda state: live.update(screen(state, console.height), refresh=True)


class PlainLines:
    """Prints a dated line for whatever has changed."""

    def __init__(self) -> None:
        self._shown: set[str] = set()

    def show(self, state: Shown) -> None:
        """Print the lines that the last state did not have."""
        lines = [*state["alerts"], state["conclusion"], *state["notes"], *map(_line, state["nodes"])]
        lines += _node_notes(state)
        for line in lines:
            if line not in self._shown:
                printing.print_line(f"{format_time(time.time())}  {_inert(line)}")
        self._shown = set(lines)


def screen(state: Shown, height: int) -> Group:
    """The fleet as a table. Each node lists as many coefficients as the height allows."""
    notes = [*_node_notes(state), *state["notes"]]
    room = max(1, (height - len(notes) - 8) // max(1, len(state["nodes"])) - 1)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in ("node", "verdict", "estimate", "gap to host", "health"):
        table.add_column(heading, overflow="fold")
    for node in state["nodes"]:
        estimate = _estimate(node)
        shown = estimate[:room] + ([f"and {len(estimate) - room} more"] if len(estimate) > room else [])
        verdict = [node["verdict"], *([] if node["link"] == "online" else [node["link"]])]
        table.add_row(
            _text(node["name"], style="bold"),
            _text(*verdict, style="red" if node["attention"] else "green"),
            _text(*shown),
            _text(node["text"]["gap"]),
            _text(node["text"]["health"]),
        )
    return Group(
        _text(f"{state['fleet']}, {format_time(state['taken'])}", style="bold"),
        *(_text(alert, style="bold red") for alert in state["alerts"]),
        _text(state["conclusion"]),
        table,
        *map(_text, notes),
    )


def _estimate(node: Shown) -> list[str]:
    status = [] if node["status"] == "ok" else [node["status"]]
    return [*status, *(" ".join(pair) for pair in node["text"]["coef"])]


def _line(node: Shown) -> str:
    parts = [f"{node['link']}, {node['verdict']}", ", ".join(_estimate(node)), f"gap to host {node['text']['gap']}"]
    return f"{node['name']}: {' | '.join(parts)} | health: {node['text']['health']}"


def _node_notes(state: Shown) -> list[str]:
    lines = []
    for node in state["nodes"]:
        if node["reason"] and node["verdict"] != "healthy":
            lines.append(f"{node['name']} is {node['verdict']}: {node['reason']}.")
        lines += [f"{node['name']}: {note}" for note in node["notes"]]
    return lines


def _text(*lines: str, style: str = "") -> Text:
    """A `Text`, since rich would read a plain string as markup."""
    return Text("\n".join(map(_inert, lines)), style)


def _inert(text: str) -> str:
    """Line ends and changes of direction are escaped too, so that a name cannot pass for another line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
