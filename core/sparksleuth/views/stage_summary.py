"""One stage attempt as Spark UI sums it up: quantiles, and its tasks by executor and by host."""

from collections.abc import Callable, Iterator
from enum import StrEnum

import numpy as np
from msgspec import Struct

from sparksleuth.facts import RunFacts
from sparksleuth.model.tasks import Flags, Labels, Measure, Rows, TaskOutcome, Tasks
from sparksleuth.text.units import NS_PER_MS, format_bytes, format_count, format_duration

QUANTILES = {"Min": 0.0, "25th": 0.25, "Median": 0.5, "75th": 0.75, "Max": 1.0}


class MetricUnit(StrEnum):
    MS = "ms"
    NS = "ns"
    BYTES = "bytes"
    RECORDS = "records"


class MetricQuantiles(Struct, frozen=True):
    name: str
    unit: MetricUnit
    values: tuple[int, ...] | None
    """One for each of `QUANTILES`. `None` where the log does not measure it."""
    task_rows: tuple[int, ...] = ()
    """Of `Run.tasks`: a task that has each value."""

    def figure_at(self, place: int) -> tuple[float | None, Callable[[float | None], str]]:
        """The value, with a time in ms, and what writes it."""
        value = self.values[place] if self.values else None
        if value and self.unit is MetricUnit.NS:
            return value / NS_PER_MS, format_duration
        writers = {MetricUnit.BYTES: format_bytes, MetricUnit.RECORDS: format_count}
        return value, writers.get(self.unit, format_duration)


class QuantileTable(Struct, frozen=True):
    task_count: int
    """The attempts that succeeded. Like Spark, it leaves out the others."""
    metrics: tuple[MetricQuantiles, ...]
    """Without the input, output, shuffle and spill of a stage that had none."""


class Place(StrEnum):
    EXECUTOR = "executor"
    HOST = "host"


class PlaceTotals(Struct, frozen=True, kw_only=True):
    """Over every attempt that ended there. A figure is `None` where none reported it."""

    name: str | None
    """The executor's id, or the host."""
    host: str | None
    executor_count: int
    task_count: int
    failed_tasks: int
    killed_tasks: int
    task_time_ms: int | None
    """From launch to finish."""
    longest_task_ms: int | None
    gc_time_ms: int | None
    fetch_wait_ms: int | None
    input_bytes: int | None
    output_bytes: int | None
    shuffle_read_bytes: int | None
    shuffle_write_bytes: int | None
    memory_spill_bytes: int | None
    disk_spill_bytes: int | None


def quantile_table(facts: RunFacts, stage_row: int) -> QuantileTable:
    tasks = facts.run.tasks
    rows = tasks.rows_of_stage(stage_row)
    rows = rows[tasks.outcome[rows] == TaskOutcome.SUCCEEDED]
    metrics = _metrics(facts, stage_row, rows) if len(rows) else ()
    return QuantileTable(len(rows), tuple(_quantiles(*metric, rows) for metric in metrics))


def _quantiles(name: str, unit: MetricUnit, measure: Measure, rows: Rows) -> MetricQuantiles:
    """Spark's rule: of n sorted values, the one at place floor(q × n). It never takes a mean."""
    values, rows = measure.values[measure.known], rows[measure.known]
    if not (count := len(values)):
        return MetricQuantiles(name, unit, None)
    places = [min(int(quantile * count), count - 1) for quantile in QUANTILES.values()]
    picked = np.sort(values)[places].tolist()
    holders = (int(rows[(values == value).argmax()]) for value in picked)
    return MetricQuantiles(name, unit, tuple(picked), tuple(holders))


def _metrics(
    facts: RunFacts, stage_row: int, rows: Rows
) -> Iterator[tuple[str, MetricUnit, Measure]]:
    tasks, ms, size, count = facts.run.tasks, MetricUnit.MS, MetricUnit.BYTES, MetricUnit.RECORDS
    yield "Run time", ms, _part(tasks.run_time_ms, rows)  # Spark UI calls it Duration.
    yield "GC time", ms, _part(tasks.gc_time_ms, rows)
    for group in (
        [("Input", size, tasks.input_bytes), ("Input records", count, tasks.input_records)],
        [("Output", size, tasks.output_bytes), ("Output records", count, tasks.output_records)],
        [
            ("Shuffle read", size, tasks.shuffle_read_bytes),
            ("Shuffle read records", count, tasks.shuffle_read_records),
            ("Shuffle remote reads", size, tasks.shuffle_remote_read_bytes),
            ("Fetch wait", ms, tasks.fetch_wait_ms),
        ],
        [
            ("Shuffle write", size, tasks.shuffle_write_bytes),
            ("Shuffle write records", count, tasks.shuffle_write_records),
            ("Shuffle write time", MetricUnit.NS, tasks.shuffle_write_time_ns),
        ],
    ):
        if any(measure.total(rows) for _, _, measure in group):
            yield from ((name, unit, _part(measure, rows)) for name, unit, measure in group)
    memory, disk = _spills(facts, stage_row, rows)
    if memory.total() != 0 or disk.total() != 0:
        yield "Spill (memory)", size, memory
        yield "Spill (disk)", size, disk
    yield "Peak execution memory", size, _part(tasks.peak_execution_memory_bytes, rows)
    yield "Task deserialization", ms, _part(tasks.deserialize_time_ms, rows)
    yield "Result serialization", ms, _part(tasks.result_serialize_time_ms, rows)
    yield "Scheduler delay and result fetch", ms, _off_executor_ms(tasks, rows)


