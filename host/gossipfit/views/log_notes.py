"""What a log's rows leave in doubt, though they could be read."""

from collections import defaultdict

import numpy as np

from gossipfit.logs.held import time_means
from gossipfit.logs.home_assistant import CHANGED
from gossipfit.logs.log import Log
from gossipfit.names import listed

MOST = 5


def cautions(log: Log) -> list[str]:
    """A sentence for each."""
    return [*_spellings(log)[:MOST], *_changes(log)]


def _spellings(log: Log) -> list[str]:
    alike = defaultdict(list)
    for name in [] if log.node is None else log.frame[log.node].unique():
        alike[str(name).casefold()].append(name)
    return [
        f"The names {listed(names)} differ only in case, and count as {len(names)} nodes. "
        "If they are one, spell them alike."
        for names in alike.values()
        if len(names) > 1
    ]


def _changes(log: Log) -> list[str]:
    """Rows that come with each change crowd where readings move, so their mean is not the mean over time."""
    if log.time != CHANGED or log.block_s is not None:
        return []
    frame = log.frame.sort_values(CHANGED, kind="stable")
    edges, said = frame[CHANGED].to_numpy()[[0, -1]], []
    for name in (name for name in log.responses if name in frame and edges[0] < edges[1]):
        # With entities as columns, an empty cell is another entity's change.
        nodes = (
            [frame.dropna(subset=name)]
            if log.node is None
            else [rows for _, rows in frame.groupby(log.node, observed=True)]
        )
        means = np.concatenate([time_means(rows[CHANGED].to_numpy(), rows[name], edges) for rows in nodes])
        if np.isfinite(means).any():
            said.append(f" Over time, the mean of {name} is {np.nanmean(means):.4g}.")
    return [
        "This log has a row only when a state changes, so a fit of its rows favours the times of change."
        f"{''.join(said)} Give --every, as in --every 10min, to hold each state until the next."
    ]
