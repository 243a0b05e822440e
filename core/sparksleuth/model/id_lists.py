"""A column that holds several ids in each row, such as the stages of each query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from sparksleuth.model.tasks import Flags, Ints, Measure, Rows, read_only, rows_in


@dataclass(frozen=True, eq=False)
class IdLists:
    ids: Ints
    """Of all rows, one row after the other."""
    sizes: Ints

    def __post_init__(self) -> None:
        read_only(self.ids)
        read_only(self.sizes)

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "IdLists":
        sizes = np.fromiter(map(len, lists), np.int64, len(lists))
        return cls(np.fromiter(chain.from_iterable(lists), np.int64, sizes.sum()), sizes)

    @classmethod
    def cut_from(cls, ids: Ints, starts: Ints, sizes: Ints) -> "IdLists":
        shifts = np.repeat(starts - (sizes.cumsum() - sizes), sizes)
        return cls(ids[shifts + np.arange(len(shifts))], sizes)

    @classmethod
    def grouped(cls, ids: Ints, owners: Ints, wanted_owners: Ints) -> "IdLists":
        """A row for each wanted owner, with its ids in their order."""
        order = np.argsort(owners, kind="stable")
        ascending = owners[order]
        starts = ascending.searchsorted(wanted_owners)
        stops = ascending.searchsorted(wanted_owners, "right")
        return cls.cut_from(ids[order], starts, stops - starts)

    @property
    def rows(self) -> Rows:
        """One for each of `ids`."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def first(self, values: Ints, marks: Flags) -> Measure:
        """Takes an entry for each of `ids`, and gives each row's first marked value."""
        place = rows_in(self.rows[marks], np.arange(len(self.sizes)))
        return Measure.where(place.known, np.append(values[marks], 0)[place.values])

    def spans(self) -> Iterator[slice]:
        """Of each row in `ids`."""
        stops = self.sizes.cumsum()
        return map(slice, (stops - self.sizes).tolist(), stops.tolist())

    def tolist(self) -> list[tuple[int, ...]]:
        return list(map(tuple(self.ids.tolist()).__getitem__, self.spans()))
