"""What a fix does to a stage's tasks."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from sparksleuth.cancellation import checking_cancel
from sparksleuth.metrics.ranges import ALL, NOTHING, Outlook, Range
from sparksleuth.metrics.stage_statistics import StageStats, median_of
from sparksleuth.model.tasks import Floats, Measure, Rows
from sparksleuth.savings.replay.workload import StageWork

# Beyond this many times the median, a task's time is its own and not the cost of being a task.
_ORDINARY_FACTOR = 3
# No cluster runs more at once, and a damaged figure of bytes can ask for billions.
_MOST_SPLIT_TASKS = 1_000_000


class StageSaving(NamedTuple):
    """Of a stage that has the cluster to itself."""

    stats: StageStats
    ms: float
    removed_work_ms: float = 0.0
    longest_task_left_ms: float | None = None
    """Set when the longest task gets shorter, which otherwise bounds the stage."""
    rounds: int = 1
    """How many stages of a loop save this much, where it is one of a sample."""

    def plus(self, other: "StageSaving") -> "StageSaving":
        lefts_ms = (self.longest_task_left_ms, other.longest_task_left_ms)
        return StageSaving(
            self.stats,
            self.ms + other.ms,
            self.removed_work_ms + other.removed_work_ms,
            min((ms for ms in lefts_ms if ms is not None), default=None),
        )


class TaskChange(Struct, frozen=True, eq=False):
    stats: StageStats

    turn: ClassVar[int]
    """Changes to one stage apply in this order, each to what the earlier ones left."""
    may_need_more_slots: ClassVar[bool] = False

    @property
    def has_effect(self) -> bool:
        return True

    @property
    def is_certain(self) -> bool:
        return True

    def has_effect_in(self, outlook: Outlook) -> bool:
        """False only where the replay would give what it gives without the change."""
        return True

    def applied(self, work: StageWork, outlook: Outlook) -> StageWork:
        raise NotImplementedError

    def rough_saving(self) -> StageSaving:
        """Without a replay, which is slower and cannot follow every run."""
        raise NotImplementedError

    def cost(self) -> StageSaving:
        """What the fault cost the stage, which need not be what the fix returns."""
        return self.rough_saving()


class DropRetries(TaskChange, frozen=True, eq=False):
    turn = 0

    def applied(self, work: StageWork, outlook: Outlook) -> StageWork:
        return StageWork(work.busy_ms, np.zeros_like(work.lost_ms), work.rows)

    def rough_saving(self) -> StageSaving:
        """Retries of different tasks overlap; those of one task follow each other."""
        stats = self.stats
        rows, waste_ms = stats.retried_rows, stats.retry_waste_ms
        chain = int(stats.tasks.attempt[rows].max(initial=0)) + 1
        share = max(chain / max(1, len(rows)), 1 / max(1, stats.slots))
        return StageSaving(stats, waste_ms * min(1, share))


class Shorten(TaskChange, frozen=True, eq=False):
    """Takes task time out of a stage. Two such changes multiply, so they never remove it twice,
    unless they name different operators.
    """

    removed_ms: Range
    """Negative for work that the fix adds."""
    weights: Measure | None = None
    """By which the tasks share it, if not by their run time."""
    only_rows: Rows | None = None
    operators_ms: Mapping[Hashable, float] | None = None
    """The time of each operator that it shortens, by `key_of`. Not beside the two above."""

    turn = 1

    @property
    def has_effect(self) -> bool:
        return self.removed_ms != NOTHING

    @property
    def is_certain(self) -> bool:
        return self.removed_ms.is_exact

    def has_effect_in(self, outlook: Outlook) -> bool:
        return self.removed_ms[outlook] != 0

    def applied(self, work: StageWork, outlook: Outlook) -> StageWork:
        tasks, rows = self.stats.tasks, work.rows
        assert rows is not None
        logged_ms = np.maximum(tasks.duration_ms.values[rows], 1)
        run_ms = np.where(tasks.run_time_ms.known[rows], tasks.run_time_ms.values[rows], logged_ms)
        weights = np.maximum(run_ms if self.weights is None else self.weights.values[rows], 0)
        if self.only_rows is not None:
            weights = weights * np.isin(rows, self.only_rows)
        removed_ms = weights * (self.removed_ms[outlook] / max(1, weights.sum()))
        if self.removed_ms[outlook] < 0:
            return StageWork(work.busy_ms - removed_ms, work.lost_ms, rows)
        # Starting and ending a task takes as long as before.
        share_left = np.maximum(1 - np.minimum(removed_ms, run_ms) / logged_ms, 0)
        return StageWork(work.busy_ms * share_left, work.lost_ms * share_left, rows)

    def rough_saving(self) -> StageSaving:
        stats = self.stats
        removed_ms = min(self.removed_ms.likely, stats.run_time_ms)
        if self.only_rows is not None:
            own_ms = stats.durations_ms[np.isin(stats.rows, self.only_rows)]
            removed_ms, count = min(removed_ms, float(own_ms.sum())), max(1, len(own_ms))
            left_ms = max(stats.p50_ms, stats.max_ms - removed_ms / count)
            at_once = max(1, min(stats.slots, count))
            return StageSaving(stats, removed_ms / at_once, removed_ms, left_ms)
        share = removed_ms / max(1, stats.run_time_ms)
        return StageSaving(stats, share * stats.duration_ms, removed_ms, (1 - share) * stats.max_ms)


class EvenOut(TaskChange, frozen=True, eq=False):
    """Brings slow tasks down to the median of the others."""

    slow_rows: Rows
    spreads: bool
    """Their excess is data, which the stage's tasks then share. Otherwise it is gone."""
    share: Range = ALL
    """Of the excess, that the fix reaches."""

    turn = 2
    may_need_more_slots = True

    @property
    def has_effect(self) -> bool:
        return len(self.slow_rows) > 0

    @property
    def is_certain(self) -> bool:
        return self.share.is_exact

    def applied(self, work: StageWork, outlook: Outlook) -> StageWork:
        assert work.rows is not None
        is_slow = np.isin(work.rows, self.slow_rows)
        if is_slow.all():
            return work
        usual_ms = median_of(work.busy_ms[~is_slow])
        excess_ms = (work.busy_ms - usual_ms).clip(0) * is_slow * self.share[outlook]
        busy_ms = work.busy_ms - excess_ms + (excess_ms.mean() if self.spreads else 0)
        return StageWork(busy_ms, work.lost_ms, work.rows)

    def rough_saving(self) -> StageSaving:
        stats = self.stats
        is_slow = np.isin(stats.rows, self.slow_rows)
        if is_slow.all() or not is_slow.any():
            return StageSaving(stats, 0)
        durations_ms, finishes_ms = stats.durations_ms, stats.tasks.finish_ms[stats.rows]
        usual_ms = median_of(durations_ms[~is_slow])
        excess_ms = (durations_ms - usual_ms).clip(0) * is_slow * self.share.likely
        sooner_ms = float(finishes_ms.max() - (finishes_ms - excess_ms).max())
        longest_ms, total_ms = float((durations_ms - excess_ms).max()), float(excess_ms.sum())
        per_slot_ms = total_ms / max(1, min(stats.slots, stats.task_count))
        if self.spreads:
            return StageSaving(stats, max(0.0, sooner_ms - per_slot_ms), 0, longest_ms)
        return StageSaving(stats, max(sooner_ms, per_slot_ms), total_ms, longest_ms)

    def cost(self) -> StageSaving:
        """Of the slow tasks: the saving if all their excess were gone."""
        return replace(self, spreads=False, share=ALL).rough_saving()


