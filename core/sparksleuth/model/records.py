"""Builds many records at once."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec import Struct

_Record = TypeVar("_Record", bound=Struct)


def from_columns(
    record_type: type[_Record], table: object, **given: Iterable[object]
) -> tuple[_Record, ...]:
    """Each field is given, or is the table's column of that name: a tuple, or what has `tolist`.

    It is several times quicker than naming the fields for each row.
    """

    def column(name: str) -> Iterable[object]:
        own = getattr(table, name)
        values: Iterable[object] = own if isinstance(own, tuple) else own.tolist()
        return values

    columns = (
        given[name] if name in given else column(name) for name in record_type.__struct_fields__
    )
    return tuple(map(record_type, *columns))
