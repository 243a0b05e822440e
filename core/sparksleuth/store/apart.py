"""Opens a large log in a process of its own, while the caller reads another."""

import ctypes
import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import RawValue
from pathlib import Path
from typing import TYPE_CHECKING

from sparksleuth.eventlog.child_process import ChildProcess
from sparksleuth.eventlog.errors import WorkerLostError
from sparksleuth.eventlog.reader import Progress, explained, repays_worker
from sparksleuth.eventlog.sources.archives import archive_kind
from sparksleuth.eventlog.sources.discovery import disk_part, open_source
from sparksleuth.eventlog.sources.layouts import Layout
from sparksleuth.store.logs import open_log
from sparksleuth.store.protocol import POLL_S, RunStore, SourceKey

if TYPE_CHECKING:
    from sparksleuth.model.run import Run

_Stores = Callable[[], list[RunStore]]
_IN_TRANSIT = SourceKey("")


class LogApart(ChildProcess):
    may_fork = True

    def __init__(self, path: Path, size_bytes: int, stores: _Stores) -> None:
        self._path, self._size_bytes = path, size_bytes
        # Not sent through the pipe, which nobody empties until the other log is read.
        self._read_bytes = RawValue(ctypes.c_int64)
        super().__init__(_serve, path, path.stat(), stores, self._read_bytes)

    def run(self, on_progress: Callable[[Progress], None]) -> "Run | None":
        """`None` if the path is ours alone, like /dev/fd/5. Raises `LogError`."""
        from sparksleuth.store.entry import decode_entry

        with explained(self._path):
            try:
                while not self.has_news(POLL_S):
                    on_progress(Progress(self._read_bytes.value, self._size_bytes))
                answer: bytes | Exception | None = self.next_message()
            except (OSError, EOFError) as error:
                raise WorkerLostError from error
        if isinstance(answer, Exception):
            raise answer
        run = decode_entry(answer, _IN_TRANSIT) if answer else None
        if run:
            run.note_log_path(self._path)
        return run


@contextmanager
def opened_apart(path: Path, stores: _Stores) -> Iterator[LogApart | None]:
    """`None` for a log that is read sooner by the caller. Raises `LogError` for what is no log."""
    with explained(path):
        file = disk_part(path, path.parent) if path.is_file() else None
        if file and archive_kind(file) == "tar archive":  # To look inside is to unpack it.
            is_large = repays_worker(layout := Layout((file,)))
        else:
            with open_source(path) as layout:
                is_large = repays_worker(layout)
        apart = LogApart(path, layout.size_bytes, stores) if is_large else None
    try:
        yield apart
    finally:
        if apart:
            apart.stop()


def _serve(
    connection: Connection,
    path: Path,
    status: os.stat_result,
    stores: _Stores,
    read_bytes: ctypes.c_int64,
) -> None:
    from sparksleuth.store.entry import encode_entry

    def count(progress: Progress) -> None:
        read_bytes.value = progress.read_bytes
        if connection.poll():  # The parent sends nothing, so it has been killed.
            raise EOFError

    gc.disable()
    answer: bytes | Exception | None = None
    with suppress(FileNotFoundError):
        if os.path.samestat(path.stat(), status):
            try:
                opened = open_log(path, stores(), on_progress=count)
                opened.keep()
                answer = encode_entry(opened.run, _IN_TRANSIT)
            except Exception as error:
                answer = error
    connection.send(answer)
