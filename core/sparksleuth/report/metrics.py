"""The report's `metrics` block: plain figures for a pipeline to store and chart."""

from typing import Literal, TypedDict

import numpy as np

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.facts import RunFacts
from sparksleuth.model.stages import StageTotals
from sparksleuth.model.tasks import Floats, Rows
from sparksleuth.report import schema
from sparksleuth.report.long_lists import best_listed, first_listed, omitted
from sparksleuth.rules.catalogue import CATALOGUE
from sparksleuth.spark.settings import DYNAMIC_ALLOCATION
from sparksleuth.text.units import NS_PER_MS


class _Times(TypedDict):
    executor_cpu_time_ms: float | None
    executor_run_time_ms: int | None
    gc_time_ms: int | None


class _Data(TypedDict):
    memory_spill_bytes: int | None
    disk_spill_bytes: int | None
    shuffle_read_bytes: int | None
    shuffle_write_bytes: int | None
    input_bytes: int | None
    output_bytes: int | None
    output_rows: int | None
    peak_execution_memory_bytes: int | None


def metrics_of(analysis: Analysis) -> schema.Metrics:
    run, facts = analysis.run, analysis.facts
    stages, allocation = run.stage_columns, facts.allocation
    numbers = {each: number for number, each in enumerate(dict.fromkeys(facts.stage_fingerprints))}
    groups = np.array(list(map(numbers.__getitem__, facts.stage_fingerprints)), np.intp)
    group_totals = dict(zip(numbers, facts.totals_by(groups, len(numbers)), strict=True))
    totals = StageTotals.combined(group_totals.values())
    skews = _skews(analysis)
    listed = best_listed([*numbers], lambda each: -(group_totals[each].run_time_ms or 0))
    stage_metrics = {
        each: _stage_metrics(
            facts, np.flatnonzero(groups == numbers[each]), group_totals[each], skews
        )
        for each in listed
    }
    python_ms = int(stages.total("run_time_ms").values[list(facts.python_rows)].sum())

    dynamic_allocation: Literal["on", "off"] | None = None
    if run.config.is_set(DYNAMIC_ALLOCATION + "enabled"):
        dynamic_allocation = "on" if run.config.is_on(DYNAMIC_ALLOCATION + "enabled") else "off"
    executor_ms = allocation.executor_ms
    return schema.Metrics(
        run_complete=run.is_complete,
        time=schema.TimeMetrics(wall_clock_ms=run.duration_ms, **_times(totals)),
        data=schema.DataMetrics(**_data(totals)),
        shape=schema.ShapeMetrics(
            task_count=totals.task_ends,
            stage_count=len(set(stages.id.tolist())),
            failed_stage_attempts=int(stages.has_failed.sum()),
            retried_stages=len(set(stages.id[stages.attempt > 0].tolist())),
            failed_tasks=totals.failed_tasks,
            retried_tasks=int(facts.figures.retried_attempts.sum()),
            max_skew=_largest(skews),
        ),
        allocation=schema.AllocationMetrics(
            core_hours=allocation.core_hours,
            memory_gb_hours=allocation.memory_gib_hours,
            dynamic_allocation=dynamic_allocation,
            executors_peak=allocation.peak_executors,
            executors_mean=allocation.mean_executors,
            executor_cores=allocation.executor_cores,
            executor_seconds=None if executor_ms is None else executor_ms / 1000,
        ),
        python=schema.PythonMetrics(
            share_of_task_run_time=python_ms / totals.run_time_ms if totals.run_time_ms else None
        ),
        stages=stage_metrics,
        stages_omitted=omitted(numbers),
    )


def _stage_metrics(
    facts: RunFacts, rows: Rows, totals: StageTotals, skews: Floats
) -> schema.StageMetrics:
    stages = facts.run.stage_columns
    stage_ids = list(dict.fromkeys(stages.id[rows].tolist()))
    return schema.StageMetrics(
        stage_ids=first_listed(stage_ids),
        stage_ids_omitted=omitted(stage_ids),
        failed=bool(stages.has_failed[rows].any()),
        retried=bool(stages.attempt[rows].any()),
        python=not facts.python_rows.isdisjoint(rows.tolist()),
        duration_ms=stages.duration_ms.total(rows),
        **_times(totals),
        **_data(totals),
        task_count=totals.task_ends,
        failed_tasks=totals.failed_tasks,
        retried_tasks=int(facts.figures.retried_attempts[rows].sum()),
        skew=_largest(skews[rows]),
    )


def _skews(analysis: Analysis) -> Floats:
    """By row. NaN for an attempt that has none, or is not its stage's primary one."""
    detector, ratio_of = next((each, each.skew_ratio) for each in CATALOGUE if each.skew_ratio)
    limits, facts = analysis.context.thresholds(detector.thresholds_type), analysis.facts
    ratios = np.array([ratio_of(stats, limits) for stats in facts.stage_stats], np.float64)
    return np.where(facts.is_primary, ratios, np.nan)


def _largest(skews: Floats) -> float | None:
    return None if np.isnan(skews).all() else float(np.nanmax(skews))


def _times(totals: StageTotals) -> _Times:
    return _Times(
        executor_cpu_time_ms=None if totals.cpu_time_ns is None else totals.cpu_time_ns / NS_PER_MS,
        executor_run_time_ms=totals.run_time_ms,
        gc_time_ms=totals.gc_time_ms,
    )


def _data(totals: StageTotals) -> _Data:
    return _Data(
        memory_spill_bytes=totals.memory_spill_bytes,
        disk_spill_bytes=totals.disk_spill_bytes,
        shuffle_read_bytes=totals.shuffle_read_bytes,
        shuffle_write_bytes=totals.shuffle_write_bytes,
        input_bytes=totals.input_bytes,
        output_bytes=totals.output_bytes,
        output_rows=totals.output_records,
        peak_execution_memory_bytes=totals.peak_execution_memory_bytes or None,
    )
