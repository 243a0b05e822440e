"""A searchable, sortable table of every stage attempt."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from sparksleuth.model.units import counted
from sparksleuth_app.run.open_run import OpenRun
from sparksleuth_app.run.selection import Selected
from sparksleuth_app.stages.critical_path import CRITICAL_PATH, PathLabel
from sparksleuth_app.stages.model import StageModel
from sparksleuth_app.tables.view import Table
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.buttons import LinkButton, toggle_button
from sparksleuth_app.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.widgets.painting import CENTER
from sparksleuth_app.widgets.search import SearchBox
from sparksleuth_app.widgets.surfaces import Card, set_background
from sparksleuth_app.widgets.text import ElidedLabel, Label


class StagesPage(QWidget):
    def __init__(self, run: OpenRun) -> None:
        super().__init__()
        analysis, selection = run.analysis, run.selection
        set_background(self, Role.CANVAS)
        self._selection = selection
        self._stage_count = len(analysis.run.stages)
        self.model = StageModel(analysis)
        self.table = Table(self.model, "Stages")
        self.table.make_sortable(self.model.sort_column, Qt.SortOrder.DescendingOrder)
        self.search = SearchBox("Search stages", "Search by name, tag or id")
        self.flagged_only = toggle_button("With findings")
        self.flagged_only.setEnabled(bool(analysis.findings_by_stage_id))
        self._sort_link: LinkButton = LinkButton(
            "Sort by", lambda: self.table.offer_sorting(self._sort_link), Type.BODY
        )
        self._count = ElidedLabel(type_=Type.LEAD)
        self._empty = Label(role=Role.MUTED)
        self._empty.setAlignment(CENTER)
        tools = (self._sort_link, self.flagged_only, self.search)
        bar = row(self._count, STRETCH, *tools, spacing=10, margins=(10, 0, 10, 0))
        bar.setStretchFactor(self.search, 100)
        self._key = boxed(row(PathLabel(CRITICAL_PATH), margins=(10, 0, 10, 2)))
        content = column(bar, self.table, self._key, self._empty, margins=(10, 14, 10, 8))
        content.setStretchFactor(self._empty, 1)
        self.setLayout(column(Card(content), margins=(20, 20, 20, 20)))

        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._pick_first)
        self.flagged_only.toggled.connect(self._filter)
        self.table.row_picked.connect(self._select_row)
        self.model.modelReset.connect(self._show_rows)
        self._show_rows()
        selection.observe(self._mark)

    def _filter(self) -> None:
        self.model.set_filter(self.search.text(), flagged_only=self.flagged_only.isChecked())

    def _pick_first(self) -> None:
        if self.model.rowCount():
            self._select_row(0)
            self.table.setFocus()

    def _select_row(self, table_row: int) -> None:
        self._selection.select_stage(self.model.stage_row_at(table_row))

    def _mark(self, selected: Selected) -> None:
        self.table.mark_row(self.model.row_of(selected.stage_row))

    def _show_rows(self) -> None:
        shown, total = self.model.rowCount(), counted(self._stage_count, "stage")
        self._count.setText(total if shown == self._stage_count else f"{shown:,} of {total}")
        if self.model.awaits_names:
            self._empty.setText("Searching…")
        else:
            self._empty.setText("No stage matches." if self._stage_count else "No stage ran.")
        self.table.setVisible(shown > 0)
        self._key.setVisible(shown > 0)
        self._empty.setVisible(shown == 0)
        self._mark(self._selection.current)
        self.table.scrollToTop()
