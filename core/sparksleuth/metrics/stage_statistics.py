"""What the detectors know of each stage attempt, computed for all stages at once."""

from enum import StrEnum
from functools import cached_property
from itertools import repeat

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from numpy.typing import NDArray

from sparksleuth.metrics.attempts import AttemptRoles, assign_roles
from sparksleuth.metrics.intervals import most_tasks_at_once, union_length
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage
from sparksleuth.model.tasks import Codes, Floats, Ints, Measure, Rows, TaskOutcome, Tasks

STRAGGLER_FACTOR = 4
"""A straggler takes more than this many times the median."""

# One sort orders every stage's durations, with the stage in the bits above them.
_DURATION_BITS = 38


class Reads(StrEnum):
    SHUFFLE = "shuffle"
    INPUT = "input"
    OTHER = "other"


class SpillClass(StrEnum):
    SKEW = "skew"
    VOLUME = "volume"
    UNCLASSIFIED = "unclassified"


class StageStats(Struct, frozen=True, eq=False, dict=True):
    """Over one attempt of each task, so retries do not blur them; `stage.totals` has them all.

    For arithmetic's sake a figure is 0 here when the log lacks it. Before showing one, ask
    `task_count` for the durations and `stage.totals` for the sums.
    """

    tasks: Tasks
    roles: AttemptRoles
    row: int
    stage: Stage
    id: int
    duration_ms: int
    first_kept: int
    task_count: int
    failed_tasks: int
    speculative_tasks: int
    spilling_tasks: int
    p50_ms: float
    p95_ms: int
    max_ms: int
    task_time_ms: int
    straggler_count: int
    run_time_ms: int
    cpu_time_ns: int
    gc_time_ms: int
    fetch_wait_ms: int
    input_bytes: int
    output_bytes: int
    shuffle_read_bytes: int
    shuffle_read_max_bytes: int
    shuffle_write_bytes: int
    memory_spill_bytes: int
    disk_spill_bytes: int
    peak_execution_memory_bytes: int
    retried_attempts: int
    retry_waste_ms: int
    speculation_wasted_attempts: int
    speculation_waste_ms: int

    def __repr__(self) -> str:
        return f"<StageStats {self.stage.id}.{self.stage.attempt}>"

    @property
    def rows(self) -> Rows:
        """The kept attempts' rows in `tasks`, as logged."""
        return self.roles.kept[self.first_kept : self.first_kept + self.task_count]

    @property
    def retried_rows(self) -> Rows:
        rows = self.roles.lost_to_retry
        return rows[np.flatnonzero(self.tasks.stage_row[rows] == self.row)]

    @property
    def outrun_rows(self) -> Rows:
        """The attempts that lost to a speculative twin."""
        rows = self.roles.lost_to_speculation
        return rows[np.flatnonzero(self.tasks.stage_row[rows] == self.row)]

    def values(self, measure: Measure) -> Ints:
        return measure.values[self.rows]

    def median(self, measure: Measure) -> float:
        return median_of(self.values(measure)) if self.task_count else 0.0

    @property
    def durations_ms(self) -> Ints:
        return self.values(self.tasks.duration_ms)

    @property
    def read_bytes(self) -> int:
        return self.input_bytes + self.shuffle_read_bytes

    @property
    def gc_pct(self) -> float:
        return 100 * self.gc_time_ms / self.run_time_ms if self.run_time_ms else 0.0

    @property
    def reads(self) -> Reads:
        if self.shuffle_read_bytes > 0 and self.shuffle_read_bytes >= self.input_bytes:
            return Reads.SHUFFLE
        return Reads.INPUT if self.input_bytes > 0 else Reads.OTHER

    @property
    def spill_class(self) -> SpillClass:
        """Whether a few tasks spilled, or nearly all."""
        spared_tasks = self.task_count - self.spilling_tasks
        if 5 * spared_tasks >= 4 * self.task_count:
            return SpillClass.SKEW
        return SpillClass.VOLUME if 5 * spared_tasks < self.task_count else SpillClass.UNCLASSIFIED

    @cached_property
    def executor_count(self) -> int:
        return max(1, len(set(self.tasks.executor.codes[self.rows].tolist())))

    @cached_property
    def active_ms(self) -> int:
        """How long at least one of its tasks ran."""
        return union_length(self.tasks.launch_ms[self.rows], self.tasks.finish_ms[self.rows])

    @cached_property
    def slots(self) -> int:
        """The most of its tasks that ran at once."""
        return most_tasks_at_once(self.tasks, self.rows)


class StageFigures(Struct, frozen=True, eq=False, kw_only=True):
    """The figures of all `StageStats` as columns, for a rule to find its few stages at once."""

    id: Ints
    duration_ms: Ints
    first_kept: Ints
    task_count: Ints
    failed_tasks: Ints
    speculative_tasks: Ints
    spilling_tasks: Ints
    p50_ms: Floats
    p95_ms: Ints
    max_ms: Ints
    task_time_ms: Ints
    straggler_count: Ints
    run_time_ms: Ints
    cpu_time_ns: Ints
    gc_time_ms: Ints
    fetch_wait_ms: Ints
    input_bytes: Ints
    output_bytes: Ints
    shuffle_read_bytes: Ints
    shuffle_read_max_bytes: Ints
    shuffle_write_bytes: Ints
    memory_spill_bytes: Ints
    disk_spill_bytes: Ints
    peak_execution_memory_bytes: Ints
    retried_attempts: Ints
    retry_waste_ms: Ints
    speculation_wasted_attempts: Ints
    speculation_waste_ms: Ints


