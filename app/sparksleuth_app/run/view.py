"""One open run: header above; navigation, the current page and the inspector side by side."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.findings import Finding
from sparksleuth.impact.stage_profile import longest_stages
from sparksleuth.model.units import format_count
from sparksleuth_app.findings.page import FindingsPage
from sparksleuth_app.inspector.panel import Inspector
from sparksleuth_app.loading.loader import Steps
from sparksleuth_app.menus import Commands
from sparksleuth_app.run.header import Header
from sparksleuth_app.run.navigation import NavigationButton
from sparksleuth_app.run.scorecard import scorecard_tiles
from sparksleuth_app.run.selection import Selected, Selection
from sparksleuth_app.run.wording import place_of
from sparksleuth_app.stages.page import StagesPage
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.what_if.page import WhatIfPage, what_if_page
from sparksleuth_app.what_if.scenario import Scenario
from sparksleuth_app.widgets.focus import tab_in_order
from sparksleuth_app.widgets.layout import STRETCH, Item, boxed, column, row
from sparksleuth_app.widgets.surfaces import rule, set_background
from sparksleuth_resources import SAMPLE_LOG

_SIDEBAR_DIGITS = 22
_INSPECTOR_SHARE = 0.265
_WIDEST_INSPECTOR_PX = 390


@dataclass(frozen=True)
class _Page:
    title: str
    count: int | None
    action: QAction
    widget: Callable[[], QWidget]


class RunView(QWidget):
    def __init__(self, analysis: Analysis, commands: Commands, path: Path) -> None:
        super().__init__()
        self.analysis = analysis
        self.selection = Selection()
        self._commands = commands
        self._stack = QStackedWidget()
        self._had_inspector = False
        # Holds the focus at first, unseen, so that the first Tab leads to the verdict.
        self._start = QWidget(self)
        self._start.setAccessibleName(analysis.verdict.title)
        self._start.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._start.resize(0, 0)
        self.setFocusProxy(self._start)
        self._header = Header(
            analysis, commands, path.name, self._show_counted, is_sample=path == SAMPLE_LOG
        )
        self._buttons: dict[QAction, NavigationButton] = {}
        self._sidebar = self._build_sidebar(
            _Page(
                "Findings",
                sum(finding.is_actionable for finding in analysis.findings),
                commands.show_findings,
                lambda: self.findings,
            ),
            _Page("Stages", len(analysis.run.stages), commands.show_stages, lambda: self.stages),
            _Page("What if", None, commands.show_what_if, lambda: self.what_if),
        )
        self.inspector = Inspector(
            analysis, self.selection, self.show_evidence, self._close_inspector
        )
        self._splitter = self._build_splitter()
        body = row(self._sidebar, rule(Qt.Orientation.Vertical), self._splitter, spacing=0)
        self.setLayout(column(self._header, body, spacing=0, grow=body))

        self.inspector.hide()
        commands.find_stage.triggered.connect(self._find_stage)
        commands.show_inspector.triggered.connect(self._set_inspector_open)
        QShortcut(QKeySequence.StandardKey.Cancel, self).activated.connect(self._close_inspector)

    def build(self) -> Steps:
        """Fill the view before it is shown. Done in one go, it would stall the window."""
        self._splitter.setSizes(
            [1, min(_WIDEST_INSPECTOR_PX, round(self.width() * _INSPECTOR_SHARE))]
        )
        yield
        findings = self.findings
        yield
        yield from findings.build()
        yield
        self._buttons[self._commands.show_findings].click()
        yield
        self.selection.observe(self._inspect)
        self.selection.select(_first_selection(self.analysis))
        yield

    def showEvent(self, event: QShowEvent) -> None:
        self._commands.show_inspector.setChecked(not self.inspector.isHidden())

    # A page is built when it is first shown.
    @cached_property
    def findings(self) -> FindingsPage:
        return FindingsPage(self.analysis, self.selection, self.show_evidence, self._try_out)

    @cached_property
    def stages(self) -> StagesPage:
        return StagesPage(self.analysis, self.selection)

    @cached_property
    def what_if(self) -> QWidget:
        return what_if_page(self.analysis, self.selection)

    def _try_out(self, scenario: Scenario) -> None:
        if isinstance(self.what_if, WhatIfPage):
            self.what_if.set_scenario(scenario)
        self._buttons[self._commands.show_what_if].click()

    def show_evidence(self, finding: Finding) -> None:
        self._buttons[self._commands.show_findings].click()
        self.selection.select(place_of(finding))
        self.findings.reveal(finding)

    def _show_counted(self) -> None:
        self._buttons[self._commands.show_findings].click()
        self.findings.show_worst()

    def _build_sidebar(self, *pages: _Page) -> QWidget:
        for page in pages:
            button = NavigationButton(
                page.title, "" if page.count is None else format_count(page.count)
            )
            button.clicked.connect(lambda _=False, page=page: self._show_page(page.widget()))
            page.action.triggered.connect(button.click)
            self._buttons[page.action] = button
        tiles = scorecard_tiles(self.analysis)
        items: list[Item] = [*self._buttons.values(), STRETCH, tiles]
        sidebar = boxed(column(*items, spacing=4, margins=(10, 16, 10, 22)))
        sidebar.setFixedWidth(Type.BODY.width_px("0" * _SIDEBAR_DIGITS))
        return sidebar

    def _build_splitter(self) -> QSplitter:
        splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        splitter.addWidget(self._stack)
        splitter.addWidget(self.inspector)
        splitter.setStretchFactor(0, 1)
        set_background(splitter.handle(1), Role.BORDER)
        return splitter

    def _show_page(self, page: QWidget) -> None:
        if self._stack.indexOf(page) < 0:
            self._stack.addWidget(page)
        was_wide = self._is_on_wide_page
        self._stack.setCurrentWidget(page)
        if self._is_on_wide_page and not was_wide:
            self._had_inspector = not self.inspector.isHidden()
            self._close_inspector()
        elif was_wide and not self._is_on_wide_page and self._had_inspector:
            self._set_inspector_open(True)
        self._order_tabs()

    @property
    def _is_on_wide_page(self) -> bool:
        """Such a page needs the inspector's room, and shares it only when the user asks."""
        return isinstance(self._stack.currentWidget(), WhatIfPage)

    def _order_tabs(self) -> None:
        tab_in_order(self._start, self._stack, self.inspector, self._header, self._sidebar)

    def _find_stage(self) -> None:
        self._buttons[self._commands.show_stages].click()
        self.stages.focus_search()

    def _inspect(self, selected: Selected) -> None:
        if selected.stage_row is not None or selected.finding:
            self.inspector.inspect(selected)
            if not self._is_on_wide_page:
                self._set_inspector_open(True)
        self._order_tabs()

    def _set_inspector_open(self, is_open: bool) -> None:
        self.inspector.setVisible(is_open)
        self._commands.show_inspector.setChecked(is_open)

    def _close_inspector(self) -> None:
        self._set_inspector_open(False)


def _first_selection(analysis: Analysis) -> Selected:
    """Where the verdict points: the stage that failed, else the first step, else the longest."""
    steps, failed_id = analysis.verdict.steps, analysis.outcome.failure_stage_id
    if failed_id is not None and not (steps and steps[0].lead.stage_id == failed_id):
        return Selected(analysis.run.stage_rows_by_id[failed_id][-1])
    if steps:
        return place_of(steps[0].lead)
    longest = longest_stages(analysis.facts.stage_stats, 1)
    return Selected(longest[0].row if longest else None)
