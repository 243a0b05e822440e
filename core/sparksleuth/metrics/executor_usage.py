"""What each executor did, and how it went. Worked out only when someone looks."""

import re
from collections import Counter
from enum import StrEnum

import numpy as np
from msgspec import Struct

from sparksleuth.model.application import Executor, elapsed_ms
from sparksleuth.model.run import Run
from sparksleuth.model.tasks import EXECUTOR_LOST_REASON, Flags, Measure, Rows, TaskOutcome

_ON_REQUEST = re.compile(
    r"killed by driver|explicit termination request|commanded a shutdown|decommission"
    r"|exited with (?:exit )?code 0\b|autoscal|cluster termination|\bidle\b",
    re.IGNORECASE,
)
_TAKEN_AWAY = re.compile(r"preempt|\bspot\b|evict|\blost\b", re.IGNORECASE)


class Removal(StrEnum):
    RELEASED = "Released"
    """Let go on request, as in a scale-down."""
    LOST = "Lost"
    UNEXPLAINED = "Removed"


class ExecutorUsage(Struct, frozen=True, kw_only=True):
    """Over every task attempt. A figure is `None` where no task on it reported one."""

    executor: Executor
    removal: Removal | None
    cores: int | None
    lifetime_ms: int | None
    task_count: int
    failed_tasks: int
    lost_tasks: int
    """That were running on it when it went."""
    lost_outputs: int
    """Tasks that had finished on it, and had to run again."""
    task_time_ms: int | None
    busy_pct: float | None
    """Of its cores, over its lifetime."""
    gc_pct: float | None
    input_bytes: int | None
    shuffle_read_bytes: int | None
    shuffle_write_bytes: int | None
    output_bytes: int | None
    disk_spill_bytes: int | None


def task_rows_of(run: Run, executor_id: str) -> Rows:
    """The attempts that ran on it."""
    tasks = run.tasks
    is_its_name = np.array([name == executor_id for name in tasks.executor.names], np.bool_)
    ran = tasks.outcome != TaskOutcome.RESUBMITTED
    return np.flatnonzero(is_its_name[tasks.executor.codes] & ran)


def removal_of(executor: Executor, *, took_tasks_along: bool) -> Removal | None:
    """A loss, unless its reason is known to be harmless and no task died with it."""
    if took_tasks_along:
        return Removal.LOST
    if executor.removed_ms is None:
        return None
    if not (reason := executor.removal_reason):
        return Removal.UNEXPLAINED
    is_harmless = _ON_REQUEST.search(reason) and not _TAKEN_AWAY.search(reason)
    return Removal.RELEASED if is_harmless else Removal.LOST


def executor_usages(run: Run) -> tuple[ExecutorUsage, ...]:
    tasks, count = run.tasks, len(run.executors)
    places = {executor.id: place for place, executor in enumerate(run.executors)}
    # Tasks that name no executor go to one more group.
    place_by_code = [count if name is None else places[name] for name in tasks.executor.names]
    groups = np.array(place_by_code, np.int32)[tasks.executor.codes]

    def counts(flags: Flags) -> list[int]:
        found: list[int] = np.bincount(groups[flags], minlength=count + 1).tolist()
        return found

    def sums(measure: Measure) -> list[int | None]:
        return measure.reduce_by(np.add, groups, count + 1).tolist()

    loss_codes = [n for n, f in enumerate(tasks.failures) if f.reason == EXECUTOR_LOST_REASON]
    lost_tasks = counts(np.isin(tasks.failure, loss_codes))
    task_counts = counts(tasks.outcome != TaskOutcome.RESUBMITTED)
    failed = counts(tasks.outcome == TaskOutcome.FAILED)
    lost_outputs = counts(tasks.outcome == TaskOutcome.RESUBMITTED)
    task_ms, run_ms, gc_ms = map(sums, (tasks.duration_ms, tasks.run_time_ms, tasks.gc_time_ms))
    inputs, outputs = sums(tasks.input_bytes), sums(tasks.output_bytes)
    reads, writes = sums(tasks.shuffle_read_bytes), sums(tasks.shuffle_write_bytes)
    spills = sums(tasks.disk_spill_bytes)
    configured_cores = max(0, run.config.integer("spark.executor.cores") or 0) or None

    running_ms = Counter[str | None]()
    for task in run.running_tasks:
        running_ms[task.executor_id] += run.running_time_ms([task])

    def usage(n: int, executor: Executor) -> ExecutorUsage:
        cores = executor.cores or configured_cores
        lifetime_ms = elapsed_ms(executor.added_ms, executor.removed_ms or run.end_ms)
        busy_ms = task_ms[n] if task_counts[n] else 0
        held_ms = None
        # Tasks whose events are gone would pass for idle time.
        if cores and lifetime_ms and run.reading.missing_events is None:
            held_ms = cores * lifetime_ms / run.cores_per_task
        return ExecutorUsage(
            executor=executor,
            removal=removal_of(executor, took_tasks_along=lost_tasks[n] > 0),
            cores=cores,
            lifetime_ms=lifetime_ms,
            task_count=task_counts[n],
            failed_tasks=failed[n],
            lost_tasks=lost_tasks[n],
            lost_outputs=lost_outputs[n],
            task_time_ms=busy_ms,
            busy_pct=_share_pct(
                None if busy_ms is None else busy_ms + running_ms[executor.id], held_ms
            ),
            gc_pct=_share_pct(gc_ms[n], run_ms[n]),
            input_bytes=inputs[n],
            shuffle_read_bytes=reads[n],
            shuffle_write_bytes=writes[n],
            output_bytes=outputs[n],
            disk_spill_bytes=spills[n],
        )

    return tuple(usage(*each) for each in enumerate(run.executors))


def _share_pct(part: float | None, whole: float | None) -> float | None:
    return None if part is None or not whole else min(100.0, 100 * part / whole)
