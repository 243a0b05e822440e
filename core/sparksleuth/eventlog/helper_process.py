"""A process that decodes batches of task ends, since threads would share one core.

A batch and its answer pass through a slot of shared memory, and the pipe carries only their sizes.
So neither side waits for the other to be scheduled, and the helper always has its next batch.
"""

import ctypes
import gc
from itertools import cycle
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import RawArray

import msgspec

from sparksleuth.eventlog.allocator import keep_freed_buffers
from sparksleuth.eventlog.child_process import ChildProcess
from sparksleuth.eventlog.task_rows import TaskRows, decode_batch

_SLOT_COUNT = 3
_SLOT_BYTES = 2 << 20
_decode_answer = msgspec.msgpack.Decoder(TaskRows).decode


class HelperProcess(ChildProcess):
    """Answers in the order of the requests. Raises `OSError` or `EOFError` once it has died."""

    def __init__(self) -> None:
        self._memory = RawArray(ctypes.c_char, _SLOT_COUNT * _SLOT_BYTES)
        self._request_slots, self._answer_slots = _slots(self._memory), _slots(self._memory)
        self._has_started = False
        super().__init__(_serve, self._memory)

    def can_take(self, lines: bytearray, open_requests: int) -> bool:
        if not self._has_started and self.has_answer():
            self._has_started = self.connection.recv()
        return self._has_started and open_requests < _SLOT_COUNT and len(lines) <= _SLOT_BYTES

    def has_answer(self) -> bool:
        return self.connection.poll()

    def request(self, lines: bytearray) -> None:
        next(self._request_slots)[: len(lines)] = lines
        self.connection.send(len(lines))

    def answer(self) -> TaskRows | None:
        """`None` for a batch that it leaves to the caller."""
        size, slot = self.connection.recv(), next(self._answer_slots)
        return _decode_answer(slot[:size]) if size else None


def _slots(memory: "ctypes.Array[ctypes.c_char]") -> "cycle[memoryview]":
    whole = memoryview(memory).cast("B")
    return cycle(
        [whole[start : start + _SLOT_BYTES] for start in range(0, len(whole), _SLOT_BYTES)]
    )


def _serve(connection: Connection, memory: "ctypes.Array[ctypes.c_char]") -> None:
    gc.disable()
    keep_freed_buffers()
    connection.send(True)
    for slot in _slots(memory):
        rows = decode_batch(bytes(slot[: connection.recv()]))
        answer = msgspec.msgpack.encode(rows)
        if rows is None or len(answer) > _SLOT_BYTES:
            answer = b""
        slot[: len(answer)] = answer
        connection.send(len(answer))
