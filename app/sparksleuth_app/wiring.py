"""What each of the main window's commands does."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from sparksleuth_app.choosing import choose_file, choose_fleet, choose_folder
from sparksleuth_resources import SAMPLE_LOG

if TYPE_CHECKING:
    from sparksleuth_app.window import MainWindow


def connect_commands(window: "MainWindow") -> None:
    commands = window.commands
    for command, act in (
        (commands.open_file, lambda: _if_chosen(choose_file(window), window.open_log)),
        (commands.open_folder, lambda: _if_chosen(choose_folder(window), window.open_log)),
        (commands.open_from_server, window.history.choose),
        (commands.open_sample, lambda: window.open_log(SAMPLE_LOG)),
        (commands.compare, window.begin_comparison),
        (commands.show_comparison, window.show_comparison),
        (commands.export, lambda: _export(window)),
        (commands.reload, window.reload),
        (commands.close_run, window.close_screen),
        (commands.manage_store, lambda: _manage_store(window)),
        (commands.quit, window.close),
        (commands.scan_folder, lambda: _if_chosen(choose_fleet(window), window.open_fleet)),
        (commands.show_fleet, window.show_fleet),
        (commands.find, lambda: _search_fleet(window)),
    ):
        command.triggered.connect(act)


def _if_chosen(path: Path | None, take: Callable[[Path], None]) -> None:
    if path is not None:
        take(path)


def _search_fleet(window: "MainWindow") -> None:
    if fleet := window.fleet_on_screen:
        fleet.focus_search()


def _export(window: "MainWindow") -> None:
    if fleet := window.fleet_on_screen:
        fleet.offer_export()
    elif window.run_view is not None:
        # The report's models are slow to import, and most sessions never need them.
        from sparksleuth_app.export.dialog import ExportDialog

        ExportDialog(window, window.run_view.analysis).open()


def _manage_store(window: "MainWindow") -> None:
    from sparksleuth_app.recent.store_dialog import StoreDialog

    StoreDialog(window, window.stores).open()
