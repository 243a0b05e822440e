"""The bytes of one stored run: a checksum, then MessagePack that says whose chunks it holds."""

import logging

import msgspec
import xxhash

from sparksleuth.model.run import Run
from sparksleuth.store.chunks import ChunkReader, ChunkWriter
from sparksleuth.store.code_digest import PACKAGE, code_digest
from sparksleuth.store.columns import column_of
from sparksleuth.store.protocol import SourceKey

_CHECKSUM_BYTES = 16
_log = logging.getLogger(__name__)


class _Entry(msgspec.Struct, array_like=True):
    label: bytes
    chunks: list[bytes]


# Taken on import, since an upgrade may replace the files under a running process.
READER_DIGEST = code_digest(PACKAGE)


def encode_entry(run: Run, key: SourceKey) -> bytes:
    writer = ChunkWriter()
    column_of(Run).write([run], writer)
    body = msgspec.msgpack.encode(_Entry(_label(key), writer.chunks))
    return xxhash.xxh3_128_digest(body) + body


def decode_entry(stored: bytes, key: SourceKey) -> Run | None:
    """`None` if it is damaged, of another state of the source, or from other code."""
    body = memoryview(stored)[_CHECKSUM_BYTES:]
    if xxhash.xxh3_128_digest(body) != stored[:_CHECKSUM_BYTES]:
        return None
    try:
        entry = msgspec.msgpack.decode(body, type=_Entry)
        if entry.label != _label(key):
            return None
        run: Run = column_of(Run).read(ChunkReader(entry.chunks))[0]
    except Exception:  # Whatever is wrong with it, the log can be parsed again.
        _log.info("A stored run cannot be read", exc_info=True)
        return None
    return run


def _label(key: SourceKey) -> bytes:
    """A hash, because a server's address may hold a password."""
    return READER_DIGEST + xxhash.xxh3_128_digest(ascii((key.source, key.state)).encode())
