"""From detectors to findings: detect, suppress, reconcile, price and band."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from sparksleuth.analysis.checks import Check, why_not_run
from sparksleuth.analysis.conflicts import AdviceArbiter
from sparksleuth.analysis.findings import Finding, hash_identity, identity_of
from sparksleuth.analysis.repeats import Repeats
from sparksleuth.analysis.tuning import thresholds_bearing_on
from sparksleuth.detectors.contract import (
    AnyDetector,
    BandPolicy,
    Context,
    MemoryAdvice,
    Observation,
)
from sparksleuth.impact.bands import CRITICAL_RUN_SHARE, WARNING_RUN_SHARE, Band, band_of_saving
from sparksleuth.impact.claims import Estimate
from sparksleuth.impact.facts import RunFacts

# A stage with less of the run's task time than this is never critical, unless it failed.
_MINOR_STAGE_SHARE = 0.02


class _Result(Struct):
    detector: AnyDetector
    observations: list[Observation]
    error: str | None = None


def run_detectors(
    detectors: Sequence[AnyDetector], context: Context
) -> tuple[tuple[Finding, ...], tuple[Check, ...]]:
    results = [_detect(detector, context) for detector in detectors]
    _suppress(results)
    _drop_replaced(results)
    _reconcile_memory_advice(results)
    arbiter = AdviceArbiter()
    findings = sorted(_findings(results, context, arbiter), key=lambda finding: finding.band.rank)
    by_importance = sorted(findings, key=lambda finding: finding.importance)
    arbiter.enlist(finding.observation for finding in by_importance)
    return tuple(findings), tuple(_checks(results, findings, context))


def _detect(detector: AnyDetector, context: Context) -> _Result:
    if detector.needs_whole_run and not context.facts.run.is_complete:
        return _Result(detector, [])
    try:
        limits = context.thresholds(detector.thresholds_type)
        return _Result(detector, list(detector.detect(context, limits)))
    except Exception as error:  # One rule's fault must not cost the user all the others.
        return _Result(detector, [], f"The check failed with {type(error).__name__}.")


def _stage_ids(observations: Iterable[Observation]) -> set[int]:
    return {observation.stats.id for observation in observations if observation.stats}


def _suppress(results: Sequence[_Result]) -> None:
    flagged = {result.detector.type: _stage_ids(result.observations) for result in results}
    for result in results:
        if result.detector.suppressed_by is not None:
            taken = flagged[result.detector.suppressed_by]
            result.observations = [
                seen for seen in result.observations if not (seen.stats and seen.stats.id in taken)
            ]


def _drop_replaced(results: Sequence[_Result]) -> None:
    explained: dict[str, set[int]] = {}
    overruled: set[str] = set()
    for seen in (seen for result in results for seen in result.observations):
        overruled |= seen.overrules
        for finding_type in seen.replaces:
            explained.setdefault(finding_type, set()).update(seen.all_stage_ids)

    def is_replaced(seen: Observation) -> bool:
        if seen.kind.type in overruled:
            return True
        stage_ids = explained.get(seen.kind.type)
        return bool(stage_ids and seen.all_stage_ids and stage_ids.issuperset(seen.all_stage_ids))

    for result in results:
        result.observations = [seen for seen in result.observations if not is_replaced(seen)]


def _reconcile_memory_advice(results: Sequence[_Result]) -> None:
    """The heap is one setting for all stages, so none may ask for less while one needs more."""
    everything = [seen for result in results for seen in result.observations]
    growing = [seen for seen in everything if seen.memory_advice is MemoryAdvice.GROW]
    if not growing:
        return
    stage_ids = tuple(sorted(_stage_ids(growing)))
    for result in results:
        kept = []
        for seen in result.observations:
            if seen.memory_advice is not MemoryAdvice.SHRINK:
                kept.append(seen)
            elif seen.word_keeping_heap:
                kept.append(replace(seen, word=partial(seen.word_keeping_heap, stage_ids)))
        result.observations = kept


def _findings(
    results: Sequence[_Result], context: Context, arbiter: AdviceArbiter
) -> Iterator[Finding]:
    distinct = list(_distinct(results))
    estimates = context.facts.forecaster.estimates([seen.claim for _, seen, _ in distinct])
    tuned = {result.detector: thresholds_bearing_on(result.detector, context) for result in results}
    for (finding_id, observation, detector), estimate in zip(distinct, estimates, strict=True):
        yield Finding(
            id=finding_id,
            band=_band(observation, estimate, detector, context),
            estimate=estimate,
            observation=observation,
            detector=detector,
            tuned=tuned[detector],
            arbiter=arbiter,
        )


def _distinct(results: Sequence[_Result]) -> Iterator[tuple[str, Observation, AnyDetector]]:
    """Each observation once, with its id."""
    taken: dict[str, list[Observation]] = {}
    for result in results:
        for observation in result.observations:
            digest = hash_identity(identity_of(observation))
            namesakes = taken.setdefault(digest, [])
            if not any(_is_duplicate(observation, earlier) for earlier in namesakes):
                namesakes.append(observation)
                suffix = f"-{len(namesakes)}" if len(namesakes) > 1 else ""
                yield digest + suffix, observation, result.detector


def _is_duplicate(one: Observation, other: Observation) -> bool:
    return identity_of(one) == identity_of(other) and (
        (one.evidence, one.stage_ids) == (other.evidence, other.stage_ids)
    )


def _band(
    observation: Observation, estimate: Estimate, detector: AnyDetector, context: Context
) -> Band:
    policy = detector.band_policy_of(observation)
    band = observation.band
    if policy is BandPolicy.DERIVED:
        band = _band_of_saving(estimate.high_ms, detector, context) or band
    if band is Band.CRITICAL and policy is not BandPolicy.FAILURE:
        return Band.WARNING if _is_on_minor_stage(observation, context.facts) else band
    return band


def banded_as_repeats(
    findings: Sequence[Finding], repeats: Repeats, context: Context
) -> tuple[Finding, ...]:
    """A finding that recurs takes the band of what all its repeats cost. Worst band first."""
    bands: dict[Finding, Band] = {}
    for repeat in repeats.all:
        lead, joint_ms = repeat.lead, repeat.joint.recoverable_ms
        if lead.detector.band_policy_of(lead.observation) is BandPolicy.DERIVED:
            band = _band_of_saving(joint_ms, lead.detector, context) or Band.INFO
            bands |= {each: band for each in repeat.members if band.rank < each.band.rank}
    banded = (replace(each, band=bands[each]) if each in bands else each for each in findings)
    return tuple(sorted(banded, key=lambda finding: finding.band.rank))


def _band_of_saving(
    saving_ms: float | None, detector: AnyDetector, context: Context
) -> Band | None:
    run_ms = context.facts.run.duration_ms
    if saving_ms is None or not run_ms:
        return None
    limits = context.thresholds(detector.thresholds_type)
    return band_of_saving(
        saving_ms / run_ms,
        getattr(limits, "floor_pct_warn", WARNING_RUN_SHARE),
        getattr(limits, "floor_pct_crit", CRITICAL_RUN_SHARE),
    )


def _is_on_minor_stage(observation: Observation, facts: RunFacts) -> bool:
    stats = observation.only_stage(facts)
    return stats is not None and 0 < stats.task_time_ms < _MINOR_STAGE_SHARE * facts.task_time_ms


def _checks(
    results: Sequence[_Result], findings: Sequence[Finding], context: Context
) -> Iterator[Check]:
    found = {finding.kind for finding in findings if not finding.observation.is_caveat}
    caveats = {finding.kind: finding for finding in findings if finding.observation.is_caveat}
    for result in results:
        detector = result.detector
        for kind in detector.emits:
            if kind in found:
                continue
            found.add(kind)  # Several detectors may emit one type, which is then one check.
            reason = result.error or why_not_run(detector, kind, context.facts)
            if kind in caveats:
                reason = caveats[kind].advice.recommendation
            summary = detector.summarize(kind, context.thresholds(detector.thresholds_type))
            yield Check(
                kind, detector.scope, summary, thresholds_bearing_on(detector, context), reason
            )
