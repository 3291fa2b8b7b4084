"""The rows of a log with what a timeline made of them, for `fit --window --rows`."""

import pandas as pd

from gossipfit.logs.log import Log
from gossipfit.regression.design import Design
from gossipfit.regression.timeline import Timeline
from gossipfit.views.fit_rows import flag_columns
from gossipfit_core.verdicts import NOT_JUDGED


def timeline_columns(log: Log, design: Design, timeline: Timeline) -> pd.DataFrame:
    """As `fit_columns`, with each row judged by its own window."""
    windows = timeline.windows
    columns = flag_columns(
        log, design, [(w.design, w.result) for w in windows if w.design and w.result], timeline.fleet_value
    )
    if log.node is not None:
        states = {(i, name): own.state for i, window in enumerate(windows) for name, own in window.verdicts.items()}
        position = ((log.frame[str(log.time)] - windows[0].start) // timeline.length).astype(int)
        keys = zip(position, log.frame[log.node].astype(str), strict=True)
        columns.insert(2, "verdict", [states.get(key, NOT_JUDGED) for key in keys])
    return columns
