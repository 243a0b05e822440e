"""Gathers rows of task ends into growing columns."""

import mmap
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sparksleuth.eventlog.collect.chunk_tables import ChunkTables
from sparksleuth.eventlog.collect.failures import FailureTable
from sparksleuth.eventlog.decode.task_rows import (
    FACTS,
    MEASURES,
    Numbering,
    Placement,
    StageKey,
    TaskRows,
)
from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.tasks import (
    NO_FAILURE,
    Ints,
    Labels,
    Measure,
    Rows,
    TaskOutcome,
    Tasks,
    read_only,
)

_Scalar = TypeVar("_Scalar", bound=np.generic)

# Storing rows has a cost of its own, however few they are.
_ROWS_PER_STORE = 2048
_KNOWN = "known_"
_COLUMN_TYPES: dict[str, type[np.generic]] = {
    **dict.fromkeys(
        ("task_id", "line", "launch_ms", "finish_ms", "heap_bytes", *MEASURES), np.int64
    ),
    **dict.fromkeys(("stage", "index", "attempt", "placement", "failure"), np.int32),
    **dict.fromkeys(("speculative", *(_KNOWN + name for name in MEASURES)), np.bool_),
    "outcome": np.int8,
}
_OUTCOMES = {
    "TaskKilled": TaskOutcome.KILLED,
    "TaskCommitDenied": TaskOutcome.KILLED,
    "Resubmitted": TaskOutcome.RESUBMITTED,
}


class TaskCollector:
    """Columns only grow at their end, so a snapshot shares their memory and stays unchanged."""

    def __init__(self, masker: SecretMasker, note_ended: Callable[[Ints], None]) -> None:
        """`note_ended` gets the ids of the tasks, some thousands at a time."""
        self._note_ended = note_ended
        self._failures = FailureTable(masker)
        self._stages = Numbering[StageKey]()
        self._placements = Numbering[Placement]()
        self._stored = 0
        self._waiting = ChunkTables((*FACTS, *MEASURES))
        self._unsuccessful: list[tuple[int, TaskOutcome, int]] = []
        """Among the waiting: the row, its outcome and its failure."""
        self._columns: dict[str, NDArray[np.generic]] = {
            name: np.zeros(0, dtype) for name, dtype in _COLUMN_TYPES.items()
        }

    def stage_keys(self) -> list[StageKey]:
        self._store_waiting()
        return list(self._stages)

    def add(self, rows: TaskRows, earlier_lines: int) -> None:
        """The rows' lines are numbered from the end of `earlier_lines`."""
        first = len(self._waiting)
        self._unsuccessful += [
            (
                first + row,
                _OUTCOMES.get(reason.reason, TaskOutcome.FAILED),
                self._failures.code_of(reason),
            )
            for row, reason in rows.unsuccessful
        ]
        self._waiting.add(
            rows.numbers,
            earlier_lines,
            stage=map(self._stages.__getitem__, rows.stages),
            placement=map(self._placements.__getitem__, rows.placements),
        )
        if len(self._waiting) >= _ROWS_PER_STORE:
            self._store_waiting()

    def _store_waiting(self) -> None:
        start, stop = self._stored, self._stored + len(self._waiting)
        if start == stop:
            return
        if stop > len(self._columns["task_id"]):
            self._grow(4 * stop)
        stored = {name: column[start:stop] for name, column in self._columns.items()}
        for name, values in self._waiting.take().items():
            if name in MEASURES:
                values *= np.greater_equal(values, 0, out=stored[_KNOWN + name])
            if values.any():  # Many metrics are 0 for whole stages, and then cost no memory.
                stored[name][:] = values
        rows, outcomes, failures = np.array(self._unsuccessful, np.intp).reshape(-1, 3).T
        stored["failure"][:] = NO_FAILURE
        stored["outcome"][rows], stored["failure"][rows] = outcomes, failures
        self._stored, self._unsuccessful = stop, []
        self._note_ended(stored["task_id"].view(np.int64))

    def snapshot(self, stage_rows: Rows) -> Tasks:
        """Takes the run's row for each of `stage_keys`."""
        self._store_waiting()
        self._drop_repeats()
        return Tasks(
            task_id=self._view("task_id", np.int64),
            stage_row=read_only(stage_rows.astype(np.int32)[self._view("stage", np.int32)]),
            index=self._view("index", np.int32),
            attempt=self._view("attempt", np.int32),
            line=self._view("line", np.int64),
            launch_ms=self._view("launch_ms", np.int64),
            finish_ms=self._view("finish_ms", np.int64),
            executor=self._placement_labels(0),
            host=self._placement_labels(1),
            locality=self._placement_labels(2),
            speculative=self._view("speculative", np.bool_),
            outcome=self._view("outcome", np.int8),
            failure=self._view("failure", np.int32),
            failures=tuple(self._failures.failures),
            heap_bytes=self._view("heap_bytes", np.int64),
            **{
                name: Measure(self._view(name, np.int64), self._view(_KNOWN + name, np.bool_))
                for name in MEASURES
            },
        )

    def _view(self, name: str, dtype: type[_Scalar]) -> NDArray[_Scalar]:
        return read_only(self._columns[name][: self._stored].view(dtype))

    def _placement_labels(self, position: int) -> Labels:
        names = Numbering[str | None]()
        codes = np.array([names[placement[position]] for placement in self._placements], np.int32)
        return Labels(read_only(codes[self._view("placement", np.int32)]), tuple(names))

    def _grow(self, capacity: int) -> None:
        """One column at a time, in pages that take no memory until they are written."""
        for name, column in self._columns.items():
            pages = mmap.mmap(-1, capacity * column.itemsize, access=mmap.ACCESS_COPY)
            self._columns[name] = np.frombuffer(pages, column.dtype)
            if column[: self._stored].any():
                self._columns[name][: self._stored] = column[: self._stored]

    def _drop_repeats(self) -> None:
        """A repeated task end counts once. `Resubmitted` reuses a task's id but is no repeat."""
        task_id = self._view("task_id", np.int64)
        if np.diff(np.sort(task_id)).all():
            return
        is_notice = self._view("outcome", np.int8) == TaskOutcome.RESUBMITTED
        keys = (is_notice, self._view("attempt", np.int32), self._view("stage", np.int32), task_id)
        order = np.lexsort(keys)
        repeats = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in keys])
        if repeats.any():
            for name, column in self._columns.items():
                self._columns[name] = np.delete(column[: self._stored], order[1:][repeats])
            self._stored -= int(repeats.sum())
