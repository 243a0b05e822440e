"""Messages from one process to another through a ring of shared memory.

The pipe carries only where each lies, and a receipt once it has been used. A pipe's own buffer is
too small for the writer to get ahead of the reader.
"""

import ctypes
import struct
from collections import deque
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import RawArray
from typing import TypeAlias

Memory: TypeAlias = "ctypes.Array[ctypes.c_char]"

_RING_BYTES = 8 << 20
# More places and receipts could fill the pipe both ways, and each side would wait for the other.
_MOST_UNREAD = 128
_UNREAD_WHEN_BEHIND = 8
_NOTICE = struct.Struct("qq")
_IN_PIPE = -1  # The place of a message that is larger than the ring.
_END = b"."
_PATIENCE_S = 0.05


def new_memory() -> Memory:
    return RawArray(ctypes.c_char, _RING_BYTES)


class RingWriter:
    def __init__(self, connection: Connection, memory: Memory) -> None:
        self._connection = connection
        self._ring = memoryview(memory).cast("B")
        self._end = 0
        """Like the starts below, counted through all laps."""
        self._unread_starts: deque[int] = deque()

    def is_reader_behind(self) -> bool:
        unread = self._unread_starts
        while unread and self._connection.poll():
            self._await_receipt()
        unread_bytes = self._end - unread[0] if unread else 0
        return len(unread) >= _UNREAD_WHEN_BEHIND or unread_bytes > len(self._ring) // 3

    def write(self, message: bytes | bytearray) -> None:
        size, lap_bytes, unread = len(message), len(self._ring), self._unread_starts
        fits = size <= lap_bytes
        start = self._end
        if fits and start % lap_bytes + size > lap_bytes:
            start += -start % lap_bytes
        while unread and (start + size - unread[0] > lap_bytes or len(unread) >= _MOST_UNREAD):
            self._await_receipt()
        unread.append(start)
        if fits:
            self._end, place = start + size, start % lap_bytes
            self._ring[place : place + size] = message
            self._connection.send_bytes(_NOTICE.pack(place, size))
        else:
            self._connection.send_bytes(_NOTICE.pack(_IN_PIPE, size))
            self._connection.send_bytes(message)

    def close(self) -> None:
        """Returns when all has been read."""
        self._connection.send_bytes(_END)
        while self._unread_starts:
            self._await_receipt()

    def _await_receipt(self) -> None:
        self._connection.recv_bytes()
        self._unread_starts.popleft()


def read_ring(
    connection: Connection, memory: Memory, while_waiting: Callable[[], None] = lambda: None
) -> Iterator[bytes | memoryview]:
    """A message lasts until the next is asked for. `EOFError` or `OSError` if the writer dies."""

    def next_notice() -> bytes:
        while not connection.poll(_PATIENCE_S):
            while_waiting()
        return connection.recv_bytes()

    ring = memoryview(memory).cast("B")
    for notice in iter(next_notice, _END):
        place, size = _NOTICE.unpack(notice)
        yield connection.recv_bytes() if place == _IN_PIPE else ring[place : place + size]
        connection.send_bytes(b"+")
