"""The figures that sum up a run."""

import math
from enum import StrEnum

import numpy as np
from msgspec import Struct

from sparksleuth.metrics.allocation import Allocation, cores_of_tasks, task_core_ms
from sparksleuth.metrics.bands import Band
from sparksleuth.metrics.intervals import merged, peak_overlap
from sparksleuth.model.run import Run
from sparksleuth.model.tasks import Flags, Ints
from sparksleuth.text.units import round_whole

NOTABLE_UNUSED_PCT = 40
_WARNING_EFFICIENCY_PCT = 90
_CRITICAL_EFFICIENCY_PCT = 75


class Unavailable(StrEnum):
    APPLICATION_TIMING = "application-timing"
    CORE_USAGE = "core-usage-summary"
    EXECUTOR_CAPACITY = "executor-capacity"

    @property
    def explanation(self) -> str:
        return {
            Unavailable.APPLICATION_TIMING: "The log does not tell how long the run took.",
            Unavailable.CORE_USAGE: "No task ended, or some are missing from the log.",
            Unavailable.EXECUTOR_CAPACITY: "The log does not say how many cores there were.",
        }[self]


class WallClockSplit(Struct, frozen=True):
    total_ms: int
    startup_ms: int
    stages_active_ms: int
    gaps_ms: int
    idle_ms: int
    """After the last stage."""


class IdleSplit(Struct, frozen=True):
    driver_core_ms: int
    """Held while no stage ran."""
    executor_core_ms: int
    """Left without a task while a stage ran."""

    @property
    def is_mostly_driver(self) -> bool:
        return self.driver_core_ms >= self.executor_core_ms


class EtlPhases(Struct, frozen=True):
    """A stage counts towards every phase that it matches, so they overlap."""

    extract_ms: int
    transform_ms: int
    load_ms: int


class Scorecard(Struct, frozen=True):
    split: WallClockSplit | None
    efficiency_pct: int | None
    """The share of the run in which a stage was running."""
    busy_core_ms: int | None
    idle_core_ms: int | None
    idle_split: IdleSplit | None
    """`None` also where nothing was idle."""
    unused_core_time_pct: int | None
    unused_unavailable: Unavailable | None
    peak_busy_cores: int | None
    etl_phases: EtlPhases | None

    @property
    def wall_clock_ms(self) -> int | None:
        return self.split.total_ms if self.split else None

    @property
    def used_core_time_pct(self) -> int | None:
        return None if self.unused_core_time_pct is None else 100 - self.unused_core_time_pct

    @property
    def efficiency_band(self) -> Band | None:
        """`None` for a value that is fine or unknown."""
        if self.efficiency_pct is None or self.efficiency_pct >= _WARNING_EFFICIENCY_PCT:
            return None
        return Band.CRITICAL if self.efficiency_pct < _CRITICAL_EFFICIENCY_PCT else Band.WARNING


def scorecard_of(run: Run, allocation: Allocation) -> Scorecard:
    active = merged(*run.stage_columns.windows())
    split = _wall_clock_split(run, active)
    has_ended_stage = run.stage_columns.duration_ms.known.any()
    efficiency_pct = None
    if split and has_ended_stage:
        efficiency_pct = min(100, round_whole(100 * split.stages_active_ms / split.total_ms))

    ended_ms = task_core_ms(run)
    # Tasks whose events are gone would pass for idle time.
    is_short_of_tasks = ended_ms is None or run.reading.why_totals_unknown is not None
    held_ms = (ended_ms or 0) + run.running_time_ms(run.running_tasks) * run.cores_per_task
    busy_core_ms = None if is_short_of_tasks else round_whole(held_ms)
    idle_core_ms = unused_pct = unavailable = None
    if split is None:
        unavailable = Unavailable.APPLICATION_TIMING
    elif busy_core_ms is None:
        unavailable = Unavailable.CORE_USAGE
    elif not allocation.core_ms:
        unavailable = Unavailable.EXECUTOR_CAPACITY
    else:
        idle_core_ms = max(0, allocation.core_ms - busy_core_ms)
        unused_pct = round_whole(100 * idle_core_ms / allocation.core_ms)
    return Scorecard(
        split=split,
        efficiency_pct=efficiency_pct,
        busy_core_ms=busy_core_ms,
        idle_core_ms=idle_core_ms,
        idle_split=_idle_split(allocation, active, idle_core_ms),
        unused_core_time_pct=unused_pct,
        unused_unavailable=unavailable,
        peak_busy_cores=_peak_busy_cores(run, allocation),
        etl_phases=_etl_phases(run),
    )


def _idle_split(
    allocation: Allocation, active: tuple[Ints, Ints], idle_core_ms: int | None
) -> IdleSplit | None:
    in_stages_ms = allocation.core_ms_within(*active)
    if not idle_core_ms or allocation.core_ms is None or in_stages_ms is None:
        return None
    # A task can outlive its stage, and the two parts must still add up to the whole.
    driver_core_ms = min(idle_core_ms, max(0, allocation.core_ms - in_stages_ms))
    return IdleSplit(driver_core_ms, idle_core_ms - driver_core_ms)


def _wall_clock_split(run: Run, active: tuple[Ints, Ints]) -> WallClockSplit | None:
    start_ms, total_ms = run.app.start_ms, run.duration_ms
    if start_ms is None or total_ms is None:
        return None
    starts, ends = merged(*(np.clip(ms - start_ms, 0, total_ms) for ms in active))
    if not len(starts):
        return WallClockSplit(total_ms, total_ms, 0, 0, 0)
    active_ms, first_ms, last_ms = int((ends - starts).sum()), int(starts[0]), int(ends[-1])
    return WallClockSplit(
        total_ms, first_ms, active_ms, last_ms - first_ms - active_ms, total_ms - last_ms
    )


def _peak_busy_cores(run: Run, allocation: Allocation) -> int | None:
    tasks = run.tasks
    ran = tasks.duration_ms.known
    if not ran.any():
        return None
    # The widest stage mostly fills the cluster, and then the other tasks need no sorting.
    widest = ran & (tasks.stage_row == np.bincount(tasks.stage_row).argmax())
    if allocation.peak_cores and _peak_cores_of(run, widest) >= allocation.peak_cores:
        return allocation.peak_cores
    peak = _peak_cores_of(run, ran)
    # Spark stamps a task's finish after the next one's launch, so logged tasks outnumber cores.
    return min(peak, allocation.peak_cores or peak)


def _peak_cores_of(run: Run, is_counted: Flags) -> int:
    spans = run.tasks.launch_ms[is_counted], run.tasks.finish_ms[is_counted]
    if run.has_mixed_task_cores:
        return peak_overlap(*spans, np.ceil(cores_of_tasks(run)[is_counted]).astype(np.int64))
    return math.ceil(peak_overlap(*spans) * run.cores_per_task)


def _etl_phases(run: Run) -> EtlPhases | None:
    stages = run.stage_columns
    scans, reads_shuffle, writes_shuffle, writes = (
        stages.total(field).values > 0
        for field in ("input_bytes", "shuffle_read_bytes", "shuffle_write_bytes", "output_bytes")
    )
    phases = [
        int(stages.duration_ms.values[marks].sum())
        for marks in (scans & ~reads_shuffle, reads_shuffle | writes_shuffle, writes)
    ]
    return EtlPhases(*phases) if any(phases) else None
