"""The budgets that need no baseline."""

from collections.abc import Iterator

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.ledger import EvidenceState
from sparksleuth.budgets.budgets import Budgets
from sparksleuth.budgets.results import BudgetResult, inconclusive, judged
from sparksleuth.detectors.stage.skew import SkewThresholds, duration_ratio
from sparksleuth.detectors.stage.spill import SPILL
from sparksleuth.model.run import Run
from sparksleuth.model.stages import StageTotals
from sparksleuth.model.units import (
    GIB,
    counted,
    format_bytes,
    format_duration,
    format_number,
    format_percent,
    round_to,
)


def single_run_results(budgets: Budgets, analysis: Analysis) -> Iterator[BudgetResult]:
    if budgets.max_runtime_ms is not None:
        yield _runtime(analysis.run, budgets.max_runtime_ms)
    for name, limit, judge in (
        ("max-spill", budgets.max_spill_gb, _spill),
        ("max-skew", budgets.max_skew_ratio, _skew),
        ("max-failed-task-rate", budgets.max_failed_task_rate_pct, _failed_task_rate),
        ("min-efficiency", budgets.min_efficiency_pct, _efficiency),
    ):
        if limit is None:
            continue
        entry = next(entry for entry in analysis.ledger if entry.key == "taskCoreTime")
        if entry.state is EvidenceState.PRESENT:
            yield judge(name, analysis, limit)
        else:
            yield inconclusive(name, "The log holds no task that ran for a measurable time.")


def _runtime(run: Run, limit_ms: float) -> BudgetResult:
    name, start_ms, end_ms = "max-runtime", run.app.start_ms, run.end_ms
    if start_ms is None or end_ms is None or end_ms < start_ms:
        return inconclusive(name, "The log does not say when the application started and ended.")
    run_ms = end_ms - start_ms
    figures = (
        f"{run_ms:,} ms ({format_duration(run_ms)}); the limit is {format_number(limit_ms)} ms."
    )
    if not run.is_complete:
        return inconclusive(name, f"The log lacks the application's end, and covers {figures}")
    return judged(name, run_ms > limit_ms, f"The run took {figures}")


def _spill(name: str, analysis: Analysis, limit_gb: float) -> BudgetResult:
    spills = [finding for finding in analysis.findings if finding.kind is SPILL]
    worst = max(spills, key=lambda finding: finding.observation.value or 0, default=None)
    if worst is None:
        return judged(name, False, "No stage has a spill finding.")
    spill_bytes = worst.observation.value or 0
    return judged(
        name,
        spill_bytes > limit_gb * GIB,
        f"Stage {worst.stage_id} spilled {format_bytes(spill_bytes)} from memory; "
        f"the limit is {format_number(limit_gb)} GiB.",
    )


def _skew(name: str, analysis: Analysis, limit: float) -> BudgetResult:
    thresholds = analysis.context.thresholds(SkewThresholds)
    ratios = {
        stats.id: ratio
        for stats in analysis.facts.judged_stages
        if (ratio := duration_ratio(stats, thresholds)) is not None
    }
    if not ratios:
        return inconclusive(name, "No stage that ended has a measurable median task time.")
    stage_id = max(ratios, key=ratios.__getitem__)
    return judged(
        name,
        ratios[stage_id] > limit,
        f"The slow tasks of stage {stage_id} took {format_number(round_to(ratios[stage_id], 3))} "
        f"times the median; the limit is {format_number(limit)}.",
    )


def _failed_task_rate(name: str, analysis: Analysis, limit_pct: float) -> BudgetResult:
    totals = StageTotals.combined(stage.totals for stage in analysis.run.stages)
    failed_pct = 100 * totals.failed_tasks / totals.task_ends
    return judged(
        name,
        failed_pct > limit_pct,
        f"{totals.failed_tasks:,} of {counted(totals.task_ends, 'task attempt')} failed "
        f"({format_percent(failed_pct, 3)}); the limit is {format_number(limit_pct)}%.",
    )


def _efficiency(name: str, analysis: Analysis, least_pct: float) -> BudgetResult:
    scorecard = analysis.scorecard
    if scorecard.unused_unavailable:
        return inconclusive(name, scorecard.unused_unavailable.explanation)
    used_pct = 100 - (scorecard.unused_core_time_pct or 0)
    return judged(
        name,
        used_pct < least_pct,
        f"Tasks used {used_pct}% of the core time; the minimum is {format_number(least_pct)}%.",
    )
