"""The one comparison from which the window, the command and the MCP server all read."""

import threading
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from sparksleuth.analysis.analysis import Analysis, analyze
from sparksleuth.cancellation import cancellable
from sparksleuth.comparison.cause import Cause, cause_of
from sparksleuth.comparison.comparability import comparability_of
from sparksleuth.comparison.differences import Differences
from sparksleuth.comparison.findings_delta import findings_delta
from sparksleuth.comparison.followed import FollowedAdvice, followed_advice
from sparksleuth.comparison.matching import match_stages, matched_coverage
from sparksleuth.comparison.metrics import metric_deltas
from sparksleuth.comparison.options import DEFAULT_OPTIONS, CompareOptions
from sparksleuth.comparison.outputs import compare_outputs
from sparksleuth.comparison.pairing import StagePair
from sparksleuth.comparison.queries import QueryPair
from sparksleuth.comparison.sentences import are_both_sound
from sparksleuth.comparison.sides import Side, run_time_ms
from sparksleuth.comparison.verdict import ComparisonVerdict, verdict_of
from sparksleuth.comparison.waterfall import Waterfall, waterfall_of
from sparksleuth.model.run import Run
from sparksleuth.plans.fingerprints import normal_name
from sparksleuth.text.app_names import undated_name

_TRUSTED_COVERAGE = 0.9


class MatchConfidence(StrEnum):
    OK = "ok"
    LOW = "low"
    INSUFFICIENT = "insufficient"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Differences):
    def __repr__(self) -> str:
        return f"<Comparison, {self.verdict.tone}: {self.verdict.title}>"

    @cached_property
    def verdict(self) -> ComparisonVerdict:
        return verdict_of(self, self.cause, self.followed_advice)

    @cached_property
    def waterfall(self) -> Waterfall | None:
        """`None` if a log does not show where its time went."""
        return waterfall_of(self)

    @cached_property
    def cause(self) -> Cause | None:
        """`None` where the run time stayed, a run failed, or a log lacks events."""
        return cause_of(self, self.waterfall)

    @cached_property
    def followed_advice(self) -> tuple[FollowedAdvice, ...]:
        return followed_advice(self, self.waterfall)

    @property
    def pairs(self) -> tuple[StagePair, ...]:
        return self.matching.pairs

    @property
    def query_pairs(self) -> tuple[QueryPair, ...]:
        return self.matching.query_pairs

    @cached_property
    def pairs_by_change(self) -> tuple[StagePair, ...]:
        """The largest change in executor run time first, either way."""
        return tuple(sorted(self.pairs, key=lambda pair: -pair.moved_ms))

    @property
    def confidence(self) -> MatchConfidence:
        if self.matching.runtime_coverage is None:
            return MatchConfidence.INSUFFICIENT
        return MatchConfidence.LOW if self.reason else MatchConfidence.OK

    @property
    def reason(self) -> str | None:
        """Why the confidence is not `OK`."""
        coverage = self.matching.runtime_coverage
        if coverage is None:
            return "Neither log has executor run time by which to weigh the stages."
        reasons = []
        if coverage < _TRUSTED_COVERAGE and not self._only_adds_or_drops_queries:
            share = f"Only {int(100 * coverage)}%" if coverage else "None"
            reasons.append(f"{share} of the executor run time is in stages that both runs have.")
        before, after = self.baseline.run.app.name or "", self.candidate.run.app.name or ""
        if normal_name(before) != normal_name(after):
            reasons.append("The applications have different names, so they may be different jobs.")
        elif undated_name(before) != undated_name(after):
            reasons.append("The applications' names differ, though only in numbers or case.")
        return " ".join(reasons) or None

    @property
    def _only_adds_or_drops_queries(self) -> bool:
        """One run is a part of the other, so no counterpart can have been missed."""
        matching = self.matching
        if not (matching.query_pairs and are_both_sound(self)):
            return False
        shares = (
            run_time_ms(unmatched) / max(1, run_time_ms(stages.values()))
            for unmatched, stages in zip(
                matching.unmatched, (self.baseline_stages, self.candidate_stages), strict=True
            )
        )
        return 1 - min(shares) >= _TRUSTED_COVERAGE


def compare(
    baseline: Analysis | Run,
    candidate: Analysis | Run,
    options: CompareOptions = DEFAULT_OPTIONS,
    *,
    cancel: threading.Event | None = None,
) -> Comparison:
    """Say how the candidate differs from the baseline. A `Run` is analyzed first.

    Two analyses should come from the same thresholds, or findings will seem to come and go.
    Raises `Cancelled` once `cancel` is set.
    """
    with cancellable(cancel):
        before, after = (
            Side(each if isinstance(each, Analysis) else analyze(each))
            for each in (baseline, candidate)
        )
        return _compare(before, after, options)


def _compare(before: Side, after: Side, options: CompareOptions) -> Comparison:
    matching = match_stages(before, after, options)
    return Comparison(
        baseline=before.analysis,
        candidate=after.analysis,
        baseline_stages=before.stages,
        candidate_stages=after.stages,
        metrics=metric_deltas(before, after, options.noise_band),
        matching=matching,
        matched_coverage=matched_coverage(before, after),
        findings=findings_delta(before, after, matching),
        comparability=comparability_of(before, after, matching, options),
        outputs=compare_outputs(before, after),
    )
