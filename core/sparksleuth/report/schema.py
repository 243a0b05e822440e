"""The evidence report. Its keys, their order and its enum values are a contract."""

from typing import Literal

from pydantic import JsonValue

from sparksleuth.advice.remedy import Direction
from sparksleuth.analysis.ledger import EvidenceState
from sparksleuth.analysis.rollup import GroupKind
from sparksleuth.analysis.verdict import Status
from sparksleuth.failures.recorded import FailureSource
from sparksleuth.metrics.bands import Band
from sparksleuth.model.reading import MissingEvents
from sparksleuth.profile.activities import Basis as TimeBasis
from sparksleuth.report.base import Model, Number, Omittable, Unpublished
from sparksleuth.report.cost_rows import CostSection, StepCost
from sparksleuth.report.error_rows import AttachedSection, ErrorSection
from sparksleuth.report.profile_rows import ProfileSection
from sparksleuth.report.write_schema import WriteTargets
from sparksleuth.rules.contract import ConfidenceLevel, Scope
from sparksleuth.savings.claims import Basis, EstimateMethod, WasteUnit


class TunedThreshold(Model):
    value: Number | tuple[Number, ...]
    default: Number | tuple[Number, ...]


Tuned = Omittable[dict[str, TunedThreshold]]


class AppSummary(Model):
    id: str | None
    name: str | None
    spark_version: str | None


class BandCounts(Model):
    critical: int
    warning: int
    info: int


class OutcomeSummary(Model):
    failed_jobs: int
    total_jobs: int
    failure_reason: str | None
    failure_reason_stage_id: int | None
    exit_code: int | None
    failure_count: int
    ended_by: FailureSource | None


class EtlPhasesMs(Model):
    extract: int
    transform: int
    load: int


class RunShape(Model):
    wall_clock_ms: int | None
    efficiency_pct: int | None
    unused_core_time_pct: int | None
    etl_phases_ms: EtlPhasesMs | None
    peak_busy_cores: int | None


class Summary(Model):
    app: AppSummary
    stage_count: int
    job_count: int
    sql_execution_count: int
    finding_count: int
    impact_band_counts: BandCounts
    actionable_finding_count: int
    actionable_impact_band_counts: BandCounts
    clean: bool
    outcome: OutcomeSummary
    run_shape: RunShape
    skipped_lines: int
    missing_events: Omittable[MissingEvents] = None
    tuned_thresholds: Omittable[dict[str, dict[str, TunedThreshold]]] = None
    notices: Omittable[list[str]] = None
    source_notes: Omittable[list[str]] = None
    """What kept the source folder from being used in full."""
    unknown_events: Omittable[dict[str, int]] = None


class PlaceRow(Model):
    text: str
    file: Omittable[str] = None
    line: Omittable[int] = None
    query_id: Omittable[int] = None
    node_id: Omittable[str] = None
    stage_id: Omittable[int] = None
    executor_id: Omittable[str] = None
    setting: Omittable[str] = None


class StepRow(Model):
    key: str
    stage_id: int | None
    type: str
    tag: str
    lead_finding_id: str
    action_label: str
    recommendation: str
    passages: Unpublished[tuple[str, ...]] = ()
    failure_reason: Unpublished[str | None] = None
    impact: str | None
    impact_meaning: str | None
    related_types: list[str]
    text: str
    title: str
    tag_word: str
    why: str
    where: str
    places: list[PlaceRow]
    fix: str
    paste: str | None
    likely_saving_ms: int | None
    low_confidence: bool
    likely_saving: Unpublished[str | None] = None
    saving_range: Unpublished[str | None] = None
    stake: Unpublished[str | None] = None
    finding_ids: Unpublished[tuple[str, ...]] = ()
    repeat_finding_ids: Omittable[list[str]] = None
    run_count: Omittable[int] = None
    scope: Unpublished[str | None] = None
    cost: Omittable[StepCost] = None


class BarRow(Model):
    label: str
    ms: int
    basis: TimeBasis
    step: Omittable[int] = None
    duration: Unpublished[str] = ""


