"""Orders the places to look at. Stages that repeat one cause in one piece of code are one step."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from sparksleuth.analysis.findings import Finding
from sparksleuth.analysis.outcome import Outcome
from sparksleuth.analysis.rollup import roll_up
from sparksleuth.detectors.application.right_sizing import RIGHT_SIZING
from sparksleuth.detectors.contract import MATERIAL_SHARE
from sparksleuth.detectors.plan.sites import task_time_ms
from sparksleuth.detectors.reliability.job_failure_rate import JOB_FAILURE_RATE
from sparksleuth.detectors.reliability.stage_failed import STAGE_FAILED
from sparksleuth.detectors.stage.stage_slowness import STAGE_SLOWNESS
from sparksleuth.impact.bands import WARNING_RUN_SHARE, Band
from sparksleuth.impact.facts import RunFacts
from sparksleuth.impact.replay.changes import Range
from sparksleuth.impact.savings import Saving, run_time_saving
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth.model.fingerprints import normal_name
from sparksleuth.model.units import counted

_NO_FAILURE = 3
_DOMINANT_TASK_TIME_SHARE = 0.5


@dataclass(frozen=True)
class Step:
    facts: RunFacts
    key: str
    findings: tuple[Finding, ...]
    """All in this place, the leading one first."""
    repeats: tuple[Finding, ...]
    """The leading finding again, in other stages of the same code."""
    failure_reason: str | None
    """The run's, where this is the stage that gave it."""

    @property
    def lead(self) -> Finding:
        return self.findings[0]

    @property
    def stats(self) -> StageStats | None:
        return self.lead.observation.only_stage(self.facts)

    @cached_property
    def stage_label(self) -> str | None:
        return self.facts.label(self.stats) if self.stats else None

    @property
    def related_types(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(finding.type for finding in self.findings))[1:]

    @property
    def fixes(self) -> tuple[Finding, ...]:
        """What following the step removes."""
        return self.lead, *self.repeats

    @cached_property
    def _joint_ms(self) -> Range | None:
        estimates = [finding.estimate for finding in self.fixes if finding.estimate.wall_clock]
        return self.facts.forecaster.joint_saving(estimates) if estimates else None

    @property
    def saving(self) -> Saving | None:
        if not self.repeats:
            return self.lead.saving
        if self._joint_ms:
            return run_time_saving(self._joint_ms.low, self._joint_ms.high)
        return roll_up(self.facts, self.fixes)[0].saving

    @property
    def saving_ms(self) -> float | None:
        if self.repeats and self._joint_ms:
            return self._joint_ms.high
        return self.lead.estimate.high_ms

    @property
    def place(self) -> str | None:
        """`stage 52 and 12 like it`."""
        if self.stats is None:
            return None
        others = f" and {len(self.repeats):,} like it" if self.repeats else ""
        return f"stage {self.stats.id}{others}"

    @property
    def heading(self) -> str:
        action = self.lead.advice.action
        return f"{action} in {self.place}" if self.place else action

    @property
    def recommendation(self) -> str:
        advice = self.lead.advice
        if self.failure_reason is None:
            return advice.recommendation
        return f"{advice.measured} Spark's reason: “{self.failure_reason}” {advice.remedy.text}"

    @property
    def text(self) -> str:
        """The whole step on one line."""
        label = f" ({self.stage_label})" if self.stage_label else ""
        scope = f" in {counted(len(self.repeats) + 1, 'stage')}" if self.repeats else ""
        saving = f" At stake{scope}: {self.saving}." if self.saving else ""
        return " ".join(f"{self.heading}{label}: {self.recommendation}{saving}".splitlines())

    @property
    def is_about_idle_capacity(self) -> bool:
        return self.lead.is_about_idle_capacity

    @cached_property
    def matters(self) -> bool:
        """False for a note that would change little."""
        run_ms, saving_ms = self.facts.run.duration_ms, self.saving_ms
        if self.lead.band is not Band.INFO or self.is_about_idle_capacity:
            return True
        if run_ms and saving_ms and saving_ms >= WARNING_RUN_SHARE * run_ms:
            return True
        if _is_unpriced_but_dominant(self.facts, self.lead):
            return True
        # Slowness without a figure still says where the time went.
        slow = [f.stats for f in (*self.findings, *self.repeats) if f.kind is STAGE_SLOWNESS]
        return sum(stats.duration_ms for stats in slow if stats) > MATERIAL_SHARE * (run_ms or 0)


