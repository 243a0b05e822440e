"""The stage table, as a page of its own."""

from PySide6.QtWidgets import QWidget

from sparksleuth_app.run.open_run import OpenRun
from sparksleuth_app.stages.table import StageTable
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.widgets.layout import column
from sparksleuth_app.widgets.surfaces import set_background


class StagesPage(QWidget):
    def __init__(self, run: OpenRun) -> None:
        super().__init__()
        set_background(self, Role.CANVAS)
        stages = StageTable(run)
        self.model, self.table = stages.model, stages.table
        self.setLayout(column(stages, margins=(20, 20, 20, 20)))
