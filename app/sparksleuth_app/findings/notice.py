"""A line that floats over the page for a while, to say what the page did unasked."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.alert import alert
from sparksleuth_app.widgets.layout import row
from sparksleuth_app.widgets.surfaces import Card
from sparksleuth_app.widgets.text import Label

_SHOWN_MS = 6000
_TOP_PX = 6


class Notice(Card):
    def __init__(self, over: QWidget) -> None:
        self._label = Label(type_=Type.SMALL_STRONG)
        content = row(self._label, margins=(14, 7, 14, 7))
        super().__init__(content, background=Role.SELECTED, border=Role.ACCENT)
        self._over = over
        self.setParent(over)
        self.hide()
        self._timer = QTimer(self, singleShot=True, interval=_SHOWN_MS)
        self._timer.timeout.connect(self.hide)

    def say(self, text: str) -> None:
        self._label.setText(text)
        self.setAccessibleName(text)
        self.adjustSize()
        self.move((self._over.width() - self.width()) // 2, _TOP_PX)
        self.show()
        self.raise_()
        self._timer.start()
        alert(self)
