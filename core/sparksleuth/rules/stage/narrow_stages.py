"""Stages whose few, long tasks leave most cores idle, and what more tasks would return."""

from collections.abc import Hashable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from sparksleuth.advice.caveats import CONCURRENT_WRITES
from sparksleuth.advice.remedy import Advice, Remedy, change_code
from sparksleuth.advice.sentences import Sentences, said
from sparksleuth.facts import RunFacts, derived
from sparksleuth.metrics.bands import WARNING_RUN_SHARE
from sparksleuth.metrics.ranges import Range
from sparksleuth.metrics.stage_statistics import StageStats
from sparksleuth.plans.loops import FEWEST_ROUNDS
from sparksleuth.rules.contract import MATERIAL_SHARE, Confidence, ConfidenceLevel, Thresholds
from sparksleuth.rules.remedies.input_splits import has_empty_splits, rows_with_input
from sparksleuth.rules.remedies.partitions import limited_rows
from sparksleuth.rules.remedies.too_few_tasks import (
    NarrowReason,
    TooFewTasks,
    exploded_rows,
    is_one_slice,
)
from sparksleuth.rules.stage.actions import action_of
from sparksleuth.rules.stage.task_slots import TaskSlots
from sparksleuth.savings.claims import Claim, EstimateMethod
from sparksleuth.savings.replay.changes import EvenOut, Repartition, overhead_share
from sparksleuth.text.units import MIB, counted, format_duration

DIVISIBLE = Confidence(
    ConfidenceLevel.MEDIUM,
    "The saving holds if the work divides: check that the rows have enough distinct keys or files.",
)
_SHORTEST_USEFUL_TASK_MS = 2000
_CHOSEN_IN_CODE = (NarrowReason.REPARTITION, NarrowReason.COALESCE)
_WAVES = 2
_EVEN_RATIO = 3
_DIVISIBLE_RECORDS_PER_TASK = 1000
_FEWEST_ROWS_TO_EXPLODE = 20
_DIVISIBLE_BYTES_PER_TASK = 16 * MIB


class NarrowThresholds(Thresholds, frozen=True):
    material_share: float = MATERIAL_SHARE
    """The share of the run that more tasks must save in the narrow stages of one call site."""
    narrow_core_share: float = 0.5
    narrow_min_task_ms: float = 3000


class Widening(Struct, frozen=True):
    stats: StageStats
    slots: int
    """Those that the stage could have had."""
    task_count: int
    """Enough to fill them, without making the tasks tiny."""
    held_slots: int | None
    """Where dynamic allocation kept far fewer than the run's peak."""
    has_empty_splits: bool = False
    """It has tasks enough, but most of them got no rows."""

    @property
    def claim(self) -> Claim:
        if not self.has_empty_splits:
            return splitting_claim(self.stats, self.task_count, self.slots)
        spread = EvenOut(self.stats, rows_with_input(self.stats), spreads=True)
        return Claim.of_changes(EstimateMethod.MODELED, [spread])


class NarrowStage(Struct, frozen=True):
    widening: Widening
    alike_count: int
    """The narrow stages of its call site, itself included."""
    alike_ms: int
    round_count: int
    """The actions that they belong to."""

    def describe(self) -> Sentences:
        stats = self.widening.stats
        held, slots = self.widening.held_slots, self.widening.slots
        tasks = counted(stats.task_count, "task")
        if self.widening.has_empty_splits:
            tasks = f"{len(rows_with_input(stats)):,} of {tasks} got all the rows, and"
        text = f"{tasks} ran for {format_duration(stats.active_ms)}"
        if held:
            text += (
                f", and dynamic allocation kept room for only {held:,} at once, where the run's "
                f"peak has room for {slots:,}."
            )
        else:
            text += f" where the cluster had room for {slots:,} at once."
        measured = said(text)
        if self.alike_count > 1:
            measured += (
                f"The same code makes {self.alike_count:,} such stages, which take "
                f"{format_duration(self.alike_ms)} in all."
            )
        return measured

    def advice(self, why: TooFewTasks, count: int, lead_in: str = "") -> Advice:
        """For `count` tasks."""
        advice = why.advice(said(lead_in, self.describe()), count)
        remedy, stats = advice.remedy, self.widening.stats
        if self.widening.held_slots:
            remedy += Remedy("With more tasks waiting, the executors return.")
        if self.round_count >= FEWEST_ROUNDS:
            remedy += change_code(
                f"Or run the {self.round_count:,} rounds concurrently from a thread pool, if they "
                f"are independent. {CONCURRENT_WRITES}",
                sets="concurrent rounds",
            )
        elif stats.task_count == 1 and stats.output_bytes and why.reason in _CHOSEN_IN_CODE:
            remedy += Remedy("If the output must be one file, run other work alongside it.")
        return replace(advice, remedy=remedy)


