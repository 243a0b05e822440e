"""The window's tabs: their order, which is current, and closing one."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import TypeVar

from PySide6.QtCore import QTimer, Signal, Slot
from PySide6.QtWidgets import QStackedWidget, QWidget

from sparksleuth_app.kit.theme.colors import Role
from sparksleuth_app.kit.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.kit.widgets.surfaces import rule, set_background
from sparksleuth_app.shell.tabs.bar import CrossButton, TabBar
from sparksleuth_app.shell.tabs.relay import Relay
from sparksleuth_app.shell.tabs.services import Services
from sparksleuth_app.shell.tabs.tab import Tab, layers_of

_Kind = TypeVar("_Kind", bound=Tab)
_LOOK_AT_CLOSED_MS = 20


class TabSet(QWidget):
    changed = Signal()
    """In the tabs, their order or their state, or in which is current."""
    more_wanted = Signal()

    def __init__(self, services: Services, landing: QWidget) -> None:
        """`landing` is shown while there is no tab."""
        super().__init__()
        self.all: list[Tab] = []
        self.current: Tab | None = None
        self.closing: list[Tab] = []
        """They go once their work has stopped."""
        self._by_use: list[Tab] = []  # The latest to be shown is last.
        self._services, self._landing = services, landing
        self._relay = Relay(services.commands, self)
        self.bar = TabBar(self.all)
        self.more = CrossButton("Open in a new tab", self.more_wanted.emit, is_upright=True)
        tabs = row(self.bar, self.more, STRETCH, spacing=8, margins=(0, 0, 8, 0))
        self._strip = boxed(column(tabs, rule(), spacing=0))
        set_background(self._strip, Role.CANVAS)
        self._stack = QStackedWidget()
        self._stack.addWidget(landing)
        self.setLayout(column(self._strip, self._stack, spacing=0, grow=self._stack))
        self._strip.hide()
        self._sweep = QTimer(self, interval=_LOOK_AT_CLOSED_MS)
        self._sweep.timeout.connect(self._discard_stopped)
        self.bar.currentChanged.connect(self._show_at)
        self.bar.tabMoved.connect(self._note_move)
        self.bar.tabCloseRequested.connect(lambda index: self.remove(self.all[index]))

    def of_kind(self, kind: type[_Kind]) -> Iterator[_Kind]:
        """The one that was shown last comes first."""
        return (tab for tab in reversed(self._by_use) if isinstance(tab, kind))

    def in_use(self) -> list[object]:
        """The objects through which all that is open is reached."""
        layers = layers_of([each for tab in self.all for each in tab.analyses])
        return [*self.all, *chain(*layers)]

    def add(self, tab: Tab) -> None:
        """At the end, and in the background."""
        self.all.append(tab)
        self._by_use.insert(0, tab)
        self._stack.addWidget(tab)
        tab.resize(self._stack.size())
        self.bar.blockSignals(True)
        self.bar.add(partial(self.remove, tab))
        self.bar.blockSignals(False)
        tab.changed.connect(self._announce)
        self._announce()

    def turn_to(self, tab: Tab | None) -> None:
        self.current = tab
        self._relay.lead_to(tab.commands if tab else None)
        if tab is None:
            self._stack.setCurrentWidget(self._landing)
            self._landing.setFocus()
        else:
            self._by_use.remove(tab)
            self._by_use.append(tab)
            self.bar.setCurrentIndex(self.all.index(tab))
            focus = tab.focusWidget()
            self._stack.setCurrentWidget(tab)
            tab.wake()
            if focus is not None and focus.isVisibleTo(tab):
                focus.setFocus()
            else:
                tab.take_focus()
        self._announce()

    def step(self, by: int) -> None:
        if self.all:
            self.turn_to(self.all[(self.bar.currentIndex() + by) % len(self.all)])

    def move_current(self, by: int) -> None:
        index = self.bar.currentIndex()
        if 0 <= index + by < len(self.all):
            self.bar.moveTab(index, index + by)

    def remove(self, *tabs: Tab) -> None:
        """In place of the current tab comes the one that was shown before it."""
        for tab in (each for each in tabs if each in self.all):
            index = self.all.index(tab)
            tab.changed.disconnect(self._announce)
            self.all.remove(tab)
            self._by_use.remove(tab)
            self.closing.append(tab)
            self.bar.blockSignals(True)
            self.bar.removeTab(index)
            self.bar.blockSignals(False)
            tab.shut_down()
        if self.current in tabs:
            self.turn_to(self._by_use[-1] if self._by_use else None)
        self._sweep.start()
        self._announce()

    @Slot(int)
    def _show_at(self, index: int) -> None:
        if self.all[index] is not self.current:
            self.turn_to(self.all[index])

    @Slot(int, int)
    def _note_move(self, start: int, end: int) -> None:
        self.all.insert(end, self.all.pop(start))
        self._announce()

    @Slot()
    def _announce(self) -> None:
        self._strip.setVisible(bool(self.all))
        self.bar.refresh()
        self._services.stores.pin_only(
            on_disk={log for tab in self.all for log in tab.logs},
            in_memory={log for tab in self.all if tab.is_awake for log in tab.logs},
        )
        self.changed.emit()

    @Slot()
    def _discard_stopped(self) -> None:
        for tab in [each for each in self.closing if each.has_stopped]:
            self.closing.remove(tab)
            self._services.freeing.discard(tab, *layers_of(tab.analyses))
        if not self.closing:
            self._sweep.stop()
