"""The checks that found nothing: those that could not run, and those that passed."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from sparksleuth.analysis.checks import Check
from sparksleuth.model.units import counted
from sparksleuth_app.findings.card import CARD_HEADING_PADDING_PX
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.folding import FoldHeading, Folding
from sparksleuth_app.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.widgets.surfaces import CARD_PADDING_PX, Card, rule
from sparksleuth_app.widgets.tag import Tag, TagLabel
from sparksleuth_app.widgets.text import Label, Paragraph


def checks_card(title: str, checks: Sequence[Check], *, unfolded: bool) -> Card:
    count = counted(len(checks), "check")
    heading = FoldHeading(title, count, type_=Type.LEAD, padding_px=CARD_HEADING_PADDING_PX)
    return Card(column(Folding(heading, lambda: _list(checks), unfolded=unfolded)))


def _list(checks: Sequence[Check]) -> QWidget:
    lines = column(spacing=10, margins=(CARD_PADDING_PX, 0, CARD_PADDING_PX, 14))
    for check in checks:
        if check.not_run_reason:
            tag, text = Tag(check.kind.tag, Role.MUTED, "not checked"), check.not_run_reason
        else:
            tag = Tag(check.kind.tag, Role.GOOD, "passed")
            text = f"Looked for: {check.threshold_summary}"
        words = column(
            Label(check.kind.name, Type.STRONG), Paragraph(text, Type.SMALL, Role.MUTED), spacing=2
        )
        lines.addWidget(rule())
        lines.addLayout(row(column(TagLabel(tag, aligned=True), STRETCH), words, grow=words))
    return boxed(lines)
