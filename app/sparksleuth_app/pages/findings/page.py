"""The verdict, and three folded rows: the other findings, the cards by tag, and the checks."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QCoreApplication, QEvent, QPoint, Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QLayout, QWidget

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.filters import FindingFilter, falls_within
from sparksleuth.analysis.findings import Finding
from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.profile.stage_profile import longest_stages, share_of_run_pct
from sparksleuth.rules import cards
from sparksleuth.rules.contract import FindingType, Resource
from sparksleuth.text.units import format_count, format_duration
from sparksleuth.views.overview import other_findings
from sparksleuth_app.kit.stepper import Steps
from sparksleuth_app.kit.tables.cells import number_cell
from sparksleuth_app.kit.tables.model import Column, Heading, RowsModel, name_heading
from sparksleuth_app.kit.tables.paging import ROWS_PER_PAGE
from sparksleuth_app.kit.tables.view import Table
from sparksleuth_app.kit.theme.colors import Role
from sparksleuth_app.kit.theme.fonts import Type, zoomed
from sparksleuth_app.kit.widgets.alert import alert
from sparksleuth_app.kit.widgets.bindings import bind_switch
from sparksleuth_app.kit.widgets.focus import name_focus_scope, tab_in_order, tab_stops
from sparksleuth_app.kit.widgets.folding import FoldRow, LazyBody
from sparksleuth_app.kit.widgets.layout import STRETCH, boxed, centered, column, row
from sparksleuth_app.kit.widgets.painting import LEFT
from sparksleuth_app.kit.widgets.slot import Slot
from sparksleuth_app.kit.widgets.surfaces import Card, ScrollingPage
from sparksleuth_app.kit.widgets.text import Label, Paragraph, joined
from sparksleuth_app.pages.findings.card import FindingCard, findings_by_card
from sparksleuth_app.pages.findings.checks import (
    ChecksCard,
    checks_cards,
    checks_row,
    unknown_events_line,
)
from sparksleuth_app.pages.findings.filter_bar import FilterBar
from sparksleuth_app.pages.findings.fixes import FixList, FixRow
from sparksleuth_app.pages.findings.resources import CoreUsageCard, memory_line
from sparksleuth_app.pages.findings.section import SECTION_GAP_PX, Bands
from sparksleuth_app.pages.findings.verdict import VerdictCard
from sparksleuth_app.parts.charts.histogram import DURATIONS_HEADING, histogram_cell
from sparksleuth_app.parts.listings.columns import declared_figure
from sparksleuth_app.parts.wording import stage_name_cell, stage_number_cell, worst_findings
from sparksleuth_app.session.open_run import OpenRun
from sparksleuth_app.session.scenario import Scenario
from sparksleuth_app.session.selection import Selected, Selection

_WIDEST_PX = 1280
_GAP_PX = 12
_MARGIN_PX = 20
_SHOWN_MS = 6000
_TOP_PX = 6

_LONGEST_TITLE = "Longest stages"


class Notice(Card):
    """A line that floats over the page for a while, to say what the page did unasked."""

    def __init__(self, over: QWidget) -> None:
        self._label = Label(type_=Type.SMALL_STRONG)
        content = row(self._label, margins=(14, 7, 14, 7))
        super().__init__(content, background=Role.SELECTED, border=Role.ACCENT)
        self._over = over
        self.setParent(over)
        self.hide()
        self._timer = QTimer(self, singleShot=True, interval=_SHOWN_MS)
        self._timer.timeout.connect(self.hide)

    def say(self, text: str) -> None:
        self._label.setText(text)
        self.setAccessibleName(text)
        self.adjustSize()
        self.move((self._over.width() - self.width()) // 2, _TOP_PX)
        self.show()
        self.raise_()
        self._timer.start()
        alert(self)


class Drawer(QWidget):
    """A row that unfolds into the cards beneath it."""

    def __init__(
        self, run: OpenRun, name: str, heading: FoldRow, build: Callable[[], QWidget]
    ) -> None:
        super().__init__()
        self.heading = heading
        self.setLayout(column(Card(column(heading)), LazyBody(heading, build), spacing=_GAP_PX))
        name_focus_scope(self, name)
        bind_switch(heading, run.state.findings.unfolded, name)

    def unfold(self) -> None:
        self.heading.setChecked(True)


class _Walk:
    """It goes on from where it was, since Show evidence takes the focus to a card."""

    def __init__(self) -> None:
        self._last: QWidget | None = None

    def step(self, step_links: Sequence[QWidget], others: Drawer | None, by: int) -> QWidget | None:
        """The other findings unfold when it reaches them."""
        stops = [link for link in step_links if link.isVisible()]  # A dismissed step is folded.
        if others:
            stops += _rows(others) or [others.heading]
        if not stops:
            return None
        here = next((stop for stop in stops if stop.hasFocus()), self._last)
        position = stops.index(here) + by if here is not None and here in stops else 0
        self._last = stops[max(0, min(len(stops) - 1, position))]
        if others and self._last is others.heading:
            others.unfold()
            self._last = _rows(others)[0]
        return self._last


def _rows(drawer: Drawer) -> list[FixRow]:
    stops = tab_stops(drawer)
    return [stop for stop in stops if isinstance(stop, FixRow) and stop.isVisibleTo(drawer)]


class FindingsPage(ScrollingPage):
    def __init__(self, run: OpenRun, try_out: Callable[[Scenario], None]) -> None:
        super().__init__(Role.CANVAS, run.state.findings.scroll)
        self._run = run
        self._analysis = analysis = run.analysis
        by_card = findings_by_card(analysis.findings)
        self._kinds = list(by_card)
        self._listed = [finding for finding in analysis.findings if finding.kind in by_card]
        self._is_stale = False
        self.verdict = VerdictCard(run, try_out)
        self._notice = Notice(self)
        self._walk = _Walk()

    @property
    def main_list(self) -> QWidget | None:
        return next(iter(self.verdict.step_links), None)

    @property
    def cards(self) -> dict[FindingType, FindingCard]:
        return self._bands.cards

    def build(self) -> Steps:
        run, analysis = self._run, self._analysis
        self.filters = FilterBar(run, self._listed)
        self._bands, self._slot = Bands(run, self._shown_findings()), Slot()
        yield
        self._no_match = Paragraph(role=Role.MUTED)
        self._no_match.hide()
        self._checks = checks_cards(run)
        self.core_usage = CoreUsageCard(run)
        # The page's keys and links reach these while their drawers are still shut.
        evidence = self._evidence()
        checks = boxed(column(*self._checks, unknown_events_line(run), spacing=_GAP_PX))
        for body in (evidence, checks):
            body.setParent(self)
            body.hide()
        self._show_bands()
        yield
        self.others = _others_drawer(run)
        yield
        self.evidence = Drawer(
            run, "evidence", self._evidence_row(), lambda: self._opened(evidence)
        )
        self.checks = Drawer(run, "checks", checks_row(analysis), partial(_shown, checks))
        content = column(
            self.verdict, self.others, self.evidence, self.checks, STRETCH, spacing=_GAP_PX
        )
        page = centered(boxed(content), zoomed(_WIDEST_PX))
        page.setContentsMargins(_MARGIN_PX, _MARGIN_PX, _MARGIN_PX, _MARGIN_PX)
        self.set_content(page)
        self._connect()
        # With no stages, what was checked is all there is to read.
        if not analysis.run.stages and self._checks and "checks" not in run.state.findings.unfolded:
            self.checks.unfold()
            self._checks[0].heading.setChecked(True)

    def _opened(self, evidence: QWidget) -> QWidget:
        """It opens on the first step's card. One that the user has already seen stays as it was."""
        steps, unfolded = self._analysis.verdict.steps, self._run.state.findings.unfolded
        cards = self.cards
        leading = cards.get(steps[0].lead.kind) if steps else next(iter(cards.values()), None)
        for card in cards.values():
            card.heading.setChecked(unfolded.setdefault(card.name, card is leading))
        longest = _longest_stages_card(self._analysis, self._run.selection)
        return _shown(evidence, _section(_LONGEST_TITLE, [longest]))

    def _evidence_row(self) -> FoldRow:
        words = dict.fromkeys(kind.tag_word for kind in self._kinds)
        return FoldRow(
            "Evidence by tag" if words else "Evidence",
            joined(*words) or joined("Core usage", "Memory", _LONGEST_TITLE),
        )

    def _evidence(self) -> QWidget:
        has_memory_card = any(kind.resource is Resource.MEMORY for kind in self._kinds)
        memory = None if has_memory_card else memory_line(self._analysis)
        return boxed(
            column(
                *(self.filters, self._no_match, self._slot),
                _section("Resources", [self.core_usage, memory]),
                spacing=SECTION_GAP_PX,
                margins=(0, 0, 0, SECTION_GAP_PX - _GAP_PX),
            )
        )

    def reveal(self, finding: Finding) -> None:
        self._uncover([finding])
        if card := self.cards.get(finding.kind):
            self.evidence.unfold()
            card.reveal(finding)
            self._bring_into_sight(card, card.focusWidget())
        elif self._checks:  # A caveat without a card is told among the checks that could not run.
            self._go_to(self._checks[0])

    def show_worst(self) -> None:
        """What the header's chip counts or says."""
        if worst := worst_findings(self._analysis):
            self._go_to_first_of(worst)
        elif self._checks and not self._analysis.outcome.failures:
            self._go_to(self._checks[0])
        else:
            self.scrolling.release()
            self.verticalScrollBar().setValue(0)

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()
        super().showEvent(event)

    def _connect(self) -> None:
        selection, advanced = self._run.selection, self._run.advanced
        self.filters.changed.connect(self._narrow)
        # Cards come and go with the filters, so they cannot observe the selection themselves.
        selection.observe(self._mark)
        selection.observe_range(lambda _range: self._narrow())
        keys = {"j": partial(self._step, 1), "k": partial(self._step, -1), "f": self._to_filters}
        for key, act in keys.items():
            shortcut = QShortcut(QKeySequence(key), self)
            shortcut.setEnabled(advanced.isChecked())
            shortcut.activated.connect(act)
            advanced.toggled.connect(shortcut.setEnabled)

    def _mark(self, selected: Selected) -> None:
        for card in self.cards.values():
            card.mark(selected)

    def _is_in_range(self, finding: Finding) -> bool:
        time_range = self._run.selection.time_range
        return time_range is None or falls_within(self._analysis.run, finding, *time_range)

    def _shown_findings(self) -> list[Finding]:
        wanted = self.filters.filter
        return [each for each in self._listed if wanted.matches(each) and self._is_in_range(each)]

    def _narrow(self) -> None:
        self._is_stale = True
        if self.isVisible():
            self._catch_up()

    def _catch_up(self) -> None:
        if not self._is_stale:
            return
        self._is_stale, wanted, shown = False, self.filters.filter, self._shown_findings()
        self.filters.tell(shown)
        if shown != self._bands.findings:
            self._bands = Bands(self._run, shown)
            for card in self.cards.values() if len(self.cards) == 1 else ():
                card.heading.setChecked(True)
            self._show_bands()
            self.evidence.unfold()
            tab_in_order(self.filters, self._slot)
        reason = "matches these filters" if wanted.is_active else "falls in this time range"
        self._no_match.setText(f"No finding {reason}.")
        self._no_match.setVisible(bool(self._listed) and not self.cards)

    def _show_bands(self) -> None:
        self._slot.put(self._bands)
        self._slot.setVisible(bool(self.cards))

    def _uncover(self, findings: Sequence[Finding]) -> None:
        """Clears what hides all of them."""
        listed, cleared = set(self._listed), []
        findings = [finding for finding in findings if finding in listed]
        if findings and not any(map(self.filters.filter.matches, findings)):
            self.filters.set_filter(FindingFilter())
            cleared.append("the filters")
        if findings and not any(
            map(self._is_in_range, filter(self.filters.filter.matches, findings))
        ):
            self._run.selection.narrow(None)
            cleared.append("the time range")
        self._catch_up()
        if cleared:
            self._notice.say(f"Cleared {' and '.join(cleared)} to show this.")

    def _go_to_first_of(self, findings: Sequence[Finding]) -> None:
        self._uncover(findings)
        kinds = {finding.kind for finding in findings}
        self._go_to(next(card for card in self.cards.values() if card.kind in kinds))

    def _go_to(self, card: FindingCard | ChecksCard) -> None:
        """Unfolds it and brings it to the top, under its section's title."""
        (self.checks if isinstance(card, ChecksCard) else self.evidence).unfold()
        card.heading.setChecked(True)
        card.heading.setFocus()
        self._settle_layout(card.heading)
        top_px = card.mapTo(self.viewport(), QPoint()).y() - 2 * _MARGIN_PX
        self.verticalScrollBar().setValue(self.verticalScrollBar().value() + top_px)

    def _step(self, by: int) -> None:
        if stop := self._walk.step(self.verdict.step_links, self.others, by):
            stop.setFocus(Qt.FocusReason.ShortcutFocusReason)
            self._bring_into_sight(stop)

    def _to_filters(self) -> None:
        if self._listed:
            self.evidence.unfold()
            self.filters.take_focus()
            self._bring_into_sight(self.filters)

    def _bring_into_sight(self, *widgets: QWidget) -> None:
        """The last one counts most."""
        self._settle_layout(widgets[-1])
        for widget in widgets:
            self.ensureWidgetVisible(widget, 0, 2 * _MARGIN_PX)

    def _settle_layout(self, innermost: QWidget | None) -> None:
        self.scrolling.release()
        # A card that has just unfolded has no size yet. Each pass settles one level of nesting.
        while innermost is not None:
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            innermost = innermost.parentWidget()


