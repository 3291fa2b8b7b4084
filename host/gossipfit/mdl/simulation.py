"""`gossipfit.simulate`: a whole fleet in one process, on the state machine that boards run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gossipfit.errors import InputError
from gossipfit.mdl.samples import Samples, check_method, check_samples
from gossipfit_core import wire
from gossipfit_core.combine import Combined
from gossipfit_core.node import Node
from gossipfit_core.paper_node import PaperNode
from gossipfit_core.term import Term

MAX_ROUNDS = 10_000


@dataclass(frozen=True, eq=False)
class FleetResult:
    """What K boards hold after the last round. Rows follow `labels`, and are NaN for a board with no answer."""

    labels: list[Any]
    coef: np.ndarray  # (K, d)
    stderr: np.ndarray  # (K, d)
    status: list[str]
    history: np.ndarray  # (rounds, K, d)
    outlier: np.ndarray  # (Q,) bool
    faulty_nodes: list[Any]  # the labels that most boards name
    bytes_sent: np.ndarray  # (rounds, K)


class _SharingNode(Node):
    """Boards that hold the same terms reach the same answer, so one process need work it out only once."""

    known: dict[tuple, Combined]

    def combine(self, terms: list[Term]) -> Combined:
        key = tuple((term.origin, term.boot, term.seq) for term in terms)
        if key not in self.known:
            self.known[key] = super().combine(terms)
        return self.known[key]


def simulate(
    y: Any,
    H: Any,
    node: Any = None,
    links: Iterable[tuple[Any, Any]] | None = None,
    rounds: int = 15,
    loss: float = 0.0,
    dtype: Any = "float64",
    method: str = "robust",
    seed: int = 0,
    *,
    time: Any = None,
) -> FleetResult:
    """Give each node its samples and let the fleet gossip. y, H, `node` and `time` are as for `fit`.

    A round is one local update per node and one message over each link in each direction, each lost with probability
    `loss`. `links` are pairs of labels; None links everyone. `dtype="float32"` computes as boards do.
    """
    check_method(method)
    samples = check_samples(y, H, node, time)
    _check_settings(len(samples.labels), rounds, loss, dtype)
    neighbours = _neighbours(samples.labels, links)
    known: dict[tuple, Combined] = {}
    try:
        boards = [
            _board(samples, k, near, links is not None, np.dtype(dtype), method, rounds, known)
            for k, near in enumerate(neighbours)
        ]
    except ValueError as error:
        raise InputError(str(error)) from error
    for board, rows in zip(boards, samples.rows, strict=True):  # only now, so that a refusal of any board comes at once
        for tick, sample in enumerate(zip(samples.y[rows].tolist(), samples.H[rows].tolist(), strict=True)):
            board.add_sample(tick, *sample)

    rng, blank = np.random.default_rng(seed), [np.nan] * samples.H.shape[2]
    history, sent = [], []
    for _ in range(rounds):
        outgoing = [board.step() for board in boards]
        known.clear()
        for messages, near in zip(outgoing, neighbours, strict=True):
            _deliver(messages, [boards[k] for k in near if rng.random() >= loss])
        for board in boards:
            if isinstance(board, Node):
                board.refresh()
        history.append([board.estimate.coef or blank for board in boards])
        sent.append([sum(map(len, messages)) for messages in outgoing])

    outlier = np.zeros(len(samples.y), dtype=bool)
    for board, rows in zip(boards, samples.rows, strict=True):
        outlier[rows] = board.outliers or False
    votes = Counter(int(name) for board in boards for name in board.estimate.faulty)
    return FleetResult(
        labels=samples.labels,
        coef=np.array(history[-1]),
        stderr=np.array([board.estimate.stderr or blank for board in boards]),
        status=[board.estimate.status for board in boards],
        history=np.array(history),
        outlier=outlier,
        faulty_nodes=[label for k, label in enumerate(samples.labels) if 2 * votes[k] > len(boards)],
        bytes_sent=np.array(sent),
    )


def _check_settings(nodes: int, rounds: int, loss: float, dtype: Any) -> None:
    if nodes > wire.MAX_NODES:
        raise InputError(f"a fleet has at most {wire.MAX_NODES} nodes, not {nodes}")
    if not isinstance(rounds, int | np.integer) or not 1 <= rounds <= MAX_ROUNDS:
        raise InputError(f"rounds must be a whole number from 1 to {MAX_ROUNDS}, not {rounds!r}")
    if not 0 <= loss <= 1:
        raise InputError(f"loss must be a probability from 0 to 1, not {loss!r}")
    if dtype not in ("float32", "float64", np.float32, np.float64, float):
        raise InputError(f"dtype must be 'float32' or 'float64', not {dtype!r}")


def _neighbours(labels: list[Any], links: Iterable[tuple[Any, Any]] | None) -> list[list[int]]:
    if links is None:
        return [[j for j in range(len(labels)) if j != k] for k in range(len(labels))]
    position = {label: k for k, label in enumerate(labels)}
    near: list[set[int]] = [set() for _ in labels]
    for link in links:
        if np.ndim(link) != 1 or len(link) != 2 or not all(end in position for end in link):
            raise InputError(f"each link must be a pair of node labels, not {link!r}")
        a, b = (position[end] for end in link)
        if a != b:
            near[a].add(b)
            near[b].add(a)
    return [sorted(others) for others in near]


def _board(
    samples: Samples, k: int, near: list[int], relay: bool, dtype: Any, method: str, rounds: int, known: dict
) -> Node | PaperNode:
    rows, (p, d) = samples.rows[k], samples.H.shape[1:]
    board: Node | PaperNode
    if method == "paper":
        board = PaperNode(str(k), p, d, 0, [str(j) for j in near], len(rows), dtype=dtype, rounds=rounds)
    else:
        timed = samples.times is not None
        # No board dies here, so no term should expire, however many messages are lost.
        board = _SharingNode(str(k), p, d, window=len(rows), relay=relay, timed=timed, expiry=250, dtype=dtype)
        board.known = known
    return board


def _deliver(messages: list[bytes], receivers: list[Node | PaperNode]) -> None:
    for payload in messages:
        decoded = None
        for board in receivers:
            if isinstance(board, Node):
                decoded = decoded or board.ledger.decode(payload)
                board.ledger.apply(*decoded)
            else:
                board.receive(payload)
