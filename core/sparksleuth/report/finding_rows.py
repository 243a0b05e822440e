"""A finding as a row of the report."""

from collections.abc import Mapping
from typing import cast

import msgspec
from pydantic import JsonValue

from sparksleuth.advice.remedy import CodeChange, ConfChange
from sparksleuth.analysis.findings import Finding
from sparksleuth.analysis.tuning import Moved
from sparksleuth.facts import RunFacts
from sparksleuth.plans.fingerprints import Fingerprints
from sparksleuth.report import schema
from sparksleuth.report.long_lists import first_listed, omitted
from sparksleuth.rules.contract import Rounds
from sparksleuth.savings.claims import Estimate
from sparksleuth.savings.margin import stated_saving
from sparksleuth.savings.wording import provenance_of


def finding_row(facts: RunFacts, finding: Finding) -> schema.FindingRow:
    observation, advice, saving = finding.observation, finding.advice, finding.saving
    return schema.FindingRow(
        id=finding.id,
        key=finding_key(facts, finding),
        type=finding.type,
        name=finding.kind.name,
        tag=finding.tag,
        impact_band=finding.band,
        stage_id=finding.stage_id,
        metric=observation.metric,
        value=observation.value,
        value_text=observation.value_text,
        recommendation=advice.recommendation,
        passages=advice.passages,
        detector_version=finding.detector.version,
        evidence=_published_evidence(finding),
        remediation=[_remediation(change) for change in advice.remedy.changes],
        action_label=advice.action,
        confidence=finding.confidence.level if finding.confidence else None,
        validation_required=finding.what_to_verify,
        doc_anchor=finding.doc_anchor,
        impact_estimate=_impact_estimate(finding.estimate),
        impact=saving.figure if saving else None,
        impact_meaning=saving.meaning if saving else None,
        likely_saving=saving.likely if saving else None,
        estimate_provenance=provenance_of(finding.estimate),
        tuned_thresholds=tuned_row(finding.tuned),
        stage_label=facts.label(finding.stats) if finding.stats else None,
        rounds=_rounds_row(finding.rounds) if finding.rounds else None,
    )


def _rounds_row(rounds: Rounds) -> schema.RoundsRow:
    return schema.RoundsRow(
        stage_count=rounds.stage_count,
        run_count=rounds.run_count,
        sampled=rounds.is_sampled,
        typical_stage_id=rounds.typical_stage_id,
        typical_value=rounds.typical_value,
    )


def row_order(row: schema.FindingRow) -> tuple[int, str, int, str]:
    return row.impact_band.rank, row.type, -1 if row.stage_id is None else row.stage_id, row.id


def finding_key(facts: RunFacts, finding: Finding) -> str:
    return f"{finding.type}|{finding.rule}|{_location(facts.fingerprints, finding)}"


def tuned_row(moved: Mapping[str, Moved]) -> dict[str, schema.TunedThreshold] | None:
    return {
        k: schema.TunedThreshold(value=m.value, default=m.default) for k, m in moved.items()
    } or None


def _published_evidence(finding: Finding) -> dict[str, JsonValue]:
    observation = finding.observation
    evidence = cast(
        dict[str, JsonValue], msgspec.json.decode(msgspec.json.encode(finding.evidence))
    )
    if observation.execution:
        evidence["executionId"] = observation.execution.id
        evidence["stageIds"] = list(observation.stage_ids)
    if observation.is_caveat:
        evidence["dataUnavailable"] = True
    for key, value in list(evidence.items()):
        if isinstance(value, list) and (count := omitted(value)):
            evidence |= {key: first_listed(value), f"{key}Omitted": count}
    return dict(sorted(evidence.items()))


def _location(fingerprints: Fingerprints, finding: Finding) -> str:
    """The same in another run of the same job."""
    if finding.stats:
        return f"stage:{fingerprints.of_stage(finding.stats.stage)}"
    if execution := finding.observation.execution:
        return f"execution:{fingerprints.of_execution(execution)}"
    name = finding.subject.setting
    return f"property:{name}" if name else "run"


def _remediation(
    change: ConfChange | CodeChange,
) -> schema.ConfRemediation | schema.CodeRemediation:
    if isinstance(change, CodeChange):
        return schema.CodeRemediation(hint=change.hint)
    return schema.ConfRemediation(
        key=change.key, direction=change.direction, suggested=change.suggested
    )


def _impact_estimate(estimate: Estimate) -> schema.ImpactEstimate:
    claim, wall_clock, raw = estimate.claim, stated_saving(estimate), estimate.claim.raw
    waste = None
    if raw:
        waste = schema.Waste(
            value=raw.value, unit=raw.unit, idle=raw.is_idle or None, reread=raw.is_reread or None
        )
    return schema.ImpactEstimate(
        basis=estimate.basis,
        wall_clock=schema.Range(low=wall_clock.low, high=wall_clock.high) if wall_clock else None,
        estimate_method=claim.method,
        raw_waste=waste,
        core_time_ms=_point(estimate.core_time_ms),
        idle_core_time_ms=_point(claim.idle_core_time_ms),
        assumptions=claim.assumptions,
        replayed_ms=estimate.replayed_ms,
        hidden_behind_stage_id=estimate.hidden_behind.id if estimate.hidden_behind else None,
    )


def _point(value: float | None) -> schema.Range | None:
    return None if value is None else schema.Range(low=value, high=value)
