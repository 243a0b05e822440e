"""An `Analysis` as the evidence report, which every format then renders."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

from msgspec.structs import asdict

from sparksleuth import __version__
from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.bill import Bill
from sparksleuth.analysis.checks import Check
from sparksleuth.analysis.findings import Finding
from sparksleuth.analysis.ledger import LedgerEntry
from sparksleuth.analysis.repeats import Repeat
from sparksleuth.analysis.rollup import FixGroup, GroupKind
from sparksleuth.analysis.tuning import moved_thresholds, thresholds_bearing_on, values_of
from sparksleuth.analysis.what_if import Prediction
from sparksleuth.cancellation import checking_cancel
from sparksleuth.cost.prices import NO_PRICES, Prices
from sparksleuth.cost.usage import Usage
from sparksleuth.facts import RunFacts
from sparksleuth.model.config import Properties
from sparksleuth.plans.writes import Write
from sparksleuth.report import schema
from sparksleuth.report.cost_rows import cost_section
from sparksleuth.report.error_rows import attached_section, error_section
from sparksleuth.report.finding_rows import finding_row, row_order, tuned_row
from sparksleuth.report.long_lists import best_listed, first_listed, omitted
from sparksleuth.report.metrics import metrics_of
from sparksleuth.report.profile_rows import profile_section
from sparksleuth.report.verdict_rows import verdict_section
from sparksleuth.report.write_schema import (
    ExecutionWithoutPlan,
    MergeRowCounts,
    WriteRow,
    WriteTargets,
)
from sparksleuth.rules.catalogue import CATALOGUE
from sparksleuth.rules.contract import AnyDetector
from sparksleuth.text.units import round_to

GENERATOR = schema.Generator(
    name="sparksleuth", version=__version__, build_id=f"sparksleuth-{__version__}"
)


def build_report(
    analysis: Analysis, prediction: Prediction | None = None, *, prices: Prices = NO_PRICES
) -> schema.Report:
    run, bill = analysis.run, Bill(analysis.facts, prices)
    findings = (
        finding_row(analysis.facts, finding) for finding in checking_cancel(analysis.findings)
    )
    return schema.Report(
        summary=_summary(analysis),
        verdict=verdict_section(analysis, bill),
        profile=profile_section(analysis.facts, bill),
        evidence_availability=schema.EvidenceAvailability(
            entries=[_availability(entry) for entry in analysis.ledger]
        ),
        detectors=[_detector(analysis, detector) for detector in CATALOGUE],
        findings=sorted(findings, key=row_order),
        write_targets=write_targets_of(analysis.facts),
        recommendations=[_recommendation(group) for group in analysis.fix_groups],
        clean_checks=[_check(check) for check in analysis.clean_checks],
        not_run_checks=[_check(check) for check in analysis.not_run_checks],
        generator=GENERATOR,
        app=schema.AppIdentity(id=run.app.id, attempt_id=run.app.attempt_id),
        metrics=metrics_of(analysis),
        effective_conf=_effective_conf(run.spark_properties),
        replay=schema.ReplaySection(
            model_error_pct=_tenths(analysis.facts.forecaster.replay.model_error_pct),
            critical_path_stage_ids=first_listed(analysis.critical_stage_ids),
            critical_path_stage_ids_omitted=omitted(analysis.critical_stage_ids),
        ),
        repeats=[_repeat(repeat) for repeat in analysis.repeats.all] or None,
        what_if=what_if_figures(prediction, bill) if prediction else None,
        errors=error_section(analysis),
        attached=attached_section(analysis),
        cost=cost_section(bill.cost, bill.usage, bill.runs_per_month) if prices.has_rates else None,
    )


def write_targets_of(facts: RunFacts) -> WriteTargets:
    run, writes = facts.run, facts.writes.all
    planless = [execution for execution in run.executions if execution.plan is None]
    turns: defaultdict[object, Iterator[int]] = defaultdict(count)
    # Every target's first write goes before any target's second.
    listed = best_listed(writes, lambda write: next(turns[write.command.name, write.target]))
    return WriteTargets(
        writes=[_write_row(write) for write in listed],
        writes_omitted=omitted(writes),
        executions_without_plan=[
            ExecutionWithoutPlan(
                sql_execution_id=execution.id,
                reason="unreadableStart" if execution.start_was_unreadable else "noPlan",
            )
            for execution in first_listed(planless)
        ],
        executions_without_plan_omitted=omitted(planless),
        skipped_lines=run.reading.skipped_lines,
    )


def _write_row(write: Write) -> WriteRow:
    kind, target = write.target or (None, None)
    return WriteRow(
        sql_execution_id=write.execution.id,
        node_id=write.execution.node_id_at(write.node_index),
        command=write.command.name,
        recognized=write.command.family is not None,
        kind=kind,
        target=target,
        output_rows=write.output_rows,
        output_rows_source=write.rows_source,
        output_bytes=write.output_bytes,
        merge_rows=MergeRowCounts(**asdict(write.merge_rows)) if write.merge_rows else None,
        raw=write.text,
    )


def _tenths(value: float | None) -> float | None:
    return None if value is None else round_to(value, 1)


def what_if_figures(prediction: Prediction, bill: Bill) -> schema.WhatIf:
    cost = prediction.predicted_cost(bill.cost)
    shortest_ms, longest_ms = prediction.shortest_ms or 0, prediction.longest_ms or 0
    return schema.WhatIf(
        observed_ms=prediction.observed_ms,
        predicted_ms=prediction.predicted_ms,
        model_error_pct=_tenths(prediction.model_error_pct),
        predicted_range_ms=schema.Range(low=shortest_ms, high=longest_ms)
        if shortest_ms < longest_ms
        else None,
        of_batch_time=prediction.is_of_stream or None,
        predicted_cost=None
        if cost.amount is None
        else cost_section(cost, Usage(), bill.runs_per_month),
    )


def _summary(analysis: Analysis) -> schema.Summary:
    run, outcome, scorecard = analysis.run, analysis.outcome, analysis.scorecard
    actionable = [finding for finding in analysis.findings if finding.is_actionable]
    phases = None
    if etl := scorecard.etl_phases:
        phases = schema.EtlPhasesMs(
            extract=etl.extract_ms, transform=etl.transform_ms, load=etl.load_ms
        )
    return schema.Summary(
        app=schema.AppSummary(
            id=run.app.id, name=run.app.name, spark_version=run.app.spark_version
        ),
        stage_count=len(run.stage_rows_by_id),
        job_count=len(run.jobs),
        sql_execution_count=len(run.executions),
        finding_count=len(analysis.findings),
        impact_band_counts=_band_counts(analysis.findings),
        actionable_finding_count=len(actionable),
        actionable_impact_band_counts=_band_counts(actionable),
        clean=analysis.is_clean,
        outcome=schema.OutcomeSummary(
            failed_jobs=outcome.failed_jobs,
            total_jobs=outcome.total_jobs,
            failure_reason=outcome.failure_reason,
            failure_reason_stage_id=outcome.failure_stage_id,
            exit_code=run.app.exit_code,
            failure_count=len(outcome.failures),
            ended_by=outcome.lead.source if outcome.lead and outcome.is_failed else None,
        ),
        run_shape=schema.RunShape(
            wall_clock_ms=scorecard.wall_clock_ms,
            efficiency_pct=scorecard.efficiency_pct,
            unused_core_time_pct=scorecard.unused_core_time_pct,
            etl_phases_ms=phases,
            peak_busy_cores=scorecard.peak_busy_cores,
        ),
        skipped_lines=run.reading.skipped_lines,
        missing_events=run.reading.missing_events,
        notices=[notice.text for notice in run.reading.notices] or None,
        source_notes=[*analysis.facts.locations.notes] or None,
        unknown_events=dict(run.reading.unknown_events) or None,
        tuned_thresholds={
            detector.type: row
            for detector in CATALOGUE
            if (row := tuned_row(moved_thresholds(detector, analysis.context)))
        }
        or None,
    )


def _band_counts(findings: Iterable[Finding]) -> schema.BandCounts:
    counts = Counter(finding.band.value for finding in findings)
    return schema.BandCounts(
        critical=counts["critical"], warning=counts["warning"], info=counts["info"]
    )


def _availability(entry: LedgerEntry) -> schema.AvailabilityEntry:
    observed = None
    if entry.counter:
        observed = schema.ObservedEvents(event_type=entry.counter, count=entry.count)
    return schema.AvailabilityEntry(
        key=entry.key,
        state=entry.state,
        reason_code=entry.reason_code,
        summary=entry.summary,
        evidence=observed,
    )


def _detector(analysis: Analysis, detector: AnyDetector) -> schema.DetectorRow:
    return schema.DetectorRow(
        type=detector.type,
        version=detector.version,
        scope=detector.scope,
        thresholds=values_of(analysis.context.thresholds(detector.thresholds_type)),
        doc_anchor=detector.anchor_of(detector.emits[0]),
        tuned_thresholds=tuned_row(thresholds_bearing_on(detector, analysis.context)),
    )


def _recommendation(group: FixGroup) -> schema.RecommendationRow:
    saving = group.saving
    return schema.RecommendationRow(
        type=group.finding_type.type,
        tag=group.finding_type.tag,
        action_label=group.action,
        finding_count=len(group.members),
        finding_ids=[member.id for member in group.members],
        kind=group.kind,
        stage_count=group.stage_count,
        recoverable_ms_high=group.recoverable_ms,
        unit=group.waste.unit if group.waste else None,
        total=group.waste.value if group.waste else None,
        by_impact_band=_band_counts(group.members) if group.kind is GroupKind.COUNT else None,
        impact=saving.figure if saving else None,
        impact_meaning=saving.meaning if saving else None,
        likely_saving=saving.likely if saving else None,
    )


def _repeat(repeat: Repeat) -> schema.RepeatRow:
    saving = repeat.saving
    return schema.RepeatRow(
        type=repeat.lead.type,
        tag=repeat.lead.tag,
        run_count=repeat.run_count,
        sampled=repeat.lead.is_sampled or None,
        finding_count=len(repeat.members),
        finding_ids=[member.id for member in repeat.members],
        recoverable_ms_high=repeat.joint.recoverable_ms,
        impact=saving.figure if saving else None,
        impact_meaning=saving.meaning if saving else None,
        likely_saving=saving.likely if saving else None,
    )


def _check(check: Check) -> schema.CheckRow:
    return schema.CheckRow(
        type=check.kind.type,
        tag=check.kind.tag,
        threshold_summary=check.threshold_summary,
        tuned_thresholds=tuned_row(check.tuned),
        reason=check.not_run_reason,
    )


def _effective_conf(properties: Properties | None) -> schema.EffectiveConf | None:
    if properties is None:
        return None
    return schema.EffectiveConf(
        values=dict(sorted(properties.values.items())),
        masked_keys=sorted(properties.masked_keys),
        absent_keys=[],
    )
