"""A recording's samples as one table, with what each node made of its own."""

from typing import Any

import numpy as np
import pandas as pd

from gossipfit.recording.gaps import missing_before
from gossipfit.recording.reader import Recording
from gossipfit_core.gossip import topics


class _Rows:
    """Finds a node's rows by time, in samples that are in order of node and time."""

    def __init__(self, nodes: "pd.Series[Any]", times: np.ndarray) -> None:
        self.times = times
        groups: dict[Any, Any] = nodes.groupby(nodes).indices
        self.of_node = {node: slice(rows[0], rows[-1] + 1) for node, rows in groups.items()}

    def between(self, node: str, first: int, last: int) -> slice:
        rows = self.of_node.get(node, slice(0, 0))
        start, stop = rows.start + np.searchsorted(self.times[rows], [first, last + 1])
        return slice(start, stop)


def flagged_samples(recording: Recording) -> pd.DataFrame:
    """The samples, with `outlier`, `verdict` and `missing_before`. A flag that no board gave is left empty."""
    frame = recording.samples()
    rows = _Rows(frame[recording.node_column], frame[recording.time_column].to_numpy())
    infos = {info["node"]: info for info in recording.history(topics.INFO) if info["model_id"] == recording.model.id}
    missing = np.zeros(len(frame), int)
    for node, own in rows.of_node.items():
        missing[own] = missing_before(rows.times[own], infos.get(node, {}).get("block_s"))
    added = {"outlier": _outliers(recording, rows), "verdict": _verdicts(recording, rows), "missing_before": missing}
    for name, column in added.items():
        while name in frame:  # a sensor's column keeps its name
            name += "_"
        frame[name] = column
    if all(info.get("timed", True) for info in infos.values()):
        frame[recording.time_column] = pd.to_datetime(frame[recording.time_column], unit="s", utc=True)
    return frame


def _outliers(recording: Recording, rows: _Rows) -> Any:
    """The node's last word on each sample, since it judges one again for as long as the window holds it."""
    outlier, unjudged = np.zeros(len(rows.times), bool), np.ones(len(rows.times), bool)
    for flags in recording.flags():
        window = rows.between(flags["node"], flags["first"], flags["last"])
        outlier[window], unjudged[window] = np.isin(rows.times[window], flags["outliers"]), False
    return pd.arrays.BooleanArray(outlier, unjudged)


def _verdicts(recording: Recording, rows: _Rows) -> Any:
    """The node's first verdict on itself that covers each sample, so a later fault does not taint earlier ones."""
    verdicts = np.full(len(rows.times), None, object)
    for estimate in recording.block_estimates():
        node = estimate["node"]
        state = estimate.get("verdicts", {}).get(node, {}).get("state")
        for bulletin in estimate["terms"]:
            if bulletin[0] == node and isinstance(state, str):
                window = verdicts[rows.between(node, bulletin[3], bulletin[4])]
                window[pd.isna(window)] = state
    return pd.array(verdicts, dtype="string")
