"""Every stage attempt, behind an index that NumPy sorts and filters."""

import time

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt, QTimer

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.impact.stage_figures import stages_during
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth_app.run.selection import TimeRange
from sparksleuth_app.run.wording import findings_of, stage_detail
from sparksleuth_app.stages.columns import DURATION_TITLE, stage_columns
from sparksleuth_app.stages.critical_path import PathCell
from sparksleuth_app.tables.cells import Cell
from sparksleuth_app.tables.model import ROOT, CellModel, Index

_NAMING_SLICE_S = 0.01


class StageModel(CellModel):
    def __init__(self, analysis: Analysis) -> None:
        self._columns = stage_columns(analysis)
        super().__init__([column.heading for column in self._columns])
        self._analysis = analysis
        self._stats = analysis.facts.stage_stats
        self._ids = np.array([stage.id for stage in analysis.run.stages], np.int64)
        self._values: dict[int, NDArray[np.float64]] = {}
        self._words: list[str] = []
        self.sort_column = [heading.title for heading in self.headings].index(DURATION_TITLE)
        self._is_descending = True
        self._flagged_only = False
        self._in_range = np.ones(len(self._stats), np.bool_)
        self._stage_rows = np.arange(0)
        # Naming a stage reads its plan. For thousands of them that is spread over idle moments.
        self._names: list[str] = []
        self._namer = QTimer(self)
        self._namer.timeout.connect(self._name_some)
        self._namer.start()
        self._refresh()

    @property
    def awaits_names(self) -> bool:
        """The rows shown are provisional, and will be refreshed."""
        return self._needs_names and len(self._names) < len(self._stats)

    @property
    def _needs_names(self) -> bool:
        return bool(self._words) or self._columns[self.sort_column].value is None

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self._stage_rows)

    def cell(self, row: int, column: int) -> Cell:
        return self._columns[column].cell(self._stats[self.stage_row_at(row)])

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role == Qt.ItemDataRole.AccessibleTextRole and index.isValid():
            cell = self.cell(index.row(), index.column())
            if isinstance(cell, PathCell) and cell.is_critical:
                return f"{cell.text}, on the critical path"
        return super().data(index, role)

    def stage_row_at(self, row: int) -> int:
        return int(self._stage_rows[row])

    def row_of(self, stage_row: int | None) -> int | None:
        rows = np.flatnonzero(self._stage_rows == stage_row)
        return int(rows[0]) if len(rows) else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.sort_column, self._is_descending = column, order == Qt.SortOrder.DescendingOrder
        self._refresh()

    def set_filter(self, search: str, *, flagged_only: bool) -> None:
        """A stage must match every word. A number alone matches a stage id, and nothing else."""
        self._words = search.casefold().split()
        self._flagged_only = flagged_only
        self._refresh()

    def narrow(self, time_range: TimeRange | None) -> None:
        self._in_range[:] = stages_during(self._analysis.run, *time_range) if time_range else True
        self._refresh()

    def _name_some(self) -> None:
        deadline_s = time.monotonic() + _NAMING_SLICE_S
        while len(self._names) < len(self._stats):
            if time.monotonic() > deadline_s:
                return
            self._names.append(self._searchable_text(self._stats[len(self._names)]))
        self._namer.stop()
        if self._needs_names:
            self._refresh()

    def _searchable_text(self, stats: StageStats) -> str:
        tags = " ".join(finding.tag for finding in findings_of(self._analysis, stats))
        return f"{self._analysis.facts.label(stats)} {stage_detail(stats.stage)} {tags}".casefold()

    def _refresh(self) -> None:
        values = self._sort_values()
        # NaN, which stands for unknown, sorts last in both directions.
        order = np.argsort(-values if self._is_descending else values, kind="stable")
        self.beginResetModel()
        self._stage_rows = order[self._matches()[order]]
        self.endResetModel()

    def _sort_values(self) -> NDArray[np.float64]:
        value = self._columns[self.sort_column].value
        if value is None:
            ranks = {name: rank for rank, name in enumerate(sorted(set(self._names)))}
            values = np.full(len(self._stats), np.nan)
            values[: len(self._names)] = [ranks[name] for name in self._names]
            return values
        if self.sort_column not in self._values:
            self._values[self.sort_column] = np.array(list(map(value, self._stats)), np.float64)
        return self._values[self.sort_column]

    def _matches(self) -> NDArray[np.bool_]:
        matches = self._in_range.copy()
        if self._flagged_only:
            matches &= np.isin(self._ids, list(self._analysis.findings_by_stage_id))
        if len(self._words) == 1 and self._words[0].isdecimal():
            matches &= self._ids.astype(str) == self._words[0]
            return matches
        for word in self._words:
            matches[: len(self._names)] &= np.array([word in n for n in self._names], np.bool_)
            matches[len(self._names) :] = False
        return matches
