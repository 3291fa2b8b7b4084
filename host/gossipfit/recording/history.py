"""A stretch of a recording, thinned to a fixed number of points, so that a week costs no more than an hour."""

import json
from bisect import bisect_left
from typing import Any

from gossipfit.recording.recent import Recent
from gossipfit_core.gossip import topics

POINTS = 500  # for each node; about what a chart has pixels for

# Hops along the index, from each sample to the first that is a step later.
_SAMPLES = """
WITH RECURSIVE hops (time) AS (
    SELECT min(time) FROM samples WHERE model_id = ?1 AND node = ?2 AND time >= ?3
    UNION ALL
    SELECT (SELECT min(time) FROM samples WHERE model_id = ?1 AND node = ?2 AND time >= hops.time + ?5)
    FROM hops WHERE time <= ?4)
SELECT time, (SELECT body FROM samples WHERE model_id = ?1 AND node = ?2 AND time = hops.time ORDER BY revision DESC)
FROM hops WHERE time <= ?4"""
_VALUE = """SELECT json_extract(body, '$.now_time', '$.now') FROM messages
WHERE kind = ? AND node = ? AND id >= ? AND id < ? ORDER BY id DESC LIMIT 1"""


class Past(Recent):
    """The past of the nodes that are in the fleet now."""

    def extent(self) -> tuple[int, int] | None:
        """The times of the first and the last sample. Those from before a node's clock was set do not count."""
        query = "SELECT {}(time) FROM samples WHERE model_id = ? AND node = ? AND time >= ?"
        for least in (10**8, 0):
            ends = [
                self._query(query.format(end), self.model.id, node, least)[0][0]
                for node in self.infos()
                for end in ("min", "max")
            ]
            if ends := [end for end in ends if end is not None]:
                return min(ends), max(ends)
        return None

    def readings(self, node: str, start: int, end: int) -> list[tuple[int, dict[str, Any]]]:
        """Some of a node's samples, as (time, values)."""
        rows = self._query(_SAMPLES, self.model.id, node, start, end, max((end - start) // POINTS, 1))
        return [(time, json.loads(body)["values"]) for time, body in rows]

    def values(self, start: int, end: int, block_s: int) -> dict[int, dict[str, Any]]:
        """Some of the fleet's values by their blocks' times, each from the first node by name that then gave one."""
        first, last = (self._first_after(time) for time in (start, end + 2 * block_s))
        edges = sorted({first + (last - first) * i // POINTS for i in range(POINTS + 1)})
        found, nodes = {}, sorted(self.infos())
        for low, high in zip(edges, edges[1:], strict=False):
            for node in nodes:
                rows = self._query(_VALUE, topics.ESTIMATE, node, low, high)
                time, now = json.loads(rows[0][0]) if rows else (None, None)
                if time is not None and now:
                    found[time] = now
                    break
        return {time: found[time] for time in sorted(found) if start <= time <= end}

    def _first_after(self, time: int) -> int:
        """The id of the first message that was received after a time. Ids grow with time."""
        count = self._query("SELECT coalesce(max(id), 0) FROM messages")[0][0]
        query = "SELECT received FROM messages WHERE id >= ? ORDER BY id LIMIT 1"
        return bisect_left(range(count + 1), time, key=lambda at: self._query(query, at)[0][0])
