"""Check the boards against the host, by refitting centrally on exactly the samples that each board's terms cover."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.fit_output import fit_json
from gossipfit.fitting import fit
from gossipfit.formula import Design, model_design
from gossipfit.recording import Message, Recording
from gossipfit.result import FitResult
from gossipfit.table import FilePath
from gossipfit.times import format_time
from gossipfit_core import estimate as statuses
from gossipfit_core import topics

AGREEMENT_SE = 1.0
# An exact fit has no standard error to measure in. Its gap is in units of this share of the largest
# coefficient of the response, which is what float32 can be held to.
EXACT_TOLERANCE = 1e-4

Coefficients = dict[str, dict[str, float | None]]


class Span(NamedTuple):
    """The samples behind one term."""

    node: str
    boot: int
    first: int
    last: int
    size: int


class CannotCheck(Exception):
    """There is no host answer to compare a board with. The text says why."""


@dataclass(frozen=True)
class Refit:
    """The host's fit to one set of terms. `node` labels each sample."""

    result: FitResult
    design: Design
    frame: pd.DataFrame
    node: np.ndarray

    def gap(self, coef: Coefficients | None) -> float | None:
        """The largest distance of any coefficient from the host's, in the host's standard errors."""
        responses, terms = self.design.responses, self.design.term_names
        board = np.array([[(coef or {}).get(name, {}).get(term) for term in terms] for name in responses], dtype=float)
        host, unit = self.result.coef.reshape(board.shape), self.result.stderr.reshape(board.shape)
        floor = EXACT_TOLERANCE * np.abs(host).max(axis=1, keepdims=True) + np.finfo(np.float32).tiny
        exact = self.result.status in (statuses.EXACT_FIT, statuses.CONSTANT_CHANNEL)
        unit = np.maximum(unit, floor) if exact else np.where(unit == 0, floor, unit)
        with np.errstate(over="ignore"):
            gap = float((np.abs(board - host) / unit).max())
        return gap if np.isfinite(gap) else None


@dataclass
class BoardCheck:
    """One board's latest answer, and how far it is from the host's on the same samples."""

    runtime: str
    status: str
    live: bool
    coef: Coefficients | None = None
    stderr: Coefficients | None = None
    faulty_nodes: list[str] = field(default_factory=list)  # those that this board names
    gap_se: float | None = None
    unchecked: str | None = None  # why there is no gap
    counted: bool = False  # whether `agree` covers it


