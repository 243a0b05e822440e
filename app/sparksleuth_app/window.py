"""The main window: landing page, loading page, one open run or a comparison."""

import time
from collections.abc import Generator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, QThread
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragLeaveEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QMainWindow, QMessageBox, QStackedWidget, QWidget

import sparksleuth
from sparksleuth_app.choosing import choose_file, choose_folder, dropped_paths
from sparksleuth_app.compare.stepper import Stepper
from sparksleuth_app.following.command import Following
from sparksleuth_app.history.chooser import HistoryChooser
from sparksleuth_app.landing import LandingPage
from sparksleuth_app.loading.loader import Loader, Steps
from sparksleuth_app.loading.page import LoadingPage
from sparksleuth_app.loading.source import LogSource, ServerLog
from sparksleuth_app.loading.stores import Stores
from sparksleuth_app.loading.worker import Loaded
from sparksleuth_app.menus import Commands
from sparksleuth_app.recent.files import RecentFiles
from sparksleuth_app.recent.menu import RecentMenu
from sparksleuth_app.recent.record import RecentFile
from sparksleuth_app.run.selection import Page, Selected
from sparksleuth_app.theme.appearance import Theme
from sparksleuth_app.widgets.help_dialog import HelpDialog
from sparksleuth_resources import APP_ICON, SAMPLE_LOG, WHERE_IS_MY_LOG

if TYPE_CHECKING:
    from sparksleuth.analysis.analysis import Analysis
    from sparksleuth_app.compare.slot import Entry
    from sparksleuth_app.compare.view import CompareView
    from sparksleuth_app.run.view import RunView

