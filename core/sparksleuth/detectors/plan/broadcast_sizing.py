"""A join shuffles a side that is small enough to broadcast, or broadcasts one that is too large."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sparksleuth.detectors.advice.remedy import (
    Advice,
    Remedy,
    change_code,
    decrease,
    increase,
    size_setting,
)
from sparksleuth.detectors.contract import (
    MATERIAL_SHARE,
    BandPolicy,
    Context,
    Detector,
    Evidence,
    FindingType,
    FixEffort,
    Observation,
    Scope,
    Thresholds,
)
from sparksleuth.detectors.plan.index import Place, descend, index_of, needs_plan_metric
from sparksleuth.detectors.plan.join_sides import lacks_size, shuffled_side
from sparksleuth.detectors.plan.sites import (
    Repeats,
    Site,
    claim_of,
    first_table_under,
    is_material,
    pattern_of,
    repeats_of,
    stage_ids_of,
    stages_of,
    task_time_ms,
    work_removed,
)
from sparksleuth.detectors.stage.shuffle import LINK_BYTES_PER_MS
from sparksleuth.impact.bands import Band
from sparksleuth.impact.claims import Claim, EstimateMethod, RawWaste, StageSaving, WasteUnit
from sparksleuth.impact.facts import RunFacts
from sparksleuth.model.config import AQE, Config
from sparksleuth.model.operators import BROADCAST_EXCHANGE, DATA_BYTES, SHUFFLED_JOINS, operator_of
from sparksleuth.model.plan_text import join_keys_of, join_type_of, without_expression_ids
from sparksleuth.model.plans import PlanNode
from sparksleuth.model.units import GIB, MIB, format_bytes, format_percent, shorten

_STATIC_LIMIT = "spark.sql.autoBroadcastJoinThreshold"
_ADAPTIVE_LIMIT = AQE + "autoBroadcastJoinThreshold"
# A shuffled side is written, fetched and sorted.
_SHUFFLE_PASSES = 3
_BUILDS_LEFT = ("Inner", "Cross", "RightOuter")
_BUILDS_RIGHT = (
    "Inner",
    "Cross",
    "LeftOuter",
    "LeftSingle",
    "LeftSemi",
    "LeftAnti",
    "ExistenceJoin",
)
_DRIVER_TIMES = (
    "time to build",
    "time to broadcast",
    "time to build (ms)",
    "time to broadcast (ms)",
)
_TOO_LARGE = re.compile(r"Cannot broadcast the table|Not enough memory to build and broadcast")

LimitState = Literal["disabled", "limits", "notLimiting"]


class BroadcastThresholds(Thresholds, frozen=True):
    broadcast_tiers: tuple[float, float, float] = (10 * MIB, 100 * MIB, GIB)
    comparison_tiers: tuple[float, float] = (10 * GIB, 300 * GIB)
    over_broadcast_bytes: float = GIB
    min_smaller_side_bytes: float = MIB
    shuffle_task_time_share: float = MATERIAL_SHARE
    broadcast_run_share: float = MATERIAL_SHARE


class UnderBroadcastEvidence(Evidence, frozen=True):
    larger_side_bytes: int
    join_type: str
    build_side: Literal["left", "right"]
    broadcast_threshold: LimitState


class OverBroadcastEvidence(Evidence, frozen=True):
    broadcast_threshold: LimitState


def _hides_broadcast_sizes(facts: RunFacts) -> str | None:
    """Photon broadcasts through an ordinary shuffle."""
    index = index_of(facts)
    measured = {place.execution.id for place in index.places(BROADCAST_EXCHANGE)}
    joins = index.places("BroadcastHashJoin", "BroadcastNestedLoopJoin")
    if any(join.execution.id not in measured for join in joins):
        return "This log does not report the size of every broadcast."
    return None


OVER_BROADCAST = FindingType(
    blind_spot=_hides_broadcast_sizes,
    type="overBroadcast",
    name="Oversized Broadcast",
    tag="PLAN",
    action_label="Stop broadcasting the large side",
    generic_advice=(
        "A broadcast passes through the driver and stays on every executor. Let a large side be "
        "shuffled, or shrink it first."
    ),
    evidence_type=OverBroadcastEvidence,
    doc_anchor="#bottleneck-broadcast-sizing",
)
UNDER_BROADCAST = FindingType(
    type="underBroadcast",
    name="Missed Broadcast",
    tag="PLAN",
    action_label="Broadcast the small side",
    generic_advice="Broadcasting a join's small side spares the large side its shuffle and sort.",
    evidence_type=UnderBroadcastEvidence,
    discriminators=("largerSideBytes",),
    doc_anchor="#bottleneck-broadcast-sizing",
)


@dataclass(frozen=True, eq=False)
class _ShuffledJoin(Site):
    """Its nodes are the small side's exchange and the large side's."""

    join: PlanNode
    small_bytes: int
    limit_key: str
    evidence: UnderBroadcastEvidence
    work_ms: float
    """The task time spent on shuffling the large side."""


@dataclass(frozen=True, eq=False)
class _Broadcast(Site):
    """It has no value if it failed for its size, which Spark then does not log."""

    limit_keys: tuple[str, ...]
    driver_ms: int


def _detect(context: Context, limits: BroadcastThresholds) -> Iterator[Observation]:
    yield from _oversized(context.facts, limits)
    yield from _missed(context.facts, limits)


def _limit_keys(config: Config, place: Place) -> tuple[str, ...]:
    """The last is the one that decides at run time."""
    is_adaptive = config.is_set(_ADAPTIVE_LIMIT) and any(
        node.name == "AdaptiveSparkPlan" for node in place.ancestors()
    )
    return (_STATIC_LIMIT, _ADAPTIVE_LIMIT) if is_adaptive else (_STATIC_LIMIT,)


def _missed(facts: RunFacts, limits: BroadcastThresholds) -> Iterator[Observation]:
    places = index_of(facts).places(*sorted(SHUFFLED_JOINS))
    joins = filter(None, (_broadcastable(facts, place, limits) for place in places))
    for repeats in repeats_of(joins, lambda site: pattern_of(site.join.text)):
        worst = repeats.worst
        work_ms = sum(site.work_ms for site in repeats.sites)
        if worst.small_bytes < limits.min_smaller_side_bytes and not is_material(
            work_ms, facts.task_time_ms, limits.shuffle_task_time_share
        ):
            continue
        savings = (
            saving
            for site in repeats.sites
            for saving in work_removed(stages_of(facts, site.stage_ids), site.work_ms)
        )
        assumptions = (
            "The large side is no longer written, fetched and sorted, each at 125 MB/s a task."
        )
        yield repeats.observe(
            UNDER_BROADCAST,
            "smallerSideBytes",
            Band.INFO,
            worst.evidence,
            partial(_word_missed, facts, worst),
            claim=claim_of(savings, EstimateMethod.MODELED, assumptions),
        )


def _broadcastable(
    facts: RunFacts, place: Place, limits: BroadcastThresholds
) -> _ShuffledJoin | None:
    execution, _, join = place
    sides = [side for child in join.children if (side := shuffled_side(execution, child))]
    join_type = join_type_of(join)
    if len(sides) != 2 or join_type not in (*_BUILDS_LEFT, *_BUILDS_RIGHT):
        return None
    builds_left = join_type in _BUILDS_LEFT and (
        join_type not in _BUILDS_RIGHT or sides[0][0] <= sides[1][0]
    )
    (small_bytes, small), (large_bytes, large) = sides if builds_left else sides[::-1]
    if not 0 < small_bytes <= min(large_bytes, limits.over_broadcast_bytes):
        return None
    config = facts.run.config_of(execution)
    limit_key = _limit_keys(config, place)[-1]
    limit = config.size_bytes(limit_key)
    is_admitted = limit is not None and limit >= small_bytes
    tiers = zip(limits.broadcast_tiers, (0, *limits.comparison_tiers), strict=True)
    if not is_admitted and not any(
        small_bytes < tier and large_bytes > other for tier, other in tiers
    ):
        return None
    state: LimitState = (
        "notLimiting" if is_admitted else "disabled" if (limit or 0) < 0 else "limits"
    )
    evidence = UnderBroadcastEvidence(
        large_bytes, join_type or "", "left" if builds_left else "right", state
    )
    stage_ids = stage_ids_of(execution, (small, large)) or execution.stage_ids
    work_ms = min(
        _SHUFFLE_PASSES * (large_bytes - small_bytes) / LINK_BYTES_PER_MS,
        task_time_ms(facts, stage_ids),
    )
    return _ShuffledJoin(
        execution,
        (small, large),
        stage_ids,
        small_bytes,
        join,
        small_bytes,
        limit_key,
        evidence,
        work_ms,
    )


def _word_missed(facts: RunFacts, site: _ShuffledJoin) -> Advice:
    config, evidence = facts.run.config_of(site.execution), site.evidence
    table = first_table_under(site.nodes[0])
    side = f"its {evidence.build_side} side{f' (from {table})' if table else ''}"
    keys = without_expression_ids(", ".join(next(iter(join_keys_of(site.join)), ())))
    remedy = change_code("Wrap that side in broadcast(), or give it a BROADCAST hint in SQL.")
    if evidence.broadcast_threshold == "notLimiting":
        remedy += Remedy(
            "The size limit already admits it, so look for a MERGE or SHUFFLE_HASH hint, or for "
            "missing statistics (ANALYZE TABLE)."
        )
    else:
        # Twice the size, so that the table can grow, and never less than Spark's own default.
        roomy_bytes = max(10 * MIB, 1 << (2 * site.small_bytes - 1).bit_length())
        purpose = "if Spark should do so without a hint"
        remedy += increase(config, site.limit_key, purpose, size_setting(roomy_bytes))
    return Advice(
        "Broadcast the small side of the join",
        f"{operator_of(site.join)}{f' on {shorten(keys, 60)}' if keys else ''} shuffles "
        f"{format_bytes(evidence.larger_side_bytes)}, though {side} holds only "
        f"{format_bytes(site.small_bytes)}.",
        remedy,
        "a join shuffles where it could broadcast",
    )


def _oversized(facts: RunFacts, limits: BroadcastThresholds) -> Iterator[Observation]:
    for repeats in repeats_of(
        _large_broadcasts(facts, limits), lambda site: pattern_of(site.nodes[0].text)
    ):
        worst = repeats.worst
        driver_ms = sum(site.driver_ms for site in repeats.sites)
        if (
            worst.value is None
            or worst.value > limits.over_broadcast_bytes
            or is_material(driver_ms, facts.run.duration_ms, limits.broadcast_run_share)
        ):
            config = facts.run.config_of(worst.execution)
            state, admitting = _admitting_limits(config, worst)
            yield repeats.observe(
                OVER_BROADCAST,
                "broadcastBytes",
                Band.WARNING,
                OverBroadcastEvidence(state),
                partial(_word_oversized, config, worst, admitting),
                claim=_transfer_claim(facts, repeats, driver_ms),
            )


def _large_broadcasts(facts: RunFacts, limits: BroadcastThresholds) -> Iterator[_Broadcast]:
    smallest_bytes = min(limits.over_broadcast_bytes, limits.broadcast_tiers[1])
    blamed: set[int] = set()
    for place in index_of(facts).places(BROADCAST_EXCHANGE):
        execution, _, node = place
        size_bytes = place.metric(DATA_BYTES)
        if size_bytes is None:
            if execution.id in blamed or not _TOO_LARGE.search(execution.error_message or ""):
                continue
            blamed.add(execution.id)
        elif size_bytes <= smallest_bytes:
            continue
        below = (below for child in node.children for below in descend(child, "Project"))
        yield _Broadcast(
            execution,
            (node,),
            stage_ids_of(execution, below) or execution.stage_ids,
            size_bytes,
            _limit_keys(facts.run.config_of(execution), place),
            sum(place.metric((name,)) or 0 for name in _DRIVER_TIMES),
        )


def _transfer_claim(facts: RunFacts, repeats: Repeats[_Broadcast], driver_ms: int) -> Claim:
    """The driver builds and sends a broadcast after its stage has ended, while the join waits."""
    if driver_ms:
        return Claim(
            EstimateMethod.MODELED,
            RawWaste(driver_ms, WasteUnit.MS),
            serial_ms=driver_ms,
            assumptions="Nothing else ran meanwhile. The shuffle that replaces it is not counted.",
        )
    savings = (
        StageSaving(stats, site.value / LINK_BYTES_PER_MS / len(site.stage_ids))
        for site in repeats.sites
        if site.value
        for stats in stages_of(facts, site.stage_ids)
    )
    return claim_of(savings, EstimateMethod.MODELED, "A broadcast moves at 125 MB/s.")


def _admitting_limits(config: Config, site: _Broadcast) -> tuple[LimitState, list[str]]:
    sizes = {key: config.size_bytes(key) for key in site.limit_keys}
    if all(size is not None and size < 0 for size in sizes.values()):
        return "disabled", []
    admitting = [key for key, size in sizes.items() if size is None or size >= (site.value or GIB)]
    return "limits" if admitting else "notLimiting", admitting


def _word_oversized(config: Config, site: _Broadcast, admitting: Sequence[str]) -> Advice:
    table = first_table_under(site.nodes[0])
    source = f" from {table}" if table else ""
    if site.value is None:
        measured = f"Query {site.execution.id} failed because a broadcast{source} was too large."
    else:
        measured = (
            f"A broadcast{source} holds {format_bytes(site.value)}, which the driver collects and "
            "every executor keeps."
        )
    if "IdentityBroadcastMode" in site.nodes[0].text:
        remedy = change_code("Its join has no equality key, so Spark cannot shuffle it: add one.")
    elif admitting:
        remedy = change_code("Remove any broadcast hint on that side.")
        for key in admitting:
            remedy += decrease(
                config, key, "so that Spark shuffles it", _limit_below(config, key, site)
            )
    elif config.text(_STATIC_LIMIT) == "-1":
        remedy = change_code("Automatic broadcasts are off, so a hint forced it: remove the hint.")
    else:
        remedy = change_code(
            "That is over the size limit, so a hint forced it or Spark underestimated it: remove "
            "the broadcast hint, or give the join a MERGE hint."
        )
    return Advice("Stop broadcasting the large side", measured, remedy, "a broadcast is too large")


def _limit_below(config: Config, key: str, site: _Broadcast) -> str | None:
    """Spark compares the limit with an estimate from compressed files, several times smaller."""
    if site.value is None or config.size_bytes(key) is None:
        return None
    return size_setting(min(100 * MIB, site.value / 10))


def _summarize(kind: FindingType, limits: BroadcastThresholds) -> str:
    small, medium, large = map(format_bytes, limits.broadcast_tiers)
    if kind is OVER_BROADCAST:
        return (
            f"A broadcast holds over {format_bytes(limits.over_broadcast_bytes)}, or over {medium} "
            f"and takes {format_percent(100 * limits.broadcast_run_share, 3)} of the run, or fails "
            "for its size."
        )
    first, second = map(format_bytes, limits.comparison_tiers)
    return (
        f"A shuffled join has a side under {small} or the broadcast limit ({medium} against "
        f"{first}, {large} against {second}). Under {format_bytes(limits.min_smaller_side_bytes)}, "
        f"the shuffle must take {format_percent(100 * limits.shuffle_task_time_share, 3)} of the "
        "task time."
    )


DETECTOR = Detector(
    type="broadcastSizing",
    emits=(OVER_BROADCAST, UNDER_BROADCAST),
    scope=Scope.SQL,
    order=132,
    fix_effort=FixEffort.CONFIG,
    band_policy=BandPolicy.DERIVED,
    version=3,
    thresholds_type=BroadcastThresholds,
    detect=_detect,
    summarize=_summarize,
    blind_spot=needs_plan_metric(
        "the size of every join's inputs", (BROADCAST_EXCHANGE, *SHUFFLED_JOINS), lacks_size
    ),
)
