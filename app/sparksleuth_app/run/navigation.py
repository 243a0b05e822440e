"""The list of pages at the window's side."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QPaintEvent

from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.buttons import FlatButton
from sparksleuth_app.widgets.painting import RIGHT, draw_text, fill, painting


class NavigationButton(FlatButton):
    def __init__(self, title: str, count: str) -> None:
        super().__init__(title)
        self._count = count
        self.setAccessibleName(f"{title}, {count}" if count else title)
        self.setCheckable(True)
        self.setAutoExclusive(True)

    def sizeHint(self) -> QSize:
        return QSize(Type.STRONG.width_px(self.text()), Type.BODY.metrics.height() + 16)

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.rect().adjusted(14, 0, -12, 0)
        type_, role = (Type.STRONG, Role.ACCENT) if self.isChecked() else (Type.BODY, Role.TEXT)
        with painting(self) as painter:
            if self.isChecked() or self.underMouse():
                fill(painter, self.rect(), Role.SELECTED if self.isChecked() else Role.HOVERED, 6)
            draw_text(painter, room, self.text(), type_, role)
            draw_text(painter, room, self._count, Type.SMALL, Role.MUTED, RIGHT)
        super().paintEvent(event)
