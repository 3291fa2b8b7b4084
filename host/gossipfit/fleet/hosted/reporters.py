"""Sensors that speak when they choose, as readings at any moment.

Silence means two things. From a sensor that reports on change, it means that nothing changed, so the value holds.
From one that reports by the clock it means nothing, so its value is carried along with those heard from since.
"""

import statistics
from collections import deque

import numpy as np

MEMORY = 32  # reports from which a sensor's habits are judged: a day of an hourly one
EARLY = 0.4  # of the long gap. Under a half, so that lost messages do not make the usual gap look early.
EARLY_CHANGES = 2  # that show a habit, since a restart makes one
GAPS = 2  # that show a period
USUAL_CHANGES = 5  # whose median is not that of one jump and its return
WITNESSES = 2  # one alone may be the sensor that is lying


def _common(one: float, other: float) -> float:
    """As much as two changes share: the smaller, or nothing if they are opposed."""
    return sorted((0.0, one, other))[1]


class Room:
    """The sensors of one quantity in a fleet. Each has a place in the arrays."""

    def __init__(self, size: int) -> None:
        self.readings = np.full(size, np.nan)  # the latest that each gave
        self.heard = np.full(size, -np.inf)  # when, of those that report by the clock; for ever, of those on change

    def moved(self, before: np.ndarray, since: float) -> float:
        """How far most have moved from `before`, of those whose word counts after the time `since`.

        One that is only known to speak when it moves would be a biased witness, so it counts when silent too.
        """
        moves = np.sort((self.readings - before)[self.heard > since])
        moves = moves[np.isfinite(moves)]
        if len(moves) < WITNESSES:
            return 0.0
        return float(np.clip(0.0, moves[(len(moves) - 1) // 2], moves[len(moves) // 2]))


class Reporter:
    """One sensor's reports. Times are Unix seconds."""

    def __init__(self, room: Room, place: int, max_age_s: float) -> None:
        self._room, self._place, self._max_age_s = room, place, max_age_s
        self.value: float | None = None
        self.time = self._changed = -np.inf
        self._others = room.readings.copy()  # at the last report
        self._lead = 0.0  # the change in that report which they had yet to show
        self._gaps: deque[float] = deque(maxlen=MEMORY)  # between reports
        self._changes: deque[tuple[float, float]] = deque(maxlen=MEMORY)  # (time since the change before, size)

    def report(self, time: float, value: float | None) -> None:
        """Take a reading, or None if the sensor has none."""
        lead = 0.0
        if value is not None and self.value is not None:
            # Beyond its reading so far, and beyond the others' whole move, so that one lead is not handed on for ever.
            change = value - self.value
            lead = _common(change - self._carried(), change - self._room.moved(self._others, self.time))
            self._gaps.append(time - self.time)
            if value != self.value:
                self._changes.append((time - self._changed, abs(value - self.value)))
        if value != self.value:
            self._changed = time
        self.time, self.value, self._others, self._lead = time, value, self._room.readings.copy(), lead
        self._room.readings[self._place] = np.nan if value is None else value
        self._tell_room(time)

    def read(self, now: float) -> float | None:
        """The sensor's reading now."""
        on_change, reading = self._tell_room(now), None
        if self.value is not None and now - self.time <= self._max_age_s:
            reading = self.value + (0.0 if on_change else self._carried())
        self._room.readings[self._place] = np.nan if reading is None else reading
        return reading

    def step(self, block_s: float) -> float:
        """If values are held from block to block, the usual change between two, which is as fine as they resolve."""
        if len(self._changes) < USUAL_CHANGES or statistics.median(gap for gap, _ in self._changes) <= block_s:
            return 0.0
        return statistics.median(size for _, size in self._changes)

    def _carried(self) -> float:
        """The others' move since its report, less any that it showed first, which would otherwise count twice."""
        moved = self._room.moved(self._others, self.time)
        return moved - _common(moved, self._lead)

    def _tell_room(self, now: float) -> bool:
        """Note how far this sensor is a witness, and return whether it has shown that it reports on change."""
        known = len(self._gaps) >= GAPS
        # The second longest, since one may be an outage.
        long_gap = max(sorted(self._gaps)[-2], now - self.time) if known else 0.0
        on_change = sum(gap < EARLY * long_gap for gap, _ in self._changes) >= EARLY_CHANGES
        self._room.heard[self._place] = np.inf if on_change else self.time if known else -np.inf
        return on_change
