"""The effective configuration and the evidence ledger."""

from PySide6.QtWidgets import QWidget

from sparksleuth_app.run.open_run import OpenRun


class EnvironmentPage(QWidget):
    def __init__(self, run: OpenRun) -> None:
        super().__init__()
