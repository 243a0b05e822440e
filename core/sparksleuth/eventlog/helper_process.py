"""A process that decodes batches of task ends, since threads would share one core."""

import gc
import multiprocessing
import signal
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection

import msgspec

from sparksleuth.eventlog.allocator import keep_freed_buffers
from sparksleuth.eventlog.task_rows import TaskRows, decode_batch

_END_OF_REQUEST = b""
_Answer = list[TaskRows | None]
_decode_answer = msgspec.msgpack.Decoder(_Answer).decode


class HelperProcess:
    """Takes one request at a time. Raises `OSError` or `EOFError` once the process has died."""

    def __init__(self) -> None:
        # Forking a process that has threads is unsafe.
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs:
            self._process.start()

    def has_answer(self) -> bool:
        """The first answer is empty, and means that it has started."""
        return self._connection.poll()

    def answer(self) -> _Answer:
        return _decode_answer(self._connection.recv_bytes())

    def request(self, batches: Sequence[bytearray]) -> None:
        for lines in batches:
            self._connection.send_bytes(lines)
        self._connection.send_bytes(_END_OF_REQUEST)

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._process.close()
        self._connection.close()


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle.
    gc.disable()
    keep_freed_buffers()
    answer: _Answer = []
    with suppress(EOFError, OSError):  # The parent has gone.
        while True:
            connection.send_bytes(msgspec.msgpack.encode(answer))
            # All are received first, so that the parent does not wait while one is decoded.
            batches = list(iter(connection.recv_bytes, _END_OF_REQUEST))
            answer = list(map(decode_batch, batches))
