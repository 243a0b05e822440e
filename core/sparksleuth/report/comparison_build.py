"""A `Comparison` as its report, which every format then renders."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypedDict

from msgspec.structs import astuple

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.findings import Finding
from sparksleuth.analysis.tuning import describe_moved, moved_thresholds
from sparksleuth.comparison.compare import Comparison
from sparksleuth.comparison.cost import cost_change
from sparksleuth.comparison.deltas import StageDeltas
from sparksleuth.comparison.findings_delta import BandChange, FindingGroup
from sparksleuth.comparison.matching import Replanned
from sparksleuth.comparison.pairing import Quality, StagePair
from sparksleuth.comparison.sides import ComparedStage, with_short_paths
from sparksleuth.comparison.waterfall import WaterfallStep
from sparksleuth.cost.prices import NO_PRICES, Prices
from sparksleuth.model.plans import Execution
from sparksleuth.report import comparison_schema as rows
from sparksleuth.report.build import GENERATOR
from sparksleuth.report.cost_rows import cost_change_section
from sparksleuth.report.finding_rows import finding_key
from sparksleuth.report.long_lists import best_listed
from sparksleuth.report.query_pair_rows import query_ids, query_pair_rows
from sparksleuth.report.redaction import Redactor, redact
from sparksleuth.report.schema import AppIdentity
from sparksleuth.rules.catalogue import CATALOGUE

_STAGES_LISTED = 20


def build_comparison(
    comparison: Comparison,
    *,
    redacted: bool = False,
    prices: Prices = NO_PRICES,
    lists_all: bool = False,
) -> rows.ComparisonReport:
    """Without `lists_all`, a long list of stages keeps those whose task time changed most."""
    baseline, candidate, matching = comparison.baseline, comparison.candidate, comparison.matching
    findings, cause, waterfall = comparison.findings, comparison.cause, comparison.waterfall
    cost, usages = cost_change(comparison, prices), (baseline.facts.usage, candidate.facts.usage)
    pairs: Sequence[StagePair] = matching.pairs
    replanned: Sequence[Replanned] = matching.replanned
    qualities = Counter(pair.quality for pair in pairs)
    if not lists_all:
        pairs = best_listed(pairs, lambda pair: -pair.moved_ms)
        replanned = best_listed(replanned, lambda group: -group.moved_ms)
    report = rows.ComparisonReport(
        generator=GENERATOR,
        baseline_app=AppIdentity.model_validate(baseline.run.app, from_attributes=True),
        candidate_app=AppIdentity.model_validate(candidate.run.app, from_attributes=True),
        verdict=rows.VerdictRow.model_validate(comparison.verdict),
        baseline_skipped_lines=baseline.run.reading.skipped_lines,
        confidence=comparison.confidence,
        reason=comparison.reason,
        matched_coverage=comparison.matched_coverage,
        runtime_coverage=matching.runtime_coverage,
        metrics=[rows.MetricRow.model_validate(each) for each in comparison.metrics.values()],
        findings=rows.FindingsSection(
            introduced=[_counted(candidate, g, 0, len(g.findings)) for g in findings.introduced],
            resolved=[_counted(baseline, g, len(g.findings), 0) for g in findings.resolved],
            changed=[_changed(comparison, change) for change in findings.changed],
        ),
        stage_pairs=_pairs(pairs),
        stage_pairs_omitted=len(matching.pairs) - len(pairs) or None,
        pair_counts=[(quality, qualities[quality]) for quality in Quality],
        unmatched=_stage_ids(*matching.unmatched),
        replanned=list(map(_replanned, replanned)),
        replanned_omitted=len(matching.replanned) - len(replanned) or None,
        bookkeeping_stage_ids=_stage_ids(*matching.bookkeeping),
        execution_alignment=rows.ExecutionAlignment.model_validate(matching.alignment),
        comparability=rows.ComparabilitySection.model_validate(comparison.comparability),
        outputs=rows.OutputsSection.model_validate(comparison.outputs),
        cost=cost and cost_change_section(cost, *usages),
        query_pairs=query_pair_rows(matching.query_pairs),
        query_pair_count=len(matching.query_pairs),
        unpaired_queries=query_ids(matching.unpaired_queries),
        tuned_thresholds=_tuned_thresholds(candidate),
        cause=rows.CauseRow.model_validate(cause) if cause else None,
        waterfall=list(map(_step, waterfall.steps)) if waterfall else None,
        followed_advice=list(
            map(rows.FollowedAdviceRow.model_validate, comparison.followed_advice)
        ),
    )
    return redact(report, candidate, baseline) if redacted else report


def build_with_rewrite(
    comparison: Comparison, *, redacted: bool, prices: Prices = NO_PRICES, lists_all: bool = False
) -> tuple[rows.ComparisonReport, Callable[[str], str]]:
    """For an export with more text than the report has, which must get the same pseudonyms."""
    report = build_comparison(comparison, prices=prices, lists_all=lists_all)
    if not redacted:
        return report, str
    redactor = Redactor(comparison.candidate, comparison.baseline)
    return redactor.report(report), lambda text: redactor.text("", text)


class _Places(TypedDict):
    stages: list[str]
    stage_labels: list[str]
    keys: list[str]


def _places(analysis: Analysis, findings: Sequence[Finding]) -> _Places:
    run = analysis.run
    stage_rows = (run.stage_rows_by_id.get(each) for f in findings for each in f.stage_ids)
    names = {name for found in stage_rows if found and (name := run.stages[found[0]].name)}
    return _Places(
        stages=sorted(names),
        stage_labels=sorted(set(map(with_short_paths, names))),
        keys=sorted({finding_key(analysis.facts, finding) for finding in findings}),
    )


def _counted(
    analysis: Analysis, group: FindingGroup, base_count: int, cand_count: int
) -> rows.FindingCountRow:
    return rows.FindingCountRow(
        rule=group.rule,
        type=group.type,
        impact_band=group.band,
        base_count=base_count,
        cand_count=cand_count,
        delta=cand_count - base_count,
        **_places(analysis, group.findings),
    )


def _changed(comparison: Comparison, change: BandChange) -> rows.FindingChangeRow:
    return rows.FindingChangeRow(
        rule=change.rule,
        type=change.type,
        base_impact_band=change.base_band,
        cand_impact_band=change.cand_band,
        count=len(change.candidate),
        **_places(comparison.candidate, change.candidate),
        base_keys=_places(comparison.baseline, change.baseline)["keys"],
    )


def _ids(stages: Iterable[ComparedStage]) -> list[int]:
    return [stage.id for stage in stages]


def _stage_ids(
    baseline: Iterable[ComparedStage], candidate: Iterable[ComparedStage]
) -> rows.StageIds:
    return rows.StageIds(base_stage_ids=_ids(baseline), cand_stage_ids=_ids(candidate))


def _pairs(pairs: Iterable[StagePair]) -> list[rows.StagePairRow]:
    # Most figures recur, as the zeros of stages without spill or output do.
    delta_row, label = cache(rows.DeltaRow.model_validate), cache(with_short_paths)
    figures = StageDeltas.__struct_fields__
    return [
        rows.StagePairRow(
            pair_id=pair.pair_id,
            base_stage_ids=[pair.baseline.id],
            cand_stage_ids=[pair.candidate.id],
            quality=pair.quality,
            score=pair.score,
            deltas=rows.StageDeltasRow(
                **dict(zip(figures, map(delta_row, astuple(pair.deltas)), strict=True))
            ),
            stage_label=label(pair.baseline.name),
        )
        for pair in pairs
    ]


def _replanned(group: Replanned) -> rows.ReplannedRow:
    return rows.ReplannedRow(
        base_execution_id=group.base_execution_id,
        cand_execution_id=group.cand_execution_id,
        base_stage_ids=_ids(group.baseline),
        cand_stage_ids=_ids(group.candidate),
        deltas=rows.StageDeltasRow.model_validate(group.deltas),
    )


def _tuned_thresholds(analysis: Analysis) -> str | None:
    moved = {
        f"{detector.type}.{name}": change
        for detector in CATALOGUE
        for name, change in moved_thresholds(detector, analysis.context).items()
    }
    return describe_moved(moved) or None


def _step(step: WaterfallStep) -> rows.WaterfallStepRow:
    old, new = step.baseline_query, step.candidate_query
    return rows.WaterfallStepRow(
        label=step.label,
        kind=step.kind,
        query=step.query,
        base_execution_id=old.id if isinstance(old, Execution) else None,
        cand_execution_id=new.id if isinstance(new, Execution) else None,
        base_stage_ids=list(step.baseline_stage_ids[:_STAGES_LISTED]),
        cand_stage_ids=list(step.candidate_stage_ids[:_STAGES_LISTED]),
        baseline_ms=step.baseline_ms,
        candidate_ms=step.candidate_ms,
        delta_ms=step.delta_ms,
        change=rows.ChangeRow.model_validate(step.change) if step.change else None,
    )
