"""The finding types that found nothing, and whether that proves anything."""

from collections.abc import Mapping
from dataclasses import dataclass

from sparksleuth.analysis.tuning import Moved
from sparksleuth.detectors.application.incomplete_run import INCOMPLETE_RUN
from sparksleuth.detectors.contract import AnyDetector, FindingType, Scope
from sparksleuth.impact.facts import RunFacts
from sparksleuth.model.reading import MissingEvents


@dataclass(frozen=True)
class Check:
    kind: FindingType
    scope: Scope
    threshold_summary: str
    tuned: Mapping[str, Moved]
    not_run_reason: str | None
    """`None` for a check that passed."""


def why_not_run(detector: AnyDetector, facts: RunFacts) -> str | None:
    if detector.scope is Scope.STAGE and not facts.judged_stages:
        return "No stage finished in this log."
    if detector.needs_whole_run and not facts.run.is_complete:
        return "The log has no end, so the run's length is unknown."
    missing = facts.run.reading.missing_events
    if missing and detector.scope is not Scope.CONFIG and INCOMPLETE_RUN not in detector.emits:
        if missing is MissingEvents.COMPACTED:
            return "Compaction removed finished jobs from this log."
        return "Task events are missing from this log."
    return detector.blind_spot(facts)