class _Groups:
    """Rows that are ordered by stage, as one run of rows for each stage."""

    def __init__(self, tasks: Tasks, rows: Rows, stage_count: int) -> None:
        self.rows = rows
        self.stage_rows: Codes = tasks.stage_row[rows]
        self.sizes = np.bincount(self.stage_rows, minlength=stage_count)
        self.starts = self.sizes.cumsum() - self.sizes

    def reduce(self, operation: np.ufunc, ordered_values: np.ndarray) -> Ints:
        results = np.zeros(len(self.sizes), np.int64)
        filled = self.sizes > 0
        if filled.any():
            results[filled] = operation.reduceat(
                ordered_values, self.starts[filled], dtype=np.int64
            )
        return results

    def total(self, column: np.ndarray) -> Ints:
        return self.reduce(np.add, column[self.rows])

    def peak(self, column: Ints) -> Ints:
        return self.reduce(np.maximum, column[self.rows])


def stage_statistics(run: Run) -> tuple[StageFigures, tuple[StageStats, ...]]:
    """Both have an entry for each of `run.stages`."""
    roles = assign_roles(run)
    figures = _figures(run, roles)
    rows = range(len(run.stages))
    columns = (column.tolist() for column in astuple(figures))  # The fields are in one order.
    stats = map(StageStats, repeat(run.tasks), repeat(roles), rows, run.stages, *columns)
    return figures, tuple(stats)


def _figures(run: Run, roles: AttemptRoles) -> StageFigures:
    tasks = run.tasks
    kept, retried, outrun = (
        _Groups(tasks, rows, len(run.stages))
        for rows in (roles.kept, roles.lost_to_retry, roles.lost_to_speculation)
    )
    durations = tasks.duration_ms.values
    longest = (1 << _DURATION_BITS) - 1
    keys = kept.stage_rows.astype(np.int64) << _DURATION_BITS | durations[kept.rows].clip(
        0, longest
    )
    ascending = np.append(np.sort(keys) & longest, 0)

    def ranked(places: Ints) -> Ints:
        return ascending[np.where(kept.sizes > 0, kept.starts + places, -1)]

    p50 = (ranked((kept.sizes - 1) // 2) + ranked(kept.sizes // 2)) / 2
    straggler_limit = np.where(p50 > 0, STRAGGLER_FACTOR * p50, np.inf)
    return StageFigures(
        id=run.stage_columns.id,
        duration_ms=run.stage_columns.duration_ms.values,
        first_kept=kept.starts,
        task_count=kept.sizes,
        failed_tasks=kept.total(tasks.outcome != TaskOutcome.SUCCEEDED),
        speculative_tasks=kept.total(tasks.speculative),
        spilling_tasks=kept.total(tasks.memory_spill_bytes.values > 0),
        p50_ms=p50,
        p95_ms=ranked((95 * kept.sizes + 99) // 100 - 1),
        max_ms=ranked(kept.sizes - 1),
        task_time_ms=kept.total(durations),
        straggler_count=kept.reduce(np.add, ascending[:-1] > straggler_limit[kept.stage_rows]),
        run_time_ms=kept.total(tasks.run_time_ms.values),
        cpu_time_ns=kept.total(tasks.cpu_time_ns.values),
        gc_time_ms=kept.total(tasks.gc_time_ms.values),
        fetch_wait_ms=kept.total(tasks.fetch_wait_ms.values),
        input_bytes=kept.total(tasks.input_bytes.values),
        output_bytes=kept.total(tasks.output_bytes.values),
        shuffle_read_bytes=kept.total(tasks.shuffle_read_bytes.values),
        shuffle_read_max_bytes=kept.peak(tasks.shuffle_read_bytes.values),
        shuffle_write_bytes=kept.total(tasks.shuffle_write_bytes.values),
        memory_spill_bytes=kept.total(tasks.memory_spill_bytes.values),
        disk_spill_bytes=kept.total(tasks.disk_spill_bytes.values),
        peak_execution_memory_bytes=kept.peak(tasks.peak_execution_memory_bytes.values),
        retried_attempts=retried.sizes,
        retry_waste_ms=retried.total(durations),
        speculation_wasted_attempts=outrun.sizes,
        speculation_waste_ms=outrun.total(durations),
    )


def median_of(values: Ints | NDArray[np.float64]) -> float:
    """`np.median` takes ten times as long on a small stage, and first imports `numpy.ma`."""
    ascending = np.sort(values)
    return (float(ascending[(len(values) - 1) // 2]) + float(ascending[len(values) // 2])) / 2
