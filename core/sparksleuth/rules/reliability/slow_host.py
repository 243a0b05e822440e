"""One host or executor runs its tasks more slowly than the others, or carries more of the load."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from sparksleuth.facts import RunFacts
from sparksleuth.metrics.bands import WARNING_RUN_SHARE, Band
from sparksleuth.metrics.ranges import Range
from sparksleuth.metrics.stage_statistics import StageStats, median_of
from sparksleuth.model.application import DRIVER
from sparksleuth.model.tasks import Floats, Labels
from sparksleuth.rules import cards
from sparksleuth.rules.blind_spots import needs_long_stages, needs_task_times
from sparksleuth.rules.contract import (
    BandPolicy,
    Confidence,
    Context,
    Detector,
    Evidence,
    Family,
    FindingType,
    FixEffort,
    Identity,
    Observation,
    Scope,
    Subject,
)
from sparksleuth.rules.reliability.materiality import WasteThresholds
from sparksleuth.rules.reliability.placement import (
    Dimension,
    Placement,
    Suspect,
    capacity_share,
    suspect_at,
)
from sparksleuth.rules.reliability.slow_host_wording import (
    busy_host_advice,
    executor_advice,
    slow_host_advice,
    slow_source_advice,
)
from sparksleuth.rules.reliability.slow_source import SlowSource, slow_source
from sparksleuth.rules.stage.shuffle import SHUFFLE
from sparksleuth.rules.stage.stage_slowness import STAGE_SLOWNESS
from sparksleuth.savings.claims import NO_CLAIM, Claim, EstimateMethod
from sparksleuth.savings.replay.changes import EvenOut, Shorten
from sparksleuth.text.units import (
    MIB,
    format_bytes,
    format_duration,
    format_number,
    format_percent,
    format_ratio,
    round_to,
    round_whole,
)

# A host is busy by right when its share of the work is within this factor of its share of cores.
_FAIR_SHARE_SLACK = 1.2


class SlowHostThresholds(WasteThresholds, frozen=True):
    min_hosts: float = 3
    min_tasks: float = 15
    ratio_warn: float = 2
    min_share: float = 0.2
    share_warn: float = 0.75
    task_share_warn: float = 0.5
    ratio_tiers: tuple[float, float, float, float] = (1.33, 1.78, 3.16, 10)
    """An executor's ratio to the median, from which it is reported, its slowness has medium and
    then high confidence, and it is a warning even without a saving."""
    floor_ms: float = 1000
    floor_bytes: float = 64 * MIB
    stage_floor_pct: float = WARNING_RUN_SHARE
    outlier_alpha: float = 0.005
    material_min_tasks: float = 5
    """On the host. Fewer slow tasks are stragglers, and say little of where they ran."""


class SlowHostEvidence(Evidence, frozen=True):
    variant: Literal["durationShare", "multiDim", "shuffleSource"] | None = None
    host: str | None = None
    host_task_share: float | None = None
    host_mean_ms: int | None = None
    dimension: Dimension | None = None
    executor_id: str | None = None
    exec_max_value: int | None = None
    median_value: int | None = None
    executor_count: int | None = None
    task_count: int | None = None

    def identity(self) -> Identity:
        return Identity(variant=self.variant, detail=self.dimension)

    def subject(self) -> Subject:
        return Subject(host=self.host, executor_id=self.executor_id)


def _card() -> cards.Card:
    dimensions = {
        Dimension.TASK_TIME: "a task",
        Dimension.INPUT_BYTES: "input a task",
        Dimension.SHUFFLE_BYTES: "shuffled a task",
        Dimension.STORAGE_MEMORY: "cached",
    }

    def suspect(row: cards.Row) -> cards.Lines:
        found = row.evidence(SlowHostEvidence)
        if found.host is None:
            return cards.Lines(f"Executor {found.executor_id}", f"of {found.executor_count}")
        share = found.host_task_share
        return cards.Lines(found.host, f"{format_percent(share and 100 * share)} of the tasks")

    def amount(row: cards.Row) -> cards.Lines:
        found = row.evidence(SlowHostEvidence)
        if found.variant == "shuffleSource":
            return cards.Lines(format_duration(row.value), "wait elsewhere")
        if found.dimension is None:
            return cards.Lines(format_duration(found.host_mean_ms), "a task")
        write = format_duration if found.dimension is Dimension.TASK_TIME else format_bytes
        return cards.Lines(write(found.exec_max_value), dimensions[found.dimension])

    def standing_out(row: cards.Row) -> cards.Lines:
        variant = row.evidence(SlowHostEvidence).variant
        if variant == "shuffleSource":
            return cards.Lines("Slow", "to serve")
        if variant == "durationShare":
            return cards.Lines(format_percent(row.value and 100 * row.value), "of task time")
        return cards.Lines(format_ratio(row.value), "the median")

    columns = (
        cards.words("Host or executor", suspect, 14),
        cards.optional(cards.Column("Amount", amount, 11)),
        cards.Column("Stands out", standing_out, 9),
    )
    return cards.Card(cards.table(*cards.STAGE, *columns, cards.SAVING))


SLOW_HOST = FindingType(
    type="slowHost",
    name="Slow Host",
    tag="HOST",
    family=Family.RELIABILITY,
    description="One host or executor ran its tasks much more slowly than the others.",
    action_label="Check the host or executor that stands out",
    generic_advice=(
        "One machine is slower or busier than the rest. See whether its tasks were given more "
        "data; if not, check its disks and load."
    ),
    evidence_type=SlowHostEvidence,
    discriminators=("host", "executorId", "variant", "dimension"),
    id_slots={"host": 0, "executorId": 1, "variant": 3, "dimension": 4},
    doc_anchor="#bottleneck-slow-host",
    card=_card,
    source_file=__file__,
)


def _detect(context: Context, limits: SlowHostThresholds) -> Iterator[Observation]:
    facts = context.facts
    if max(len(facts.run.tasks.host.names), len(facts.run.tasks.executor.names)) < 2:
        return
    # Cached blocks outlive a stage, so the stages that follow would all say the same.
    full_executors: set[str] = set()
    for stats in facts.judged_where(~facts.are_short(limits.stage_floor_pct)):
        is_large = stats.task_count >= max(1, limits.min_tasks)
        if not (is_large or limits.is_material(facts, stats.task_time_ms)):
            continue
        hosts = Placement(stats, stats.tasks.host)
        if (source := slow_source(stats, hosts)) and limits.is_material(facts, stats.fetch_wait_ms):
            yield _observe_source(facts, stats, source)
            continue  # Every other host seems slow beside it.
        slow_hosts = list(_slow_hosts(facts, stats, hosts, limits))
        yield from slow_hosts
        if not is_large:
            continue
        yield from _busy_host(facts, stats, hosts, limits)
        for dimension, suspect, count in _odd_executors(facts, stats, limits):
            if dimension is Dimension.TASK_TIME and _ran_on_any(stats, suspect.name, slow_hosts):
                continue
            if dimension is Dimension.STORAGE_MEMORY:
                if suspect.name in full_executors:
                    continue
                full_executors.add(suspect.name)
            yield _observe_executor(stats, dimension, suspect, count, limits)


def _observe_source(facts: RunFacts, stats: StageStats, source: SlowSource) -> Observation:
    share = round_to(source.task_count / stats.task_count, 2)
    return Observation(
        kind=SLOW_HOST,
        replaces=frozenset({STAGE_SLOWNESS.type, SHUFFLE.type}),
        cause=(SLOW_HOST.type, source.host),
        stats=stats,
        metric="fetchWaitMs",
        value=round_whole(source.others_wait_ms),
        band=Band.WARNING,
        evidence=SlowHostEvidence("shuffleSource", source.host, share),
        claim=source.claim(stats),
        build_advice=partial(slow_source_advice, facts, source),
    )


def _ran_on_any(stats: StageStats, executor: str, slow_hosts: list[Observation]) -> bool:
    tasks = stats.tasks
    is_own = tasks.executor.codes[stats.rows] == tasks.executor.names.index(executor)
    host = tasks.host.at(int(stats.rows[is_own][0]))
    return any(seen.evidence.subject().host == host for seen in slow_hosts)


def _slow_hosts(
    facts: RunFacts, stats: StageStats, hosts: Placement, limits: SlowHostThresholds
) -> Iterator[Observation]:
    if len(hosts) < 2:
        return
    durations = stats.tasks.duration_ms.values[hosts.rows]
    means = hosts.means(durations)
    # With two hosts the slow one raises the median, so compare it with the faster host.
    typical_ms = median_of(means) if len(hosts) > 2 else float(means.min())
    if typical_ms <= 0:
        return
    for place in np.flatnonzero(means >= limits.ratio_warn * typical_ms).tolist():
        host = suspect_at(stats, hosts, place, float(means[place]), typical_ms)
        is_own = hosts.place_of_task == place
        # A slow host is handed fewer tasks, so its share of them can hide what it costs.
        is_costly = bool(
            host.task_count >= limits.material_min_tasks
            and not (host.read_more or is_own.all())
            and limits.is_material(facts, host.excess, host.excess / max(1, stats.slots))
            and np.quantile(durations[is_own], 0.25)
            >= limits.ratio_warn * median_of(durations[~is_own])
        )
        if is_costly or (
            len(hosts) >= limits.min_hosts
            and stats.task_count >= limits.min_tasks
            and host.task_count >= limits.min_share * stats.task_count
            and host.value >= limits.floor_ms
        ):
            yield Observation(
                kind=SLOW_HOST,
                replaces=frozenset({STAGE_SLOWNESS.type}),
                stats=stats,
                metric="hostMeanRatio",
                value=round_to(host.ratio, 1),
                band=Band.WARNING,
                evidence=_host_evidence(stats, host, None),
                claim=_claim(stats, host, stats.tasks.host),
                build_advice=partial(slow_host_advice, facts, stats, host),
            )


def _busy_host(
    facts: RunFacts, stats: StageStats, hosts: Placement, limits: SlowHostThresholds
) -> Iterator[Observation]:
    if len(hosts) < max(2, limits.min_hosts) or not stats.task_time_ms:
        return
    means = hosts.means(stats.tasks.duration_ms.values[hosts.rows])
    place = int((means * hosts.task_counts).argmax())
    task_count = int(hosts.task_counts[place])
    share = float(means[place]) * task_count / stats.task_time_ms
    if share < limits.share_warn or task_count < limits.task_share_warn * stats.task_count:
        return
    host = Suspect(hosts.names[place], task_count, float(means[place]), median_of(means))
    if share <= _FAIR_SHARE_SLACK * (capacity_share(facts.run, stats, host.name) or 0):
        return
    yield Observation(
        kind=SLOW_HOST,
        replaces=frozenset({STAGE_SLOWNESS.type}),
        stats=stats,
        metric="hostDurationShare",
        value=round_to(share, 2),
        band=Band.WARNING,
        evidence=_host_evidence(stats, host, "durationShare"),
        claim=_claim(stats, host, stats.tasks.host),
        build_advice=partial(busy_host_advice, facts, stats, host, share, len(hosts)),
    )


def _host_evidence(
    stats: StageStats, host: Suspect, variant: Literal["durationShare"] | None
) -> SlowHostEvidence:
    return SlowHostEvidence(
        variant=variant,
        host=host.name,
        host_task_share=round_to(host.task_count / stats.task_count, 2),
        host_mean_ms=round_whole(host.value),
    )


def _odd_executors(
    facts: RunFacts, stats: StageStats, limits: SlowHostThresholds
) -> Iterator[tuple[Dimension, Suspect, int]]:
    """Each comes with the number of executors that were compared."""
    tasks, min_executors = stats.tasks, max(2, limits.min_hosts)
    executors = Placement(stats, tasks.executor)
    rows = executors.rows
    durations = tasks.duration_ms.values[rows]
    shuffled = tasks.shuffle_read_bytes.values[rows] + tasks.shuffle_write_bytes.values[rows]
    samples = {
        Dimension.TASK_TIME: durations,
        Dimension.INPUT_BYTES: tasks.input_bytes.values[rows],
        Dimension.SHUFFLE_BYTES: shuffled,
    }
    for dimension, values in samples.items() if len(executors) >= min_executors else ():
        means = executors.means(values)
        if _top(means, means, limits) is None:
            continue
        top = _top(means * executors.outliers(values, limits.outlier_alpha), means, limits)
        if top is None:
            continue
        place, typical = top
        suspect = suspect_at(stats, executors, place, float(means[place]), typical)
        if dimension is Dimension.TASK_TIME:
            reaches_floor = suspect.value >= limits.floor_ms
        else:
            reaches_floor = suspect.value * suspect.task_count >= limits.floor_bytes
        means_ms = executors.means(durations)
        excess_ms = float(suspect.task_count * (means_ms[place] - median_of(means_ms)))
        if reaches_floor or limits.is_material(facts, excess_ms):
            yield dimension, suspect, len(executors)

    stored = {k: v for k, v in (stats.stage.storage_peak_bytes or {}).items() if k != DRIVER}
    sizes = np.array([*stored.values()], np.float64)
    if len(stored) >= min_executors and (top := _top(sizes, sizes, limits)):
        place, typical = top
        if sizes[place] >= limits.floor_bytes:
            suspect = Suspect([*stored][place], 0, float(sizes[place]), typical)
            yield Dimension.STORAGE_MEMORY, suspect, len(stored)


def _top(candidates: Floats, every: Floats, limits: SlowHostThresholds) -> tuple[int, float] | None:
    """The largest candidate's place and the median of all, if the two are far enough apart."""
    place, typical = int(candidates.argmax()), median_of(every)
    stands_out = typical > 0 and candidates[place] >= max(1, limits.ratio_tiers[0]) * typical
    return (place, typical) if stands_out else None


