"""Turn a formula and a table into y and H for the host, or into the compiled model that boards run.

A formula can run Python, so only `design` evaluates one, and only on text that the user gave it.
`model_design` serves recordings and messages, and is plain arithmetic.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import types as formulaic_types

from gossipfit.errors import InputError
from gossipfit.formula import MAX_TERMS, Factor, ParsedFormula, first_line, parse_formula, term_name
from gossipfit.logs.columns import check_columns, is_words, numbers, require_columns
from gossipfit.logs.times import first_midnight, parse_times
from gossipfit.times import DAY
from gossipfit_core.model import Model
from gossipfit_core.model_reader import read_model

MAX_DESIGN_CELLS = 250_000_000  # 2 GB of float64


@dataclass(frozen=True)
class Design:
    """Q samples of p channels, with d coefficients.

    Each response has its own coefficients, response-major. In a long table (`shared`) there is one
    response, and the p rows of a sample share its coefficients.
    """

    y: np.ndarray  # (Q, p), NaN where missing
    H: np.ndarray  # (Q, p, d)
    responses: list[str]
    term_names: list[str]
    rows: np.ndarray  # (Q,) each sample's position in the frame; in a long table, that of its first row
    times: np.ndarray | None  # (Q,) Unix seconds
    rows_used: int  # rows of the frame that gave a reading
    regressors: Callable[[pd.DataFrame], np.ndarray] = field(repr=False)  # frame -> (rows, terms)
    shared: bool = False

    @property
    def names(self) -> list[str]:
        """A label for each of the d coefficients."""
        if len(self.responses) == 1:
            return self.term_names
        return [f"{response}: {term}" for response in self.responses for term in self.term_names]

    @property
    def channels(self) -> list[str]:
        """A label for each of the p channels."""
        return [f"{self.responses[0]}[{i + 1}]" for i in range(self.y.shape[1])] if self.shared else self.responses

    def named(self, vector: Any) -> dict[str, dict[str, float | None]]:
        """A vector of d numbers as {response: {term: value}}, with None for a value that is not finite."""
        table = np.asarray(vector, dtype=float).reshape(len(self.responses), -1)
        return {
            response: {term: float(x) if np.isfinite(x) else None for term, x in zip(self.term_names, row, strict=True)}
            for response, row in zip(self.responses, table, strict=True)
        }

    def part(self, chosen: np.ndarray) -> "Design":
        """The design of some of the samples."""
        y, times = self.y[chosen], None if self.times is None else self.times[chosen]
        rows_used = int(np.isfinite(y).sum()) if self.shared else len(y)
        return replace(self, y=y, H=self.H[chosen], rows=self.rows[chosen], times=times, rows_used=rows_used)

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        """H for each row of another table, (rows, responses, d), so that `H @ coef` predicts the responses."""
        return _per_response(self.regressors(frame), len(self.responses))


def design(
    formula: str,
    frame: pd.DataFrame,
    time: str | None = None,
    sample: str | None = None,
    *,
    node: str | None = None,
    origin: int | None = None,
    utc_offset: int = 0,
) -> Design:
    """Evaluate a formula on a table, leaving out rows that lack a regressor, a time, a label or every response.

    `sample` names the column whose equal values, within one `node`, form a vector sample.
    `trend()` counts days from `origin`, by default the UTC midnight before the first time.
    """
    parsed = parse_formula(formula)
    keys = [name for name in (node, sample) if name is not None]
    check_columns(parsed, frame, time, keys)
    frame = frame.reset_index(drop=True)
    times = None if time is None else parse_times(frame[time])
    if origin is None:
        origin = 0 if times is None else first_midnight(times)
    evaluate = _Regressors(parsed, time, origin, utc_offset)
    regressors = evaluate(frame)
    y = np.column_stack([_response(factor, frame) for factor in parsed.responses])
    responses = [factor.name for factor in parsed.responses]
    labelled = frame[keys].notna().all(axis=1).to_numpy()
    if sample is None:
        return _wide(y, regressors, times, labelled, responses, evaluate.names, evaluate)
    if len(responses) > 1:
        raise InputError("a long table (--sample) takes one response, whose rows are the channels")
    cells = _sample_rows(frame[keys], labelled)
    return _long(_wide(y, regressors, times, labelled, responses, evaluate.names, evaluate), cells)


def compile_formula(formula: str, origin: int = 0, utc_offset: int = 0) -> Model:
    """The formula as plain data for boards. A term that boards cannot compute is refused by name."""
    parsed = parse_formula(formula)
    plain = {
        "responses": [factor.plain()[1] for factor in parsed.responses],
        "terms": [{"name": term_name(term), "factors": [factor.plain() for factor in term]} for term in parsed.terms],
        "utc_offset": utc_offset,
        "origin": origin,
    }
    try:
        return read_model(plain)
    except ValueError as error:
        raise InputError(f"boards cannot run this formula: {error}") from error


def model_design(model: Model, frame: pd.DataFrame, time_column: str | None = "time") -> Design:
    """The design that boards build from a compiled model, for a whole table at once. No text is evaluated."""
    if model.timed and time_column is None:
        raise InputError("daily() and trend() need a column of times: name it with --time")
    require_columns(frame, [*model.responses, *model.columns, *([] if time_column is None else [time_column])])
    y = np.column_stack([numbers(frame[name]) for name in model.responses])
    times = None if time_column is None else parse_times(frame[time_column])
    evaluate = partial(_model_regressors, model, time_column)
    return _wide(y, evaluate(frame), times, np.ones(len(frame), bool), model.responses, model.term_names, evaluate)


class _Regressors:
    """The right side of a formula, as a function of a table.

    The first call fixes the levels of categories and the state of transforms such as `center`, so
    that later calls predict on the same footing.
    """

    def __init__(self, parsed: ParsedFormula, time: str | None, origin: int, utc_offset: int) -> None:
        self._factors = parsed.factors
        self._time, self._origin, self._utc_offset = time, origin, utc_offset
        self._spec: Any = _formulaic(parsed.terms)
        self.names: list[str] = []

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, terms), with NaN in a row that lacks a value."""
        inputs = self._inputs(frame.reset_index(drop=True))
        complete = inputs.notna().all(axis=1).to_numpy()
        if not complete.any():
            raise InputError("no row has a value in every column that the formula's terms need")
        matrix = _evaluate(self._spec, inputs[complete].reset_index(drop=True))
        self._spec, self.names = matrix.model_spec, list(matrix.model_spec.column_names)
        values = np.full((len(frame), len(self.names)), np.nan)
        values[complete] = np.asarray(matrix, dtype=float)
        return values

    def _inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        inputs = _variables(self._factors, frame)
        timed = [factor for factor in self._factors if factor.timed]
        if timed and self._time is not None:
            require_columns(frame, [self._time])
            times = parse_times(frame[self._time])
            inputs.update({f.name: _time_factor(f.plain(), times, self._origin, self._utc_offset) for f in timed})
        return pd.DataFrame(inputs, index=frame.index)


