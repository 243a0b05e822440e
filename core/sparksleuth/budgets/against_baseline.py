"""The budgets that judge a run by how it differs from its baseline."""

import math
from collections.abc import Collection, Iterator, Sequence

from pydantic.alias_generators import to_snake

from sparksleuth.budgets.budgets import ANY_BAND, DEFAULT_STAGE_QUALITIES, Budgets, MetricBudget
from sparksleuth.budgets.results import BudgetResult, inconclusive, judged
from sparksleuth.comparison.compare import Comparison
from sparksleuth.comparison.deltas import Delta
from sparksleuth.comparison.metrics import Direction, format_change
from sparksleuth.model.units import counted, format_number

_NO_BASELINE = "There is no baseline to compare with."
_WORST_NAMED = 3


def baseline_results(budgets: Budgets, comparison: Comparison | None) -> Iterator[BudgetResult]:
    for budget in budgets.regressions:
        yield _regression(comparison, budget)
    qualities = budgets.stage_qualities or DEFAULT_STAGE_QUALITIES
    for budget in budgets.stage_regression_budgets:
        yield _stage_regression(comparison, budget, qualities)
    if budgets.fail_on_introduced is not None:
        yield _introduced(comparison, budgets.fail_on_introduced)


def _growth_pct(change: Delta) -> float:
    """Of two known figures. Growth from 0 is beyond every budget."""
    share = change.relative_difference
    return math.inf if share is None else 100 * share


def _exceeds(change: Delta, max_pct: float) -> bool:
    # Exactly 10% more core-hours comes out as 10.000000000000009, and equality passes.
    growth_pct = _growth_pct(change)
    return growth_pct > max_pct and not math.isclose(growth_pct, max_pct)


def _regression(comparison: Comparison | None, budget: MetricBudget) -> BudgetResult:
    name, (key, max_pct) = "max-regression", budget
    if comparison is None:
        return inconclusive(name, _NO_BASELINE, key)
    change = comparison.metrics[key]
    if change.unavailable_reason:
        return inconclusive(name, f"{key} is unknown. {change.unavailable_reason}", key)
    before, after = map(change.metric.format, (change.baseline, change.candidate))
    movement = f"{key} went from {before} to {after} ({format_change(change)})"
    if change.direction is Direction.UNCHANGED:
        movement = f"{key} stayed at {after}"
    elif change.direction is Direction.NEUTRAL:
        return inconclusive(name, f"{movement}; more or less work is no regression in itself.", key)
    detail = f"{movement}; it may grow by {format_number(max_pct)}%."
    return judged(name, _exceeds(change, max_pct), detail, key)


def _stage_regression(
    comparison: Comparison | None, budget: MetricBudget, qualities: Collection[str]
) -> BudgetResult:
    name, (metric, max_pct) = "max-stage-regression", budget
    if comparison is None:
        return inconclusive(name, _NO_BASELINE, metric)
    field = to_snake(metric)
    changes: dict[str, Delta] = {
        pair.pair_id: change
        for pair in comparison.pairs
        if pair.quality in qualities and (change := getattr(pair.deltas, field)).delta is not None
    }
    if not changes:
        detail = f"No {' or '.join(qualities)} pair of stages has {metric} in both runs."
        return inconclusive(name, detail, metric)
    over = [(pair_id, change) for pair_id, change in changes.items() if _exceeds(change, max_pct)]
    over.sort(key=lambda each: (_growth_pct(each[1]), each[1].delta), reverse=True)
    detail = (
        f"{metric} grew by more than {format_number(max_pct)}% in {len(over):,} of "
        f"{counted(len(changes), 'stage pair')}"
    )
    named = [f"{pair_id} ({format_change(change)})" for pair_id, change in over]
    return judged(name, bool(over), f"{detail}{_listing(named, _WORST_NAMED)}.", metric)


def _introduced(comparison: Comparison | None, band: str) -> BudgetResult:
    name = "fail-on-introduced"
    if comparison is None:
        return inconclusive(name, _NO_BASELINE)
    findings = comparison.findings
    groups = [
        (len(group.findings), f"{group.rule} ({len(group.findings):,} {group.band})")
        for group in sorted(findings.introduced, key=lambda group: group.band.rank)
        if band in (ANY_BAND, group.band)
    ]
    groups += [
        (
            len(change.candidate),
            f"{change.rule} ({len(change.candidate):,} up from {change.base_band})",
        )
        for change in findings.changed
        if change.is_worse and change.cand_band == band
    ]
    unjudged = sorted(comparison.baseline.failed_types | comparison.candidate.failed_types)
    if unjudged and not groups:
        checks = counted(len(unjudged), "check") + _listing(unjudged, len(unjudged))
        return inconclusive(name, f"A fault in Sparksleuth stopped {checks}.")
    noun = "new finding" if band == ANY_BAND else f"new {band} finding"
    total = counted(sum(count for count, _ in groups), noun)
    named = _listing([text for _, text in groups], len(groups))
    return judged(name, bool(groups), f"The run has {total}{named}.")


def _listing(items: Sequence[str], most: int) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return f": {', '.join(items[:most])}{more}" if items else ""
