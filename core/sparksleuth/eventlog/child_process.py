"""A process at the other end of a pipe. It leaves Ctrl+C to its parent."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection

_SAFE_PATH = "PYTHONSAFEPATH"
_environment_lock = threading.Lock()


class ChildProcess:
    """Calls `serve` with its end of the pipe and the arguments. `OSError` if it cannot start."""

    def __init__(self, serve: Callable[..., None], *arguments: object) -> None:
        # Forking a process that has threads is unsafe.
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_run, args=(serve, theirs, *arguments), daemon=True)
        with theirs, _working_folder_unsearched(), _interrupts_held():
            self._process.start()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._process.close()
        self.connection.close()


@contextmanager
def _working_folder_unsearched() -> Iterator[None]:
    """A child starts as `python -c`, and would run a `select.py` that lies beside the logs."""
    with _environment_lock:
        usual = os.environ.get(_SAFE_PATH)
        os.environ[_SAFE_PATH] = "1"
        try:
            yield
        finally:
            if usual is None:
                del os.environ[_SAFE_PATH]
            else:
                os.environ[_SAFE_PATH] = usual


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


def _run(serve: Callable[..., None], connection: Connection, *arguments: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, OSError):  # The parent has gone.
        serve(connection, *arguments)