APP_NAME = "Sparksleuth"
_GEOMETRY_SETTING = "window/geometry"
# Imported one at a time, as all at once would stall the window.
_RUN_VIEW_PARTS = (
    "tables.view",
    "findings.columns",
    "findings.declarations",
    "findings.card",
    "findings.page",
    "inspector.panel",
    "run.view",
)
_KEYS_OUTSIDE_MENUS = [
    ("Tab, Shift+Tab", "Next or previous control"),
    ("Up, Down", "Next or previous row"),
    ("Space, Return", "Press a link, or fold and unfold a card"),
    ("Space", "Tick or untick a fix"),
    ("Esc", "Cancel loading, or close the panel or dialog"),
    ("Delete", "Remove a recent file from the list"),
    ("Mouse back, forward", "Previous or next selection"),
    ("F", "Timeline: fit the whole run"),
    ("+, - or W, S", "Timeline: zoom in or out"),
    ("Arrow keys or A, D", "Timeline: pan"),
    ("Z", "Timeline: zoom to the selection"),
    ("R", "Timeline: select the time in view"),
    ("N, P", "Timeline: next or previous failed task"),
    ("J, K", "Advanced view: next or previous step or finding"),
    ("Return", "Advanced view: show the evidence, or expand a group"),
    ("F", "Advanced view: go to the filters of the findings"),
    (f"1 to {len(Page)}", "Advanced view: turn to that page"),
]


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle(APP_NAME)
        self.setWindowIcon(QIcon(str(APP_ICON)))
        self.setAcceptDrops(True)
        self.setMinimumSize(1000, 600)
        self.theme = Theme(self)
        self.commands = Commands(self, self.theme)
        self.stores = Stores(self)
        self.loader = Loader(self._present, self.stores, self, keeps_readers=True)
        self.following = Following(
            self, self.commands.follow, self._build_run_view, self._adopt_refreshed
        )
        self.history = HistoryChooser(self, self.stores, self.open_log)
        self.recent = RecentFiles(self)
        RecentMenu(self.commands.recent_menu, self.recent, self.open_log)
        self.landing = LandingPage(self.commands, self.recent, self.open_log)
        self.loading = LoadingPage()
        self.run_view: RunView | None = None
        self._run_path: LogSource | None = None
        self.comparison: CompareView | None = None
        self.compared_run_builder = Stepper(self)
        self._screens = QStackedWidget()
        self._before_loading: QWidget = self.landing
        self._screens.addWidget(self.landing)
        self._screens.addWidget(self.loading)
        self.setCentralWidget(self._screens)
        self._connect()
        self._show(self.landing)
        geometry = QSettings().value(_GEOMETRY_SETTING)
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            self.resize(QSize(1440, 900).boundedTo(self.screen().availableSize()))

    def _connect(self) -> None:
        self.loader.progressed.connect(self.loading.show_status)
        self.loader.failed.connect(self._show_refusal)
        self.loading.cancelled.connect(self.cancel_loading)
        self.recent.vanished.connect(self.stores.invalidate_soon)
        commands = self.commands
        commands.open_file.triggered.connect(lambda: self._open_chosen(choose_file(self)))
        commands.open_folder.triggered.connect(lambda: self._open_chosen(choose_folder(self)))
        commands.open_from_server.triggered.connect(self.history.choose)
        commands.open_sample.triggered.connect(self._open_sample)
        commands.compare.triggered.connect(self.begin_comparison)
        commands.show_comparison.triggered.connect(self._show_comparison)
        commands.export.triggered.connect(self._export)
        commands.reload.triggered.connect(self._reload)
        commands.close_run.triggered.connect(self._close_screen)
        commands.manage_store.triggered.connect(self._manage_store)
        commands.docs.triggered.connect(self._show_docs)
        commands.quit.triggered.connect(self.close)
        commands.where_is_my_log.triggered.connect(self._explain_where_logs_are)
        commands.list_shortcuts.triggered.connect(self._list_shortcuts)
        commands.about.triggered.connect(self._show_about)

    def open_log(self, path: LogSource) -> None:
        path = path.absolute()
        self.landing.clear_refusal()
        self.loading.begin(path)
        self._show(self.loading)
        self.loader.start(path)

    def cancel_loading(self) -> None:
        """Back to where the user was: the previous run stays open until another replaces it."""
        self.loader.cancel()
        self._show(self._before_loading)

    def close_run(self) -> None:
        self._replace_run(None, None)

    def compare_logs(self, baseline: Path, candidate: Path) -> None:
        self._show_comparison().take([baseline, candidate])

    def begin_comparison(self) -> None:
        """With the open run as the baseline. One that has begun is returned to."""
        from sparksleuth_app.compare.slot import Entry

        has_begun = self._is_comparing
        view = self._show_comparison()
        if not has_begun and self.run_view is not None and self._run_path is not None:
            view.slots[0].put(Entry(self._run_path, self.run_view.analysis))
        view.take_focus()

    @property
    def _is_comparing(self) -> bool:
        return self.commands.show_comparison.isEnabled()

    def _show_comparison(self) -> "CompareView":
        from sparksleuth_app.compare.view import CompareView

        if self.comparison is None:
            self.comparison = CompareView(
                self.commands, self.stores, self.recent, self._open_compared
            )
            self.comparison.loaded.connect(self._remember)
            self._screens.addWidget(self.comparison)
        self.loader.cancel()
        self.landing.clear_refusal()
        self.commands.show_comparison.setEnabled(True)
        self._show(self.comparison)
        return self.comparison

    def _end_comparison(self) -> None:
        self.commands.show_comparison.setEnabled(False)
        if self.comparison is not None:
            self.comparison.clear()

    def _open_compared(self, entry: "Entry", selected: Selected | None) -> None:
        self.compared_run_builder.start(self._present_compared(entry, selected))

    def _present_compared(self, entry: "Entry", selected: Selected | None) -> Steps:
        view = self.run_view
        if view is None or view.analysis is not entry.analysis:
            view = yield from self._build_run_view(entry.source, entry.analysis)
            self._replace_run(view, entry.source)
        self._show(view)
        if selected is None:
            view.selection.turn_to(Page.FINDINGS)
        elif selected.finding is not None:
            view.show_evidence(selected.finding)
        else:
            view.selection.select(selected, Page.STAGES)

    def _close_screen(self) -> None:
        if self._screens.currentWidget() is self.comparison:
            self._end_comparison()
            self._show(self.run_view or self.landing)
        else:
            self.close_run()

    def _show(self, screen: QWidget) -> None:
        self.compared_run_builder.cancel()
        is_comparison = screen is self.comparison
        self._screens.setCurrentWidget(screen)
        self.commands.set_run_open(screen is self.run_view, is_comparison=is_comparison)
        self.following.notice_screen(screen)
        screen.setFocus()
        if screen is self.landing:
            self.recent.refresh()
        if screen is not self.loading:
            self._before_loading = screen
            name = "Comparison" if is_comparison else self._run_path and self._run_path.name
            self.setWindowTitle(f"{name} – {APP_NAME}" if name else APP_NAME)

    def _present(self, path: LogSource, loaded: Loaded) -> Steps:
        view = yield from self._build_run_view(path, loaded.analysis)
        self._end_comparison()
        self._replace_run(view, path, loaded)
        self._remember(path, loaded)

    def _build_run_view(
        self, path: LogSource, analysis: "Analysis"
    ) -> "Generator[None, None, RunView]":
        for module in _RUN_VIEW_PARTS:
            import_module(f"sparksleuth_app.{module}")
            yield
        from sparksleuth_app.run.view import RunView

        view = RunView(analysis, self.commands, path)
        self._screens.addWidget(view)
        try:
            view.resize(self._screens.size())
            yield from view.build()
        except BaseException:  # A cancel too, which arrives as GeneratorExit.
            view.deleteLater()
            raise
        return view

    def _remember(self, path: LogSource, loaded: Loaded) -> None:
        # The sample has its own link, and its path changes with each installation.
        if path != SAMPLE_LOG:
            self.recent.remember(_as_recent(path, loaded))

    def _replace_run(
        self, view: "RunView | None", path: LogSource | None, loaded: Loaded | None = None
    ) -> None:
        previous, self.run_view, self._run_path = self.run_view, view, path
        self.following.attach(view, loaded)
        self._show(view or (self.comparison if self._is_comparing else None) or self.landing)
        self._let_go_of(previous)

    def _adopt_refreshed(self, view: "RunView", loaded: Loaded) -> None:
        """The followed run, whose log is renamed when it ends. The focus stays where it is."""
        previous, earlier_path, path = self.run_view, self._run_path, view.run.source
        self.run_view, self._run_path, self._before_loading = view, path, view
        self._screens.setCurrentWidget(view)
        self.setWindowTitle(f"{path.name} – {APP_NAME}")
        if earlier_path is not None and earlier_path != path:
            self.recent.remove(earlier_path)
            self.stores.invalidate_soon(earlier_path)
        if earlier_path != path or view.analysis.run.is_complete:
            self._remember(path, loaded)
        self._let_go_of(previous)

    def _let_go_of(self, previous: "RunView | None") -> None:
        if previous is not None:
            self.loader.free_later(previous.analysis)
            previous.deleteLater()
        self.stores.pin_only(self._run_path)

    def _show_refusal(self, path: LogSource, reason: str) -> None:
        if isinstance(path, ServerLog):
            self.cancel_loading()
            self.history.show_failure(path, reason)
            return
        self._end_comparison()
        self.close_run()
        self.landing.show_refusal(path, reason)

    def _open_chosen(self, path: Path | None) -> None:
        if path is not None:
            self.open_log(path)

    def _open_sample(self) -> None:
        self.open_log(SAMPLE_LOG)

    def _reload(self) -> None:
        if self._run_path is not None:
            self.stores.invalidate_soon(self._run_path)
            self.open_log(self._run_path)

    def _export(self) -> None:
        # The report's models are slow to import, and most sessions never need them.
        from sparksleuth_app.export.dialog import ExportDialog

        if self.run_view is not None:
            ExportDialog(self, self.run_view.analysis).open()

    def _manage_store(self) -> None:
        from sparksleuth_app.recent.store_dialog import StoreDialog

        StoreDialog(self, self.stores).open()

    def _show_docs(self) -> None:
        from sparksleuth_app.docs.panel import show_docs

        show_docs(self)

    def _explain_where_logs_are(self) -> None:
        HelpDialog(self, "Where is my log?", WHERE_IS_MY_LOG.read_text(encoding="utf-8")).show()

    def _list_shortcuts(self) -> None:
        shortcuts = self.commands.shortcuts() + _KEYS_OUTSIDE_MENUS
        rows = [f"| {key} | {effect} |" for key, effect in shortcuts]
        table = "\n".join(["| Key | Action |", "|:--|:--|", *rows])
        HelpDialog(self, "Keyboard shortcuts", table).show()

    def _show_about(self) -> None:
        purpose = "Reads an Apache Spark event log and tells why the job was slow."
        text = f"{APP_NAME} {sparksleuth.__version__}\n\n{purpose}"
        QMessageBox.about(self, f"About {APP_NAME}", text)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        # Files come and go while the user is in another program.
        is_back = event.type() == QEvent.Type.ActivationChange and self.isActiveWindow()
        if is_back and self.landing.isVisible():
            self.recent.refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_paths(event.mimeData()):
            event.acceptProposedAction()
            self.landing.show_drop_hover(True)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.landing.show_drop_hover(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self.landing.show_drop_hover(False)
        first, *others = dropped_paths(event.mimeData())
        event.acceptProposedAction()
        if self.comparison is not None and self.comparison.isVisible():
            self.comparison.take([first, *others])
        elif others:
            self.loader.cancel()
            reason = "Several files were dropped; drop one log, or the folder that holds its parts."
            self._show_refusal(first, reason)
        else:
            self.open_log(first)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.loader.cancel()
        QSettings().setValue(_GEOMETRY_SETTING, self.saveGeometry())
        # Leave the screen first: an analysis under way cannot be interrupted.
        self.hide()
        self.shut_down()

    def shut_down(self) -> None:
        """Stops a load and a replay, and lets an export and the run store finish writing."""
        self.compared_run_builder.cancel()
        self.following.shut_down()
        self.loader.shut_down()
        if self.comparison is not None:
            self.comparison.shut_down()
        self.stores.shut_down()
        for thread in self.findChildren(QThread):
            thread.requestInterruption()
            thread.wait()


def _as_recent(path: LogSource, loaded: Loaded) -> RecentFile:
    from sparksleuth_app.run.pages import count_of

    app = loaded.analysis.run.app
    return RecentFile(
        path,
        size_bytes=loaded.opened.size_bytes,
        application=app.name or app.id,
        finding_count=count_of(loaded.analysis, Page.FINDINGS),
        opened_ms=time.time_ns() // 1_000_000,
    )
