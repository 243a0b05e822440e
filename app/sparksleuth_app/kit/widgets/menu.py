"""Menus that pop up."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QMenu, QWidget

Commands = Mapping[str, "Callable[[], object] | Commands"]
"""By their text. A mapping among them is a submenu."""


def pop_up(parent: QWidget, at: QPoint, commands: Commands) -> None:
    """`at` is on the screen."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    _fill(menu, commands)
    menu.popup(at)


def _fill(menu: QMenu, commands: Commands) -> None:
    for text, command in commands.items():
        if isinstance(command, Mapping):
            _fill(menu.addMenu(text), command)
        else:
            menu.addAction(text).triggered.connect(lambda _=False, command=command: command())


def add_menu_key(widget: QWidget) -> None:
    """Shift+F10 does as the Menu key. Only Qt's Windows platform sees to that itself."""
    if QApplication.platformName() != "windows":
        shortcut = QShortcut(QKeySequence("Shift+F10"), widget)
        shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        shortcut.activated.connect(_ask_for_menu)


def _ask_for_menu() -> None:
    if widget := QApplication.focusWidget():
        at = widget.rect().center()
        event = QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, at, widget.mapToGlobal(at))
        QApplication.sendEvent(widget, event)


def beneath(widget: QWidget) -> QPoint:
    """Where on the screen its menu goes."""
    return widget.mapToGlobal(widget.rect().bottomLeft())
