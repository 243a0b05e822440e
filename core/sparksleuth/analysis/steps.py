"""One cause to act on, with all the findings that it accounts for."""

import math
from functools import cached_property

import numpy as np
from msgspec import Struct

from sparksleuth.advice.first_choice import FirstChoice, first_choice
from sparksleuth.analysis.findings import Finding
from sparksleuth.analysis.places import Place, Site, joined_places, places_beside, site_of_fault
from sparksleuth.analysis.repeats import in_runs
from sparksleuth.analysis.rollup import roll_up
from sparksleuth.facts import RunFacts
from sparksleuth.failures.cancellations import Ending
from sparksleuth.metrics.bands import Band, is_worth_a_step
from sparksleuth.metrics.ranges import Range
from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.profile.activities import Activity
from sparksleuth.profile.parts import Part
from sparksleuth.rules.contract import MATERIAL_SHARE, ConfidenceLevel, Family
from sparksleuth.rules.endings import endings_of
from sparksleuth.savings.margin import widened
from sparksleuth.savings.wording import Saving, ends_of, likely_figure, time_meaning, time_saving
from sparksleuth.text.phrases import capitalized, first_within, word_count
from sparksleuth.text.units import counted, round_whole

MOST_TITLE_WORDS = 16
MOST_STEP_WORDS = 40
"""For each of why, where and fix."""
LARGE_SAVING_SHARE = 0.02
"""Of the run. A step that saves this much goes before what has no saving."""

_READ_THE_FINDING = "Read the finding first: it gives the steps, and what each can change."
_MOSTLY_IDLE_PCT = 50
# Only to rank a slow stage among fixes that have a figure.
_RETURNED_SHARE_OF_STAKE = 0.2
_DOMINANT_TASK_TIME_SHARE = 0.5


