"""A read-only mapping in a fifth of a dict's memory: a streaming log needs tens of thousands."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

_Value = TypeVar("_Value")


class PackedMap(Mapping[int, _Value]):
    __slots__ = ("ascending_keys", "ordered_values")

    def __init__(self, ascending_keys: Sequence[int], ordered_values: Sequence[_Value]) -> None:
        self.ascending_keys = ascending_keys
        self.ordered_values = ordered_values

    def __getitem__(self, key: int) -> _Value:
        place = bisect_left(self.ascending_keys, key)
        if place == len(self.ascending_keys) or self.ascending_keys[place] != key:
            raise KeyError(key)
        return self.ordered_values[place]

    def found(self, keys: Iterable[int]) -> list[_Value]:
        """The values of those keys that it has. Quicker than `get`, which raises inside."""
        own_keys, count = self.ascending_keys, len(self.ascending_keys)
        return [
            self.ordered_values[place]
            for key in keys
            if (place := bisect_left(own_keys, key)) < count and own_keys[place] == key
        ]

    def __iter__(self) -> Iterator[int]:
        return iter(self.ascending_keys)

    def __len__(self) -> int:
        return len(self.ascending_keys)

    def unpacked(self) -> dict[int, _Value]:
        """A copy, for changes or for many look-ups."""
        return dict(zip(self.ascending_keys, self.ordered_values, strict=True))