def _observe_executor(
    stats: StageStats,
    dimension: Dimension,
    executor: Suspect,
    executor_count: int,
    limits: SlowHostThresholds,
) -> Observation:
    is_time = dimension is Dimension.TASK_TIME
    _, medium_ratio, high_ratio, warning_ratio = limits.ratio_tiers
    confidence = Confidence.graded(
        "The slowest of many executors can be so by chance: see whether it lags in other stages.",
        low=executor.ratio < medium_ratio,
        high=executor.ratio >= high_ratio,
    )
    return Observation(
        kind=SLOW_HOST,
        replaces=frozenset({STAGE_SLOWNESS.type}),
        stats=stats,
        metric="execMaxMedianRatio",
        value=round_to(executor.ratio, 1),
        band=Band.WARNING if executor.ratio >= warning_ratio else Band.INFO,
        evidence=SlowHostEvidence(
            variant="multiDim",
            dimension=dimension,
            executor_id=executor.name,
            exec_max_value=round_whole(executor.value),
            median_value=round_whole(executor.typical),
            executor_count=executor_count,
            task_count=executor.task_count if is_time else None,
        ),
        claim=_claim(stats, executor, stats.tasks.executor) if is_time else NO_CLAIM,
        confidence=confidence if is_time else None,
        build_advice=partial(executor_advice, dimension, executor, executor_count),
    )