def _formulaic(terms: Sequence[Sequence[Factor]]) -> SimpleFormula:
    """Terms in formulaic's types and in the given order. Factors of time are looked up as ready-made columns."""

    def convert(factor: Factor) -> formulaic_types.Factor:
        method = factor.kind if factor.kind in ("python", "literal") else "lookup"
        return formulaic_types.Factor(factor.name, eval_method=method)

    products = [formulaic_types.Term(map(convert, term or [Factor("literal", "1")])) for term in terms]
    return SimpleFormula(products, _ordering="none")


def _evaluate(spec: Any, inputs: pd.DataFrame) -> Any:
    """formulaic's matrix, with every row kept: a value such as log(0) marks its row as missing later."""
    try:
        with np.errstate(all="ignore"):
            return spec.get_model_matrix(inputs, context={}, output="numpy", na_action="ignore")
    except (FormulaicError, TypeError, ValueError) as error:
        raise InputError(f"cannot evaluate the formula: {first_line(error)}") from error


def _variables(factors: Sequence[Factor], frame: pd.DataFrame) -> dict[str, Any]:
    """The columns that factors read, each as numbers or as labels."""
    names = [name for factor in factors for name in factor.columns]
    require_columns(frame, names)
    labels = {name for factor in factors if factor.categorical for name in factor.columns}
    return {name: _variable(frame[name], name in labels) for name in names}


def _variable(column: pd.Series, as_labels: bool) -> Any:
    """A regressor column as numbers, unless it is plainly labels or the user said so."""
    if not (as_labels or column.dtype == "category" or is_words(column)):
        try:
            return numbers(column)
        except InputError as error:
            raise InputError(f"{error} If the column holds labels, write C({column.name}).") from error
    if (levels := column.nunique()) > MAX_TERMS:
        raise InputError(f"column {column.name!r} has {levels} different labels; the limit is {MAX_TERMS}")
    return column.astype(object) if column.dtype.kind == "O" and column.dtype != "category" else column


