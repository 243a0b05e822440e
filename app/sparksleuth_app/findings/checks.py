"""The checks that found nothing: those that could not run, and those that passed."""

from collections.abc import Sequence

from PySide6.QtWidgets import QLayout, QWidget

from sparksleuth.analysis.checks import Check
from sparksleuth.detectors.contract import Scope
from sparksleuth.model.units import counted
from sparksleuth_app.findings.card import CARD_HEADING_PADDING_PX
from sparksleuth_app.reference import reference_tag
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.folding import FoldHeading, Folding
from sparksleuth_app.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.widgets.surfaces import CARD_PADDING_PX, Card, rule
from sparksleuth_app.widgets.tag import Tag, TagLabel
from sparksleuth_app.widgets.text import Label, Paragraph

_SCOPE_TITLES = {
    Scope.STAGE: "Stages",
    Scope.APP: "Application",
    Scope.SQL: "SQL plans",
    Scope.CONFIG: "Configuration",
}


class ChecksCard(Card):
    def __init__(self, title: str, checks: Sequence[Check]) -> None:
        count = counted(len(checks), "check")
        heading = FoldHeading(title, count, type_=Type.LEAD, padding_px=CARD_HEADING_PADDING_PX)
        super().__init__(column(Folding(heading, lambda: _by_scope(checks))))
        self.heading = heading


def _by_scope(checks: Sequence[Check]) -> QWidget:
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
            lines.addLayout(_not_run(alike, reason) if reason else column(*map(_passed, alike)))
            lines.addSpacing(4)
    return boxed(lines)


def _passed(check: Check) -> QLayout:
    tag = reference_tag(check.kind, Tag(check.kind.tag, Role.GOOD, "passed"), aligned=True)
    words = _words(check.kind.name, f"Looked for: {check.threshold_summary}")
    return row(column(tag, STRETCH), words, grow=words)


def _not_run(checks: Sequence[Check], reason: str) -> QLayout:
    """A reason that several share is given once."""
    kind = checks[0].kind
    mark = Tag(kind.tag if len(checks) == 1 else f"×{len(checks)}", Role.MUTED, "not checked")
    tag = (
        reference_tag(kind, mark, aligned=True)
        if len(checks) == 1
        else TagLabel(mark, aligned=True)
    )
    words = _words(", ".join(check.kind.name for check in checks), reason)
    return row(column(tag, STRETCH), words, grow=words)


def _words(title: str, text: str) -> QLayout:
    return column(Paragraph(title, Type.STRONG), Paragraph(text, Type.SMALL, Role.MUTED), spacing=2)
