"""The type scale, relative to the system font."""

from enum import Enum

from PySide6.QtGui import QFont, QFontMetrics, QGuiApplication


class Type(Enum):
    TITLE = (1.5, QFont.Weight.DemiBold)
    HEADING = (1.2, QFont.Weight.DemiBold)
    LEAD = (1.08, QFont.Weight.DemiBold)
    STRONG = (1.0, QFont.Weight.DemiBold)
    BODY = (1.0, QFont.Weight.Normal)
    SMALL = (0.92, QFont.Weight.Normal)
    SMALL_STRONG = (0.92, QFont.Weight.DemiBold)
    CAPTION = (0.85, QFont.Weight.Normal)
    TAG = (0.85, QFont.Weight.Bold)

    @property
    def font(self) -> QFont:
        scale, weight = self.value
        font = QGuiApplication.font()
        font.setPointSizeF(font.pointSizeF() * scale)
        font.setWeight(weight)
        return font

    @property
    def metrics(self) -> QFontMetrics:
        return QFontMetrics(self.font)

    def width_px(self, text: str) -> int:
        # The advance is rounded, and a text given exactly that much can be elided.
        return self.metrics.horizontalAdvance(text) + 1
