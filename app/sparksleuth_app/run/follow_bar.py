"""The line under the header that offers to follow a log without an end."""

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.buttons import Switch
from sparksleuth_app.widgets.layout import row
from sparksleuth_app.widgets.text import Paragraph


class _FollowSwitch(Switch):
    def nextCheckState(self) -> None:
        """The action decides."""


class FollowBar(QWidget):
    """It stays when following has ended, to say why."""

    def __init__(self, follow: QAction) -> None:
        super().__init__()
        self._follow = follow
        self._switch = _FollowSwitch("Follow")
        keys = follow.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        self._switch.setToolTip(f"Show new events as they are written ({keys})")
        self._switch.clicked.connect(follow.trigger)
        self._status = Paragraph(type_=Type.SMALL, role=Role.MUTED)
        self._status.setMinimumHeight(self._switch.sizeHint().height())
        self.setLayout(
            row(self._switch, self._status, spacing=14, margins=(20, 0, 20, 8), grow=self._status)
        )
        follow.changed.connect(self.mirror)

    def mirror(self) -> None:
        """Call it once the bar has a parent."""
        self._switch.setChecked(self._follow.isChecked())
        self._switch.setVisible(self._follow.isEnabled())
        self._status.setText(self._follow.statusTip())
        self.setVisible(bool(self._follow.statusTip()))