def rank_steps(facts: RunFacts, actionable: Sequence[Finding], outcome: Outcome) -> list[Step]:
    """A step for every place, the most important first."""

    def finding_order(finding: Finding) -> tuple[object, ...]:
        is_note, priority = finding.urgency
        is_minor = is_note and not (
            finding.kind is STAGE_SLOWNESS or _is_unpriced_but_dominant(facts, finding)
        )
        return _failure_rank(finding, outcome), is_note, is_minor, priority

    places: dict[str, list[Finding]] = {}
    for finding in sorted(actionable, key=finding_order):
        places.setdefault(_place_key(finding), []).append(finding)
    alike: dict[Hashable, list[tuple[str, list[Finding]]]] = {}
    for key, findings in places.items():
        alike.setdefault(_likeness(facts, findings[0]) or key, []).append((key, findings))

    steps = []
    for (key, findings), *others in alike.values():
        lead = findings[0]
        is_quoted = lead.kind is STAGE_FAILED and lead.stage_id == outcome.failure_stage_id
        repeats = tuple(found[0] for _, found in others)
        reason = outcome.failure_reason if is_quoted else None
        steps.append(Step(facts, key, tuple(findings), repeats, reason))
    steps.sort(
        key=lambda step: (
            _failure_rank(step.lead, outcome),
            not step.matters,
            -(step.saving_ms or 0),
        )
    )
    # A fix changes how many cores the run can use, so its size is judged only after that.
    if facts.run.config.is_local_master or any(step.matters and step.saving_ms for step in steps):
        steps = [step for step in steps if step.lead.kind is not RIGHT_SIZING] or steps
    # Three detectors report idle capacity: by core time, by memory and by replay.
    repeated = [step for step in steps if step.is_about_idle_capacity][1:]
    return [step for step in steps if all(step is not other for other in repeated)]


def _is_unpriced_but_dominant(facts: RunFacts, finding: Finding) -> bool:
    """Waste in a plan, such as a Python UDF, that has no figure but lies where the time went."""
    if finding.stats or not finding.stage_ids or finding.estimate.high_ms is not None:
        return False
    stage_ms = task_time_ms(facts, finding.stage_ids) or 0
    return stage_ms > _DOMINANT_TASK_TIME_SHARE * facts.task_time_ms


def _failure_rank(finding: Finding, outcome: Outcome) -> int:
    """A stage that was only cancelled is a note, and no place to look."""
    if not outcome.failed_jobs or finding.band is Band.INFO:
        return _NO_FAILURE
    if finding.kind is not STAGE_FAILED:
        return 2 if finding.kind is JOB_FAILURE_RATE else _NO_FAILURE
    if finding.stage_id == outcome.failure_stage_id:
        return 0
    return 1 if finding.stage_id in outcome.failed_job_stage_ids else 2


def _place_key(finding: Finding) -> str:
    if len(finding.stage_ids) == 1:
        return f"stage:{finding.stage_ids[0]}"
    if finding.stage_ids:
        return f"stages:{finding.type}:{','.join(map(str, sorted(finding.stage_ids)))}"
    variant = getattr(finding.evidence, "variant", None)
    return f"app:{finding.type}:{variant}" if variant else f"app:{finding.type}"


def _likeness(facts: RunFacts, finding: Finding) -> Hashable | None:
    """Equal for one cause at one call site, in stages that do the same."""
    if finding.stats is None or finding.kind is STAGE_FAILED:
        return None
    stage, evidence = finding.stats.stage, finding.evidence
    variety = tuple(
        getattr(evidence, key, None) for key in ("rule", "variant", "direction", "cause")
    )
    # Without its numbers, a loop's write to day=01 is the same as its write to day=02.
    return finding.kind, variety, stage.name, normal_name(facts.label(finding.stats))