def _claim(stats: StageStats, suspect: Suspect, labels: Labels) -> Claim:
    rows = stats.rows[labels.codes[stats.rows] == labels.names.index(suspect.name)]
    if suspect.read_more:
        return Claim.of_changes(EstimateMethod.MEASURED, [EvenOut(stats, rows, spreads=True)])
    excess_ms = Range.exactly(max(0.0, suspect.excess))
    return Claim.of_changes(EstimateMethod.MEASURED, [Shorten(stats, excess_ms, only_rows=rows)])


def _summarize(_kind: FindingType, limits: SlowHostThresholds) -> str:
    return (
        f"Among {format_number(limits.min_hosts)} or more, a host's tasks take "
        f"{format_number(limits.ratio_warn)}× the typical host's, a host runs "
        f"{format_percent(100 * limits.share_warn, 3)} of a stage, or an executor's time or data "
        f"is {format_number(limits.ratio_tiers[0])}× the median; or a steadily slow host costs "
        f"{limits.material_summary}."
    )


def _blind_spot(facts: RunFacts) -> str | None:
    has_peers = len(facts.run.tasks.executor.names) > 1
    return needs_task_times(facts) or (needs_long_stages(facts) if has_peers else None)


DETECTOR = Detector(
    type=SLOW_HOST.type,
    emits=(SLOW_HOST,),
    scope=Scope.STAGE,
    fix_effort=FixEffort.CONFIG,
    band_policy=BandPolicy.DERIVED,
    version=4,
    thresholds_type=SlowHostThresholds,
    detect=_detect,
    judges_a_sample=True,
    summarize=_summarize,
    blind_spot=_blind_spot,
    judges_some_tasks=True,
)
