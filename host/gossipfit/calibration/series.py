"""One instrument's readings in time, and how two of them are brought to the same moments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

MIN_READINGS = 12
LARGEST = 1e15  # beyond this a value is missing, as in `fit`


@dataclass(frozen=True, eq=False)
class Series:
    """Finite values at strictly increasing Unix times."""

    times: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, times: np.ndarray, values: np.ndarray) -> "Series":
        """From rows in any order. Missing ones are dropped, and those that share a time give their median."""
        known = np.isfinite(times) & (abs(values) <= LARGEST)
        merged = pd.Series(values[known]).groupby(times[known]).median()
        return cls(merged.index.to_numpy(float), merged.to_numpy(float))

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def interval(self) -> float:
        """The usual time between readings."""
        return float(np.median(np.diff(self.times)))

    @cached_property
    def longest_step(self) -> float:
        """Readings further apart than this have a gap between them. Logs that record only changes are uneven."""
        return max(3.5 * self.interval, 2 * float(np.quantile(np.diff(self.times), 0.9)))

    def at(self, times: np.ndarray) -> np.ndarray:
        """The values interpolated to `times`: NaN outside the log and inside its gaps."""
        after = np.searchsorted(self.times, times).clip(1, len(self) - 1)
        bridged = self.times[after] - self.times[after - 1] <= self.longest_step
        values = np.interp(times, self.times, self.values, left=np.nan, right=np.nan)
        return np.where(bridged | np.isin(times, self.times), values, np.nan)

    def without_spikes(self) -> "Series":
        """The series less the readings that stand far out from their neighbours. Steps and ramps stay."""
        departure = abs(self.values - median_filter(self.values, size=7, mode="mirror"))
        kept = departure <= max(6 * noise(self.values), 4 * scatter(np.diff(self.values)), 0.2 * extent(self.values))
        return Series(self.times[kept], self.values[kept])


def paired(sensor: Series, reference: Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times, readings and true values, at the times of the sparser log so that no detail is invented."""
    times = reference.times if reference.interval > 1.5 * sensor.interval else sensor.times
    reading, truth = sensor.at(times), reference.at(times)
    both = np.isfinite(reading + truth)
    return times[both], reading[both], truth[both]


def scatter(values: np.ndarray) -> float:
    """A standard deviation that ignores outliers."""
    return 1.4826 * float(np.median(abs(values - np.median(values))))


def noise(values: np.ndarray) -> float:
    """The standard deviation of white noise on a smooth signal, from third differences."""
    return scatter(np.diff(values, 3)) / 20**0.5


def extent(values: np.ndarray) -> float:
    """The width of the middle 90% of the values."""
    return float(np.ptp(np.quantile(values, [0.05, 0.95])))


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's r, or 0 if either does not vary."""
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) > 0 and np.ptp(b) > 0 else 0.0


def row_medians(columns: list[np.ndarray]) -> np.ndarray:
    """The median of what is known at each position, and NaN where nothing is."""
    return pd.DataFrame(np.column_stack(columns)).median(axis=1).to_numpy()
