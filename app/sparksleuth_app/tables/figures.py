"""Cells for a figure and for a row's findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter

from sparksleuth.analysis.findings import Finding
from sparksleuth_app.run.wording import tag_of
from sparksleuth_app.tables.cells import TextCell
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.painting import draw_text
from sparksleuth_app.widgets.tag import Tag

Write = Callable[[float | None], str]
_GAP_PX = 8


def figure_cell(figure: float | None, write: Write, role: Role = Role.TEXT) -> TextCell:
    """Zeros and unknowns recede, so that the eye lands on the figures."""
    return TextCell(write(figure), role=role if figure else Role.MUTED)


def worst_rank(findings: Sequence[Finding]) -> int | None:
    return min((finding.band.rank for finding in findings), default=None)


@dataclass(frozen=True)
class FindingsCell:
    """As many tags as fit, then how many more there are. Each stands for its first finding."""

    findings: Sequence[Finding]

    @property
    def by_tag(self) -> dict[Tag, Finding]:
        firsts: dict[Tag, Finding] = {}
        for finding in self.findings:
            firsts.setdefault(tag_of(finding), finding)
        return firsts

    @property
    def text(self) -> str:
        return ", ".join(tag.description for tag in self.by_tag)

    def places(self, rect: QRect) -> dict[Tag, QRect]:
        tags, left_px = list(self.by_tag), rect.left()
        places: dict[Tag, QRect] = {}
        for tag in tags:
            reserve_px = 0 if tag is tags[-1] else _GAP_PX + Type.CAPTION.width_px("+9")
            if places and left_px + tag.width_px + reserve_px > rect.right():
                break
            places[tag] = QRect(left_px, rect.top(), tag.width_px, rect.height())
            left_px += tag.width_px + _GAP_PX
        return places

    def paint(self, painter: QPainter, rect: QRect, alignment: Qt.AlignmentFlag) -> None:
        places, rest = self.places(rect), QRect(rect)
        for tag, place in places.items():
            tag.paint(painter, place)
            rest.moveLeft(place.right() + _GAP_PX)
        if left_over := len(self.by_tag) - len(places):
            draw_text(painter, rest, f"+{left_over}", Type.CAPTION, Role.MUTED)
