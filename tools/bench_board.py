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
from gossipfit.fleet.deploy.session import CommandError, Session, stopped
from gossipfit.fleet.file.heap import heap_needed
from gossipfit_boards.virtual import VirtualBoard

__all__ = ["run", "wire"]

PATIENCE_S = 1800.0  # for one case; an emulator is far slower than its board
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


# The large fleets each fill a Pico W's heap in another way: with nodes, coefficients, or samples.
FULL = Plan(
    (3, 8),
    39,
    4,
    Fleet(20, 1, 5, 48, 15),
    (Fleet(45, 1, 5, 48, 1, 5), Fleet(4, 1, 23, 48, 1, 5), Fleet(2, 1, 3, 480, 1)),
)
TINY = Plan((3,), 3, 2, Fleet(3, 2, 6, 25, 3), (Fleet(4, 1, 2, 12, 1, 5),))


def files(plan: Plan) -> dict[str, bytes]:
    """All that the board needs, by path: the core as it is deployed, the cases, and the peers' messages."""
    found = {name: code for name, code in bundle.library().items() if name.startswith("gossipfit_core/")}
    with tempfile.TemporaryDirectory() as scratch:
        compiled = Path(scratch) / "bench_board_cases.mpy"
        bundle.compile_module(Path(cases.__file__), compiled, "bench_board_cases.py")
        found[compiled.name] = compiled.read_bytes()
    return found | {fleet.file: fleet.messages() for fleet in (plan.steady, *plan.large)}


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
        try:
            for inner in sorted({name.rpartition("/")[0] for name in contents}):
                board.call("folder", f"/{folder}/{inner}".rstrip("/"))
            for name, content in contents.items():
                board.write(f"/{folder}/{name}", content)
            yield board
        except CommandError:
            board.call("remove", f"/{folder}")
            raise
        board.call("remove", f"/{folder}")
        board.reset()


def _measure(board: Session, case: str, *arguments: object) -> Any:
    print(f"Measuring {case}{arguments} on the board.", file=sys.stderr)
    return json.loads(board.run(f"cases.measure(feed, cases.{case}, {arguments!r})"))


def _cell(values: list[int], unit: int = 1000) -> str:
    return f"{statistics.median(values) / unit:,.1f}"


def _local_table(board: Session, plan: Plan) -> str:
    rows: list[list[object]] = []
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


def _round_table(board: Session, folder: str, plan: Plan) -> str:
    rows = []
    for fleet in (plan.steady, *plan.large):
        shape = (fleet.p, fleet.d, fleet.window)
        costs = _measure(board, "rounds", f"/{folder}/{fleet.file}", fleet.peers, *shape, fleet.rounds)
        row = ["Steady" if fleet is plan.steady else "First", fleet.peers + 1, *shape]
        row.append(round(heap_needed(*shape, fleet.peers + 1) / 1000))
        if costs is None:
            rows.append([*row, "out of memory", "", "", ""])
            continue
        receiving, stepping, gaps = map(list, zip(*(costs[WARM_ROUNDS:] or costs), strict=True))
        whole = [a + b for a, b in zip(receiving, stepping, strict=True)]
        rows.append([*row, _cell(receiving), _cell(stepping), _cell(whole), _cell([max(gaps)])])
    head = ["Round", "Nodes", "Channels", "Coefficients", "Window", "Heap planned, KB"]
    return table([*head, "Receiving, ms", "`step`, ms", "Whole, ms", "Longest unfed, ms"], rows)


def run(port: str | None = None, tiny: bool = False) -> list[str]:
    """Tables of the local step and of whole rounds, on the board at this port or else on a virtual one."""
    plan, folder = TINY if tiny else FULL, f"gossipfit-benchmark-{secrets.token_hex(4)}"
    with _loaded(port, folder, files(plan)) as board:
        board.run(f"sys.path.insert(0, '/{folder}')\nimport bench_board_cases as cases")
        return [_local_table(board, plan), _round_table(board, folder, plan)]
