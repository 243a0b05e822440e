"""Gives back the memory of a closed view, without collecting what is still open.

A closed view and its data hang in reference cycles, which only the garbage collector breaks. A full
collection stalls the window for longer with each object that is alive. So what the view can reach
is moved to the youngest generation, and that alone is collected. The collector still decides what
is garbage, so moving too much or too little only costs time or memory.
"""

import ctypes
import gc
import time
import weakref
from collections import deque
from collections.abc import Callable, Generator, Sequence
from itertools import chain, compress, filterfalse, starmap, tee
from types import FunctionType, ModuleType

from PySide6.QtCore import QObject, QTimer, Slot
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from sparksleuth_app.kit.interpreter import tuned_for_worker
from sparksleuth_app.kit.job import wait_for_jobs
from sparksleuth_app.kit.stepper import Stepper, Steps

# Long enough for the next screen to be painted first.
_AFTER_MS = 100
_STEP_S = 0.01
_OBJECTS_AT_ONCE = 2000
_TYPES_AT_ONCE = 50_000
_Function = ctypes.PYFUNCTYPE(None, ctypes.py_object)
_untrack = _Function(("PyObject_GC_UnTrack", ctypes.pythonapi))
_track = _Function(("PyObject_GC_Track", ctypes.pythonapi))


class Freeing(QObject):
    def __init__(self, window: QWidget, in_use: Callable[[], Sequence[object]]) -> None:
        """`in_use` gives the objects through which all that is open is reached."""
        super().__init__(window)
        self._window, self._in_use = window, in_use
        self._layers: deque[list[object]] = deque()
        self._views: list[QWidget] = []
        self._expected: list[weakref.ref[object]] = []
        self._is_owed = self._has_strays = False
        self._stepper = Stepper(self)
        self._pause = QTimer(self, interval=_AFTER_MS, singleShot=True)
        self._pause.timeout.connect(self._begin)

    @property
    def is_idle(self) -> bool:
        return not self._pause.isActive() and self._stepper.is_idle

    def discard(self, view: QWidget, *layers: list[object]) -> None:
        """The layers of its data are freed in turn, as all at once would stall the window.

        If the last layer outlives that, a full collection follows.
        """
        self._layers += ([view, *view.findChildren(QObject)], *layers)
        self._expected += map(weakref.ref, layers[-1] if layers else ())
        self._views.append(view)
        view.deleteLater()
        self._is_owed = True
        self._pause.start()

    @Slot()
    def note_garbage(self) -> None:
        """What no view leads to waits until nothing is open, or until nobody would notice."""
        self._is_owed = self._has_strays = True
        self._pause.start()

    @Slot()
    def collect_all(self) -> None:
        """If there may be garbage. It stalls the window."""
        if self._is_owed and self._stepper.is_idle:
            self._is_owed = self._has_strays = False
            gc.collect()

    def shut_down(self) -> None:
        self._pause.stop()
        self._stepper.cancel()
        self._is_owed = False

    @Slot()
    def _begin(self) -> None:
        if self._stepper.is_idle:
            self._stepper.start(self._free())
        else:
            self._pause.start()

    def _free(self) -> Steps:
        yield from self._free_layers()
        if self._has_strays and not self._in_use():
            self._has_strays = False
            ours = set(filter(_is_ours, _subclasses(object)))
            self._layers.append((yield from objects_of(ours)))
            yield from self._free_layers()
        in_use, expected, self._expected = set(map(id, self._in_use())), self._expected, []
        # A cycle that the view does not lead to, such as a recursive closure, may hold its data.
        if any(each() is not None and id(each()) not in in_use for each in expected):
            self._is_owed = self._has_strays = False
            gc.collect()

    def _free_layers(self) -> Steps:
        while self._layers:
            while any(map(isValid, self._views)):  # Qt has yet to delete one.
                yield
            if self._views:
                self._views.clear()
                # Also the widgets that the view dropped while it was open, to which nothing leads.
                self._layers[0] += filterfalse(
                    isValid, (yield from objects_of(_subclasses(QObject)))
                )
            ends = self._ends()
            with tuned_for_worker():  # Or a collection in between would age them again.
                yield from _make_young(self._layers.popleft(), ends)
                gc.collect(0)
            yield

    def _ends(self) -> set[int]:
        later = (each for layer in list(self._layers)[1:] for each in layer)
        return set(map(id, (self._window, *self._in_use(), *later)))


def _is_ours(kind: type) -> bool:
    return str(kind.__module__).startswith("sparksleuth")


def _subclasses(base: type) -> set[type]:
    found, newest = set[type](), {base}
    while newest:
        found |= newest
        newest = set(chain.from_iterable(map(type.__subclasses__, newest))) - found
    return found


def objects_of(kinds: set[type]) -> Generator[None, None, list[object]]:
    """Looking at each object's type is far cheaper than a collection, and can mostly pause."""
    everything = gc.get_objects() if wait_for_jobs(0) else _objects_beside_jobs(kinds)
    found: list[object] = []
    while everything:
        yield
        batch = everything[-_TYPES_AT_ONCE:]
        del everything[-_TYPES_AT_ONCE:]
        found += compress(batch, map(kinds.__contains__, map(type, batch)))
    return found


def _objects_beside_jobs(kinds: set[type]) -> list[object]:
    """The list of all objects holds any tuple that a job is still filling, which makes `tuple()`
    fail. So one call, in which no Python code runs, makes that list, reads it and clears it.
    """
    to_pick, to_test, to_clear = tee(starmap(gc.get_objects, [()]), 3)
    are_wanted = map(kinds.__contains__, map(type, chain.from_iterable(to_test)))
    wanted = compress(chain.from_iterable(to_pick), are_wanted)
    with tuned_for_worker():  # A collection could run a finalizer.
        return list(chain(wanted, filter(None, map(list.clear, to_clear))))


def _make_young(waiting: list[object], ends: set[int]) -> Steps:
    """All that `waiting` leads to, short of `ends`, classes and modules. It empties the list."""
    seen, step_ends_s = ends, time.perf_counter() + _STEP_S
    while waiting:
        batch = waiting[-_OBJECTS_AT_ONCE:]
        del waiting[-_OBJECTS_AT_ONCE:]
        fresh = {
            id(each): each
            for each in batch
            if id(each) not in seen and not issubclass(type(each), (type, ModuleType))
        }
        seen.update(fresh)
        seen.update(id(each.__globals__) for each in fresh.values() if type(each) is FunctionType)
        found = list(filter(gc.is_tracked, fresh.values()))
        # No Python code runs in this line, so no other thread meets an object that is untracked.
        deque(zip(map(_untrack, found), map(_track, found), strict=True), maxlen=0)
        waiting += filter(gc.is_tracked, gc.get_referents(*found))
        if time.perf_counter() > step_ends_s:
            yield
            step_ends_s = time.perf_counter() + _STEP_S
