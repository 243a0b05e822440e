"""What all charts share: a tooltip for the mark under the pointer, and a text equivalent."""

from PySide6.QtCore import QEvent, QPoint
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QToolTip, QWidget

from sparksleuth_app.widgets.text import tooltip


class Chart(QWidget):
    def __init__(self, name: str, description: str, height_px: int | None) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setAccessibleDescription(description)
        if height_px is not None:
            self.setFixedHeight(height_px)

    def describe(self, position: QPoint) -> str:
        """Plain text on the mark at `position`; empty where there is none."""
        return self.accessibleDescription()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), tooltip(self.describe(event.pos())), self)
            return True
        return super().event(event)
