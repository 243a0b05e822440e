"""Follows a log by reading all of it again whenever it has grown."""

import threading
from pathlib import Path

from sparksleuth.eventlog.reader import load
from sparksleuth.model.run import Run


class Follower:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._size_bytes = 0
        self._run: Run | None = None

    @property
    def has_ended(self) -> bool:
        return self._run is not None and self._run.app.end_ms is not None

    def poll(self, cancel: threading.Event) -> bool:
        if not self.path.exists():
            self.path = self.path.with_name(self.path.name.removesuffix(".inprogress"))
        size_bytes = sum(
            file.stat().st_size for file in [self.path, *self.path.glob("*")] if file.is_file()
        )
        if size_bytes == self._size_bytes and self._run is not None:
            return False
        self._run, self._size_bytes = load(self.path, cancel=cancel), size_bytes
        return True

    def snapshot(self) -> Run:
        assert self._run is not None
        return self._run

    def close(self) -> None:
        self._run = None
