"""Time intervals, with union, intersection and difference."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from msgspec import Struct

from sparksleuth.metrics.intervals import merged
from sparksleuth.model.tasks import Ints


def _bounds(windows_ms: Iterable[tuple[int, int]]) -> Ints:
    return np.fromiter(chain.from_iterable(windows_ms), np.int64).reshape(-1, 2).T


class Spans(Struct, frozen=True, eq=False):
    """Disjoint half-open intervals, in order."""

    starts_ms: Ints
    ends_ms: Ints

    @classmethod
    def of(cls, windows_ms: Iterable[tuple[int, int]]) -> "Spans":
        return cls.between(*_bounds(windows_ms))

    @classmethod
    def between(cls, starts: Ints, ends: Ints) -> "Spans":
        return cls(*merged(starts[starts < ends], ends[starts < ends]))

    @property
    def lengths_ms(self) -> Ints:
        return self.ends_ms - self.starts_ms

    @property
    def total_ms(self) -> int:
        return int(self.lengths_ms.sum())

    def within(self, other: "Spans") -> "Spans":
        # Neither overlaps itself, so where two are open at once, one is of each.
        starts = np.sort(np.concatenate((self.starts_ms, other.starts_ms)), kind="stable")[1:]
        ends = np.sort(np.concatenate((self.ends_ms, other.ends_ms)), kind="stable")[:-1]
        return Spans(starts[starts < ends], ends[starts < ends])

    def without(self, other: "Spans") -> "Spans":
        limits = np.iinfo(np.int64)
        rest = Spans(np.r_[limits.min, other.ends_ms], np.r_[other.starts_ms, limits.max])
        return self.within(rest)

    def joined(self, other: "Spans") -> "Spans":
        starts, ends = (
            np.concatenate((self.starts_ms, other.starts_ms)),
            np.concatenate((self.ends_ms, other.ends_ms)),
        )
        return Spans.between(starts, ends)

    def shifted(self, by_ms: int) -> "Spans":
        return Spans(self.starts_ms + by_ms, self.ends_ms + by_ms)

    def ms_before(self, times_ms: Ints) -> Ints:
        """How much of it has passed at each of the times."""
        if len(self.starts_ms) == 1:
            return np.clip(times_ms - self.starts_ms.item(0), 0, self.total_ms)
        begun = self.starts_ms.searchsorted(times_ms)
        still_to_come_ms = (np.r_[0, self.ends_ms][begun] - times_ms).clip(0) * (begun > 0)
        passed_ms: Ints = np.r_[0, self.lengths_ms.cumsum()][begun] - still_to_come_ms
        return passed_ms

    def ms_in_each(self, windows_ms: Iterable[tuple[int, int]]) -> Ints:
        """How much of it lies in each of the windows, which may overlap."""
        return self.ms_between(*_bounds(windows_ms))

    def ms_between(self, starts_ms: Ints, ends_ms: Ints) -> Ints:
        """The same for windows as columns."""
        inside_ms: Ints = (self.ms_before(ends_ms) - self.ms_before(starts_ms)).clip(0)
        return inside_ms
