"""Ranks places: where to look first, and what to tell someone who reads nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

from sparksleuth.analysis.checks import Check
from sparksleuth.analysis.findings import Finding
from sparksleuth.analysis.outcome import Outcome
from sparksleuth.impact.bands import Band
from sparksleuth.impact.facts import RunFacts
from sparksleuth.impact.savings import format_core_time
from sparksleuth.impact.scorecard import NOTABLE_UNUSED_PCT
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth.model.units import MS_PER_HOUR, counted, format_duration, format_percent

_STEPS = 3
_STAGE_FAILED = "stageFailed"
_JOB_FAILURE_RATE = "jobFailureRate"


@dataclass(frozen=True)
class Step:
    key: str
    findings: tuple[Finding, ...]
    """All in this place, the leading one first."""
    stats: StageStats | None
    stage_label: str | None
    failure_reason: str | None
    """The run's, where this is the stage that gave it."""

    @property
    def lead(self) -> Finding:
        return self.findings[0]

    @property
    def related_types(self) -> tuple[str, ...]:
        types = dict.fromkeys(finding.type for finding in self.findings)
        return tuple(types)[1:]

    @property
    def heading(self) -> str:
        action = self.lead.advice.action
        return f"{action} in stage {self.stats.id}" if self.stats else action

    @property
    def recommendation(self) -> str:
        advice = self.lead.advice
        if self.failure_reason is None:
            return advice.recommendation
        return f"{advice.measured} Spark's reason: “{self.failure_reason}” {advice.remedy.text}"

    @property
    def text(self) -> str:
        """The whole step on one line."""
        place = f" ({self.stage_label})" if self.stage_label else ""
        saving = f" At stake: {self.lead.saving}." if self.lead.saving else ""
        return " ".join(f"{self.heading}{place}: {self.recommendation}{saving}".splitlines())


@dataclass(frozen=True)
class IdleCapacity:
    core_hours: float
    allocated_core_hours: float
    pct: int
    text: str


@dataclass(frozen=True)
class Verdict:
    title: str
    summary: tuple[str, ...]
    steps: tuple[Step, ...]
    remaining_places: int
    copy_text: str | None
    cost_steps: tuple[Finding, ...]
    """The findings whose fix removes most core time."""
    idle: IdleCapacity | None


def verdict_of(
    facts: RunFacts, findings: Sequence[Finding], not_run: Sequence[Check], outcome: Outcome
) -> Verdict:
    actionable = sorted((f for f in findings if f.is_actionable), key=lambda f: f.urgency)
    if outcome.failed_jobs:
        actionable.sort(key=lambda finding: _failure_rank(finding, outcome))
    places: dict[str, list[Finding]] = {}
    for finding in actionable:
        places.setdefault(_place_key(finding), []).append(finding)
    steps = tuple(_step(facts, key, found, outcome) for key, found in list(places.items())[:_STEPS])
    title = _title(facts, steps, not_run, outcome)
    remaining = len(places) - len(steps)

    summary = _outcome_sentences(outcome)
    if actionable:
        summary.append(f"{counted(len(actionable), 'finding')} in {counted(len(places), 'place')}.")
        summary += _saving_sentences(facts, steps)
    elif not_run:
        summary.append(f"{counted(len(not_run), 'check')} could not run on this log.")
    elif not outcome.failed_jobs and outcome.is_complete:
        summary.append("Every check passed.")
    if not outcome.is_complete or facts.run.reading.missing_events:
        summary.append("The log is partial, so the figures cover only what it captured.")
    idle = _idle_capacity(facts)
    if idle and idle.pct >= NOTABLE_UNUSED_PCT:
        summary.append(f"{idle.pct}% of the allocated core time ran no task.")
    return Verdict(
        title=title,
        summary=tuple(summary),
        steps=steps,
        remaining_places=remaining,
        copy_text=_copy_text(facts, title, steps, remaining),
        cost_steps=_cost_steps(actionable),
        idle=idle,
    )


def _failure_rank(finding: Finding, outcome: Outcome) -> int:
    if finding.type == _STAGE_FAILED:
        if finding.stage_id == outcome.failure_stage_id:
            return 0
        return 1 if finding.stage_id in outcome.failed_job_stage_ids else 2
    return 2 if finding.type == _JOB_FAILURE_RATE else 3


