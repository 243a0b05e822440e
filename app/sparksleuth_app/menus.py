"""The window's commands, their shortcuts and the menu bar that lists them."""

from functools import partial

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from sparksleuth_app.theme.appearance import Appearance, Theme

_Key = QKeySequence.StandardKey
_APPEARANCE_NAMES = {
    Appearance.SYSTEM: "Follow &System",
    Appearance.LIGHT: "&Light",
    Appearance.DARK: "&Dark",
}


class Commands:
    """Fills the menu bar. The window and the open run connect the actions."""

    def __init__(self, window: QMainWindow, theme: Theme) -> None:
        file_menu = window.menuBar().addMenu("&File")
        self.open_file = _add(file_menu, "&Open Log…", _Key.Open)
        self.open_folder = _add(file_menu, "Open &Folder…", "Ctrl+Shift+O")
        self.open_sample = _add(file_menu, "Open &Sample Run")
        file_menu.addSeparator()
        self.export = _add(file_menu, "&Export Report…", "Ctrl+E")
        file_menu.addSeparator()
        self.reload = _add(file_menu, "&Reload", _Key.Refresh)
        self.close_run = _add(file_menu, "&Close Run", _Key.Close)
        file_menu.addSeparator()
        # Windows has no standard key for Quit.
        self.quit = _add(file_menu, "&Quit", "Ctrl+Q")
        self.quit.setMenuRole(QAction.MenuRole.QuitRole)

        view_menu = window.menuBar().addMenu("&View")
        self.show_findings = _add(view_menu, "&Findings", "Ctrl+1")
        self.show_stages = _add(view_menu, "&Stages", "Ctrl+2")
        self.show_what_if = _add(view_menu, "&What If", "Ctrl+3")
        view_menu.addSeparator()
        self.find_stage = _add(view_menu, "Fi&nd Stage", _Key.Find)
        self.show_inspector = _add(view_menu, "&Inspector", "Ctrl+I")
        self.show_inspector.setCheckable(True)
        view_menu.addSeparator()
        _add_appearances(view_menu.addMenu("&Appearance"), theme)

        help_menu = window.menuBar().addMenu("&Help")
        self.where_is_my_log = _add(help_menu, "&Where Is My Log?", _Key.HelpContents)
        self.list_shortcuts = _add(help_menu, "&Keyboard Shortcuts", "?")
        self.about = _add(help_menu, "&About Sparksleuth")
        self.about.setMenuRole(QAction.MenuRole.AboutRole)
        self._menus = (file_menu, view_menu, help_menu)

    def set_run_open(self, is_open: bool) -> None:
        pages = (self.show_findings, self.show_stages, self.show_what_if)
        files = (self.export, self.reload, self.close_run)
        for action in (*files, self.find_stage, self.show_inspector, *pages):
            action.setEnabled(is_open)

    def shortcuts(self) -> list[tuple[str, str]]:
        """Each key as this platform writes it, with what it does."""
        native = QKeySequence.SequenceFormat.NativeText
        return [
            (action.shortcut().toString(native), action.iconText().rstrip("…"))
            for menu in self._menus
            for action in menu.actions()
            if not action.shortcut().isEmpty()
        ]


def _add(menu: QMenu, text: str, key: QKeySequence.StandardKey | str = "") -> QAction:
    action = menu.addAction(text)
    action.setShortcuts(
        [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
    )
    return action


def _add_appearances(menu: QMenu, theme: Theme) -> None:
    group = QActionGroup(menu)
    for appearance, name in _APPEARANCE_NAMES.items():
        action = group.addAction(_add(menu, name))
        action.setCheckable(True)
        action.setChecked(appearance is theme.appearance)
        action.triggered.connect(partial(theme.choose, appearance))
