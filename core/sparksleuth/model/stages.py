"""Stage attempts, their totals, and the RDDs that they cached."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import compress
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from sparksleuth.model.application import elapsed_ms
from sparksleuth.model.id_lists import IdLists
from sparksleuth.model.records import from_columns
from sparksleuth.model.tasks import Flags, Ints, Measure, Rows

_Answer = TypeVar("_Answer")


class StageStatus(StrEnum):
    """The History Server's names."""

    ACTIVE = "ACTIVE"
    COMPLETE = "COMPLETE"
    FAILED = "FAILED"


# Named once, since Python 3.11 is slow to look up an enum's member.
_ACTIVE = StageStatus.ACTIVE


class StageTotals(Struct, frozen=True, gc=False):
    """Sums over every task attempt, failed, killed and speculative too, as Spark's UI has them.

    A sum is `None` when no task reported the metric.
    """

    complete_tasks: int = 0
    failed_tasks: int = 0
    killed_tasks: int = 0
    run_time_ms: int | None = None
    cpu_time_ns: int | None = None
    gc_time_ms: int | None = None
    input_bytes: int | None = None
    input_records: int | None = None
    output_bytes: int | None = None
    output_records: int | None = None
    shuffle_read_bytes: int | None = None
    shuffle_read_records: int | None = None
    fetch_wait_ms: int | None = None
    shuffle_write_bytes: int | None = None
    shuffle_write_records: int | None = None
    shuffle_write_time_ns: int | None = None
    memory_spill_bytes: int | None = None
    disk_spill_bytes: int | None = None
    peak_execution_memory_bytes: int | None = None
    """The largest of any task, not a sum."""

    @classmethod
    def combined(cls, parts: Iterable["StageTotals"]) -> "StageTotals":
        *summed, peaks = (
            column if None not in column else [value for value in column if value is not None]
            for column in zip(*(list(map(astuple, parts)) or [astuple(cls())]), strict=True)
        )
        figures: list[Any] = [sum(known) if known else None for known in summed]
        figures.append(max(peaks, default=None))
        return cls(*figures)

    @classmethod
    def by_group(
        cls, columns: Sequence[Measure], groups: Rows, group_count: int
    ) -> list["StageTotals"]:
        """The same from a column for each field."""
        *summed, peaks = columns
        figures = [column.sums_by(groups, group_count) for column in summed]
        figures.append(peaks.reduce_by(np.maximum, groups, group_count).tolist())
        return list(map(cls, *figures))

    @property
    def task_ends(self) -> int:
        return self.complete_tasks + self.failed_tasks + self.killed_tasks


class Stage(Struct, frozen=True, gc=False):
    """One attempt of a stage: a row of `StageColumns`."""

    row: int
    id: int
    attempt: int
    status: StageStatus
    name: str | None = None
    """Spark's name for it, which is a call site such as `save at orders.py:88`."""
    call_stack: str | None = None
    declared_tasks: int | None = None
    parent_ids: tuple[int, ...] = ()
    submitted_ms: int | None = None
    completed_ms: int | None = None
    failure_reason: str | None = None
    job_ids: tuple[int, ...] = ()
    execution_id: int | None = None
    rdd_ids: Sequence[int] = ()
    """The last one first."""
    source_rdd_ids: tuple[int, ...] = ()
    """Those whose shuffle it reads. Under AQE only these lead to the stages that wrote it, since
    `parent_ids` names skipped copies."""
    rdd_names: tuple[str, ...] = ()
    """Distinct, the last RDD first. Spark names an RDD that reads files after their path."""
    rdd_call_sites: tuple[str, ...] = ()
    """Distinct, the last RDD's first. Kept only outside a query."""
    scope_names: tuple[str, ...] = ()
    """Distinct operations that made its RDDs, the last one first."""
    is_barrier: bool = False
    """All its tasks must run at the same time."""
    cores_per_task: float | None = None
    """Where a resource profile of its own replaces spark.task.cpus."""
    storage_peak_bytes: Mapping[str, int] | None = None
    """By executor id. Logged only with spark.eventLog.logStageExecutorMetrics."""
    completed_line: int | None = None
    totals: StageTotals = StageTotals()
    weighted_run_time_ms: int | None = None
    """As logged, where Spark multiplied the tasks' run time by their cores."""
    lacks_task_events: bool = False
    """It completed, yet the log holds fewer task ends than that takes."""

    @property
    def duration_ms(self) -> int | None:
        return elapsed_ms(self.submitted_ms, self.completed_ms)

    @property
    def has_ended(self) -> bool:
        return self.status is not _ACTIVE