class Step(Struct, frozen=True, eq=False, dict=True):
    facts: RunFacts
    key: str
    findings: tuple[Finding, ...]
    """All in this place or of this cause, the leading one first."""
    repeats: tuple[Finding, ...]
    """The leading finding again, in other stages of the same code."""
    failure_reason: str | None
    """The error's own words."""
    run_count: int | None
    """Where the leading finding and its repeats all lie in runs of one query."""

    @property
    def scope(self) -> str | None:
        """`in 8,000 runs of this query`."""
        return in_runs(self.run_count, is_sampled=self.lead.is_sampled) if self.run_count else None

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
        cause = self.lead.observation.cause
        siblings = (f for f in self.findings[1:] if cause and f.observation.cause == cause)
        return self.lead, *siblings, *self.repeats

    @cached_property
    def _joint_ms(self) -> Range | None:
        estimates = [finding.estimate for finding in self.fixes if finding.estimate.wall_clock]
        # The log cannot say how long a failed job would have taken.
        is_fatal = self.lead.is_failure and self.lead.band is Band.CRITICAL
        if not estimates or (is_fatal and not self.lead.estimate.wall_clock):
            return None
        return self.facts.forecaster.joint_saving(estimates)

    @cached_property
    def _stated_ms(self) -> Range | None:
        saving_ms = self._joint_ms if len(self.fixes) > 1 else self.lead.estimate.saving_ms
        return widened(saving_ms, [each.estimate for each in self.fixes]) if saving_ms else None

    @property
    def saving(self) -> Saving | None:
        if len(self.fixes) > 1 and self._stated_ms:
            timed = next(each.estimate for each in self.fixes if each.estimate.wall_clock)
            return time_saving(self._stated_ms, time_meaning(timed))
        if not self.repeats:
            return self.lead.saving
        return roll_up(self.facts, (self.lead, *self.repeats))[0].saving

    @property
    def saving_ms(self) -> float | None:
        if len(self.fixes) > 1 and self._joint_ms:
            return self._joint_ms.high
        return self.lead.estimate.high_ms

    @property
    def stage_count(self) -> int:
        """In which the leading fault was found."""
        return sum(f.rounds.stage_count if f.rounds else 1 for f in (self.lead, *self.repeats))

    @property
    def place(self) -> str | None:
        """`stage 52 and 12 like it`."""
        if self.stats is None:
            return None
        others = f" and {self.stage_count - 1:,} like it" if self.stage_count > 1 else ""
        return f"stage {self.stats.id}{others}"

    @property
    def heading(self) -> str:
        action = self.lead.advice.action
        if self.scope:
            return f"{action} {self.scope}"
        stats = self.lead.stats if self.lead.is_failure else None
        was_only_there = stats and endings_of(self.facts).of_stage(stats.stage) is Ending.SHUT_DOWN
        return f"{action} in {self.place}" if self.place and not was_only_there else action

    @property
    def quoted_reason(self) -> str | None:
        return None if self.failure_reason is None else f"The error: “{self.failure_reason}”"

    @property
    def passages(self) -> tuple[str, ...]:
        advice = self.lead.advice
        return (advice.sentences + self.quoted_reason).all + advice.remedy.passages

    @property
    def recommendation(self) -> str:
        return " ".join(self.passages)

    @property
    def text(self) -> str:
        """The whole step on one line."""
        label = f" ({self.stage_label})" if self.stage_label else ""
        scope = f" in {counted(self.stage_count, 'stage')}" if self.stage_count > 1 else ""
        if self.scope and self.stats:
            label, scope = f" ({self.stage_label}, as in stage {self.stats.id})", ""
        saving = f" At stake{scope}: {self.saving}." if self.saving else ""
        return " ".join(f"{self.heading}{label}: {self.recommendation}{saving}".splitlines())

    @property
    def title(self) -> str:
        """An imperative."""
        return first_within(MOST_TITLE_WORDS, self.lead.advice.action, self.lead.kind.action_label)

    @cached_property
    def site(self) -> Site:
        return site_of_fault(self.facts, self.fixes)

    @property
    def problem(self) -> str:
        """The cause as a title, by its tables, operator or line."""
        clause, site = self.lead.advice.clause, self.site
        table = site.table or "the input"
        named = (clause.naming(work, table) for work in site.names) if clause else ()
        plain = clause.text if clause else None
        if plain and self.lead.observation.pause:
            lines = (place.text for place in self.where if place.location)
            named = (f"{plain} {line}" for line in lines)
        particular = clause.particular if clause else None
        return capitalized(first_within(MOST_TITLE_WORDS, particular, *named, plain, self.title))

    @property
    def why(self) -> str:
        return self.lead.advice.sentences.within(MOST_STEP_WORDS) or self.lead.kind.description

    @cached_property
    def where(self) -> tuple[Place, ...]:
        """Empty for what concerns the whole run."""
        places = [*self.site.places, *places_beside(self.facts, self.lead)]
        while word_count(joined_places(places)) > MOST_STEP_WORDS:
            places.pop()
        return tuple(places)

    @cached_property
    def _first_choice(self) -> FirstChoice:
        choice = first_choice(self.lead.advice.remedy, MOST_STEP_WORDS)
        return choice or FirstChoice(f"{self.title}. {_READ_THE_FINDING}", None)

    @property
    def fix(self) -> str:
        """The first choice, with its caveats. The others are in the leading finding's advice."""
        return self._first_choice.text

    @property
    def paste(self) -> str | None:
        """The fix as settings, one on a line, or as code."""
        return self._first_choice.paste

    @property
    def saving_range_ms(self) -> Range | None:
        """`None` unless the step shortens the run, or a stream's batches."""
        saving_ms = self._stated_ms
        return saving_ms if saving_ms and round_whole(saving_ms.high) else None

    @property
    def likely_saving(self) -> str | None:
        """`about 3m 50s`. A figure of anything but time is one of waste, as `1.2 core-h`."""
        if not (saving_ms := self.saving_range_ms):
            return self.saving.amount if self.saving else None
        return likely_figure(saving_ms)

    @property
    def saving_range(self) -> str | None:
        """What goes beneath it: `3m 30s to 3m 55s`, or `of idle capacity`."""
        if not (saving_ms := self.saving_range_ms):
            return self.saving.meaning if self.saving else None
        ends = ends_of(saving_ms) or ""
        meaning = "of batch time" if self.facts.pricer.is_stream else ""
        return f"{ends} {meaning}".strip() or None

    @property
    def stake(self) -> str | None:
        """Both on one line."""
        if not self.saving_range_ms:
            return str(self.saving) if self.saving else None
        return f"saves {self.likely_saving}" + (
            f" ({self.saving_range})" if self.saving_range else ""
        )

    def is_about(self, part: Part) -> bool:
        """Within its stages, the saving and the part must be of a size: a small fix does not
        account for the operator that fills the stage.
        """
        facts, findings = self.facts, (*self.findings, *self.repeats)
        if part.kind is Activity.FAILED_TASKS:
            return any(f.kind.family is Family.RELIABILITY for f in findings)
        if part.kind is not Activity.TASKS:
            return any(part.kind in finding.observation.explains for finding in findings)
        if part.node and any(part.node in finding.observation.nodes for finding in self.fixes):
            return True
        if node := part.node:
            kinds = ((finding, finding.kind.operator_kinds) for finding in findings)
            findings = tuple(each for each, own in kinds if own is None or node.kind in own)
        ids = set[int]().union(*(finding.stage_ids for finding in findings))
        rows = np.array(part.stage_rows, np.intp)
        is_own = list(map(ids.__contains__, facts.figures.id[rows].tolist()))
        stage_ms = facts.profile.run_time.stage_ms[rows]
        if not any(is_own) or 2 * stage_ms[is_own].sum() < stage_ms.sum():
            return False
        is_whole = any(unpriced_stake_ms(facts, finding) for finding in findings)
        smaller_ms, larger_ms = sorted((self.saving_ms or 0, part.run_ms))
        return is_whole or smaller_ms >= _RETURNED_SHARE_OF_STAKE * larger_ms

    def saved_ms_in(self, part: Part) -> float:
        """How much of the likeliest saving comes off this part, by its share of the stages."""
        if part.kind is not Activity.TASKS or not (saving_ms := self.saving_range_ms):
            return 0
        rows_by_id, stage_ms = self.facts.run.stage_rows_by_id, self.facts.profile.run_time.stage_ms
        own = {row for f in self.fixes for each in f.stage_ids for row in rows_by_id.get(each, ())}
        shared_ms = float(stage_ms[list(own.intersection(part.stage_rows))].sum())
        if not shared_ms:
            return 0
        part_share = min(1, part.run_ms / float(stage_ms[list(part.stage_rows)].sum()))
        return saving_ms.likely * part_share * shared_ms / float(stage_ms[list(own)].sum())

    def yields_to(self, part: Part, *, names_expression: bool) -> bool:
        """A part that no rule explains ranks as a slow stage does.

        It goes after a large fix to it, unless it names a costly expression for the user to change.
        """
        if self.is_about_idle_capacity:  # It saves core time, so that is what counts.
            return 2 * part.core_ms >= (self.facts.scorecard.idle_core_ms or 0)
        large_ms = LARGE_SAVING_SHARE * (self.facts.run.duration_ms or math.inf)
        if not names_expression and self.saved_ms_in(part) >= large_ms:
            return False
        return not self.lead.is_failure and self.weight_ms < _RETURNED_SHARE_OF_STAKE * part.run_ms

    @property
    def is_low_confidence(self) -> bool:
        confidence = self.lead.confidence
        return confidence is not None and confidence.level is ConfidenceLevel.LOW

    @property
    def is_about_idle_capacity(self) -> bool:
        return self.lead.is_about_idle_capacity

    @cached_property
    def weight_ms(self) -> float:
        """The likeliest saving, or what stands in for it where there is none."""
        run_ms = self.facts.run.duration_ms or 0
        if self.lead.observation.goes_first:
            return run_ms
        if self.is_about_idle_capacity:
            is_mostly_idle = (self.facts.scorecard.unused_core_time_pct or 0) > _MOSTLY_IDLE_PCT
            is_paid_for = not self.facts.run.config.is_local_master
            return MATERIAL_SHARE * run_ms * (is_mostly_idle and is_paid_for)
        saving_ms = self._joint_ms if len(self.fixes) > 1 else self.lead.estimate.saving_ms
        stake_ms = sum(unpriced_stake_ms(self.facts, f) for f in (*self.findings, *self.repeats))
        if stake_ms <= MATERIAL_SHARE * run_ms:
            stake_ms = 0
        return max(saving_ms.likely if saving_ms else 0, _RETURNED_SHARE_OF_STAKE * stake_ms)

    @property
    def matters(self) -> bool:
        """False for what would change little."""
        lead, run_ms = self.lead, self.facts.run.duration_ms
        if lead.band is not Band.INFO and (lead.is_failure or not lead.estimate.wall_clock):
            return True
        if any(finding.band is Band.CRITICAL for finding in self.findings):
            return True
        if run_ms is None:
            return lead.band is not Band.INFO
        return is_worth_a_step(self.weight_ms, run_ms)


def unpriced_stake_ms(facts: RunFacts, finding: Finding) -> float:
    """The time of a slow stage, or of waste in a plan that has no figure but lies where it went."""
    if finding.kind.stakes_whole_stage and finding.stats and not finding.estimate.high_ms:
        if finding.rounds:
            return sum(facts.unqueued_ms(facts.primary_by_id[each]) for each in finding.stage_ids)
        return facts.unqueued_ms(finding.stats)
    if finding.stats or not finding.stage_ids or finding.estimate.high_ms is not None:
        return 0
    stages = filter(None, map(facts.primary_by_id.get, finding.stage_ids))
    share = sum(stats.task_time_ms for stats in stages) / max(1, facts.task_time_ms)
    is_dominant = finding.observation.execution and share > _DOMINANT_TASK_TIME_SHARE
    return share * (facts.run.duration_ms or 0) if is_dominant else 0
