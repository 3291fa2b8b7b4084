"""The benchmark's board and wire sections at a tiny size. Times are not judged."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from gossipfit_core.paper.equations import LocalData


@pytest.fixture
def bench_board(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    return importlib.import_module("bench_board")


def cells(table):
    return [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]


def test_on_a_virtual_board(bench_board):
    local, rounds = map(cells, bench_board.run(tiny=True))
    plain, trimmed, compared = (float(row[3]) for row in local)
    assert plain > 0 and 0 < compared < trimmed  # in bytes, which are exact: the comparison spares the trimming
    assert [row[:3] for row in rounds] == [["First", "ulab", "4"], ["First", "ulab", "5"], ["First", "Stand-in", "4"]]
    assert all(int(whole) > 0 and int(unfed) <= int(longest) for *_, whole, longest, unfed, _ in rounds)


def test_the_plain_step_is_the_papers(bench_board):
    node, theta = bench_board.cases.dense_node("n", 3), np.ones(4)
    bench_board.cases.Source(0).give(node, 25)
    M, g, h = bench_board.cases.plain_step(*node.window.arrays(), theta)
    pair, outliers = LocalData(*node.window.arrays()).term(theta)
    assert h == len(outliers) > 0
    np.testing.assert_allclose([*M[np.tril_indices(4)], *g], pair)


def test_bulletins_are_small_and_a_settled_fleet_sends_only_heartbeats(bench_board):
    sizes, traffic = map(cells, bench_board.wire((6,)))
    assert sizes[0][0] == "`t ~ 1`" and int(sizes[0][1]) <= 160
    _, mesh_busy, mesh_settled, sparse_busy, sparse_settled = map(int, (x.replace(",", "") for x in traffic[0]))
    frame, beat, name = 10, 14, 4
    assert (mesh_settled, sparse_settled) == (frame + beat, frame + beat + 5 * (beat + name))
    assert mesh_settled < mesh_busy < sparse_busy
