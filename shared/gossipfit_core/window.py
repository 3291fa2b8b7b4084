"""A node's sliding window of samples."""

import math

from .arrays import FLOAT, Array, DType, np

LARGEST_READING = 1e15


class Window:
    """The latest samples, oldest first.

    A reading that is missing, not finite or past LARGEST_READING is stored as NaN.
    """

    def __init__(self, channels: int, coefs: int, capacity: int, dtype: DType = None) -> None:
        self.channels = channels
        self.coefs = coefs
        self.capacity = capacity
        self.times: list[int] = []
        self.changes = 0
        self._data = np.zeros(((coefs + 1) * channels, capacity), dtype=FLOAT if dtype is None else dtype)

    def add(self, time: int, y: list, H: list) -> None:
        """Append a sample: p readings and p rows of d regressors. A full window drops its oldest."""
        if self.times and time <= self.times[-1]:
            raise ValueError("samples must arrive in order of time")
        if len(y) != self.channels or [len(row) for row in H] != [self.coefs] * self.channels:
            raise ValueError("a sample needs %d readings, each with %d regressors" % (self.channels, self.coefs))
        values = [row[j] for j in range(self.coefs) for row in H]
        if all([_usable(x) for x in values]):
            values += [x if _usable(x) else math.nan for x in y]
        else:
            values = [0.0] * len(values) + [math.nan] * self.channels
        if len(self.times) == self.capacity:
            self._drop(1)
        self._data[:, len(self.times)] = np.array(values, dtype=self._data.dtype)
        self.times.append(time)
        self.changes += 1

    def forget_before(self, time: int) -> None:
        """Drop the samples older than ``time``."""
        if self.times and self.times[0] < time:
            self._drop(len([t for t in self.times if t < time]))

    def _drop(self, oldest: int) -> None:
        left = len(self.times) - oldest
        if left:
            self._data[:, :left] = self._data[:, oldest : oldest + left]
        del self.times[:oldest]
        self.changes += 1

    def table(self) -> Array:
        """The samples as ((d+1)·p, n), not to be written to. Row j·p + c is regressor j of channel c; y comes last."""
        return self._data if len(self.times) == self.capacity else self._data[:, : len(self.times)].copy()

    def arrays(self) -> "tuple[Array, Array]":
        """Copies of the two parts of ``table``: y (p, n) and H (d·p, n)."""
        split, size = self.coefs * self.channels, len(self.times)
        return self._data[split:, :size].copy(), self._data[:split, :size].copy()


def _usable(value: "float | None") -> bool:
    return value is not None and -LARGEST_READING < value < LARGEST_READING
