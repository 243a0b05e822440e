"""The thread that lays out a large run."""

import logging

from PySide6.QtCore import QObject, QThread, Signal

from sparksleuth.analysis.analysis import Analysis
from sparksleuth_app.loading.interpreter import tuned_for_worker
from sparksleuth_app.timeline.scene import Room, Scene

_log = logging.getLogger(__name__)


class SceneWorker(QThread):
    ended = Signal(object)  # Scene, or the sentence that tells of a failure

    def __init__(self, analysis: Analysis, room: Room, parent: QObject) -> None:
        super().__init__(parent)
        self._analysis, self._room = analysis, room
        self.finished.connect(self.deleteLater)

    def run(self) -> None:
        try:
            with tuned_for_worker():
                self.ended.emit(Scene(self._analysis, self._room))
        except Exception as error:
            _log.error("Could not lay out the timeline", exc_info=error)
            fault = f"A fault in Sparksleuth stopped the layout ({type(error).__name__}: {error})."
            self.ended.emit(f"{fault} Please report it.")
