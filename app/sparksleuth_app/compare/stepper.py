"""Builds a screen between passes of the event loop."""

from PySide6.QtCore import QObject, QTimer, Slot

from sparksleuth_app.loading.loader import Steps

_STEP_INTERVAL_MS = 5


class Stepper(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._steps: Steps | None = None
        self._timer = QTimer(self, interval=_STEP_INTERVAL_MS, singleShot=True)
        self._timer.timeout.connect(self._take_step)

    @property
    def is_idle(self) -> bool:
        return self._steps is None

    def start(self, steps: Steps) -> None:
        self.cancel()
        self._steps = steps
        self._timer.start()

    def cancel(self) -> None:
        steps, self._steps = self._steps, None
        if steps is not None:
            steps.close()

    @Slot()
    def _take_step(self) -> None:
        # Taken out meanwhile, so that a step may itself cancel, and an error ends them all.
        steps, self._steps = self._steps, None
        if steps is not None and next(steps, StopIteration) is None:
            self._steps = steps
            self._timer.start()
