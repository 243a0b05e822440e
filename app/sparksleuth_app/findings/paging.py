"""A table that shows its rows a page at a time."""

from collections.abc import Sequence
from typing import Generic

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from sparksleuth_app.tables.model import Column, Row, RowsModel
from sparksleuth_app.tables.view import Table
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.buttons import LinkButton
from sparksleuth_app.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.widgets.text import Label

ROWS_PER_PAGE = 6


class PagedTable(QWidget, Generic[Row]):
    turned = Signal()

    def __init__(self, columns: Sequence[Column[Row]], rows: Sequence[Row], name: str) -> None:
        super().__init__()
        self._rows = rows
        self._first_row = 0
        self.model = RowsModel(columns)
        self.table = Table(self.model, name)
        self.table.fit_rows(min(ROWS_PER_PAGE, len(rows)))
        self._range = Label(type_=Type.SMALL, role=Role.MUTED)
        self._previous = LinkButton("Previous", lambda: self._turn(-ROWS_PER_PAGE))
        self._next = LinkButton("Next", lambda: self._turn(ROWS_PER_PAGE))
        pager = boxed(row(self._range, STRETCH, self._previous, self._next, margins=(10, 4, 7, 2)))
        self.setLayout(column(self.table, pager, spacing=0))
        pager.setVisible(len(rows) > ROWS_PER_PAGE)
        self._turn(0)

    def turn_to(self, position: int) -> int:
        """Returns its row on that page."""
        page_row = position % ROWS_PER_PAGE
        self._turn(position - page_row - self._first_row)
        return page_row

    def _turn(self, by_rows: int) -> None:
        self._first_row += by_rows
        end_row = min(self._first_row + ROWS_PER_PAGE, len(self._rows))
        self.model.set_rows(self._rows[self._first_row : end_row])
        self._range.setText(f"{self._first_row + 1:,}–{end_row:,} of {len(self._rows):,}")
        self._previous.setEnabled(self._first_row > 0)
        self._next.setEnabled(end_row < len(self._rows))
        self.turned.emit()
