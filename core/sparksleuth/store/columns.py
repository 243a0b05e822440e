"""Stores a list of model values column by column, as their type annotation directs.

A field added to the model is therefore stored without a change here. Columns are read by loops
that run in C, and values that the reader shared are shared again, so that a stored run takes no
more memory than a fresh one. Only the model's own types are ever built.
"""

import dataclasses
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, chain, repeat
from operator import attrgetter
from typing import Any, Protocol, get_args, get_origin, get_type_hints

import numpy as np
from msgspec import Struct

from sparksleuth.model.application import Job
from sparksleuth.model.packed_map import PackedMap
from sparksleuth.model.plans import Plan
from sparksleuth.model.query_columns import QueryColumns
from sparksleuth.model.stages import StageCode
from sparksleuth.store.chunks import ChunkReader, ChunkWriter

# A log can hold tens of thousands of these. Other structs are few, or hold no text, and stay whole.
_SPLIT_STRUCTS = (Job, StageCode)


class Column(Protocol):
    def write(self, values: Sequence[Any], writer: ChunkWriter) -> None: ...

    def read(self, reader: ChunkReader) -> Sequence[Any]: ...


@cache
def column_of(hint: Any) -> Column:  # noqa: ANN401
    arguments = get_args(hint)
    if get_origin(hint) is np.ndarray:
        return _Arrays()
    if hint == Sequence[int]:
        return _Numbers("q")
    if get_origin(hint) is PackedMap:
        return _PackedMaps(_Numbers("Q") if arguments[0] is int else _Tuples(_Shared(arguments[0])))
    if hint is QueryColumns:
        return _Queries()
    if hint in _SPLIT_STRUCTS or dataclasses.is_dataclass(hint):
        return _Records(hint)
    if get_origin(hint) is tuple and arguments[-1] is ...:
        return _Tuples(column_of(arguments[0]))
    return _Shared(hint) if _holds_text(hint) else _Plain(hint)


def _holds_text(hint: object) -> bool:
    if isinstance(hint, type) and issubclass(hint, Struct):
        return any(map(_holds_text, get_type_hints(hint).values()))
    return hint is str or any(map(_holds_text, get_args(hint)))


class _Plain:
    def __init__(self, hint: object) -> None:
        self._list_hint = list[hint]  # type: ignore[valid-type]

    def write(self, values: Sequence[Any], writer: ChunkWriter) -> None:
        writer.data(values)

    def read(self, reader: ChunkReader) -> Sequence[Any]:
        values: list[Any] = reader.data(self._list_hint)
        return values


class _Shared(_Plain):
    """Each distinct object once, and a code for each value."""

    def write(self, values: Sequence[Any], writer: ChunkWriter) -> None:
        identities = np.fromiter(map(id, values), np.uintp, len(values))
        distinct_identities = np.unique(identities)
        codes = distinct_identities.searchsorted(identities)
        places = np.empty(len(distinct_identities), np.intp)
        places[codes] = np.arange(len(values))
        writer.data([values[place] for place in places.tolist()])
        writer.array(codes)

    def read(self, reader: ChunkReader) -> Sequence[Any]:
        distinct = super().read(reader)
        values: list[Any] = np.fromiter(distinct, object, len(distinct))[reader.array()].tolist()
        return values


class _Arrays:
    def write(self, values: Sequence[Any], writer: ChunkWriter) -> None:
        writer.data(len(values))
        for each in values:
            writer.array(each)

    def read(self, reader: ChunkReader) -> Sequence[Any]:
        return [reader.array() for _ in range(reader.data(int))]


class _Numbers:
    """Short runs of whole numbers, which the reader keeps as arrays of this type."""

    def __init__(self, type_code: str) -> None:
        self._type_code = type_code

    def write(self, values: Sequence[Any], writer: ChunkWriter) -> None:
        writer.data(list(map(len, values)))
        writer.data(b"".join([array(self._type_code, each) for each in values]))

    def read(self, reader: ChunkReader) -> Sequence[Any]:
        lengths = reader.data(list[int])
        numbers = array(self._type_code, reader.data(bytes))
        return [each or () for each in _cut(numbers, lengths)]


class _PackedMaps:
    def __init__(self, ordered_values: Column) -> None:
        self._keys, self._values = _Numbers("q"), ordered_values

    def write(self, values: Sequence[Any], writer: ChunkWriter) -> None:
        self._keys.write([each.ascending_keys for each in values], writer)
        self._values.write([each.ordered_values for each in values], writer)

    def read(self, reader: ChunkReader) -> Sequence[Any]:
        return list(map(PackedMap, self._keys.read(reader), self._values.read(reader)))


class _Tuples:
    def __init__(self, items: Column) -> None:
        self._items = items

    def write(self, values: Sequence[Any], writer: ChunkWriter) -> None:
        writer.data(list(map(len, values)))
        self._items.write(list(chain.from_iterable(values)), writer)

    def read(self, reader: ChunkReader) -> Sequence[Any]:
        lengths = reader.data(list[int])
        return list(_cut(tuple(self._items.read(reader)), lengths))


class _Records:
    """Structs or dataclasses: a column for each field that their constructor takes."""

    def __init__(self, record_type: type, apart: Sequence[str] = ()) -> None:
        self._type = record_type
        self._columns = _field_columns(record_type, apart)

    def write(self, values: Sequence[Any], writer: ChunkWriter) -> None:
        for name, column in self._columns.items():
            column.write(list(map(attrgetter(name), values)), writer)

    def read(self, reader: ChunkReader) -> Sequence[Any]:
        return self._read(reader)

    def _read(self, reader: ChunkReader, **apart: Sequence[Any]) -> Sequence[Any]:
        fields = {name: column.read(reader) for name, column in self._columns.items()} | apart
        if issubclass(self._type, _SPLIT_STRUCTS):
            return list(map(self._type, *fields.values()))
        rows = zip(*fields.values(), strict=True)
        return [self._type(**row) for row in map(dict, map(zip, repeat(fields), rows))]


class _Queries(_Records):
    """A query that was never replanned has one object for both of its plans."""

    def __init__(self) -> None:
        super().__init__(QueryColumns, apart=("first_plan", "plan"))
        self._plans = _Records(Plan)

    def write(self, values: Sequence[Any], writer: ChunkWriter) -> None:
        (queries,) = values
        used = queries.first_plan + queries.plan
        plans: list[Plan] = [plan for plan in dict.fromkeys(used) if plan is not None]
        codes = {plan: code for code, plan in enumerate((None, *plans))}
        self._plans.write(plans, writer)
        writer.data([codes[plan] for plan in used])
        super().write(values, writer)

    def read(self, reader: ChunkReader) -> Sequence[Any]:
        plans = (None, *self._plans.read(reader))
        used = tuple([plans[code] for code in reader.data(list[int])])
        count = len(used) // 2
        return self._read(reader, first_plan=[used[:count]], plan=[used[count:]])


def _field_columns(record_type: type, apart: Sequence[str]) -> dict[str, Column]:
    hints = get_type_hints(record_type)
    if dataclasses.is_dataclass(record_type):
        hints = {f.name: hints[f.name] for f in dataclasses.fields(record_type) if f.init}
    return {name: column_of(hint) for name, hint in hints.items() if name not in apart}


def _cut(items: Sequence[Any], lengths: Iterable[int]) -> Iterator[Any]:
    edges = [0, *accumulate(lengths)]
    return map(items.__getitem__, map(slice, edges, edges[1:]))