class Repartition(TaskChange, frozen=True, eq=False):
    """The same work in another number of tasks."""

    task_count: int
    fixed_share: Range
    """Of an ordinary task's time, which it costs however little data it has."""
    free_slots: int | None = None
    """Where known. A split gains nothing from more tasks than can run at once."""

    turn = 3
    may_need_more_slots = True

    @property
    def has_effect(self) -> bool:
        return self.task_count != self.stats.task_count

    @property
    def is_certain(self) -> bool:
        return self.fixed_share.is_exact

    def applied(self, work: StageWork, outlook: Outlook) -> StageWork:
        before, after = len(work.busy_ms), self.task_count
        is_done = after <= before if self.splits else after >= before
        if is_done or not before:
            return work
        ordinary_ms = np.minimum(work.busy_ms, _ORDINARY_FACTOR * median_of(work.busy_ms))
        fixed_ms = ordinary_ms * self.fixed_share[outlook]
        data_ms: Floats = work.busy_ms + work.lost_ms - fixed_ms
        if self.splits:
            after = min(after, max(before, _MOST_SPLIT_TASKS))
            data_ms = np.full(after, data_ms.sum() / after)
        else:
            data_ms = np.add.reduceat(data_ms, np.arange(after) * before // after)
        return StageWork(data_ms + fixed_ms.mean(), np.zeros(after))

    def rough_saving(self) -> StageSaving:
        stats = self.stats
        if self.splits:
            at_once = min(self.task_count, self.free_slots or self.task_count)
            share_left = min(1, stats.task_count / at_once)
            saved_ms = min(stats.duration_ms, stats.max_ms) * (1 - share_left)
            return StageSaving(stats, saved_ms, longest_task_left_ms=stats.max_ms * share_left)
        spared_ms = (stats.task_count - self.task_count) * stats.p50_ms * self.fixed_share.likely
        share = min(1, spared_ms / max(1, stats.task_time_ms))
        return StageSaving(stats, share * stats.duration_ms, share * stats.run_time_ms)

    def cost(self) -> StageSaving:
        """Of the tasks that it spares: only what the log shows of it, where it shows any."""
        share = Range.exactly(self.fixed_share.low or self.fixed_share.likely)
        return replace(self, fixed_share=share).rough_saving()

    @property
    def splits(self) -> bool:
        return self.task_count > self.stats.task_count


class DropStage(TaskChange, frozen=True, eq=False):
    """The stage no longer runs, so neither do its opening and closing."""

    turn = 4

    def applied(self, work: StageWork, outlook: Outlook) -> StageWork:
        return StageWork(np.empty(0), np.empty(0))

    def rough_saving(self) -> StageSaving:
        return StageSaving(self.stats, self.stats.duration_ms, self.stats.run_time_ms, 0)


def rough_savings(changes: Iterable[TaskChange]) -> tuple[StageSaving, ...]:
    """One for each stage, largest first. A stage that gains work saves nothing."""
    by_row: dict[int, StageSaving] = {}
    for change in checking_cancel(changes):
        saving, earlier = change.rough_saving(), by_row.get(change.stats.row)
        by_row[change.stats.row] = earlier.plus(saving) if earlier else saving
    savings = (
        each if each.ms >= 0 else StageSaving(each.stats, 0, each.removed_work_ms)
        for each in by_row.values()
    )
    return tuple(sorted(savings, key=lambda saving: -saving.ms))


def drops_stage(changes: Iterable[TaskChange]) -> bool:
    return any(isinstance(change, DropStage) for change in changes)


def changed(work: StageWork, changes: Sequence[TaskChange], outlook: Outlook) -> StageWork:
    """`changes` are all of this one stage."""

    def order(change: TaskChange) -> tuple[int, bool]:
        # Work that a fix adds comes on top of what is left.
        return change.turn, isinstance(change, Shorten) and change.removed_ms[outlook] < 0

    for change in sorted(_merged_by_operator(changes, outlook), key=order):
        work = change.applied(work, outlook)
    return work


def _merged_by_operator(changes: Sequence[TaskChange], outlook: Outlook) -> Sequence[TaskChange]:
    """Savings in different operators add up. In the same one, each takes from what is left."""
    named = [
        (change, change.operators_ms)
        for change in changes
        if isinstance(change, Shorten) and change.operators_ms and change.removed_ms[outlook] > 0
    ]
    if len(named) < 2:
        return changes
    removed_ms, shares_left = 0.0, dict[Hashable, float]()
    for change, operators_ms in named:
        whole_ms = sum(operators_ms.values())
        left_ms = sum(ms * shares_left.get(key, 1) for key, ms in operators_ms.items())
        removed_ms += change.removed_ms[outlook] * left_ms / whole_ms
        share_left = max(0.0, 1 - change.removed_ms[outlook] / whole_ms)
        shares_left |= {key: shares_left.get(key, 1) * share_left for key in operators_ms}
    merged = {change for change, _ in named}
    others = (change for change in changes if change not in merged)
    return [Shorten(changes[0].stats, Range.exactly(removed_ms)), *others]


def overhead_share(stats: StageStats) -> float:
    """Of the stage's task time, what the log shows to lie outside the tasks' work."""
    if not (stats.run_time_ms and stats.task_time_ms):
        return 0.0
    return max(0.0, 1 - stats.run_time_ms / stats.task_time_ms)
