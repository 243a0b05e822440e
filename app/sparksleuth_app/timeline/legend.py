"""Says what the timeline's colours mean."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QWidget

from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.timeline.coloring import Meaning
from sparksleuth_app.timeline.pictures import striped_swatch
from sparksleuth_app.widgets.painting import RIGHT, draw_text, painting

_SWATCH_PX = 8
_GAP_PX = 14
_HINTS = (
    "Drag to select  ·  wheel to zoom  ·  Shift+drag to pan  ·  F to fit  ·  right-click for more",
    "Drag to select  ·  wheel to zoom  ·  F to fit",
)


class Legend(QWidget):
    """The room that is left holds a hint on how to move about."""

    def __init__(self) -> None:
        super().__init__()
        self._meanings: Sequence[Meaning] = ()
        self.setAccessibleName("Legend")
        self.setFixedHeight(Type.CAPTION.metrics.height() + 2)

    def set_meanings(self, meanings: Sequence[Meaning]) -> None:
        self._meanings = meanings
        self.setAccessibleDescription(", ".join(meaning.label for meaning in meanings))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        room = QRectF(self.rect()).adjusted(4, 0, -4, 0)
        with painting(self) as painter:
            for tones, label, is_striped in self._meanings:
                for tone in tones:
                    top_px = (self.height() - _SWATCH_PX) // 2
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.setBrush(tone.color)
                    swatch = QRectF(room.left(), top_px, _SWATCH_PX, _SWATCH_PX)
                    if is_striped:
                        swatch.setWidth(2 * _SWATCH_PX)
                        picture = striped_swatch(tone, swatch.size(), self.devicePixelRatio())
                        painter.drawImage(swatch.topLeft(), picture)
                    else:
                        painter.drawRoundedRect(swatch, 2, 2)
                    room.setLeft(swatch.right() + 1)
                room.setLeft(room.left() + 4)
                draw_text(painter, room, label, Type.CAPTION, Role.MUTED)
                room.setLeft(room.left() + Type.CAPTION.width_px(label) + _GAP_PX)
            fitting = (hint for hint in _HINTS if Type.CAPTION.width_px(hint) <= room.width())
            draw_text(painter, room, next(fitting, ""), Type.CAPTION, Role.MUTED, RIGHT)
