"""The `board` and `wire` sections of the benchmark. bench_board_cases.py is the part that runs on the board."""

import contextlib
import json
import secrets
import statistics
import struct
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bench_board_cases as cases
import numpy as np
from bench_board_wire import wire
from bench_host import table

from gossipfit.fleet.deploy import bundle
from gossipfit.fleet.deploy.probe import probe
from gossipfit.fleet.deploy.session import Session, stopped
from gossipfit.fleet.file.heap import heap_needed
from gossipfit_boards.virtual import VirtualBoard

__all__ = ["run", "wire"]

PATIENCE_S = 1800.0  # for one case; an emulator is far slower than its board
_SENT = ("gossipfit_core/", "gossipfit_node/__init__", "gossipfit_node/overlay")
WARM_ROUNDS = 2  # before a node's rounds are steady


@dataclass(frozen=True)
class Fleet:
    """The node on the board, and peers of which every `biased`-th is 20 standard deviations off."""

    peers: int
    p: int
    d: int
    window: int
    rounds: int
    biased: int = 0

    @property
    def file(self) -> str:
        """The name of the file with the peers' messages."""
        return f"peers-{self.peers}-{self.p}-{self.d}-{self.window}"

    def messages(self) -> bytes:
        """What the peers send in each round, once they have heard each other. Each message follows its length."""
        nodes = [cases.formula_node(f"n{k + 1}", self.p, self.d, self.window) for k in range(self.peers)]
        offsets = [20.0 if self.biased and k % self.biased == 1 else 0.0 for k in range(self.peers)]
        sources = [cases.Source(k + 1, offset) for k, offset in enumerate(offsets)]
        sent: list[bytes] = []
        for round_ in range(1 + self.rounds):
            for source, node in zip(sources, nodes, strict=True):
                for message in sent[-self.peers :]:
                    node.receive(message)
                source.give(node, 1 if round_ else self.window)
            sent += [node.step()[0] for node in nodes]
        return b"".join(struct.pack("<H", len(message)) + message for message in sent[self.peers :])


@dataclass(frozen=True)
class Plan:
    """What to measure."""

    channels: tuple[int, ...]
    steps: int
    plain_every: int
    steady: Fleet
    large: tuple[Fleet, ...]
    plain: Fleet  # steady, with the stand-in for ulab


# The large fleets each fill a Pico W's heap in another way: with nodes, coefficients, or samples.
FULL = Plan(
    (1, 3),
    5,
    2,
    Fleet(20, 1, 5, 48, 5),
    (Fleet(39, 2, 10, 48, 1, 5), Fleet(3, 1, 17, 48, 1, 5), Fleet(2, 1, 3, 480, 1)),
    Fleet(11, 2, 2, 48, 3),
)
TINY = Plan((3,), 3, 2, Fleet(3, 2, 6, 25, 3), (Fleet(4, 1, 2, 12, 1, 5),), Fleet(3, 1, 1, 12, 3))


def files(plan: Plan) -> dict[str, bytes]:
    """All that the board needs, by path: the core as it is deployed, the cases, and the peers' messages."""
    found = {name: code for name, code in bundle.library().items() if name.startswith(_SENT)}
    with tempfile.TemporaryDirectory() as scratch:
        compiled = Path(scratch) / "bench_board_cases.mpy"
        bundle.compile_module(Path(cases.__file__), compiled, "bench_board_cases.py")
        found[compiled.name] = compiled.read_bytes()
    return found | {fleet.file: fleet.messages() for fleet in (plan.steady, *plan.large, plan.plain)}


