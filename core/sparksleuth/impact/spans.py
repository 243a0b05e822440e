"""Sets of moments, to be cut by one another."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sparksleuth.impact.intervals import merged
from sparksleuth.model.tasks import Ints


@dataclass(frozen=True, eq=False)
class Spans:
    """Disjoint half-open intervals, in order."""

    starts_ms: Ints
    ends_ms: Ints

    @classmethod
    def of(cls, windows_ms: Iterable[tuple[int, int]]) -> "Spans":
        starts, ends = np.array(list(windows_ms), np.int64).reshape(-1, 2).T
        return cls(*merged(starts[starts < ends], ends[starts < ends]))

    @property
    def lengths_ms(self) -> Ints:
        return self.ends_ms - self.starts_ms

    @property
    def total_ms(self) -> int:
        return int(self.lengths_ms.sum())

    def within(self, other: "Spans") -> "Spans":
        return self._cut(other, keeps_inside=True)

    def without(self, other: "Spans") -> "Spans":
        return self._cut(other, keeps_inside=False)

    def ms_in_each(self, windows_ms: Iterable[tuple[int, int]]) -> Ints:
        """How much of it lies in each of the windows, which may overlap."""
        bounds_ms = np.array(list(windows_ms), np.int64).reshape(-1, 2).T
        begun = self.starts_ms.searchsorted(bounds_ms)
        still_to_come_ms = (np.r_[0, self.ends_ms][begun] - bounds_ms).clip(0) * (begun > 0)
        by_start_ms, by_end_ms = np.r_[0, self.lengths_ms.cumsum()][begun] - still_to_come_ms
        inside_ms: Ints = (by_end_ms - by_start_ms).clip(0)
        return inside_ms

    def _cut(self, other: "Spans", *, keeps_inside: bool) -> "Spans":
        edges = np.sort(np.r_[self.starts_ms, self.ends_ms, other.starts_ms, other.ends_ms])
        starts, ends = edges[:-1], edges[1:]
        kept = (starts < ends) & self._holds(starts) & (other._holds(starts) == keeps_inside)
        return Spans(*merged(starts[kept], ends[kept]))

    def _holds(self, times_ms: Ints) -> NDArray[np.bool_]:
        begun = self.starts_ms.searchsorted(times_ms, side="right")
        return begun > self.ends_ms.searchsorted(times_ms, side="right")