class StageCode(Struct, frozen=True, gc=False):
    """The fields of `Stage` that the user's code settles, which a loop's rounds share."""

    name: str | None
    call_stack: str | None
    rdd_names: tuple[str, ...]
    rdd_call_sites: tuple[str, ...]
    scope_names: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StageColumns:
    """A row for each attempt that ran, by id and then attempt. `Stage` explains the fields.

    A mapping is by row, for what few stages have.
    """

    id: Ints
    attempt: Ints
    has_ended: Flags
    has_failed: Flags
    codes: tuple[StageCode, ...]
    code_number: Rows
    """Index into `codes`."""
    declared_tasks: Measure
    parent_ids: IdLists
    submitted_ms: Measure
    completed_ms: Measure
    failure_reasons: Mapping[int, str]
    job_ids: IdLists
    execution_id: Measure
    rdd_ids: IdLists
    source_rdd_ids: IdLists
    is_barrier: Flags
    cores_per_task: Mapping[int, float]
    storage_peak_bytes: Mapping[int, Mapping[str, int]]
    completed_line: Measure
    totals: tuple[Measure, ...]
    """One for each field of `StageTotals`."""
    weighted_run_time_ms: Mapping[int, int | None] = field(default_factory=dict)
    lacks_task_events: Flags

    def __len__(self) -> int:
        return len(self.id)

    @cached_property
    def records(self) -> tuple[Stage, ...]:
        rows = range(len(self))
        codes = list(map(self.codes.__getitem__, self.code_number.tolist()))
        statuses = self.has_ended.astype(np.int8) + self.has_failed
        rdd_ids = array("q", self.rdd_ids.ids.tobytes())
        return from_columns(
            Stage,
            self,
            row=rows,
            **{name: map(attrgetter(name), codes) for name in StageCode.__struct_fields__},
            status=map(list(StageStatus).__getitem__, statuses.tolist()),
            failure_reason=map(self.failure_reasons.get, rows),
            rdd_ids=map(rdd_ids.__getitem__, self.rdd_ids.spans()),
            cores_per_task=map(self.cores_per_task.get, rows),
            storage_peak_bytes=map(self.storage_peak_bytes.get, rows),
            totals=map(StageTotals, *(total.tolist() for total in self.totals)),
            weighted_run_time_ms=map(self.weighted_run_time_ms.get, rows),
        )

    def total(self, field: str) -> Measure:
        """For a field of `StageTotals`."""
        return self.totals[StageTotals.__struct_fields__.index(field)]

    @property
    def is_complete(self) -> Flags:
        return self.has_ended & ~self.has_failed

    @cached_property
    def duration_ms(self) -> Measure:
        start_ms, end_ms = self.submitted_ms, self.completed_ms
        between_ms = end_ms.values - start_ms.values
        return Measure.where(start_ms.known & end_ms.known & (between_ms >= 0), between_ms)

    @cached_property
    def origins(self) -> list[int]:
        """The row of the first stage that the same code made."""
        first_rows = np.full(len(self.codes), len(self))
        np.minimum.at(first_rows, self.code_number, np.arange(len(self)))
        firsts: dict[StageCode, int] = {}  # Masking can make two codes equal.
        for number in first_rows.argsort().tolist():
            first_rows[number] = firsts.setdefault(self.codes[number], first_rows[number])
        origins: list[int] = first_rows[self.code_number].tolist()
        return origins

    def by_origin(self, work_out: Callable[[Stage], _Answer]) -> list[_Answer]:
        """Asks once for each origin, so the answer must rest on the fields of `StageCode`."""
        answers = {row: work_out(self.records[row]) for row in set(self.origins)}
        return list(map(answers.__getitem__, self.origins))

    def rows_by_origin(self, test: Callable[[Stage], object]) -> list[int]:
        """Of the stages that pass such a test."""
        return list(compress(range(len(self)), self.by_origin(test)))

    def windows(self, rows: Flags | None = None) -> tuple[Ints, Ints]:
        """The starts and ends of these stages, or else of all that have a duration."""
        rows = self.duration_ms.known if rows is None else rows
        return self.submitted_ms.values[rows], self.completed_ms.values[rows]


class StorageSource(StrEnum):
    BLOCK_UPDATES = "blockUpdates"
    RDD_INFO = "rddInfo"


class CachedRdd(Struct, frozen=True, kw_only=True):
    """A persisted RDD at its fullest, so unpersisting it erases nothing."""

    id: int
    name: str | None
    uses_memory: bool
    uses_disk: bool
    partitions: int | None
    source: StorageSource | None
    """`None`, like the figures below, when the log does not show what was stored."""
    cached_partitions: int | None
    memory_bytes: int | None
    disk_bytes: int | None

    @property
    def level(self) -> str:
        if self.uses_memory and self.uses_disk:
            return "memory and disk"
        return "memory only" if self.uses_memory else "disk only"
