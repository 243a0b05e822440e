"""What every kind of tab offers to the window."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from sparksleuth_app.kit.job import Job
from sparksleuth_app.kit.stepper import Stepper, Steps
from sparksleuth_app.session.commands import Commands
from sparksleuth_app.session.loading.source import LogSource

if TYPE_CHECKING:
    from sparksleuth.analysis.analysis import Analysis
    from sparksleuth_app.session.saved import SavedTab


def layers_of(analyses: "Sequence[Analysis]") -> tuple[list[object], ...]:
    """For `Freeing`: what is derived from the runs, the runs, and their queries."""
    derived: list[object] = [part for each in analyses for part in (each, each.context, each.facts)]
    return derived, [each.run for each in analyses], [each.run.query_columns for each in analyses]


class Tab(QStackedWidget):
    """It reads nothing until it is woken, which showing it does."""

    changed = Signal()
    """In what the tab bar shows of it, or in the logs that it holds."""

    def __init__(self, menu_commands: Commands) -> None:
        super().__init__()
        self.commands = menu_commands.for_tab(self)
        self.progress: float | None = None
        """From 0 to 1 while it loads."""
        self.has_problem = False
        self._importing = Stepper(self)

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def name(self) -> str:
        """For the window's title."""
        return self.title

    @property
    def description(self) -> str:
        """Tells it from others of the same title."""
        raise NotImplementedError

    @property
    def logs(self) -> Sequence[LogSource]:
        """Those that the run store must keep for it."""
        return ()

    @property
    def analyses(self) -> "Sequence[Analysis]":
        """Those that it holds in memory."""
        return ()

    @property
    def is_awake(self) -> bool:
        raise NotImplementedError

    @property
    def can_sleep(self) -> bool:
        """It holds a run, and would come back as it is."""
        return False

    @property
    def is_loading(self) -> bool:
        return False

    @property
    def has_stopped(self) -> bool:
        """After `shut_down`: no work is left whose result would have to be released."""
        return all(job.is_idle for job in self.findChildren(Job))

    def wake(self) -> None:
        raise NotImplementedError

    def sleep(self) -> None:
        """Gives back its memory, if it `can_sleep`."""

    def take_focus(self) -> None:
        if screen := self.currentWidget():
            screen.setFocus()

    def take_dropped(self, paths: list[Path]) -> bool:
        """False leaves them to be opened in tabs of their own."""
        return False

    def saved(self) -> "SavedTab":
        raise NotImplementedError

    def shut_down(self) -> None:
        """Returns at once; its work stops at the next check."""
        self._importing.cancel()
        for job in self.findChildren(Job):
            job.cancel()

    def _after_importing(self, modules: Sequence[str], build: Callable[[], None]) -> None:
        """`modules` is a screen's code in parts, since all at once it would stall the window."""

        def steps() -> Steps:
            for name in modules:
                import_module(name)
                yield
            build()
            if self.isVisible():
                self.take_focus()
            self.changed.emit()

        if not self._importing.is_idle:
            return
        if modules[-1] in sys.modules:
            build()
        else:
            self._importing.start(steps())

    def _show_progress(self, share: float | None) -> None:
        self.progress = share
        self.changed.emit()
