"""A process that decodes batches of task ends, since threads would share one core."""

import gc
import multiprocessing
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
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
        with theirs, _interrupts_held():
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


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child inherits this, so Ctrl+C draws no traceback from one that is still importing."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it would lift the block.
    usual_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual_mask)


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
