"""Whole-run figures side by side. They do not depend on which stages pair."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from sparksleuth.analysis.gaps import gap_in_core_time, gap_in_duration, gap_in_work, gap_of
from sparksleuth.comparison.deltas import Delta, cpu_time_ms
from sparksleuth.comparison.sides import Side
from sparksleuth.model.run import Run
from sparksleuth.text.units import (
    UNKNOWN,
    format_amount,
    format_bytes,
    format_count,
    format_duration,
    format_ratio,
    format_share,
)
from sparksleuth.views.data_sources import data_sources_of

_NOTABLE_INPUT_SHARE = 0.1


class Trend(StrEnum):
    UNAVAILABLE = "unavailable"
    UNCHANGED = "unchanged"
    NEUTRAL = "neutral"
    IMPROVEMENT = "improvement"
    REGRESSION = "regression"


@dataclass(frozen=True)
class Metric:
    key: str
    label: str
    format: Callable[[float | None], str]
    measure: Callable[[Side], float | None]
    needs: str = "task metrics"
    """What a log lacks when the figure is unknown."""
    is_volume: bool = False
    """More or less of it is neither good nor bad."""
    is_share: bool = False
    """Missing events can make it too high as well as too low."""
    gap_in: Callable[[Run], str | None] = gap_in_work
    caveat_of: Callable[[Side], str | None] | None = None


class MetricDelta(Delta, frozen=True):
    metric: Metric
    noise_band: float
    baseline_gap: str | None
    candidate_gap: str | None
    """Why that run's figure rests on missing events."""
    caveat: str | None = None
    """Why a figure may mislead, though the log is whole."""

    @property
    def within_noise(self) -> bool:
        return not (self.baseline_gap or self.candidate_gap) and self.is_within(self.noise_band)

    @property
    def key(self) -> str:
        return self.metric.key

    @property
    def label(self) -> str:
        return self.metric.label

    @property
    def direction(self) -> Trend:
        if self.delta is None or self.unavailable_reason:
            return Trend.UNAVAILABLE
        if self.delta == 0:
            return Trend.UNCHANGED
        if self.metric.is_volume:
            return Trend.NEUTRAL
        return Trend.IMPROVEMENT if self.delta < 0 else Trend.REGRESSION

    @property
    def unavailable_reason(self) -> str | None:
        if self.baseline is None and self.candidate is None:
            return f"Neither log has {self.metric.needs}."
        if self.delta is not None:
            # A part that already exceeds the baseline's whole has grown for certain.
            has_grown = self.delta > 0 and not self.metric.is_share
            in_candidate = None if has_grown else gap_of("candidate", self.candidate_gap)
            return gap_of("baseline", self.baseline_gap) or in_candidate
        role = "baseline" if self.baseline is None else "candidate"
        return f"The {role}'s log lacks {self.metric.needs}."


def format_change(change: Delta) -> str:
    """`+12.5%`, `-3%`."""
    share = change.relative_difference
    if share is None:
        return UNKNOWN if change.delta is None else "up from 0"
    return ("-" if share < 0 else "+") + format_share(abs(share))


def _task_skew(side: Side) -> float | None:
    skew = side.analysis.facts.task_skew
    return skew.ratio if skew else None


def _spill(side: Side, total_bytes: int | None) -> int | None:
    """A stage that does not measure its spill must not count as one without any."""
    totals = (stage.totals for stage in side.stages.values())
    is_unmeasured = any(each.complete_tasks and each.memory_spill_bytes is None for each in totals)
    return None if is_unmeasured else total_bytes


def _undercounted_input(side: Side) -> str | None:
    doubtful = (source for source in data_sources_of(side.analysis) if source.may_lack_bytes)
    at_stake_bytes = sum(max(each.file_bytes or 0, each.rows or 0) for each in doubtful)
    if at_stake_bytes <= _NOTABLE_INPUT_SHARE * (side.totals.input_bytes or 0):
        return None
    return "Spark can miss bytes that it read, so the figures for input may be far too low."


def _failed_task_rate(side: Side) -> float | None:
    return side.totals.failed_tasks / side.totals.task_ends if side.totals.task_ends else None


def _executors_added(side: Side) -> int | None:
    return sum(executor.added_ms is not None for executor in side.run.executors) or None


_METRICS = (
    Metric(
        "wallClock",
        "Wall-clock duration",
        format_duration,
        lambda s: s.run.duration_ms,
        "a start and a later timestamp",
        gap_in=gap_in_duration,
    ),
    Metric(
        "shuffleSpill",
        "Memory spill",
        format_bytes,
        lambda s: _spill(s, s.totals.memory_spill_bytes),
        "the spill of some stages",
    ),
    Metric(
        "taskSkew",
        "Task skew",
        format_ratio,
        _task_skew,
        "a finished stage with tasks",
        is_share=True,
        gap_in=gap_in_core_time,
    ),
    Metric(
        "failedTaskRate",
        "Failed-task rate",
        format_share,
        _failed_task_rate,
        "finished tasks",
        is_share=True,
    ),
    Metric(
        "diskSpill",
        "Disk spill",
        format_bytes,
        lambda s: _spill(s, s.totals.disk_spill_bytes),
        "the spill of some stages",
    ),
    Metric("gcTime", "GC time", format_duration, lambda s: s.totals.gc_time_ms),
    Metric(
        "inputBytes",
        "Input read",
        format_bytes,
        lambda s: s.totals.input_bytes,
        "input metrics",
        is_volume=True,
        caveat_of=_undercounted_input,
    ),
    Metric(
        "outputBytes",
        "Output written",
        format_bytes,
        lambda s: s.totals.output_bytes,
        "output metrics",
        is_volume=True,
    ),
    Metric("executorRunTime", "Executor run-time", format_duration, lambda s: s.totals.run_time_ms),
    Metric("taskCount", "Task count", format_count, lambda s: s.totals.task_ends, is_volume=True),
    Metric(
        "executorsAdded",
        "Executors added",
        format_count,
        _executors_added,
        "executor events",
        gap_in=gap_in_core_time,
        is_volume=True,
    ),
    Metric(
        "executorCpuTime",
        "Executor CPU time",
        format_duration,
        lambda s: cpu_time_ms(s.totals),
        "the tasks' CPU time",
    ),
    Metric(
        "allocatedCoreHours",
        "Allocated core-hours",
        format_amount,
        lambda s: s.analysis.facts.allocation.core_hours,
        "the executors' lifetimes and cores",
        gap_in=gap_in_core_time,
    ),
    Metric(
        "shuffleReadBytes",
        "Shuffle read",
        format_bytes,
        lambda s: s.totals.shuffle_read_bytes,
        "shuffle metrics",
    ),
    Metric(
        "shuffleWriteBytes",
        "Shuffle written",
        format_bytes,
        lambda s: s.totals.shuffle_write_bytes,
        "shuffle metrics",
    ),
)
METRICS: Mapping[str, Metric] = {metric.key: metric for metric in _METRICS}


def metric_deltas(baseline: Side, candidate: Side, noise_band: float) -> dict[str, MetricDelta]:
    deltas = {}
    for metric in _METRICS:
        figures = metric.measure(baseline), metric.measure(candidate)
        gaps = metric.gap_in(baseline.run), metric.gap_in(candidate.run)
        caveat = metric.caveat_of and (metric.caveat_of(baseline) or metric.caveat_of(candidate))
        deltas[metric.key] = MetricDelta(*figures, metric, noise_band, *gaps, caveat)
    return deltas