def _place_key(finding: Finding) -> str:
    if len(finding.stage_ids) == 1:
        return f"stage:{finding.stage_ids[0]}"
    if finding.stage_ids:
        return f"stages:{finding.type}:{','.join(map(str, sorted(finding.stage_ids)))}"
    variant = getattr(finding.evidence, "variant", None)
    return f"app:{finding.type}:{variant}" if variant else f"app:{finding.type}"


def _step(facts: RunFacts, key: str, findings: list[Finding], outcome: Outcome) -> Step:
    lead = findings[0]
    stats = lead.stats
    if stats is None and len(lead.stage_ids) == 1:
        stats = facts.judged_by_id.get(lead.stage_ids[0])
    is_quoted = lead.type == _STAGE_FAILED and lead.stage_id == outcome.failure_stage_id
    reason = outcome.failure_reason if is_quoted else None
    return Step(key, tuple(findings), stats, facts.label(stats) if stats else None, reason)


def _title(
    facts: RunFacts, steps: Sequence[Step], not_run: Sequence[Check], outcome: Outcome
) -> str:
    if outcome.failed_jobs:
        return f"{outcome.failed_jobs:,} of {counted(outcome.total_jobs, 'job')} failed"
    if steps and not any(f.saving or f.band is not Band.INFO for s in steps for f in s.findings):
        return "Nothing much slows this run, though a few things are worth a look"
    if steps:
        advice, stats = steps[0].lead.advice, steps[0].stats
        if stats is None:
            return advice.action
        return f"Start with stage {stats.id}" + (f": {advice.cause}" if advice.cause else "")
    if not outcome.is_complete:
        return "The log is incomplete, and shows no problem so far"
    if not facts.judged_stages:
        return "No stage finished, so there is nothing to judge"
    return (
        "No problem found, but not everything could be checked" if not_run else "No problem found"
    )


def _outcome_sentences(outcome: Outcome) -> list[str]:
    if outcome.failed_jobs:
        return ["Fix the failure before tuning for speed."]
    if not (outcome.is_complete and outcome.total_jobs):
        return []
    if outcome.total_jobs == 1:
        return ["The run's one job succeeded."]
    return [f"All {outcome.total_jobs:,} jobs succeeded."]


def _saving_sentences(facts: RunFacts, steps: Sequence[Step]) -> list[str]:
    sentences = []
    saving_ms, run_ms = steps[0].lead.estimate.high_ms, facts.run.duration_ms
    if saving_ms and run_ms and steps[0].lead.saving:
        sentences.append(
            f"Step 1 could save up to {format_duration(saving_ms)} of the run's "
            f"{format_duration(run_ms)} ({format_percent(100 * saving_ms / run_ms, 1)})."
        )
    if any(sum(bool(f.estimate.high_ms) for f in step.findings) > 1 for step in steps):
        sentences.append("Savings in one stage overlap, so do not add them up.")
    return sentences


def _copy_text(facts: RunFacts, title: str, steps: Sequence[Step], remaining: int) -> str | None:
    if not steps:
        return None
    app = facts.run.app
    lines = [f"{app.name or app.id or 'Spark run'}: {title}"]
    lines += [f"{number}. {step.text}" for number, step in enumerate(steps, 1)]
    if remaining:
        lines.append(f"And {counted(remaining, 'more place')}.")
    return "\n".join(lines)


def _cost_steps(actionable: Sequence[Finding]) -> tuple[Finding, ...]:
    def core_time_ms(finding: Finding) -> float:
        return finding.estimate.claim.core_time_ms or 0

    costly = [finding for finding in actionable if format_core_time(core_time_ms(finding))]
    costly.sort(key=lambda finding: (-core_time_ms(finding), *finding.priority[1:]))
    return tuple(costly[:_STEPS])


def _idle_capacity(facts: RunFacts) -> IdleCapacity | None:
    idle_ms, pct = facts.scorecard.idle_core_ms, facts.scorecard.unused_core_time_pct
    allocated_ms = facts.allocation.core_ms
    if idle_ms is None or pct is None or allocated_ms is None:
        return None
    idle, allocated = format_core_time(idle_ms), format_core_time(allocated_ms)
    if idle is None:
        return None
    text = f"{idle} of the {allocated} allocated ran no task ({pct}%)."
    return IdleCapacity(idle_ms / MS_PER_HOUR, allocated_ms / MS_PER_HOUR, pct, text)