@dataclass(frozen=True)
class Validation:
    """Every board against the host. `reference` is the refit of the terms that most live boards hold."""

    reference: Refit | None
    nodes: dict[str, BoardCheck]
    term_sets: int = 0  # how many different sets of terms the live boards hold
    other_models: list[str] = field(default_factory=list)  # nodes that run another model, and are not checked

    @property
    def host(self) -> FitResult | None:
        """The host's fit, or None if nothing could be checked."""
        return None if self.reference is None else self.reference.result

    @property
    def design(self) -> Design | None:
        """y and H of the host's fit."""
        return None if self.reference is None else self.reference.design

    @property
    def frame(self) -> pd.DataFrame | None:
        """The samples of the host's fit, one row each, in the order of `design`."""
        return None if self.reference is None else self.reference.frame

    @property
    def disagreeing(self) -> list[str]:
        """The counted boards that are further from the host than the bound."""
        return [name for name, board in self.nodes.items() if board.counted and (board.gap_se or 0) > AGREEMENT_SE]

    @property
    def cannot_check(self) -> str | None:
        """Why agreement can not be established, or None if every counted board was compared with the host."""
        counted = {name: board for name, board in self.nodes.items() if board.counted}
        if not counted:
            return "no board is live and free of faults" if self.nodes else "no board was heard"
        if all(board.coef is None for board in counted.values()):
            return f"no board has an answer ({', '.join(sorted({board.status for board in counted.values()}))})"
        return next((f"board {name!r}: {board.unchecked}" for name, board in counted.items() if board.unchecked), None)

    @property
    def agree(self) -> bool:
        """Whether every live board that is not faulty was checked, and is within one standard error of the host."""
        return self.cannot_check is None and not self.disagreeing

    def to_json(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        refit = self.reference
        return {
            "host": refit and fit_json(refit.design, refit.result, len(refit.frame)),
            "nodes": {name: asdict(board) for name, board in self.nodes.items()},
            "agree": self.agree,
            "cannot_check": self.cannot_check,
            "term_sets": self.term_sets,
            "other_models": self.other_models,
        }

    def summary(self) -> str:
        """The host's fit, a table of boards, and the conclusion."""
        parts = [] if self.host is None else [self.host.summary()]
        if self.nodes:
            parts.append(pd.DataFrame([_table_row(*item) for item in self.nodes.items()]).to_string(index=False))
        if self.term_sets > 1:
            parts.append(f"The boards hold {self.term_sets} different sets of terms. Each is checked against its own.")
        if self.other_models:
            parts.append(f"Not checked, because they run another model: {', '.join(self.other_models)}.")
        if self.disagreeing:
            parts.append(f"These boards DISAGREE with the host: {', '.join(self.disagreeing)}.")
        if self.cannot_check:
            parts.append(f"gossipfit cannot check this fleet: {self.cannot_check}.")
        if self.agree:
            gaps = [board.gap_se or 0.0 for board in self.nodes.values() if board.counted]
            parts.append(
                f"The boards agree with the host: {len(gaps)} checked, the furthest by {max(gaps):.2f} standard errors."
            )
        return "\n\n".join(parts)


def validate(recording: Recording | FilePath) -> Validation:
    """Compare each board's latest estimate with a central fit, by the board's method, to the samples behind it."""
    if not isinstance(recording, Recording):
        recording = Recording(recording)
    if not recording.models():
        return Validation(None, {})
    infos, estimates, other_models = _boards(recording)
    live = _live([*infos, *estimates], estimates, recording.statuses())
    refit = cache(partial(_refit, recording, cache(lambda boots: recording.samples(dict(boots)))))
    nodes, refits = {}, {}
    for name in sorted({*infos, *estimates}):
        info, estimate = infos.get(name, {}), estimates.get(name, {})
        nodes[name] = board = _unchecked_board(info, estimate, name in live)
        try:
            if board.coef is None:
                raise CannotCheck(f"it has no answer ({board.status})")
            key = (_spans(estimate), info.get("method", "robust"))
            board.gap_se = refit(*key).gap(board.coef)
            if board.gap_se is None:
                raise CannotCheck("some of its coefficients are missing or out of range")
            refits[name] = key
        except CannotCheck as reason:
            board.unchecked = str(reason)
    votes = Counter(key for name, key in refits.items() if name in live)
    reference = refit(*max(votes, key=lambda key: (votes[key], len(key[0])))) if votes else None
    faulty = [] if reference is None else list(reference.result.faulty_nodes)
    for name, board in nodes.items():
        board.counted = board.live and name not in faulty
    return Validation(reference, nodes, len(votes), other_models)


def _boards(recording: Recording) -> tuple[dict[str, Message], dict[str, Message], list[str]]:
    """The latest info and estimate of each node that runs the model, and the names of the nodes that do not."""
    infos, estimates = recording.infos(), recording.latest(topics.ESTIMATE)
    others = {name for name, message in {**estimates, **infos}.items() if message["model_id"] != recording.model.id}

    def ours(messages: dict[str, Message]) -> dict[str, Message]:
        return {name: m for name, m in messages.items() if name not in others and m["model_id"] == recording.model.id}

    return ours(infos), ours(estimates), sorted(others)


def _live(names: list[str], estimates: dict[str, Message], status: dict[str, str]) -> set[str]:
    """The boards that are part of the fleet at the end of the recording.

    Being offline is not enough to be left out, because every board is when a fleet has been shut down.
    A board is dead if also most of the others no longer hold its term.
    """
    origins = {name: {term[0] for term in estimate["terms"]} for name, estimate in estimates.items()}
    offline = {name for name in names if status.get(name) == topics.OFFLINE.decode()}
    witnesses = (origins.keys() - offline) or origins.keys()

    def is_forgotten(name: str) -> bool:
        holds = [name in origins[other] for other in witnesses if other != name]
        return 2 * sum(holds) < len(holds)

    return {name for name in names if not (name in offline and is_forgotten(name))}


def _unchecked_board(info: Message, estimate: Message, live: bool) -> BoardCheck:
    return BoardCheck(
        runtime=info.get("runtime", "unknown"),
        status=estimate.get("status", "no estimate"),
        live=live,
        coef=estimate.get("coef"),
        stderr=estimate.get("stderr"),
        faulty_nodes=estimate.get("faulty_nodes", []),
    )


def _spans(estimate: Message) -> tuple[Span, ...]:
    """Terms that the board left out of its sum are included, so that the host judges those nodes for itself."""
    return tuple(sorted(Span(term[0], term[1], *term[3:6]) for term in estimate["terms"] if term[5]))


def _refit(recording: Recording, load: Any, spans: tuple[Span, ...], method: str) -> Refit:
    """The host's fit to the samples in `spans`. `load` gives the recording's samples as of some boots."""
    if not spans:
        raise CannotCheck("its estimate lists no terms")
    frame = _held(recording, load(tuple((span.node, span.boot) for span in spans)), spans)
    node = frame[recording.node_column].to_numpy()
    design = model_design(recording.model, frame, recording.time_column)
    try:
        result = fit(design.y, design.H, node, method, time=design.times, names=design.names, channels=design.channels)
    except InputError as error:
        raise CannotCheck(f"the host cannot fit its samples ({error})") from error
    if not np.isfinite([result.coef, result.stderr]).all():
        raise CannotCheck(f"the host finds no answer in the same samples ({result.status})")
    return Refit(result, design, frame, node)


def _held(recording: Recording, samples: pd.DataFrame, spans: tuple[Span, ...]) -> pd.DataFrame:
    """The rows that were in the windows. Their number must match, or they are not the samples that the board had."""
    model = recording.model
    # A node publishes a sample that says nothing about the model, but keeps it out of its window.
    samples = samples.dropna(subset=model.columns).dropna(subset=model.responses, how="all")
    times = samples[recording.time_column].to_numpy()
    by_node: dict[Any, Any] = samples.groupby(recording.node_column).indices
    held = []
    for span in spans:
        rows = by_node.get(span.node, np.zeros(0, int))
        rows = rows[(times[rows] >= span.first) & (times[rows] <= span.last)]
        if len(rows) != span.size:
            raise CannotCheck(_mismatch(recording, span, len(rows)))
        held.append(rows)
    return samples.iloc[np.concatenate(held)].reset_index(drop=True)


def _mismatch(recording: Recording, span: Span, found: int) -> str:
    if recording.infos().get(span.node, {}).get("publishes_samples") is False:
        return f"samples are missing, because node {span.node!r} does not publish them (publish_samples is off)"
    return (
        f"samples {'are missing' if found < span.size else 'do not match'}: node {span.node!r} held {span.size} from "
        f"{format_time(span.first)} to {format_time(span.last)}, and the recording has {found}"
    )


def _table_row(name: str, board: BoardCheck) -> dict[str, str]:
    if not board.counted:
        outcome = "faulty, not counted" if board.live else "gone, not counted"
    elif board.gap_se is None:
        outcome = board.status if board.coef is None else "not checked"
    else:
        outcome = "agrees" if board.gap_se <= AGREEMENT_SE else "DISAGREES"
    return {
        "board": name,
        "runtime": board.runtime,
        "gap (s.e.)": "-" if board.gap_se is None else f"{board.gap_se:.2f}",
        "names as faulty": ", ".join(board.faulty_nodes) or "-",
        "outcome": outcome,
    }
