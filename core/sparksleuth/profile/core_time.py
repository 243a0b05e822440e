"""The account of the cores that the run held: what tasks did with them, and why the rest idled."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from msgspec import Struct

from sparksleuth.metrics.allocation import Allocation
from sparksleuth.metrics.scorecard import Scorecard
from sparksleuth.metrics.spans import Spans
from sparksleuth.model.run import Run
from sparksleuth.model.tasks import Floats, Ints
from sparksleuth.profile.activities import Activity, Basis, Idleness, TaskUse
from sparksleuth.profile.attempts import Attempts
from sparksleuth.profile.driver_waits import DriverWaits
from sparksleuth.profile.run_time import RunTime
from sparksleuth.profile.task_uses import times_by_use, use_off_the_cpu

_OFF_THE_CPU = (TaskUse.IO, TaskUse.WAITING)


class CorePart(Struct, frozen=True):
    kind: TaskUse | Activity | Idleness
    """An idle part is named by its reason."""
    ms: float
    is_idle: bool = False

    @property
    def label(self) -> str:
        label = self.kind.label
        return f"Idle: {label[0].lower()}{label[1:]}" if self.is_idle else label

    @property
    def basis(self) -> Basis:
        return Basis.MEASURED if isinstance(self.kind, Idleness) else self.kind.basis


class CoreTime:
    def __init__(
        self,
        run: Run,
        allocation: Allocation,
        scorecard: Scorecard,
        attempts: Attempts,
        waits: DriverWaits,
        run_time: RunTime,
    ) -> None:
        self._run, self._allocation, self._attempts = run, allocation, attempts
        self._waits, self._run_time = waits, run_time
        cores = np.array(run.cores_per_task_by_row, np.float64)
        task_ms = attempts.by_stage(attempts.durations_ms)
        busy_ms = float(task_ms @ cores)
        held_ms = allocation.core_ms
        self.whole_ms = busy_ms if held_ms is None else float(held_ms)
        """Where the log does not tell which cores were held, only that of the tasks."""
        self.is_held_known = held_ms is not None
        self._is_idle_known = scorecard.idle_core_ms is not None
        # Spark stamps a task's finish after the next one's launch, so tasks can exceed the cores.
        self.cores_by_stage: Floats = cores * min(1, self.whole_ms / busy_ms if busy_ms else 1)
        """Turns a stage's task time into core time."""
        self.stage_ms: Floats = task_ms * self.cores_by_stage
        """By stage row, like the next. That is a part of it."""
        wasted_ms = attempts.time_by_stage(attempts.is_wasted)
        self.failed_ms: Floats = wasted_ms * self.cores_by_stage

    @cached_property
    def use_ms(self) -> dict[TaskUse, Floats]:
        """By stage row, of the attempts that were not wasted."""
        run, attempts = self._run, self._attempts
        wasted = np.flatnonzero(attempts.is_wasted)

        def total_of(column: Ints) -> Floats:
            return attempts.by_stage(column) - attempts.by_stage(column[wasted], wasted)

        times_ms = times_by_use(run.tasks, slice(None), total_of)
        outside = run.stage_columns.by_origin(partial(use_off_the_cpu, run))
        for use in (TaskUse.PYTHON, TaskUse.GPU):
            is_there = np.array([each is use for each in outside], np.bool_)
            times_ms[use] = (times_ms[TaskUse.IO] + times_ms[TaskUse.WAITING]) * is_there
            times_ms |= {each: times_ms[each] * ~is_there for each in _OFF_THE_CPU}
        is_running = ~(attempts.is_useful | attempts.is_wasted)
        times_ms[TaskUse.UNKNOWN] += attempts.time_by_stage(is_running)
        return {use: ms * self.cores_by_stage for use, ms in times_ms.items()}

    @cached_property
    def parts(self) -> Sequence[CorePart]:
        """Largest first. They add up to `whole_ms`."""
        parts = [CorePart(use, float(ms.sum())) for use, ms in self.use_ms.items()]
        parts += (CorePart(Activity.FAILED_TASKS, float(self.failed_ms.sum())), *self.idle_parts)
        return sorted((part for part in parts if part.ms > 1e-6), key=lambda part: -part.ms)

    @cached_property
    def idle_parts(self) -> Sequence[CorePart]:
        """All the core time that no logged task took."""
        rest_ms = max(0.0, self.whole_ms - float(self.stage_ms.sum()))
        if not self._is_idle_known:
            return [CorePart(Activity.UNKNOWN, rest_ms)]
        parts, left_ms = [], rest_ms
        for reason, ms in self._idle_times_ms():
            parts.append(CorePart(reason, min(left_ms, max(0.0, ms)), is_idle=True))
            left_ms -= parts[-1].ms
        return [*parts, CorePart(Idleness.LAST_TASKS, left_ms, is_idle=True)]

    def _idle_times_ms(self) -> Iterator[tuple[Activity | Idleness, float]]:
        run, run_time, attempts = self._run, self._run_time, self._attempts
        for activity, spans in run_time.idle_spans.items():
            yield activity, self._held_ms(spans)

        starts_ms, ends_ms = self._waits.stage_bounds_ms
        last_launches_ms = starts_ms.copy()
        firsts = np.flatnonzero(run.tasks.attempt == 0)
        np.maximum.at(last_launches_ms, attempts.stage_rows[firsts], attempts.starts_ms[firsts])
        slots = (self._allocation.peak_cores or 0) / np.array(run.cores_per_task_by_row)
        is_wide = run.stage_columns.declared_tasks.values >= slots
        wide = Spans.between(starts_ms[is_wide], ends_ms[is_wide])
        backlog = Spans.between(starts_ms[is_wide], last_launches_ms[is_wide])
        periods = {
            Idleness.NOT_LAUNCHED: run_time.task_spans.within(backlog),
            Idleness.TOO_FEW_TASKS: run_time.task_spans.without(wide),
        }
        for reason, spans in periods.items():
            task_ms = run_time.tasks.open_ms_within(spans.shifted(-run.origin_ms))
            yield reason, self._held_ms(spans) - task_ms * run.cores_per_task

    def _held_ms(self, spans: Spans) -> float:
        return self._allocation.core_ms_within(spans.starts_ms, spans.ends_ms) or 0
