"""Joins the rows of many chunks, each of which numbers its own lines and texts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sparksleuth.model.tasks import Ints


class ChunkTables:
    """NumPy is slow on a chunk's few rows, so they wait here and are renumbered together."""

    def __init__(self, fields: Sequence[str]) -> None:
        self._fields = fields
        self._clear()

    def __len__(self) -> int:
        return len(self._numbers) // (8 * len(self._fields))

    def add(self, numbers: bytes, earlier_lines: int, **codes: Iterable[int]) -> None:
        """`numbers` has a 64-bit integer for each row and field, one of which is `line`.

        For a field that indexes a list of the chunk, `codes` has what each index is to become.
        """
        self._numbers += numbers
        self._ends.append(len(self))
        self._offsets["line"].append(earlier_lines)
        for field, own in codes.items():
            self._offsets[field].append(len(self._codes))
            self._codes += own

    def take(self) -> Mapping[str, Ints]:
        """A column for each field. No row is left waiting."""
        table = np.frombuffer(self._numbers, np.int64).reshape(-1, len(self._fields)).T.copy()
        columns = dict(zip(self._fields, table, strict=True))
        sizes, codes = np.diff(self._ends), np.array(self._codes, np.int64)
        for field, offsets in self._offsets.items():
            column = columns[field]
            column += np.repeat(offsets, sizes)
            if field != "line":
                column[:] = codes[column]
        self._clear()
        return columns

    def _clear(self) -> None:
        self._numbers = bytearray()
        self._ends = [0]
        self._offsets = defaultdict[str, list[int]](list)
        self._codes: list[int] = []
