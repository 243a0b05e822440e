"""A process that decodes batches of task ends, since threads would share one core."""

import gc
from collections.abc import Sequence
from multiprocessing.connection import Connection

import msgspec

from sparksleuth.eventlog.allocator import keep_freed_buffers
from sparksleuth.eventlog.child_process import ChildProcess
from sparksleuth.eventlog.task_rows import TaskRows, decode_batch

_END_OF_REQUEST = b""
_Answer = list[TaskRows | None]
_decode_answer = msgspec.msgpack.Decoder(_Answer).decode


class HelperProcess(ChildProcess):
    """Takes one request at a time. Raises `OSError` or `EOFError` once the process has died."""

    def __init__(self) -> None:
        super().__init__(_serve)

    def has_answer(self) -> bool:
        """The first answer is empty, and means that it has started."""
        return self.connection.poll()

    def answer(self) -> _Answer:
        return _decode_answer(self.connection.recv_bytes())

    def request(self, batches: Sequence[bytearray]) -> None:
        for lines in batches:
            self.connection.send_bytes(lines)
        self.connection.send_bytes(_END_OF_REQUEST)


def _serve(connection: Connection) -> None:
    gc.disable()
    keep_freed_buffers()
    answer: _Answer = []
    while True:
        connection.send_bytes(msgspec.msgpack.encode(answer))
        # All are received first, so that the parent does not wait while one is decoded.
        batches = list(iter(connection.recv_bytes, _END_OF_REQUEST))
        answer = list(map(decode_batch, batches))
