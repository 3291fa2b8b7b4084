"""The live page's charts, for any stretch of the recording."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gossipfit.files import FilePath
from gossipfit.recording.history import Past
from gossipfit.recording.schema import reading
from gossipfit.views.pages.chart import Curve, Readings, chart
from gossipfit_core.gossip import topics
from gossipfit_core.model import finite, is_integer
from gossipfit_core.verdicts import NOT_JUDGED

SPANS = (3600, 86_400, 7 * 86_400)
FEWEST_BLOCKS = 12  # in the span that the page opens with


def history(path: FilePath, state: Mapping[str, Any], span: int | None, end: int | None) -> dict[str, Any]:
    """The charts of `span` seconds up to `end`, which by default is the last sample. `state` has the verdicts."""
    with reading(path) as database:
        past = Past(path, database)
        if not past.infos() or (extent := past.extent()) is None:
            return {"charts": [], "span": span or SPANS[0], "end": end, "first": None, "last": None}
        block_s = max([info["block_s"] for info in past.infos().values() if is_integer(info.get("block_s"))] + [1])
        span = span or next((span for span in SPANS if span >= FEWEST_BLOCKS * block_s), SPANS[-1])
        end = extent[1] if end is None else end
        labels, responses = sorted(past.infos()), past.model.responses
        start = max(end - span, extent[0])  # so that a young recording is not thinned as a whole span would be
        rows = [(k, *sample) for k, node in enumerate(labels) for sample in past.readings(node, start, end)]
        values, flags = past.values(end - span, end, min(block_s, span)), past.latest(topics.FLAGS)
    verdicts = {node["name"]: node["verdict"] for node in state.get("nodes", [])}
    states = [verdicts.get(label, NOT_JUDGED) for label in labels]
    node, times = (np.array([row[i] for row in rows], int) for i in (0, 1))
    flagged = {(label, time) for label, message in flags.items() for time in message["outliers"]}
    outlier, charts = np.array([(labels[k], time) in flagged for k, time, _ in rows], bool), []
    for name in responses:
        y, value = (
            np.array([finite(own.get(name)) for own in some], float)
            for some in ([row[2] for row in rows], values.values())
        )
        curves = [Curve("value", np.array(list(values), float), value)] if np.isfinite(value).any() else []
        readings = Readings(times.astype(float), y, node, outlier, labels, states)
        charts.append(chart(name, state.get("units", {}).get(name), readings, curves, None, len(responses)))
    return {"charts": charts, "span": span, "end": end, "first": extent[0], "last": extent[1]}
