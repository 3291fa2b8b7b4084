"""Load a log, select a time range, and make one sample per node and block: the first step of `fit` and `replay`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from gossipfit.errors import InputError
from gossipfit.files import FilePath
from gossipfit.formula import parse_formula
from gossipfit.logs.columns import check_columns, is_words, mask_codes, numbers, require_columns
from gossipfit.logs.count_columns import as_counters, block_sums, counters, live_seconds, weighted_means
from gossipfit.logs.options import ReadOptions
from gossipfit.logs.table import read_table
from gossipfit.logs.times import first_midnight, parse_time, parse_times, stray_times
from gossipfit.names import listed
from gossipfit.recording.reader import Recording
from gossipfit.recording.schema import is_database
from gossipfit.times import format_time, parse_duration
from gossipfit_core.blocks import block_start, robust_mean
from gossipfit_core.model import Model
from gossipfit_core.robust.resolution import resolution


@dataclass(frozen=True)
class Log:
    """A table ready to be fitted, and what was left out on the way."""

    frame: pd.DataFrame  # the time column is in Unix seconds, and the node column is text
    formula: str | Model  # the user's text, or a recording's compiled model
    node: str | None
    time: str | None
    sample: str | None = None
    block_s: int | None = None
    rows_outside: int = 0  # outside the time range
    rows_skipped: int = 0  # with no time or no node
    readings_dropped: int = 0  # glitches left out of block means
    skipped: dict[str, int] = field(default_factory=dict)  # other rows that the reader passed over, by reason
    positions: np.ndarray | None = None  # where each row of `frame` stood in the input; None for blocks
    unplaced: pd.DataFrame = field(default_factory=pd.DataFrame)  # rows with no time or node, indexed likewise
    accepted: list[tuple[str, int]] = field(default_factory=list)  # (node, time) of each `gossipfit accept`

    @property
    def origin(self) -> int:
        """Where `trend()` is zero: the UTC midnight before the first sample."""
        return 0 if self.time is None else first_midnight(self.frame[self.time].to_numpy(float))

    @property
    def responses(self) -> list[str]:
        """The names on the left of the formula."""
        if isinstance(self.formula, Model):
            return self.formula.responses
        return [factor.name for factor in parse_formula(self.formula).responses]

    @property
    def labels(self) -> np.ndarray | None:
        """The node of each row, or None if the log has no column of nodes."""
        return None if self.node is None else self.frame[self.node].to_numpy()


def load_log(
    paths: Sequence[FilePath],
    formula: str | None,
    *,
    node: str | None = None,
    time: str | None = None,
    start: str | None = None,
    end: str | None = None,
    every: str | None = None,
    missing: Collection[str] = (),
    sample: str | None = None,
    counts: bool = False,
    live: str | None = None,
    reading: ReadOptions | None = None,
) -> Log:
    """Read files or one recording, keep the times in [start, end), and average blocks of length `every`.

    A recording supplies its own node and time columns, and its model when `formula` is None. With `counts` the
    responses hold counts, made in the seconds of the column `live`. Counters are summed over a block.
    `reading` holds the reader's other options.
    """
    reading = reading or ReadOptions()
    reading = replace(reading, node=node, time=time or reading.time, missing=[*missing, *reading.missing])
    clock = ReadOptions(timezone=reading.timezone, day_first=reading.day_first)
    if live is not None and not counts:
        raise InputError("--live names the live time of counts, so it needs --counts")
    first = -np.inf if start is None else parse_time(start, "--from", clock)
    last = np.inf if end is None else parse_time(end, "--to", clock)
    block_s = None if every is None else parse_duration(every)
    if first >= last:
        raise InputError("--from must be earlier than --to, which is exclusive")
    if every is not None and sample is not None:
        raise InputError("--every cannot be used with --sample: a block would mix a sample's channels")
    if any(is_database(path) for path in paths):
        log = _from_recording(paths, formula, node, time, sample, reading)
    else:
        log = _from_files(paths, formula, sample, reading)
    if log.time is None and (start, end, every) != (None, None, None):
        raise InputError("--from, --to and --every need a column of times: name it with --time")
    log = _without_strays(_selected(_checked(log), first, last))
    if counts:
        log = _counted(log, live)
    return log if block_s is None else _in_blocks(log, block_s)


def _counted(log: Log, live: str | None) -> Log:
    if computed := [name for name in log.responses if name not in log.frame]:
        raise InputError(f"with --counts each response must be a column of counts, which {computed[0]!r} is not")
    return replace(log, frame=as_counters(log.frame, log.responses, live))


def _from_files(paths: Sequence[FilePath], formula: str | None, sample: str | None, reading: ReadOptions) -> Log:
    if formula is None:
        raise InputError('a CSV file needs --formula, such as --formula "temperature ~ daily(2)"')
    parsed = parse_formula(formula)
    labels = [name for factor in parsed.factors if factor.categorical for name in factor.columns]
    text = [*labels, *filter(None, [sample])]
    table = read_table(paths, replace(reading, text=text, wanted=parsed.columns, keep_untimed=True))
    return Log(table.frame, formula, table.node_column, table.time_column, sample, skipped=table.skipped)


def _from_recording(
    paths: Sequence[FilePath],
    formula: str | None,
    node: str | None,
    time: str | None,
    sample: str | None,
    reading: ReadOptions,
) -> Log:
    if len(paths) > 1:
        raise InputError("give one recording, with no other file")
    if sample is not None:
        raise InputError("--sample is for long CSV tables; a recording has one row for each sample")
    if reading.where or reading.channels or reading.node_columns:
        raise InputError("--where, --channels and --node-columns are for tables, not for a recording")
    recording = Recording(paths[0])
    frame = recording.samples()
    if frame.empty:
        raise InputError(f"{paths[0]} holds no samples. Nodes send them only when publish_samples is on.")
    for name in frame.columns.difference([recording.node_column, recording.time_column]):
        frame[name] = mask_codes(frame[name], reading.missing)
    model = recording.model if formula is None else formula
    return Log(
        frame, model, node or recording.node_column, time or recording.time_column, accepted=recording.accepted()
    )


def _checked(log: Log) -> Log:
    """The log with its times parsed, less the rows that have no time or node."""
    if log.node is not None and log.node == log.time:
        raise InputError("--node and --time name the same column")
    keys = [name for name in (log.node, log.time) if name is not None]
    require_columns(log.frame, keys)
    if isinstance(log.formula, str):
        check_columns(parse_formula(log.formula), log.frame, log.time)
    frame = log.frame.reset_index(drop=True)
    if log.time is not None:
        frame[log.time] = parse_times(frame[log.time])
    kept = frame.dropna(subset=keys)
    if kept.empty:
        raise InputError(f"no row has a value for {' and '.join(map(repr, keys))}")
    unplaced = frame.drop(kept.index)
    log = replace(log, positions=kept.index.to_numpy(), unplaced=unplaced, rows_skipped=len(unplaced))
    return replace(log, frame=kept.reset_index(drop=True))


def _selected(log: Log, first: float, last: float) -> Log:
    if log.time is None:
        return log
    times = log.frame[log.time]
    kept = log.frame[(times >= first) & (times < last)]
    if kept.empty:
        raise InputError(
            f"no row lies between --from and --to: the log runs from {format_time(times.min())} "
            f"to {format_time(times.max())}"
        )
    outside = (log.unplaced[log.time] < first) | (log.unplaced[log.time] >= last)
    positions = None if log.positions is None else log.positions[kept.index]
    log = replace(log, positions=positions, unplaced=log.unplaced[~outside])
    return replace(log, frame=kept.reset_index(drop=True), rows_outside=len(times) - len(kept))


def _without_strays(log: Log) -> Log:
    """The log less the rows that a wrong clock dated, which are named."""
    if log.time is None or log.positions is None:
        return log
    times = log.frame[log.time].to_numpy(float)
    if not (stray := stray_times(times)).any():
        return log
    rows, positions = log.frame.loc[stray].set_axis(log.positions[stray]), log.positions[~stray]
    whose = "" if log.node is None else f", from {listed(rows[log.node].unique().tolist(), 5)}"
    skipped = {**log.skipped, f"rows with a stray time (such as {format_time(times[stray][0])}{whose})": len(rows)}
    log = replace(log, unplaced=pd.concat([log.unplaced, rows]) if len(log.unplaced) else rows, skipped=skipped)
    return replace(log, frame=log.frame.loc[~stray].reset_index(drop=True), positions=positions)


def _in_blocks(log: Log, block_s: int) -> Log:
    """One row per node and block, made by the code that boards use. Only the formula's columns are kept."""
    frame = log.frame.copy()
    frame[log.time] = [block_start(int(time), block_s) for time in np.floor(frame[str(log.time)])]
    keys = [name for name in (log.time, log.node) if name is not None]
    grouped = frame.groupby(keys, sort=True)
    group = grouped.ngroup().to_numpy()
    order = np.argsort(group, kind="stable")
    edges = np.flatnonzero(np.diff(group[order])) + 1
    firsts = order[np.r_[0, edges]]
    blocks = frame.iloc[firsts][keys].reset_index(drop=True)
    nodes = np.zeros(len(frame)) if log.node is None else frame[log.node].to_numpy()
    dropped, summed = 0, counters(frame, log.responses)
    for name in summed:
        blocks = blocks.assign(**block_sums(frame, name, group))
    for name, is_label in _formula_columns(log).items():
        if name in blocks:
            continue
        if is_label:
            if grouped[name].nunique().max() > 1:
                raise InputError(f"the labels in column {name!r} change within a block, so --every cannot average it")
            blocks[name] = grouped[name].first().to_numpy()
        elif summed and name not in log.responses:
            live = sum(live_seconds(frame, counter) for counter in summed)
            # A block in which no counter was live keeps its regressors, for the channels that are not counts.
            live = np.where(np.bincount(group, live)[group] > 0, live, 1.0)
            blocks[name] = weighted_means(numbers(frame[name]), np.asarray(live), group)
        else:
            values = pd.Series(numbers(frame[name]))
            steps = (
                values.groupby(nodes)
                .transform(lambda own: resolution(own[np.isfinite(own)].to_numpy()))
                .to_numpy()[firsts]
            )
            parts = np.split(values.to_numpy()[order], edges)
            means = [robust_mean(part.tolist(), float(step)) for part, step in zip(parts, steps, strict=True)]
            blocks[name] = np.array([mean for mean, _ in means], dtype=float)
            dropped += sum(count for _, count in means)
    return replace(log, frame=blocks, positions=None, block_s=block_s, readings_dropped=dropped)


def _formula_columns(log: Log) -> dict[str, bool]:
    """Each column that the formula reads, and whether it holds labels, which cannot be averaged."""
    if isinstance(log.formula, Model):
        return dict.fromkeys([*log.formula.responses, *log.formula.columns], False)
    parsed = parse_formula(log.formula)
    labels = {
        name for factor in parsed.factors for name in factor.columns if factor.categorical or is_words(log.frame[name])
    }
    return {name: name in labels for name in parsed.columns}
