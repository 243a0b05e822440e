"""Compressed chunks of data and arrays, read back in the order they were written."""

from collections.abc import Iterable
from functools import cache
from types import MappingProxyType
from typing import Any

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from sparksleuth.model.tasks import read_only


class _ArrayHead(msgspec.Struct, array_like=True):
    dtype: str
    length: int
    stored_dtype: str | None
    """The narrowest that holds its values. `None` if they are all 0, and so not stored."""


class ChunkWriter:
    def __init__(self) -> None:
        self.chunks: list[bytes] = []
        self._compress = zstandard.ZstdCompressor(level=1).compress
        self._encode = msgspec.msgpack.Encoder(enc_hook=_as_builtin).encode

    def data(self, value: object) -> None:
        self.chunks.append(self._compress(self._encode(value)))

    def array(self, array: NDArray[Any]) -> None:
        if array.ndim != 1 or array.dtype.kind not in "biuf":
            raise TypeError(f"cannot store an array of {array.dtype} in the shape {array.shape}")
        stored = array.astype(_narrowest(array), order="C", copy=False) if array.any() else None
        self.data(
            _ArrayHead(array.dtype.str, len(array), None if stored is None else stored.dtype.str)
        )
        if stored is not None:
            self.chunks.append(self._compress(stored.data))


class ChunkReader:
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = map(zstandard.ZstdDecompressor().decompress, chunks)

    def data(self, hint: object) -> Any:  # noqa: ANN401
        """Checked against the type as it is decoded."""
        return _decoder(hint).decode(next(self._chunks))

    def array(self) -> NDArray[Any]:
        head: _ArrayHead = self.data(_ArrayHead)
        if head.stored_dtype is None:
            return read_only(np.zeros(head.length, head.dtype))
        stored = np.frombuffer(next(self._chunks), head.stored_dtype, head.length)
        return read_only(stored.astype(head.dtype, copy=False))


@cache
def _decoder(hint: object) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(hint)


def _narrowest(array: NDArray[Any]) -> np.dtype[Any]:
    if array.dtype.kind != "i":
        return array.dtype
    least, most = int(array.min()), int(array.max())
    fitting = (
        limits.dtype
        for limits in (np.iinfo(np.int8), np.iinfo(np.int16), np.iinfo(np.int32))
        if limits.min <= least and most <= limits.max
    )
    return next(fitting, array.dtype)


def _as_builtin(value: object) -> object:
    if isinstance(value, MappingProxyType):
        return value.copy()
    raise TypeError(f"cannot store a {type(value).__name__}")
