"""The two sides of a comparison, and the colour that stands for each."""

from enum import IntEnum

from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from sparksleuth_app.theme.tones import Tone
from sparksleuth_app.widgets.painting import painting

_SWATCH_PX = 8


class Side(IntEnum):
    """Indexes anything that is kept for both."""

    BASELINE = 0
    CANDIDATE = 1

    @property
    def word(self) -> str:
        return self.name.lower()

    @property
    def heading(self) -> str:
        return self.name.capitalize()

    @property
    def tone(self) -> Tone:
        """Neither red nor green, which judge a change."""
        return Tone.AMBER if self is Side.BASELINE else Tone.BLUE


class Swatch(QWidget):
    def __init__(self, side: Side) -> None:
        super().__init__()
        self._side = side
        self.setFixedSize(_SWATCH_PX, _SWATCH_PX)

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            painter.setPen(self._side.tone.color)
            painter.setBrush(self._side.tone.color)
            painter.drawRoundedRect(self.rect(), 2, 2)
