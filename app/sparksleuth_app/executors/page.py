"""The Executors page."""

from PySide6.QtWidgets import QWidget

from sparksleuth_app.run.open_run import OpenRun


class ExecutorsPage(QWidget):
    def __init__(self, run: OpenRun) -> None:
        super().__init__()
