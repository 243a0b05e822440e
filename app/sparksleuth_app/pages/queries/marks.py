"""The text and pills of the plan graph, in the scene's units whatever the screen's font size."""

import math
from enum import Enum
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QGuiApplication, QPainter

from sparksleuth.analysis.findings import Finding
from sparksleuth.text.units import format_bytes, printable
from sparksleuth.views.plan.layout import BOX_PADDING, CHIPS_HEIGHT, TITLE_HEIGHT
from sparksleuth_app.kit.theme.colors import Role
from sparksleuth_app.kit.widgets.painting import CENTER, LEFT, fill, outline
from sparksleuth_app.kit.widgets.text import elided
from sparksleuth_app.parts.colors import BAND_ROLES

BODY_PX = 13
PILL_HEIGHT = 16
_PILL_PADDING, _PILL_GAP = 7, 4


class Lettering(Enum):
    TITLE = (12, QFont.Weight.DemiBold)
    TEXT = (11, QFont.Weight.Normal)
    PILL = (10, QFont.Weight.Bold)

    def font(self, scale: float = 1) -> QFont:
        font = QGuiApplication.font()
        font.setPixelSize(round(self.value[0] * scale))
        font.setWeight(self.value[1])
        # Hinted advances do not scale, and zoomed text would outgrow its node.
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        return font

    def width(self, text: str, scale: float = 1) -> float:
        return QFontMetricsF(self.font(scale)).horizontalAdvance(text) + 1


def write(
    painter: QPainter,
    rect: QRectF,
    text: str,
    font: QFont,
    role: Role = Role.TEXT,
    alignment: Qt.AlignmentFlag = LEFT,
) -> None:
    shown = elided(printable(text), QFontMetricsF(font), math.ceil(rect.width()))
    painter.setFont(font)
    painter.setPen(role.color)
    painter.drawText(rect, alignment, shown)


class Pill(NamedTuple):
    rect: QRectF
    text: str
    role: Role

    def paint(self, painter: QPainter, *, is_solid: bool = False) -> None:
        fill(painter, self.rect, self.role if is_solid else Role.SURFACE, PILL_HEIGHT / 2)
        outline(painter, self.rect, self.role, PILL_HEIGHT / 2)
        role = Role.WARNING_TEXT if self.role is Role.WARNING else self.role
        font = Lettering.PILL.font()
        write(painter, self.rect, self.text, font, Role.ON_FILL if is_solid else role, CENTER)


def pill_at(left: float, top: float, text: str, role: Role) -> Pill:
    width = Lettering.PILL.width(text) + 2 * _PILL_PADDING
    return Pill(QRectF(left, top, width, PILL_HEIGHT), text, role)


def chips_of(box: QRectF, findings: list[Finding]) -> list[tuple[Pill, Finding]]:
    """As many as fit under a box's title. The last stands for the rest."""
    left, top = box.left() + BOX_PADDING, box.top() + TITLE_HEIGHT - 6
    top += (CHIPS_HEIGHT - PILL_HEIGHT) / 2 - 3
    chips: list[tuple[Pill, Finding]] = []
    for position, finding in enumerate(findings):
        role, left_over = BAND_ROLES[finding.band], len(findings) - position
        reserve = pill_at(0, 0, "+99", role).rect.width() if left_over > 1 else 0
        versions = (
            pill_at(left, top, text, role) for text in (_chip_text(finding), finding.kind.tag_word)
        )
        fitting = (p for p in versions if p.rect.right() + reserve <= box.right() - BOX_PADDING)
        if (pill := next(fitting, None)) is None:
            return [*chips, (pill_at(left, top, f"+{left_over}", role), finding)]
        chips.append((pill, finding))
        left = pill.rect.right() + _PILL_GAP
    return chips


def _chip_text(finding: Finding) -> str:
    observation, saving = finding.observation, finding.saving
    is_size = observation.metric.endswith("Bytes") and observation.value is not None
    size = format_bytes(observation.value) if is_size else None
    saved = saving.likely if saving and finding.estimate.wall_clock else None
    return " · ".join(filter(None, (finding.kind.tag_word, size, saved)))
