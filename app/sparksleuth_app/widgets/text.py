"""Labels and tooltips. Qt guesses whether a string is HTML; these never let it."""

import html

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy

from sparksleuth_app.theme.colors import Role, palette_role
from sparksleuth_app.theme.fonts import Type

SEPARATOR = "  ·  "
_LONGEST_TOOLTIP_CHARS = 1500


def tooltip(text: str) -> str:
    """`text` as a tooltip that shows it as typed."""
    if not text:
        return ""
    if len(text) > _LONGEST_TOOLTIP_CHARS:
        text = text[:_LONGEST_TOOLTIP_CHARS] + "…"
    wrapping = "pre" if max(map(len, text.split("\n"))) < 70 else "pre-wrap"
    return f'<p style="white-space:{wrapping}; margin:3px">{html.escape(text)}</p>'


def one_line(text: str) -> str:
    return " ".join(text.splitlines())


def joined(*parts: str | None) -> str:
    return SEPARATOR.join(part for part in parts if part)


class Label(QLabel):
    def __init__(self, text: str = "", type_: Type = Type.BODY, role: Role = Role.TEXT) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setFont(type_.font)
        self.setForegroundRole(palette_role(role))
        self.setText(text)


class Paragraph(Label):
    """Wraps, and can be selected with the mouse."""

    def __init__(self, text: str = "", type_: Type = Type.BODY, role: Role = Role.TEXT) -> None:
        super().__init__(text, type_, role)
        self.setWordWrap(True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # Otherwise one long path or class name sets the least width of the whole page.
        self.setMinimumWidth(1)


class ElidedLabel(Label):
    """One line that gives way to its neighbours; when cut, the tooltip has all of it."""

    def __init__(self, text: str = "", type_: Type = Type.BODY, role: Role = Role.TEXT) -> None:
        super().__init__(one_line(text), type_, role)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return super().sizeHint() + QSize(2, 0)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def _shown_text(self) -> str:
        return self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setToolTip("" if self._shown_text() == self.text() else tooltip(self.text()))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), self._shown_text())
