"""SQL executions, their jobs and their plan graph."""

from PySide6.QtWidgets import QWidget

from sparksleuth_app.run.open_run import OpenRun


class QueriesPage(QWidget):
    def __init__(self, run: OpenRun) -> None:
        super().__init__()
