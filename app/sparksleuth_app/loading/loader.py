"""Starts, watches and retires parse workers. Only the latest one is ever heard from."""

import sys
import time
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal, Slot

from sparksleuth_app.loading.status import Pace
from sparksleuth_app.loading.worker import Failure, ParseWorker

_POLL_INTERVAL_MS = 100
# Each call from Qt into Python waits this long for a busy worker; the default is 5 ms.
LOADING_SWITCH_INTERVAL_S = 0.0002


class Loader(QObject):
    progressed = Signal(object)  # LoadStatus
    loaded = Signal(object, object)  # Path, Analysis
    failed = Signal(object, str)  # Path, the sentence to show

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._workers: list[ParseWorker] = []
        self._current: ParseWorker | None = None
        self._pace = Pace()
        self._usual_switch_interval_s = sys.getswitchinterval()
        self._poll = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._poll.timeout.connect(self._report_progress)

    @property
    def is_idle(self) -> bool:
        """No worker is left, not even a cancelled one on its way out."""
        return not self._workers

    def start(self, path: Path) -> None:
        self.cancel()
        sys.setswitchinterval(LOADING_SWITCH_INTERVAL_S)
        self._current = ParseWorker(path, self)
        self._current.finished.connect(self._retire_finished)
        self._workers.append(self._current)
        self._pace = Pace()
        self._poll.start()
        self._current.start()

    def cancel(self) -> None:
        """Returns at once; the worker stops at its next slice."""
        if self._current is not None:
            self._current.cancel()
        self._current = None
        self._poll.stop()

    def shut_down(self) -> None:
        """Cancel and wait, because destroying a running QThread aborts the process."""
        self.cancel()
        for worker in self._workers:
            worker.wait()
        self._retire_finished()

    @Slot()
    def _report_progress(self) -> None:
        if self._current is not None and (progress := self._current.progress):
            now_s = time.monotonic()
            status = self._pace.status(progress.read_bytes, progress.total_bytes, now_s)
            self.progressed.emit(status)

    @Slot()
    def _retire_finished(self) -> None:
        finished = [worker for worker in self._workers if worker.isFinished()]
        for worker in finished:
            worker.wait()
            self._workers.remove(worker)
            worker.deleteLater()
        if self.is_idle:
            sys.setswitchinterval(self._usual_switch_interval_s)
        if self._current is not None and self._current in finished:
            path, outcome = self._current.path, self._current.outcome
            self.cancel()
            if isinstance(outcome, Failure):
                self.failed.emit(path, outcome.message)
            else:
                self.loaded.emit(path, outcome)