@contextlib.contextmanager
def _loaded(port: str | None, folder: str, contents: dict[str, bytes]) -> Iterator[Session]:
    """A board with the files in a new folder. Afterwards the folder is removed, and the board's program restarted."""
    if port is None:
        with tempfile.TemporaryDirectory() as flash:
            for name, content in contents.items():
                Path(flash, folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(flash, folder, name).write_bytes(content)
            with VirtualBoard(flash) as virtual, stopped(virtual.port, PATIENCE_S) as board:
                yield board
        return
    with stopped(port, PATIENCE_S) as board:
        with board.borrowed(f"/{folder}", contents):
            yield board
        board.reset()


def _measure(board: Session, case: str, *arguments: object) -> Any:
    print(f"Measuring {case}{arguments} on the board.", file=sys.stderr)
    return json.loads(board.run(f"cases.measure(feed, cases.{case}, {arguments!r})"))


def _cell(values: list[int], unit: int = 1000) -> str:
    return f"{statistics.median(values) / unit:,.1f}"


def _local_table(board: Session, plan: Plan) -> str:
    rows: list[list[object]] = []
    board.run("cases.gc.threshold(-1) if hasattr(cases.gc, 'threshold') else None")  # the Meter collects
    for p in plan.channels:
        costs = _measure(board, "local_steps", p, plan.steps, plan.plain_every)
        if costs is None:
            rows.append([p, "out of memory", "", "", ""])
            continue
        plain = np.median(costs["plain"], axis=0)
        for kind, name in (("plain", "Plain"), ("trimmed", "Default, trimming"), ("compared", "Default, compared")):
            us, size = np.median(costs[kind], axis=0)
            rows.append([p, name, f"{us / 1000:.1f}", f"{size / 1000:.1f}", f"{plain[0] / max(us, 1):.1f}"])
    return table(["Channels", "Local step", "ms", "KB allocated", "Times as fast as plain"], rows)


def _round_rows(board: Session, folder: str, arrays: str, fleets: list[Fleet]) -> list[list[object]]:
    rows = []
    for fleet in fleets:
        shape = (fleet.p, fleet.d, fleet.window)
        board.call("overlay.settle", heap_needed(*shape, fleet.peers + 1))
        costs = _measure(board, "rounds", f"/{folder}/{fleet.file}", fleet.peers, *shape, fleet.rounds)
        row: list[object] = ["Steady" if fleet.rounds > WARM_ROUNDS else "First", arrays, fleet.peers + 1, *shape]
        if costs is None:
            rows.append([*row, "out of memory", "", "", ""])
            continue
        receiving, stepping, gaps = map(list, zip(*(costs[WARM_ROUNDS:] or costs), strict=True))
        whole = [a + b for a, b in zip(receiving, stepping, strict=True)]
        rows.append([*row, _cell(receiving), _cell(stepping), _cell(whole), _cell([max(gaps)])])
    return rows


def _start(board: Session, folder: str) -> None:
    board.forget()
    board.run(f"sys.path.insert(0, '/{folder}')\nfrom gossipfit_node import overlay\noverlay.collect_often()")
    board.run("import bench_board_cases as cases\nfrom gossipfit_core.robust import answer, belief, now")


def run(port: str | None = None, tiny: bool = False) -> list[str]:
    """Tables of the local step and of whole rounds, on the board at this port or else on a virtual one."""
    plan, folder = TINY if tiny else FULL, f"gossipfit-benchmark-{secrets.token_hex(4)}"
    tables, rows, stand_in = [], [], f"gossipfit_core/{bundle.STAND_IN}.mpy"
    code = bundle.library(ulab=False)[stand_in]
    with _loaded(port, folder, files(plan)) as board:
        if probe(board).has_ulab:
            _start(board, folder)
            tables.append(_local_table(board, plan))
            rows += _round_rows(board, folder, "ulab", [plan.steady, *plan.large])
        board.write(f"/{folder}/{stand_in}", code)
        _start(board, folder)
        rows += _round_rows(board, folder, "Stand-in", [plan.plain])
    head = ["Round", "Arrays", "Nodes", "Channels", "Coefficients", "Window"]
    return [*tables, table([*head, "Receiving, ms", "`step`, ms", "Whole, ms", "Longest unfed, ms"], rows)]
