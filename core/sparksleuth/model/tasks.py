"""Task attempts as columns. A log holds millions, so none is ever an object."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int32]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

_Array = TypeVar("_Array", bound=NDArray[np.generic])

LOCALITY_LEVELS = ("PROCESS_LOCAL", "NODE_LOCAL", "RACK_LOCAL", "NO_PREF", "ANY")
NON_LOCAL_LEVELS = ("RACK_LOCAL", "ANY")
NO_INDEX = -1
EXECUTOR_LOST_REASON = "ExecutorLostFailure"
NO_FAILURE = -1
_HALF = 1 << 32


class TaskOutcome(IntEnum):
    SUCCEEDED = 0
    FAILED = 1
    KILLED = 2
    RESUBMITTED = 3
    """A notice that a finished task's output was lost. It counts as a failure but never ran."""


class TaskFailure(Struct, frozen=True, kw_only=True, gc=False):
    """Why tasks did not succeed. Tasks that ended the same way share one."""

    reason: str
    class_name: str | None = None
    message: str | None = None
    loss_reason: str | None = None
    exit_caused_by_app: bool | None = None
    trace: str = ""
    """The first such task's error with its causes and frames, or its loss reason in full."""
    stack_excerpt: str | None = None


@dataclass(frozen=True, eq=False)
class Measure:
    """One figure of every row. `values` holds 0 where `known` is false, so that sums are safe."""

    values: Ints
    known: Flags

    @classmethod
    def of(cls, figures: Sequence[int | None]) -> "Measure":
        """A negative figure is unknown, as `None` is."""
        values = np.array([-1 if each is None else each for each in figures], np.int64)
        return cls.where(values >= 0, values)

    @classmethod
    def where(cls, known: Flags, values: Ints) -> "Measure":
        return cls(read_only(values * known), read_only(known))

    def at(self, row: int) -> int | None:
        return int(self.values[row]) if self.known[row] else None

    def total(self, rows: Rows | slice = slice(None)) -> int | None:
        return int(self.values[rows].sum()) if self.known[rows].any() else None

    def peak(self, rows: Rows | slice = slice(None)) -> int | None:
        return int(self.values[rows].max()) if self.known[rows].any() else None

    def reduce_by(self, operation: np.ufunc, groups: Codes | Rows, group_count: int) -> "Measure":
        """Exact, where `np.bincount` adds in floating point, which nanoseconds outgrow."""
        results = np.zeros(group_count, np.int64)
        if self.values.any():
            operation.at(results, groups, self.values)
        is_reported = np.zeros(group_count, np.bool_)
        is_reported[groups if self.known.all() else groups[self.known]] = True
        return Measure(read_only(results), read_only(is_reported))

    def sums_by(self, groups: Rows, group_count: int) -> list[int | None]:
        """In two halves, since a month of nanoseconds on a large cluster outgrows 64 bits."""
        highs, lows = (
            Measure(half, self.known).reduce_by(np.add, groups, group_count).tolist()
            for half in np.divmod(self.values, _HALF)
        )
        return [
            None if high is None or low is None else high * _HALF + low
            for high, low in zip(highs, lows, strict=True)
        ]

    def otherwise(self, other: "Measure") -> "Measure":
        """With the other's figures where its own are unknown."""
        return Measure.where(
            self.known | other.known, np.where(self.known, self.values, other.values)
        )

    def tolist(self) -> list[int | None]:
        figures: list[int | None] = (
            self.values if self.known.all() else np.where(self.known, self.values, np.array(None))
        ).tolist()
        return figures


@dataclass(frozen=True, eq=False)
class Labels:
    """A text column: each task holds an index into `names`."""

    codes: Codes
    names: tuple[str | None, ...]

    def at(self, row: int) -> str | None:
        return self.names[int(self.codes[row])]


@dataclass(frozen=True, eq=False, kw_only=True)
class Tasks:
    """A row for each task end, in log order. All arrays are read-only."""

    task_id: Ints
    stage_row: Codes
    """Index into `Run.stages`."""
    index: Codes
    """Its place among the stage attempt's tasks, shared with its retries; or `NO_INDEX`."""
    attempt: Codes
    line: Ints
    """Where its event stands, counted from 1 through all parts of the log."""
    launch_ms: Ints
    finish_ms: Ints
    executor: Labels
    host: Labels
    locality: Labels
    speculative: Flags
    outcome: NDArray[np.int8]
    failure: Codes
    """Index into `failures`, or `NO_FAILURE`."""
    failures: tuple[TaskFailure, ...]
    heap_bytes: Ints
    """The highest sample of its executor's heap while it ran, or 0 if none was taken."""

    deserialize_time_ms: Measure
    run_time_ms: Measure
    cpu_time_ns: Measure
    gc_time_ms: Measure
    result_serialize_time_ms: Measure
    result_bytes: Measure
    peak_execution_memory_bytes: Measure
    memory_spill_bytes: Measure
    disk_spill_bytes: Measure
    input_bytes: Measure
    input_records: Measure
    output_bytes: Measure
    output_records: Measure
    shuffle_read_bytes: Measure
    shuffle_remote_read_bytes: Measure
    shuffle_read_records: Measure
    fetch_wait_ms: Measure
    shuffle_write_bytes: Measure
    shuffle_write_records: Measure
    shuffle_write_time_ns: Measure

    def __len__(self) -> int:
        return len(self.task_id)

    @cached_property
    def duration_ms(self) -> Measure:
        """Known for the rows that are real attempts with both their times."""
        has_times = (self.launch_ms >= 0) & (self.finish_ms >= self.launch_ms)
        known = has_times & (self.outcome != TaskOutcome.RESUBMITTED)
        return Measure.where(known, self.finish_ms - self.launch_ms)

    def rows_of_stage(self, stage_row: int) -> Rows:
        order, sorted_stage_rows = self._by_stage
        start, stop = sorted_stage_rows.searchsorted(np.array([stage_row, stage_row + 1], np.int32))
        return order[start:stop]

    def failure_at(self, row: int) -> TaskFailure | None:
        code = int(self.failure[row])
        return None if code == NO_FAILURE else self.failures[code]

    @cached_property
    def _by_stage(self) -> tuple[Rows, Codes]:
        order = np.argsort(self.stage_row, kind="stable")
        return read_only(order), self.stage_row[order]


def rows_in(ascending: Ints, wanted: Ints) -> Measure:
    """The first row that holds each wanted number, if any does."""
    rows = ascending.searchsorted(wanted)
    return Measure.where(rows < ascending.searchsorted(wanted, "right"), rows)


def read_only(array: _Array) -> _Array:
    array.flags.writeable = False
    return array