def _response(factor: Factor, frame: pd.DataFrame) -> np.ndarray:
    if factor.kind == "column":
        return numbers(frame[factor.name])
    inputs = pd.DataFrame({name: numbers(frame[name]) for name in factor.columns})
    values = np.asarray(_evaluate(_formulaic([[factor]]), inputs), dtype=float)
    if values.shape[1] != 1:
        raise InputError(f"the response {factor.name!r} must give one number for each row")
    return np.where(np.isfinite(values[:, 0]), values[:, 0], np.nan)


def _time_factor(factor: list[Any], times: np.ndarray, origin: int, utc_offset: int) -> np.ndarray:
    """`Model.row`'s factors of time, for a whole column."""
    if factor[0] == "trend":
        return (times - origin) / DAY
    angle = 2 * np.pi * factor[1] * ((times + utc_offset) % DAY / DAY)
    return np.cos(angle) if factor[0] == "cos" else np.sin(angle)


def _model_regressors(model: Model, time_column: str | None, frame: pd.DataFrame) -> np.ndarray:
    plain: dict[str, Any] = model.plain
    require_columns(frame, model.columns)
    times = parse_times(frame[time_column]) if model.timed and time_column is not None else np.zeros(len(frame))
    values = np.ones((len(frame), len(model.term_names)))
    for position, term in enumerate(plain["terms"]):
        for factor in term["factors"]:
            if factor[0] == "column":
                values[:, position] *= numbers(frame[factor[1]])
            else:
                values[:, position] *= _time_factor(factor, times, plain["origin"], plain["utc_offset"])
    return values


def _per_response(regressors: np.ndarray, responses: int) -> np.ndarray:
    """(rows, terms) as block-diagonal H, (rows, responses, responses * terms)."""
    rows, terms = regressors.shape
    if (cells := rows * responses * responses * terms) > MAX_DESIGN_CELLS:
        raise InputError(
            f"the design would hold {cells:,} numbers; the limit is {MAX_DESIGN_CELLS:,}. "
            "Use --every, a shorter time range, or fewer responses or terms."
        )
    blocks = np.zeros((rows, responses, responses, terms))
    blocks[:, range(responses), range(responses)] = regressors[:, None]
    return blocks.reshape(rows, responses, responses * terms)


def _wide(
    y: np.ndarray,
    regressors: np.ndarray,
    times: np.ndarray | None,
    usable: np.ndarray,
    responses: list[str],
    term_names: list[str],
    evaluate: Callable[[pd.DataFrame], np.ndarray],
) -> Design:
    """One sample for each row that has all its regressors and at least one response."""
    usable = usable & np.isfinite(regressors).all(axis=1) & np.isfinite(y).any(axis=1)
    rows = np.flatnonzero(usable if times is None else usable & np.isfinite(times))
    if not rows.size:
        raise InputError("no row has both a response and every value that the formula needs")
    H = _per_response(regressors[rows], len(responses))
    return Design(y[rows], H, responses, term_names, rows, None if times is None else times[rows], len(rows), evaluate)


def _sample_rows(keys: pd.DataFrame, labelled: np.ndarray) -> np.ndarray:
    """(samples, p) positions of the rows that form each sample, in the table's order."""
    rows = np.flatnonzero(labelled)
    keys = keys.loc[labelled, ~keys.columns.duplicated()]
    group = keys.groupby(list(keys.columns), sort=False, observed=True).ngroup().to_numpy()
    sizes = np.bincount(group, minlength=1)
    if sizes.min() != sizes.max():
        short = keys.iloc[int(np.argmax(group == sizes.argmin())), -1]
        raise InputError(
            f"sample {str(short)!r} has {sizes.min()} row(s) and another has {sizes.max()}, so its channels cannot be "
            "told apart. Give every sample one row for each channel, with an empty response where it is missing."
        )
    return rows[np.argsort(group, kind="stable")].reshape(len(sizes), sizes[0])


def _long(single: Design, cells: np.ndarray) -> Design:
    """Gather one-channel samples into vectors. A row that was left out becomes a missing channel."""
    position = pd.Index(single.rows).get_indexer(pd.Index(cells.ravel())).reshape(cells.shape)
    kept = (position >= 0).any(axis=1)
    position, present = position[kept], position[kept] >= 0
    return replace(
        single,
        y=np.where(present, single.y[position, 0], np.nan),
        H=np.where(present[:, :, None], single.H[position, 0], 0.0),
        rows=cells[kept, 0],
        times=None if single.times is None else np.where(present, single.times[position], np.inf).min(axis=1),
        shared=True,
    )
