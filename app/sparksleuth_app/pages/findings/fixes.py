"""The roll-up's rows: what to do, where, and for how much. A group expands to its members."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QPoint, QPointF, QRect, Qt
from PySide6.QtGui import QContextMenuEvent, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from sparksleuth.analysis.findings import Finding
from sparksleuth.analysis.rollup import FixGroup
from sparksleuth.savings.wording import Saving
from sparksleuth_app.kit.state import PagerState
from sparksleuth_app.kit.tables.cells import TitledCell
from sparksleuth_app.kit.tables.copying import copy_rows
from sparksleuth_app.kit.tables.paging import Pager
from sparksleuth_app.kit.tables.values import Plain, plain_number
from sparksleuth_app.kit.tables.view import CELL_PADDING_PX
from sparksleuth_app.kit.theme.colors import Role
from sparksleuth_app.kit.theme.fonts import Type
from sparksleuth_app.kit.widgets.bindings import bind_switch
from sparksleuth_app.kit.widgets.buttons import FlatButton
from sparksleuth_app.kit.widgets.focus import tab_in_order
from sparksleuth_app.kit.widgets.folding import LazyBody
from sparksleuth_app.kit.widgets.layout import boxed, column
from sparksleuth_app.kit.widgets.menu import pop_up
from sparksleuth_app.kit.widgets.painting import RIGHT, draw_chevron, draw_text, fill, painting
from sparksleuth_app.kit.widgets.slot import Slot
from sparksleuth_app.kit.widgets.surfaces import Card
from sparksleuth_app.kit.widgets.tag import TEXT_INDENT_PX, Tag, draw_dot, tag_column_px
from sparksleuth_app.kit.widgets.text import joined, one_line, tooltip
from sparksleuth_app.pages.findings.card import TABLE_INSET_PX
from sparksleuth_app.pages.findings.confidence import confidence_marker
from sparksleuth_app.parts.listings.columns import saving_figure
from sparksleuth_app.parts.listings.listing import Entry, folded_entries
from sparksleuth_app.parts.notes.inline import Annotated
from sparksleuth_app.parts.reference import anchor_of, reference_tag
from sparksleuth_app.parts.wording import band_tag, tag_of
from sparksleuth_app.session.open_run import OpenRun

MEMBERS_PER_PAGE = 10
_SAVING_DIGITS = 17
_CHEVRON_ROOM_PX = 22
_GAP_PX = 8


class _Words(NamedTuple):
    action: str
    advice: str
    place: str
    saving: Saving | None


def _words_of(entry: Entry) -> _Words:
    advice, place = entry.finding.advice, entry.place
    return _Words(advice.action, one_line(advice.recommendation), place, entry.saving)


def _group_words(group: FixGroup) -> _Words:
    kind, action = group.finding_type, group.action
    # Where its members agree on another action than their type's, so does their advice.
    own_advice = "" if action == kind.action_label else group.members[0].advice.remedy.text
    advice = one_line(own_advice) or kind.generic_advice
    return _Words(action, advice, f"×{len(group.members):,}", group.saving)


class FixRow(FlatButton):
    def __init__(self, words: _Words, dot: Tag | None = None) -> None:
        """A member has a dot, and is indented under its group."""
        super().__init__(words.action)
        self._words = words
        self._dot = dot
        self._marker: QWidget | None = None
        self._tag: QWidget | None = None
        self.setAccessibleName(
            joined(words.action, words.place, words.saving.in_full if words.saving else None)
        )
        self.setAccessibleDescription(words.advice)
        self.setToolTip(tooltip(words.advice))
        self.setFixedHeight(Type.BODY.metrics.height() + Type.CAPTION.metrics.height() + 12)

    def add_tag(self, finding: Finding, tag: Tag) -> None:
        button = reference_tag(finding.kind, tag, anchor_of(finding))
        button.setParent(self)
        self._tag = button
        # The card's link leads to the same page, and one stop a row is enough.
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAccessibleName(joined(tag.description, self.accessibleName()))

    def add_marker(self, marker: QWidget) -> None:
        self._marker = marker
        marker.setParent(self)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if tag := self._tag:
            tag.move(CELL_PADDING_PX, (self.height() - tag.height()) // 2)
        if marker := self._marker:
            top_left = QPoint(-marker.width(), (self.height() - marker.height()) // 2)
            marker.move(self._room().topRight() + top_left)

    def _room(self) -> QRect:
        """For the words: between the tag and the saving."""
        tag_px = max(tag_column_px(), self._tag.width() if self._tag else 0)
        left_px = CELL_PADDING_PX + tag_px + _GAP_PX + TEXT_INDENT_PX * bool(self._dot)
        saving_px = Type.BODY.width_px("0" * _SAVING_DIGITS) if self._words.saving else 0
        return self.rect().adjusted(left_px, 0, -CELL_PADDING_PX - _CHEVRON_ROOM_PX - saving_px, 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        words, room = self._words, self._room()
        right_px = self.width() - CELL_PADDING_PX
        stake = QRect(room.topRight(), QPoint(right_px - _CHEVRON_ROOM_PX, room.bottom()))
        if self._marker and self._marker.isVisible():
            room.setRight(self._marker.x() - _GAP_PX)
        with painting(self) as painter:
            if self.underMouse():
                fill(painter, self.rect(), Role.HOVERED, 6)
            if self._dot:
                draw_dot(painter, room.translated(-TEXT_INDENT_PX, 0), self._dot.role)
            if self.isCheckable():
                center = QPointF(right_px - 5, self.height() / 2)
                draw_chevron(painter, center, down=self.isChecked())
            if words.saving:
                TitledCell(words.saving.likely, words.saving.meaning, type_=Type.STRONG).paint(
                    painter, stake, RIGHT
                )
            line = QRect(room.left(), 5, room.width(), Type.BODY.metrics.height())
            place_px = min(Type.SMALL.width_px(words.place) + _GAP_PX, line.width() // 2)
            type_ = Type.BODY if self._dot else Type.STRONG
            action_px = min(type_.width_px(words.action), line.width() - place_px)
            draw_text(painter, line.adjusted(0, 0, -place_px, 0), words.action, type_)
            place = line.adjusted(action_px + _GAP_PX, 0, 0, 0)
            draw_text(painter, place, words.place, Type.SMALL, Role.MUTED)
            line = QRect(
                line.left(), line.bottom() + 2, line.width(), Type.CAPTION.metrics.height()
            )
            draw_text(painter, line, words.advice, Type.CAPTION, Role.MUTED)
        super().paintEvent(event)


def _finding_row(run: OpenRun, entry: Entry, *, is_member: bool) -> QWidget:
    finding = entry.finding
    row = FixRow(_words_of(entry), tag_of(finding) if is_member else None)
    row.clicked.connect(lambda: run.show_evidence(finding))
    if not is_member:
        row.add_tag(finding, tag_of(finding))
    if marker := confidence_marker(finding):
        row.add_marker(marker)
        run.advanced_only(marker)
    return Annotated(run.notes, [finding], row.accessibleName(), row, CELL_PADDING_PX)


class _Members(QWidget):
    def __init__(
        self, members: Sequence[Entry], row_of: Callable[[Entry], QWidget], state: PagerState
    ) -> None:
        super().__init__()
        self._members, self._row_of = members, row_of
        self._rows, self._pager = Slot(), Pager(len(members), MEMBERS_PER_PAGE, state)
        self._pager.turned.connect(self._show_page)
        self._pager.setContentsMargins(tag_column_px() + _GAP_PX, 0, 0, 4)
        self.setLayout(column(self._rows, self._pager, spacing=0))
        self._show_page()

    def _show_page(self) -> None:
        rows = map(self._row_of, self._members[self._pager.page])
        self._rows.put(boxed(column(*rows, spacing=0)))
        tab_in_order(self)


class FixList(Card):
    def __init__(self, run: OpenRun, groups: Sequence[FixGroup], name: str = "group") -> None:
        """`name` sets its part of the page's record apart from another list's."""
        rows = column(spacing=0, margins=(TABLE_INSET_PX, 6, TABLE_INSET_PX, 6))
        super().__init__(rows)
        self._run, self._groups = run, groups
        member_row = partial(_finding_row, run, is_member=True)
        for group in groups:
            first = group.members[0]
            entries = sorted(folded_entries(run.analysis, group.members), key=lambda e: e.priority)
            if len(entries) == 1:
                rows.addWidget(_finding_row(run, entries[0], is_member=False))
                continue
            summary = FixRow(_group_words(group))
            summary.setCheckable(True)
            summary.add_tag(first, band_tag(first.kind.tag_word, group.band))
            rows.addWidget(summary)
            state, key = run.state.findings, f"{name}/{group.band}/{first.type}/{group.action}"
            members = partial(_Members, entries, member_row, state.pager(key))
            rows.addWidget(LazyBody(summary, members))
            bind_switch(summary, state.unfolded, key)

    def copy_as_csv(self) -> None:
        """A line for every member."""
        lines: list[list[Plain]] = []
        lines.append(["Tag", "Band", "Action", "Recommendation", "Where", "Saving", "Saving unit"])
        for finding in (member for group in self._groups for member in group.members):
            entry = Entry(finding, self._run.analysis)
            (action, advice, place, _), (number, unit) = _words_of(entry), saving_figure(entry)
            saving = (None, None) if number is None else (plain_number(float(number)), unit.value)
            lines.append([finding.tag, finding.band, action, advice, place, *saving])
        copy_rows(lines)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        pop_up(self, event.globalPos(), {"Copy as CSV": self.copy_as_csv})