class DescribedRow(Model):
    title: str
    why: str
    where: str
    places: list[PlaceRow]
    ms: int
    basis: TimeBasis
    position: int
    duration: Unpublished[str] = ""


class CostStepRow(Model):
    finding_id: str
    type: str
    tag: str
    stage_id: int | None
    action_label: str
    core_time_ms: Number


class Idle(Model):
    core_hours: Number
    allocated_core_hours: Number
    pct: int
    text: str


class Range(Model):
    low: Number
    high: Number


class VerdictSection(Model):
    status: Status
    title: str
    summary: list[str]
    steps: list[StepRow]
    bar: list[BarRow]
    described: list[DescribedRow]
    details: list[str]
    remaining_places: int
    copy_text: str
    cost_steps: list[CostStepRow]
    idle: Idle | None
    joint_saving_ms: Range | None
    likely_saving_ms: int | None


class ObservedEvents(Model):
    event_type: str
    count: int


class AvailabilityEntry(Model):
    key: str
    state: EvidenceState
    reason_code: str
    summary: str
    evidence: Omittable[ObservedEvents] = None


class EvidenceAvailability(Model):
    schema_version: Literal[1] = 1
    entries: list[AvailabilityEntry]


class DetectorRow(Model):
    type: str
    version: int
    scope: Scope
    thresholds: dict[str, Number | tuple[Number, ...]]
    doc_anchor: Omittable[str] = None
    tuned_thresholds: Tuned = None


class ConfRemediation(Model):
    kind: Literal["conf"] = "conf"
    key: str
    direction: Direction
    suggested: str | int | bool | None


class CodeRemediation(Model):
    kind: Literal["code"] = "code"
    hint: str


class Waste(Model):
    value: Number
    unit: WasteUnit
    idle: Omittable[Literal[True]] = None
    reread: Omittable[Literal[True]] = None


class ImpactEstimate(Model):
    basis: Basis
    wall_clock: Range | None
    estimate_method: EstimateMethod
    raw_waste: Omittable[Waste] = None
    core_time_ms: Range | None
    idle_core_time_ms: Omittable[Range] = None
    assumptions: Omittable[str] = None
    replayed_ms: Omittable[Number] = None
    hidden_behind_stage_id: Omittable[int] = None


class RoundsRow(Model):
    stage_count: int
    run_count: int
    sampled: bool
    typical_stage_id: int
    typical_value: Number | None


class FindingRow(Model):
    id: str
    key: str
    type: str
    name: str
    tag: str
    impact_band: Band
    stage_id: int | None
    metric: str | None
    value: Number | None
    value_text: Omittable[str] = None
    recommendation: str | None
    passages: Unpublished[tuple[str, ...]] = ()
    detector_version: int
    evidence: dict[str, JsonValue]
    remediation: list[ConfRemediation | CodeRemediation]
    action_label: str
    confidence: Omittable[ConfidenceLevel] = None
    validation_required: Omittable[str] = None
    doc_anchor: Omittable[str] = None
    impact_estimate: Omittable[ImpactEstimate] = None
    impact: Omittable[str] = None
    impact_meaning: Omittable[str] = None
    likely_saving: Unpublished[str | None] = None
    estimate_provenance: Omittable[str] = None
    tuned_thresholds: Tuned = None
    stage_label: Omittable[str] = None
    rounds: Omittable[RoundsRow] = None


class RecommendationRow(Model):
    type: str
    tag: str
    action_label: str
    finding_count: int
    finding_ids: list[str]
    kind: GroupKind
    stage_count: Omittable[int] = None
    recoverable_ms_high: Omittable[Number] = None
    unit: Omittable[WasteUnit] = None
    total: Omittable[Number] = None
    by_impact_band: Omittable[BandCounts] = None
    impact: str | None
    impact_meaning: str | None
    likely_saving: Unpublished[str | None] = None


class RepeatRow(Model):
    type: str
    tag: str
    run_count: int
    sampled: Omittable[bool] = None
    finding_count: int
    finding_ids: list[str]
    recoverable_ms_high: Omittable[Number] = None
    impact: str | None
    impact_meaning: str | None
    likely_saving: Unpublished[str | None] = None


