"""The list of fixes to tick."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.findings import Finding
from sparksleuth.text.phrases import capitalized
from sparksleuth.views.stage_figures import stage_number
from sparksleuth_app.kit.tables.cells import Cell, TagsCell, TitledCell
from sparksleuth_app.kit.tables.model import Column, Heading, Index, RowsModel, name_heading
from sparksleuth_app.kit.tables.view import CELL_PADDING_PX, Table
from sparksleuth_app.kit.theme.colors import Role
from sparksleuth_app.kit.theme.fonts import Type
from sparksleuth_app.kit.widgets.buttons import RETURN_KEYS, LinkButton
from sparksleuth_app.kit.widgets.layout import STRETCH, column, row
from sparksleuth_app.kit.widgets.painting import CENTER, LEFT
from sparksleuth_app.kit.widgets.surfaces import Card
from sparksleuth_app.kit.widgets.text import ElidedLabel, Paragraph, joined
from sparksleuth_app.kit.widgets.tick_box import TICK_BOX_PX, Tick, draw_tick_box
from sparksleuth_app.parts.listings.columns import SAVING
from sparksleuth_app.parts.listings.listing import Entry, folded_entries
from sparksleuth_app.parts.wording import place_of, tag_of
from sparksleuth_app.session.places import FindingPlaces
from sparksleuth_app.session.scenario import priced_fixes
from sparksleuth_app.session.selection import Selection
from sparksleuth_app.session.state import TickedFix, WhatIfState

_MOST_WITHOUT_SAVING = 5
_BOX_GAP_PX = 10
_ALONE = "The run time that the fix likely returns if it is the only change"
_NO_FIXES = "No finding of this run has a saving in run time.\nYou can still try other cores."


def tag_cell(entry: Entry) -> TagsCell:
    return TagsCell((tag_of(entry.finding),))


def fix_cell(entry: Entry) -> TitledCell:
    """What to do, and where."""
    finding = entry.finding
    place = entry.place or "the whole application"
    if entry.repeat:
        place = joined(place, entry.facts.label(finding.stats) if finding.stats else None)
    elif stats := finding.stats:
        longer = finding.estimate.hidden_behind
        detail = f"hidden behind stage {longer.id}" if longer else entry.facts.label(stats)
        place = joined(f"stage {stage_number(stats.stage)}", detail)
    return TitledCell(finding.action, capitalized(place))


@dataclass(frozen=True)
class _TickCell:
    state: Tick
    cell: Cell

    @property
    def text(self) -> str:
        return self.cell.text

    def paint(self, painter: QPainter, rect: QRect, alignment: Qt.AlignmentFlag) -> None:
        draw_tick_box(painter, rect, self.state)
        self.cell.paint(painter, rect.adjusted(TICK_BOX_PX + _BOX_GAP_PX, 0, 0, 0), alignment)


class FixModel(RowsModel[Entry]):
    ticks_changed = Signal()

    def __init__(self, analysis: Analysis, state: WhatIfState) -> None:
        self._state, self._places = state, FindingPlaces(analysis)
        self._ticked: set[Finding] = set()
        columns: list[Column[Entry]] = [
            Column(Heading("", 18, LEFT, name="Tag"), self._tick_cell),
            Column(name_heading("Fix", 10), cache(fix_cell)),
            Column(replace(SAVING.heading, explanation=_ALONE), SAVING.cell),
        ]
        self._entries = folded_entries(analysis, priced_fixes(analysis))
        self._entries.sort(key=lambda entry: entry.priority)
        saving = [entry for entry in self._entries if entry.saving]
        is_crowded = len(self._entries) - len(saving) > _MOST_WITHOUT_SAVING
        super().__init__(
            columns,
            saving if is_crowded and not state.lists_all_fixes else self._entries,
            can_filter=True,
        )
        if state.ticked:
            self.tick_only(self._recorded_fixes())

    def _recorded_fixes(self) -> Iterator[Finding]:
        found = {self._places.finding_at(place): is_whole for place, is_whole in self._state.ticked}
        for entry in self._entries:
            is_whole = any(map(found.get, entry.members))
            yield from (fix for fix in entry.members if is_whole or fix in found)

    def _note_ticks(self) -> None:
        self._state.ticked = []
        for entry in self.all_rows:
            fixes = [fix for fix in entry.members if fix in self._ticked]
            is_whole = len(fixes) == len(entry.members)
            self._state.ticked += (TickedFix(self._places.place_of(fix), is_whole) for fix in fixes)

    @property
    def folded_count(self) -> int:
        """Those that save nothing alone can still do so beside others, or on fewer cores."""
        return len(self._entries) - len(self.all_rows)

    def unfold(self) -> None:
        self._state.lists_all_fixes = True
        self.set_rows(self._entries)

    @property
    def ticked(self) -> tuple[Finding, ...]:
        return tuple(fix for entry in self.all_rows for fix in entry.members if fix in self._ticked)

    @property
    def ticked_row_count(self) -> int:
        return sum(not self._ticked.isdisjoint(entry.members) for entry in self.all_rows)

    def tick_only(self, fixes: Iterable[Finding]) -> None:
        self._ticked = set(fixes)
        if self.folded_count and len(self.ticked) < len(self._ticked):
            self.unfold()
        if self.rows:
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.rows) - 1, 0))
        self._note_ticks()
        self.ticks_changed.emit()

    def toggle(self, row: int) -> None:
        fixes = set(self.rows[row].members)
        self.tick_only(self._ticked - fixes if fixes <= self._ticked else self._ticked | fixes)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        text = super().data(index, role)
        if text and role == Qt.ItemDataRole.AccessibleTextRole and index.column() == 0:
            return f"{self._state_of(self.rows[index.row()])}: {text}"
        return text

    def _tick_cell(self, entry: Entry) -> Cell:
        return _TickCell(self._state_of(entry), tag_cell(entry))

    def _state_of(self, entry: Entry) -> Tick:
        if self._ticked.isdisjoint(entry.members):
            return Tick.OFF
        return Tick.ON if self._ticked.issuperset(entry.members) else Tick.PARTLY


class _TickTable(Table):
    toggled = Signal(int)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        row = self.rowAt(int(event.position().y()))
        if row >= 0 and event.button() == Qt.MouseButton.LeftButton:
            self.toggled.emit(row)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row = self.currentIndex().row()
        if row >= 0 and event.key() in (Qt.Key.Key_Space, *RETURN_KEYS):
            self.toggled.emit(row)
        else:
            super().keyPressEvent(event)


class FixesCard(Card):
    def __init__(
        self, analysis: Analysis, steps: Sequence[Finding], selection: Selection, state: WhatIfState
    ) -> None:
        super().__init__()
        self._selection = selection
        self.model = FixModel(analysis, state)
        self.table = _TickTable(self.model, "Fixes to try")
        self.table.bind(state.fixes)
        self.table.mark_as_recorded()
        self._title = ElidedLabel("Fixes", Type.LEAD)
        bar = row(self._title, STRETCH, margins=(CELL_PADDING_PX, 0, CELL_PADDING_PX - 3, 0))
        if self.model.all_rows or self.model.folded_count:
            verdicts = LinkButton("Verdict’s steps", partial(self.model.tick_only, steps))
            verdicts.setEnabled(bool(steps))
            bar.addWidget(verdicts)
            bar.addWidget(LinkButton("All", self._tick_all))
            bar.addWidget(LinkButton("None", partial(self.model.tick_only, ())))
        self._empty = Paragraph(_NO_FIXES, role=Role.MUTED)
        self._empty.setAlignment(CENTER)
        more = f"Show {self.model.folded_count:,} that save nothing alone"
        self._more = LinkButton(more, self.model.unfold)
        foot = row(self._more, STRETCH, margins=(CELL_PADDING_PX - 3, 0, 0, 0))
        content = column(bar, self.table, self._empty, foot, spacing=4, margins=(10, 14, 10, 8))
        content.setStretchFactor(self._empty, 1)
        self.setLayout(content)

        self.model.modelReset.connect(self._count)
        self.table.toggled.connect(self.model.toggle)
        self.table.row_picked.connect(self._select_row)
        self.model.ticks_changed.connect(self._count)
        self._count()

    def _tick_all(self) -> None:
        """All that are listed."""
        if not self.model.all_rows:
            self.model.unfold()
        self.model.tick_only(fix for entry in self.model.rows for fix in entry.members)

    def _select_row(self, table_row: int) -> None:
        self._selection.select(place_of(self.model.rows[table_row].finding))

    def _count(self) -> None:
        self.table.setVisible(bool(self.model.all_rows))
        self._empty.setVisible(not self.model.all_rows)
        self._more.setVisible(self.model.folded_count > 0)
        if self.model.all_rows:
            self._title.setText(
                f"Fixes: {self.model.ticked_row_count:,} of {len(self.model.all_rows):,}"
            )
