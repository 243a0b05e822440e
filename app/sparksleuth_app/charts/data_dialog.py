"""A chart's figures as a table."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from sparksleuth_app.charts.chart import ChartData
from sparksleuth_app.tables.cells import TextCell
from sparksleuth_app.tables.model import Column, Heading, RowsModel, name_heading
from sparksleuth_app.tables.view import Table
from sparksleuth_app.widgets.buttons import push_button
from sparksleuth_app.widgets.layout import STRETCH, column, row


def _column(place: int, title: str) -> Column[Sequence[str]]:
    heading = Heading(title, 12) if place else name_heading(title)
    return Column(heading, lambda texts: TextCell(texts[place]))


class DataDialog(QDialog):
    def __init__(self, chart: QWidget, data: ChartData) -> None:
        super().__init__(chart.window())
        self.setWindowTitle(chart.accessibleName())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(680, 480)
        model = RowsModel([_column(*each) for each in enumerate(data.titles)], data.rows)
        self.table = Table(model, chart.accessibleName(), is_compact=True)
        buttons = (
            push_button("Copy as CSV", self.table.copy_as_csv),
            push_button("Close", self.accept),
        )
        self.setLayout(column(self.table, row(STRETCH, *buttons), margins=(12, 12, 12, 12)))
