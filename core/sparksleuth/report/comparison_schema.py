"""The comparison as JSON. Its keys, their order and its enum values are a contract."""

from pydantic import ConfigDict, Field

from sparksleuth.comparison.changes import ChangeKind
from sparksleuth.comparison.compare import MatchConfidence
from sparksleuth.comparison.metrics import Trend
from sparksleuth.comparison.outputs import OutputPairing, RowsMatch
from sparksleuth.comparison.pairing import Quality
from sparksleuth.comparison.verdict import Tone
from sparksleuth.metrics.bands import Band
from sparksleuth.profile.activities import Activity, TaskUse
from sparksleuth.report.base import Model, Number, Omittable, Unpublished
from sparksleuth.report.cost_rows import CostChangeSection
from sparksleuth.report.query_pair_rows import QueryIds, QueryPairRow
from sparksleuth.report.schema import AppIdentity, Generator, Report


class Mirror(Model):
    """Takes its values from the attributes of the same names in the core's result."""

    model_config = ConfigDict(from_attributes=True)


class VerdictRow(Mirror):
    title: str
    tone: Tone
    sentences: list[str]


class Figures(Mirror):
    baseline: Number | None
    candidate: Number | None


class DeltaRow(Figures):
    delta: Number | None


class MetricRow(Mirror):
    key: str
    label: str
    baseline: Number | None
    candidate: Number | None
    delta: Number | None
    direction: Trend
    within_noise: bool
    unavailable_reason: Omittable[str] = None
    caveat: Omittable[str] = None


class FindingCountRow(Model):
    rule: str
    type: str
    impact_band: Band
    base_count: int
    cand_count: int
    delta: int
    stages: list[str]
    stage_labels: list[str]
    keys: list[str]


class FindingChangeRow(Model):
    rule: str
    type: str
    base_impact_band: Band
    cand_impact_band: Band
    count: int
    stages: list[str]
    stage_labels: list[str]
    keys: list[str]
    base_keys: list[str]


class FindingsSection(Model):
    introduced: list[FindingCountRow]
    resolved: list[FindingCountRow]
    changed: list[FindingChangeRow]


class StageDeltasRow(Mirror):
    executor_run_time: DeltaRow
    executor_cpu_time: DeltaRow
    memory_bytes_spilled: DeltaRow
    disk_bytes_spilled: DeltaRow
    input_bytes: DeltaRow
    output_bytes: DeltaRow
    shuffle_read_bytes: DeltaRow
    shuffle_write_bytes: DeltaRow


class StagePairRow(Model):
    pair_id: str
    base_stage_ids: list[int]
    cand_stage_ids: list[int]
    quality: Quality
    score: Number
    deltas: StageDeltasRow
    stage_label: str


class StageIds(Model):
    base_stage_ids: list[int]
    cand_stage_ids: list[int]


class ReplannedRow(Model):
    base_execution_id: int
    cand_execution_id: int
    base_stage_ids: list[int]
    cand_stage_ids: list[int]
    deltas: StageDeltasRow


class ExecutionAlignment(Mirror):
    base_executions: int
    cand_executions: int
    paired_executions: int
    bounded: bool
    agreement: float | None
    accepted: bool


class ConfDifferenceRow(Mirror):
    key: str
    baseline: str | None
    candidate: str | None


class ConfSection(Mirror):
    equal: bool | None
    differences: list[ConfDifferenceRow]
    ignored_keys: list[str]
    withheld_keys: list[str]


class PlanSection(Mirror):
    equal: bool
    unmatched: Figures
    replanned: int


class VolumeRow(Figures):
    relative_difference: float | None


class VolumeSection(Mirror):
    input_bytes: VolumeRow
    output_rows: VolumeRow
    output_bytes: VolumeRow
    equal: bool | None


class ExecutorsRow(Mirror):
    mean_executors: float | None
    peak_executors: int | None


class CapacitySection(Mirror):
    baseline: ExecutorsRow
    candidate: ExecutorsRow


class RatioRow(Figures):
    ratio: float | None


class BridgeSection(Mirror):
    wall_clock: RatioRow
    task_time: RatioRow
    mean_executors: RatioRow
    task_share_of_allocation: RatioRow
    explained_wall_clock: float | None


class UnmatchedCaveat(Mirror):
    count: int
    of: int
    runtime_share: float | None


class TaskCountCaveat(Figures):
    relative_difference: float | None = Field(alias="change")


class QueueCaveat(Mirror):
    baseline: str | None
    candidate: str | None


class CaveatsSection(Mirror):
    executors: Figures | None
    unmatched_stages: UnmatchedCaveat | None
    task_count: TaskCountCaveat | None
    queue: QueueCaveat | None
    code_files: list[ConfDifferenceRow] | None


class ComparabilitySection(Mirror):
    noise_band: float
    conf: ConfSection
    plan: PlanSection
    volume: VolumeSection
    capacity: CapacitySection
    overlap_ms: int | None
    wall_clock_bridge: BridgeSection
    caveats: CaveatsSection


class OutputRow(Mirror):
    name: str
    paired_by: OutputPairing | None
    baseline_rows: int | None
    candidate_rows: int | None
    status: RowsMatch
    reason: str | None


class OutputsSection(Mirror):
    status: RowsMatch
    same_input: bool
    pairs: list[OutputRow]


class ChangeRow(Mirror):
    kind: ChangeKind
    text: str
    detail: str | None
    settings: list[ConfDifferenceRow]


class WaterfallStepRow(Model):
    label: str
    kind: Activity | TaskUse | None
    query: str | None
    base_execution_id: int | None
    cand_execution_id: int | None
    base_stage_ids: list[int]
    cand_stage_ids: list[int]
    baseline_ms: int
    candidate_ms: int
    delta_ms: int
    change: ChangeRow | None


class CauseRow(Mirror):
    kind: ChangeKind
    sentence: str
    delta_ms: int
    data_share: float


class FollowedAdviceRow(Mirror):
    title: str
    predicted_ms: int
    predicted_low_ms: int
    predicted_high_ms: int
    real_ms: int


class ComparisonReport(Model):
    generator: Generator
    baseline_app: AppIdentity
    candidate_app: AppIdentity
    verdict: VerdictRow
    baseline_skipped_lines: int
    confidence: MatchConfidence
    reason: str | None
    matched_coverage: float
    runtime_coverage: float | None
    metrics: list[MetricRow]
    findings: FindingsSection
    comparison_schema_version: int = 1
    stage_pairs: list[StagePairRow]
    stage_pairs_omitted: Omittable[int] = None
    pair_counts: Unpublished[list[tuple[Quality, int]]]
    """Of all the pairs of stages, listed or not."""
    unmatched: StageIds
    replanned: list[ReplannedRow]
    replanned_omitted: Omittable[int] = None
    bookkeeping_stage_ids: StageIds
    execution_alignment: ExecutionAlignment
    comparability: ComparabilitySection
    outputs: OutputsSection
    cause: CauseRow | None
    waterfall: list[WaterfallStepRow] | None
    followed_advice: list[FollowedAdviceRow]
    cost: Omittable[CostChangeSection] = None
    query_pairs: list[QueryPairRow]
    query_pair_count: int
    unpaired_queries: QueryIds
    # This is for the formats that people read, and is not in the JSON.
    tuned_thresholds: str | None = Field(default=None, exclude=True)


class ComparedRun(Model):
    candidate: Report
    comparison: ComparisonReport
