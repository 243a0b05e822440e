"""The bytes of one stored run: a checksum, then MessagePack that says whose chunks it holds."""

import logging
import sys
from pathlib import Path

import msgspec
import xxhash

from sparksleuth.model.run import Run
from sparksleuth.store.chunks import ChunkReader, ChunkWriter
from sparksleuth.store.columns import column_of
from sparksleuth.store.protocol import SourceKey

_CHECKSUM_BYTES = 16
_log = logging.getLogger(__name__)


class _Entry(msgspec.Struct, array_like=True):
    label: bytes
    chunks: list[bytes]


def code_digest(package: Path) -> bytes:
    """Of all the code that decides what a `Run` holds, so no format number can be forgotten."""
    digest = xxhash.xxh3_128(f"{msgspec.__version__} {sys.byteorder}".encode())
    files = [
        file
        for layer in ("model", "eventlog", "store")
        for file in sorted((package / layer).rglob("*.py"))
    ]
    for file in files:
        digest.update(file.read_bytes())
    if not files:  # A frozen build has its code inside the program.
        status = Path(sys.executable).stat()
        digest.update(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode())
    return digest.digest()


# Taken on import, since an upgrade may replace the files under a running process.
READER_DIGEST = code_digest(Path(__file__).parent.parent)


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