def splitting_claim(stats: StageStats, task_count: int, free_slots: int | None = None) -> Claim:
    """Each new task costs what the log shows the old ones to have cost beside their work."""
    fixed_share = Range.exactly(overhead_share(stats))
    split = Repartition(stats, max(task_count, stats.task_count), fixed_share, free_slots)
    return Claim.of_changes(EstimateMethod.MODELED, [split])


def widening_of(slots: TaskSlots, stats: StageStats) -> Widening | None:
    """`None` unless cores were free for more tasks than the stage had."""
    # A barrier stage's tasks are the workers of one algorithm, and no partitions to split.
    if stats.stage.is_barrier or not 0 < stats.task_count < slots.peak:
        return None
    free = round(slots.within_reach(stats) - slots.taken_by_others(stats))
    if free <= stats.task_count:
        return None
    most = max(2 * stats.task_count, stats.run_time_ms // _SHORTEST_USEFUL_TASK_MS)
    task_count = most if most < free else min(_WAVES, most // free) * free
    return Widening(stats, free, task_count, slots.held_down_to(stats))


def narrow_stages(facts: RunFacts, limits: NarrowThresholds) -> dict[int, NarrowStage]:
    """By stage id. Three rules ask, and share the answer unless they were tuned apart."""
    shared = NarrowThresholds(
        **{name: getattr(limits, name) for name in NarrowThresholds.__struct_fields__}
    )
    answers = _by_limits(facts)
    if shared not in answers:
        answers[shared] = _narrow_stages(facts, shared)
    return answers[shared]


@derived
def _by_limits(_facts: RunFacts) -> dict[NarrowThresholds, dict[int, NarrowStage]]:
    return {}


def _narrow_stages(facts: RunFacts, limits: NarrowThresholds) -> dict[int, NarrowStage]:
    """A loop's stages are judged together: each alone may be a small part."""
    if facts.run.duration_ms is None:
        return {}
    by_round_key: dict[Hashable, list[Widening]] = {}
    for widening in _widenings(facts, limits):
        by_round_key.setdefault(facts.shapes.round_key(widening.stats.stage), []).append(widening)
    found: dict[int, NarrowStage] = {}
    for alike in by_round_key.values():
        saved_ms = facts.pricer.most_ms(each.claim.stages[0] for each in alike) or 0
        if saved_ms >= limits.material_share * facts.run.duration_ms:
            alike_ms = sum(each.stats.duration_ms for each in alike)
            jobs = (facts.run.jobs_by_id.get(n) for e in alike for n in e.stats.stage.job_ids[:1])
            rounds = len({action_of(facts.run, job) for job in jobs if job} - {None})
            for each in alike:
                found[each.stats.id] = NarrowStage(each, len(alike), alike_ms, rounds)
    return found


def _widenings(facts: RunFacts, limits: NarrowThresholds) -> Iterator[Widening]:
    slots, figures = TaskSlots(facts), facts.figures
    has_few_long_tasks = figures.run_time_ms >= limits.narrow_min_task_ms * figures.task_count
    has_few_long_tasks &= figures.task_count <= limits.narrow_core_share * slots.peak
    has_long_task = figures.max_ms >= limits.narrow_min_task_ms
    is_possible = has_few_long_tasks | has_long_task
    if not is_possible.any():
        return
    for stats in facts.primary_where(is_possible & ~facts.are_short(WARNING_RUN_SHARE)):
        if (
            has_few_long_tasks[stats.row]
            and _has_work_to_divide(facts, stats)
            and (widening := widening_of(slots, stats))
            and stats.task_count <= limits.narrow_core_share * widening.slots
        ):
            yield widening
        elif has_long_task[stats.row] and not stats.failed_tasks and has_empty_splits(facts, stats):
            free = round(slots.within_reach(stats) - slots.taken_by_others(stats))
            if len(rows_with_input(stats)) <= limits.narrow_core_share * free:
                yield Widening(stats, free, _WAVES * free, None, has_empty_splits=True)


def _has_work_to_divide(facts: RunFacts, stats: StageStats) -> bool:
    """False if the stage has few rows, a straggler or failed tasks."""
    if stats.failed_tasks or stats.max_ms > _EVEN_RATIO * stats.p50_ms:
        return False
    totals = stats.stage.totals
    records = (totals.input_records or 0) + (totals.shuffle_read_records or 0)
    if records >= _FEWEST_ROWS_TO_EXPLODE * stats.task_count:
        records = max(records, exploded_rows(facts, stats))
    records = records or limited_rows(facts, stats) or 0
    return (
        is_one_slice(facts, stats)
        or records >= _DIVISIBLE_RECORDS_PER_TASK * stats.task_count
        or stats.read_bytes >= _DIVISIBLE_BYTES_PER_TASK * stats.task_count
    )