def _shown(body: QWidget, beneath: QLayout | None = None) -> QWidget:
    holder = boxed(column(body, beneath, spacing=_GAP_PX))
    body.show()
    return holder


def _others_drawer(run: OpenRun) -> Drawer | None:
    others = other_findings(run.analysis)
    if others is None:
        return None
    summary = joined(*dict.fromkeys(group.action for group in others.groups))
    figure = others.largest_saving.likely if others.largest_saving else ""
    heading = FoldRow(others.title, summary, figure)
    return Drawer(run, "others", heading, lambda: FixList(run, others.groups, "others"))


def _longest_stages_card(analysis: Analysis, selection: Selection) -> Card | None:
    stages = longest_stages(analysis.facts.stage_stats, ROWS_PER_PAGE)
    if not stages:
        return None
    columns: list[Column[StageStats]] = [
        Column(Heading("Stage", 5, LEFT), stage_number_cell),
        Column(name_heading("Operation"), lambda s: stage_name_cell(analysis.facts, s)),
        Column(DURATIONS_HEADING, histogram_cell),
        Column(Heading("Tasks", 6), lambda s: number_cell(s.stage.declared_tasks, format_count)),
        Column(
            Heading("Of the run", 6),
            lambda s: declared_figure(share_of_run_pct(analysis.run, s.stage), cards.Unit.PERCENT),
        ),
        Column(
            Heading("Duration"), lambda s: number_cell(s.duration_ms, format_duration, Type.STRONG)
        ),
    ]
    table = Table(RowsModel(columns, stages), _LONGEST_TITLE)
    table.fit_rows(len(stages))
    table.row_picked.connect(lambda row: selection.select_stage(stages[row].row))
    selection.observe(lambda selected: table.mark_row(selected.position_in(stages)))
    return Card(column(table, margins=(10, 8, 10, 10)))


def _section(title: str, cards: Sequence[Card | None]) -> QLayout | None:
    return column(Label(title, Type.STRONG), *cards, spacing=10) if any(cards) else None