class CheckRow(Model):
    type: str
    tag: str
    threshold_summary: str
    tuned_thresholds: Tuned = None
    reason: Omittable[str] = None


class Generator(Model):
    name: str
    version: str
    build_id: str


class AppIdentity(Model):
    id: str | None
    attempt_id: str | None


class TimeMetrics(Model):
    wall_clock_ms: int | None
    executor_cpu_time_ms: Number | None
    executor_run_time_ms: int | None
    gc_time_ms: int | None


class DataMetrics(Model):
    memory_spill_bytes: int | None
    disk_spill_bytes: int | None
    shuffle_read_bytes: int | None
    shuffle_write_bytes: int | None
    input_bytes: int | None
    output_bytes: int | None
    output_rows: int | None
    peak_execution_memory_bytes: int | None


class ShapeMetrics(Model):
    task_count: int
    stage_count: int
    failed_stage_attempts: int
    retried_stages: int
    failed_tasks: int
    retried_tasks: int
    max_skew: Number | None


class AllocationMetrics(Model):
    core_hours: Number | None
    memory_gb_hours: Number | None
    dynamic_allocation: Literal["on", "off"] | None
    executors_peak: int | None
    executors_mean: Number | None
    executor_cores: int | None
    executor_seconds: Number | None


class PythonMetrics(Model):
    share_of_task_run_time: Number | None


class _StageIdentity(Model):
    stage_ids: list[int]
    stage_ids_omitted: Omittable[int] = None
    failed: bool
    retried: bool
    python: bool
    duration_ms: int | None
    executor_cpu_time_ms: Number | None
    executor_run_time_ms: int | None
    gc_time_ms: int | None


class StageMetrics(DataMetrics, _StageIdentity):
    task_count: int
    failed_tasks: int
    retried_tasks: int
    skew: Number | None


class Metrics(Model):
    schema_version: Literal[1] = 1
    run_complete: bool
    time: TimeMetrics
    data: DataMetrics
    shape: ShapeMetrics
    allocation: AllocationMetrics
    python: PythonMetrics
    stages: dict[str, StageMetrics]
    stages_omitted: Omittable[int] = None


class EffectiveConf(Model):
    schema_version: Literal[1] = 1
    values: dict[str, str]
    masked_keys: list[str]
    absent_keys: list[str]


class ReplaySection(Model):
    model_error_pct: Number | None
    critical_path_stage_ids: list[int]
    critical_path_stage_ids_omitted: Omittable[int] = None


class WhatIf(Model):
    observed_ms: int | None
    predicted_ms: int | None
    model_error_pct: Number | None
    predicted_range_ms: Omittable[Range] = None
    of_batch_time: Omittable[Literal[True]] = None
    predicted_cost: Omittable[CostSection] = None


class NoteRow(Model):
    on: str
    about: str
    text: str
    written_ms: int
    dismisses: bool
    gone: bool
    finding_id: str | None
    finding_type: str | None
    stage_id: int | None
    range_ms: Range | None
    facts: Unpublished[str] = ""


class Report(Model):
    schema_version: Literal[5] = 5
    summary: Summary
    verdict: VerdictSection
    profile: ProfileSection
    evidence_availability: EvidenceAvailability | None
    detectors: list[DetectorRow]
    findings: list[FindingRow]
    write_targets: WriteTargets
    recommendations: list[RecommendationRow]
    clean_checks: list[CheckRow]
    not_run_checks: list[CheckRow]
    generator: Generator
    app: AppIdentity
    metrics: Metrics
    effective_conf: EffectiveConf | None
    replay: ReplaySection
    repeats: Omittable[list[RepeatRow]] = None
    what_if: Omittable[WhatIf] = None
    errors: Omittable[ErrorSection] = None
    attached: Omittable[AttachedSection] = None
    notes: Omittable[list[NoteRow]] = None
    cost: Omittable[CostSection] = None


def json_schema() -> dict[str, JsonValue]:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **Report.model_json_schema(mode="serialization")}