def _part(measure: Measure, rows: Rows) -> Measure:
    return Measure(measure.values[rows], measure.known[rows])


def _spills(facts: RunFacts, stage_row: int, rows: Rows) -> tuple[Measure, Measure]:
    """Unknown for each task where a native engine keeps its spill out of the tasks' metrics."""
    stats, tasks = facts.stage_stats[stage_row], facts.run.tasks
    if facts.spill_bytes(stats) != stats.stage.totals.memory_spill_bytes:
        unknown = Measure(np.zeros(len(rows), np.int64), np.zeros(len(rows), np.bool_))
        return unknown, unknown
    return _part(tasks.memory_spill_bytes, rows), _part(tasks.disk_spill_bytes, rows)


def _off_executor_ms(tasks: Tasks, rows: Rows) -> Measure:
    """Spark UI's Scheduler Delay plus its Getting Result Time, which is 0 for a small result."""
    parts = (tasks.deserialize_time_ms, tasks.run_time_ms, tasks.result_serialize_time_ms)
    known = tasks.duration_ms.known[rows] & tasks.run_time_ms.known[rows]
    rest_ms = tasks.duration_ms.values[rows] - sum(part.values[rows] for part in parts)
    return Measure(rest_ms.clip(0) * known, known)


def totals_by(facts: RunFacts, stage_row: int, place: Place) -> list[PlaceTotals]:
    """Most task time first."""
    tasks, rows = facts.run.tasks, _attempt_rows(facts.run.tasks, stage_row)
    labels = _labels(tasks, place)
    # Only the stage's own places: a long run has had thousands of others.
    codes, groups = np.unique(labels.codes[rows], return_inverse=True)
    count = len(codes)

    def counts(flags: Flags) -> list[int]:
        found: list[int] = np.bincount(groups[flags], minlength=count).tolist()
        return found

    def sums(measure: Measure) -> list[int | None]:
        return _part(measure, rows).reduce_by(np.add, groups, count).tolist()

    memory, disk = _spills(facts, stage_row, rows)
    longest_ms = _part(tasks.duration_ms, rows).reduce_by(np.maximum, groups, count)
    figures = {
        "task_time_ms": sums(tasks.duration_ms),
        "longest_task_ms": longest_ms.tolist(),
        "gc_time_ms": sums(tasks.gc_time_ms),
        "fetch_wait_ms": sums(tasks.fetch_wait_ms),
        "input_bytes": sums(tasks.input_bytes),
        "output_bytes": sums(tasks.output_bytes),
        "shuffle_read_bytes": sums(tasks.shuffle_read_bytes),
        "shuffle_write_bytes": sums(tasks.shuffle_write_bytes),
        "memory_spill_bytes": memory.reduce_by(np.add, groups, count).tolist(),
        "disk_spill_bytes": disk.reduce_by(np.add, groups, count).tolist(),
    }
    failed = counts(tasks.outcome[rows] == TaskOutcome.FAILED)
    killed = counts(tasks.outcome[rows] == TaskOutcome.KILLED)
    host_codes = np.zeros(count, np.int32)
    host_codes[groups] = tasks.host.codes[rows]
    pairs = np.unique(tasks.executor.codes[rows].astype(np.int64) * count + groups)
    executor_counts = np.bincount(pairs % max(1, count), minlength=count).tolist()
    totals = [
        PlaceTotals(
            name=labels.names[codes[group]],
            host=tasks.host.names[host_codes[group]],
            executor_count=executor_counts[group],
            task_count=task_count,
            failed_tasks=failed[group],
            killed_tasks=killed[group],
            **{field: values[group] for field, values in figures.items()},
        )
        for group, task_count in enumerate(np.bincount(groups).tolist())
    ]
    return sorted(totals, key=lambda each: -(each.task_time_ms or 0))


def task_rows_at(tasks: Tasks, stage_row: int, place: Place, name: str | None) -> Rows:
    """The attempts that one of `totals_by` counts."""
    rows, labels = _attempt_rows(tasks, stage_row), _labels(tasks, place)
    return rows[np.flatnonzero(labels.codes[rows] == labels.names.index(name))]


def _attempt_rows(tasks: Tasks, stage_row: int) -> Rows:
    rows = tasks.rows_of_stage(stage_row)
    return rows[np.flatnonzero(tasks.outcome[rows] != TaskOutcome.RESUBMITTED)]


def _labels(tasks: Tasks, place: Place) -> Labels:
    return tasks.executor if place is Place.EXECUTOR else tasks.host
