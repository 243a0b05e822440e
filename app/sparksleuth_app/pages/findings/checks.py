"""The checks that found nothing: those that could not run, and those that passed."""

from collections.abc import Sequence

from PySide6.QtWidgets import QGridLayout, QLayout, QWidget

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.checks import Check
from sparksleuth.model.reading import describe_unknown_events
from sparksleuth.rules.contract import Scope
from sparksleuth.text.units import counted
from sparksleuth.views.overview import checks_summary
from sparksleuth_app.kit.theme.colors import Role
from sparksleuth_app.kit.theme.fonts import Type
from sparksleuth_app.kit.widgets.bindings import bind_switch
from sparksleuth_app.kit.widgets.focus import name_focus_scope
from sparksleuth_app.kit.widgets.folding import FoldHeading, Folding, FoldRow
from sparksleuth_app.kit.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.kit.widgets.surfaces import CARD_PADDING_PX, Card, rule
from sparksleuth_app.kit.widgets.tag import TEXT_INDENT_PX, Tag, TagLabel
from sparksleuth_app.kit.widgets.text import Label, Paragraph
from sparksleuth_app.pages.findings.card import CARD_HEADING_PADDING_PX
from sparksleuth_app.parts.reference import reference_tag
from sparksleuth_app.session.open_run import OpenRun

_PASSED_COLUMNS = 2
_SCOPE_TITLES = {
    Scope.STAGE: "Stages",
    Scope.APP: "Application",
    Scope.SQL: "SQL plans",
    Scope.CONFIG: "Configuration",
}


class ChecksCard(Card):
    def __init__(self, run: OpenRun, title: str, checks: Sequence[Check]) -> None:
        count = counted(len(checks), "check")
        heading = FoldHeading(title, count, type_=Type.LEAD, padding_px=CARD_HEADING_PADDING_PX)
        super().__init__(column(Folding(heading, lambda: _by_scope(run, checks))))
        self.heading, self.name = heading, f"checks/{title}"
        name_focus_scope(self, self.name)
        bind_switch(heading, run.state.findings.unfolded, self.name)


def checks_row(analysis: Analysis) -> FoldRow:
    return FoldRow("Checks", checks_summary(analysis))


def checks_cards(run: OpenRun) -> list[ChecksCard]:
    passed = run.analysis.clean_checks
    groups = {"Not checked on this log": run.analysis.not_run_checks, "Clean checks": passed}
    return [ChecksCard(run, title, checks) for title, checks in groups.items() if checks]


def unknown_events_line(run: OpenRun) -> Paragraph | None:
    counts = run.analysis.run.reading.unknown_events
    return Paragraph(describe_unknown_events(counts), Type.SMALL, Role.MUTED) if counts else None


def _by_scope(run: OpenRun, checks: Sequence[Check]) -> QWidget:
    lines = column(spacing=8, margins=(CARD_PADDING_PX, 0, CARD_PADDING_PX, 8))
    for scope, title in _SCOPE_TITLES.items():
        by_reason: dict[str | None, list[Check]] = {}
        for check in checks:
            if check.scope is scope:
                by_reason.setdefault(check.not_run_reason, []).append(check)
        if by_reason:
            lines.addWidget(rule())
            lines.addWidget(Label(title, Type.SMALL_STRONG, Role.MUTED))
        for reason, alike in by_reason.items():
            lines.addLayout(_not_run(alike, reason) if reason else _passed(run, alike))
            lines.addSpacing(4)
    return boxed(lines)


def _passed(run: OpenRun, checks: Sequence[Check]) -> QLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    grid.setVerticalSpacing(6)
    for position, check in enumerate(checks):
        tag = reference_tag(check.kind, Tag(check.kind.name, Role.GOOD, "passed"))
        threshold = Paragraph(f"Looked for: {check.threshold_summary}", Type.SMALL, Role.MUTED)
        threshold.setIndent(TEXT_INDENT_PX)
        line = column(row(tag, STRETCH), run.advanced_only(threshold), STRETCH, spacing=2)
        grid.addLayout(line, *divmod(position, _PASSED_COLUMNS))
    for place in range(_PASSED_COLUMNS):
        grid.setColumnStretch(place, 1)
    return grid


def _not_run(checks: Sequence[Check], reason: str) -> QLayout:
    """A reason that several share is given once."""
    kind = checks[0].kind
    mark = Tag(kind.tag_word if len(checks) == 1 else f"×{len(checks)}", Role.MUTED, "not checked")
    tag = (
        reference_tag(kind, mark, aligned=True)
        if len(checks) == 1
        else TagLabel(mark, aligned=True)
    )
    words = _words(", ".join(check.kind.name for check in checks), reason)
    return row(column(tag, STRETCH), words, grow=words)


def _words(title: str, text: str) -> QLayout:
    return column(Paragraph(title, Type.STRONG), Paragraph(text, Type.SMALL, Role.MUTED), spacing=2)
