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
from gossipfit.views.live.standing import ONLINE
from gossipfit.views.pages.words import BAD, GOOD, UNSURE, WARN, gravity, measured

Shown = dict[str, Any]
_STYLES = {BAD: "red", WARN: "yellow", UNSURE: "default", GOOD: "green"}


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
        lines = [*state["alerts"], state["headline"]["title"], *_node_notes(state), *map(_line, state["nodes"])]
        lines += [state["conclusion"], *state["notes"]]
        for line in filter(None, dict.fromkeys(lines)):
            if line not in self._shown:
                printing.print_line(f"{format_time(time.time())}  {_inert(line)}")
        self._shown = set(lines)


def screen(state: Shown, height: int) -> Group:
    """The fleet as a table. Each node lists as many coefficients as the height allows."""
    notes = [*_node_notes(state), *state["notes"]]
    room = max(1, (height - len(notes) - 10) // max(1, len(state["nodes"])) - 1)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in ("node", "verdict", "estimate", "gap to host", "health"):
        table.add_column(heading, overflow="fold")
    for node in state["nodes"]:
        estimate = _estimate(node)
        shown = estimate[:room] + ([f"and {len(estimate) - room} more"] if len(estimate) > room else [])
        table.add_row(
            _text(node["name"], style="bold"),
            _text(node["state"], style=_STYLES[gravity(node["state"])]),
            _text(*shown),
            _text(node["text"]["gap"]),
            _text(node["text"]["health"]),
        )
    return Group(
        _text(f"{state['fleet']}, {format_time(state['taken'])}", style="bold"),
        *(_text(alert, style="bold red") for alert in state["alerts"]),
        _text(", ".join(_values(state)), style="bold"),
        _text(state["headline"]["title"], style=f"bold {_STYLES[state['headline']['level']]}"),
        table,
        *map(_text, [*notes, state["conclusion"], "± is a 95% interval."]),
    )


def _values(state: Shown) -> list[str]:
    errors, units = state["now_stderr"], state["units"]
    return [f"{name} now {measured(x, errors[name], units.get(name))}" for name, x in state["now"].items()]


def _estimate(node: Shown) -> list[str]:
    if node["link"] != ONLINE:
        return []
    status = [] if node["status"] == "ok" else [node["status"]]
    return [*status, *(" ".join(pair) for pair in node["text"]["coef"])]


def _line(node: Shown) -> str:
    if node["link"] != ONLINE:
        return ""
    parts = [f"{node['link']}, {node['verdict']}", ", ".join(_estimate(node)), f"gap to host {node['text']['gap']}"]
    return f"{node['name']}: {' | '.join(parts)} | health: {node['text']['health']}"


def _node_notes(state: Shown) -> list[str]:
    lines = [": ".join(filter(None, (finding["title"], finding["detail"]))) for finding in state["findings"]]
    return lines + [f"{node['name']}: {note}" for node in state["nodes"] for note in node["notes"]]


def _text(*lines: str, style: str = "") -> Text:
    """A `Text`, since rich would read a plain string as markup."""
    return Text("\n".join(map(_inert, lines)), style)


def _inert(text: str) -> str:
    """Line ends and changes of direction are escaped too, so that a name cannot pass for another line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
