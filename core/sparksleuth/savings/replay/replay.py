"""A run that can be played again with other tasks or on other cores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparksleuth.cancellation import check_cancelled, checking_cancel
from sparksleuth.metrics.ranges import Outlook
from sparksleuth.metrics.stage_statistics import median_of
from sparksleuth.model.run import Run
from sparksleuth.model.tasks import Floats, Ints
from sparksleuth.savings.replay.capacity import capacity_of
from sparksleuth.savings.replay.changes import TaskChange, changed, drops_stage
from sparksleuth.savings.replay.episodes import NO_EPISODE, Episodes
from sparksleuth.savings.replay.idle_timeout import (
    NO_EXECUTORS,
    Executors,
    IdleTimeout,
    idle_timeout_of,
)
from sparksleuth.savings.replay.passed_over import without_passed_over
from sparksleuth.savings.replay.scheduler import (
    Cluster,
    Schedule,
    Scheduler,
    StageTasks,
    makespan_ms,
    makespans_ms,
)
from sparksleuth.savings.replay.warm_up import WarmUp, warm_ups
from sparksleuth.savings.replay.workload import Workload

_ASSUMED_EXECUTOR_START_MS = 15_000
_REMEMBERED_SIZES = 32
# A loop can keep a fix's executors alive for good, and each episode followed costs two replays.
_MOST_EPISODES_FOLLOWED = 20
# Setting up a stage takes as long as scheduling this many tasks.
_TASKS_PER_STAGE = 100
_TASKS_PER_DROPPED_STAGE = 20
# Where playing stages side by side is quicker than playing each.
_FEWEST_PLAYED_TOGETHER = 60
_MOST_SLOTS_PLAYED_TOGETHER = 512

_ByStage = Mapping[int, Sequence[TaskChange]]
_EpisodeGain = tuple[int, float, float]
"""Its number, and the run time and slot time that it saves."""


class Gain(NamedTuple):
    """Against the replay with no change, so that the model's bias cancels. Negative for a loss."""

    run_ms: float
    core_ms: float


class _Sized(NamedTuple):
    """The unchanged tasks on a cluster of some size. The last two are by episode."""

    slots: int
    levels: Ints
    lengths_ms: Floats
    held_slot_ms: Floats


class Replay:
    def __init__(self, run: Run, peak_cores: int | None) -> None:
        held = capacity_of(run, peak_cores)
        self.workload = Workload(run, held)
        self.capacity = without_passed_over(run, self.workload, held)
        self.episodes = Episodes(run, self.workload, self.capacity)
        self.active_ms = int((self.episodes.ends_ms - self.episodes.starts_ms).sum())
        """In which a stage ran. The rest is the driver's, and stays as it was."""
        span_ms = int(np.ptp([*self.episodes.starts_ms[:1], *self.episodes.ends_ms[-1:]] or [0]))
        has_clock = not run.reading.clock_step_back_ms
        self.observed_ms = run.duration_ms or span_ms or None if has_clock else None
        self._tasks = run.tasks
        self._end_ms = run.end_ms or 0
        self._sizes: dict[int, _Sized] = {}
        self._timeout = idle_timeout_of(run, held)
        next_starts_ms = np.r_[self.episodes.starts_ms[1:], self._end_ms]
        self._pauses_ms = (next_starts_ms - self.episodes.ends_ms).clip(0)
        """After each episode."""

    @cached_property
    def replayed_active_ms(self) -> float:
        return float(self._unchanged.lengths_ms.sum())

    @property
    def model_error_pct(self) -> float | None:
        """`None` where no task ended."""
        if not (self.observed_ms and self.episodes.task_counts.any()):
            return None
        return 100 * abs(self.replayed_active_ms - self.active_ms) / self.observed_ms

    def gain(
        self,
        changes: Iterable[TaskChange],
        cores: int | None = None,
        outlook: Outlook = Outlook.LIKELY,
    ) -> Gain:
        """Of the changes alone, on a cluster whose peak is `cores`."""
        sized, by_episode = self._on(cores), self._by_episode(changes)
        if self._timeout:
            gains = self._gains_with_timeout(sized, by_episode, outlook, self._timeout)
        else:
            gains = self._gains(sized, by_episode, outlook)
        run_ms = slot_ms = 0.0
        for number, sooner_ms, spared_slot_ms in gains:
            share = self._real_share(number)
            run_ms, slot_ms = run_ms + share * sooner_ms, slot_ms + share * spared_slot_ms
        return Gain(run_ms, slot_ms * self.capacity.cores_per_slot)

    def _gains(
        self, sized: _Sized, changes: Mapping[int, _ByStage], outlook: Outlook
    ) -> Iterator[_EpisodeGain]:
        for number, by_stage in changes.items():
            if not any(c.has_effect_in(outlook) for own in by_stage.values() for c in own):
                continue
            after = self._play(number, sized.slots, sized.levels, by_stage, outlook)
            sooner_ms = sized.lengths_ms.item(number) - after.length_ms
            yield number, sooner_ms, sized.held_slot_ms.item(number) - after.held_slot_ms

    def _gains_with_timeout(
        self, sized: _Sized, changes: Mapping[int, _ByStage], outlook: Outlook, timeout: IdleTimeout
    ) -> Iterator[_EpisodeGain]:
        """Executors that a fix keeps or brings stay through the pause, and serve what follows."""
        slots, levels, episodes = sized.slots, sized.levels, self.episodes
        pending, kept, followed = sorted(changes, reverse=True), NO_EXECUTORS, 0
        while pending:
            number = pending.pop()
            own = changes.get(number, {})
            is_brief = episodes.is_plain[number] and sized.lengths_ms[number] <= timeout.ms
            keeps_executors = is_brief and not (kept.slots or self._may_grow(slots, own))
            if keeps_executors or self._is_dropped(number, own):
                yield from self._gains(sized, {number: own}, outlook)
                kept = NO_EXECUTORS
                continue
            followed = 0 if own else followed + 1
            before = self._schedule(number, slots, levels, {}, outlook)
            after = self._schedule(number, slots, levels, own, outlook, kept)
            pause_ms = self._pauses_ms.item(number)
            held_before, held_after = (
                each.held_slot_ms
                + timeout.held_slot_ms(each.executors, each.length_ms, each.length_ms + pause_ms)
                for each in (before, after)
            )
            yield number, before.length_ms - after.length_ms, held_before - held_after
            anyway = timeout.left_at(before.executors, before.length_ms + pause_ms)
            kept = timeout.left_at(after.executors, after.length_ms + pause_ms)
            number += 1
            if number == len(episodes):
                return
            logged_slots = levels.item(episodes.steps.item(number))
            if kept.slots <= max(anyway.slots, logged_slots) or followed == _MOST_EPISODES_FOLLOWED:
                kept = NO_EXECUTORS
            elif number not in changes:
                pending.append(number)

    def _real_share(self, number: int) -> float:
        """Jobs can share the cores better than the replay has them do. No fix returns that time."""
        episodes = self.episodes
        if episodes.stage_counts.item(number) == 1:
            return 1
        real_ms: int = episodes.ends_ms.item(number) - episodes.starts_ms.item(number)
        replayed_ms: float = self._unchanged.lengths_ms.item(number)
        return real_ms / replayed_ms if replayed_ms > real_ms else 1

    def resizing_gain(self, cores: int) -> Gain:
        """Of the same tasks on a cluster whose peak is `cores`."""
        sized = self._on(cores)
        slot_ms = self._held_slot_ms(self._unchanged) - self._held_slot_ms(sized)
        run_ms = self.replayed_active_ms - float(sized.lengths_ms.sum())
        return Gain(run_ms, slot_ms * self.capacity.cores_per_slot)

    def least_active_ms(self, slots: int) -> float:
        """No episode is shorter than its work spread over all the slots, or its longest task."""
        work_ms, longest_ms = self._work_by_episode
        return float(np.maximum(work_ms / slots, longest_ms).sum())

    @cached_property
    def _work_by_episode(self) -> tuple[Floats, Floats]:
        timed = self.episodes.of_stage != NO_EPISODE
        numbers = self.episodes.of_stage[timed]
        work_ms, longest_ms = np.zeros((2, len(self.episodes)))
        warm_work_ms = self.workload.work_ms.copy()
        for row, warm_up in self._warm_ups.items():
            warm_work_ms[row] -= warm_up.slots * warm_up.ms
        np.add.at(work_ms, numbers, warm_work_ms[timed])
        np.maximum.at(longest_ms, numbers, self.workload.longest_ms[timed])
        return work_ms, longest_ms

    @cached_property
    def _warm_ups(self) -> dict[int, WarmUp]:
        return warm_ups(self._tasks, self.workload, self.capacity)

    def mean_cores(self, cores: int | None) -> float:
        """Held over the run, on a cluster whose peak is `cores`."""
        sized = self._on(cores)
        run_ms = (self.observed_ms or 0) - self.active_ms + float(sized.lengths_ms.sum())
        return self._held_slot_ms(sized) * self.capacity.cores_per_slot / max(1.0, run_ms)

    def effort(self, changes: Iterable[TaskChange]) -> int:
        """What it takes to replay these changes, as a number of tasks."""
        episodes, effort = self.episodes, 0
        for number, by_stage in self._by_episode(changes).items():
            if self._is_dropped(number, by_stage):
                effort += _TASKS_PER_DROPPED_STAGE * len(by_stage)
            else:
                stage_count = episodes.stage_counts.item(number) + 4 * len(by_stage)
                effort += episodes.task_counts.item(number) + _TASKS_PER_STAGE * stage_count
        return effort

    def episodes_of(self, changes: Iterable[TaskChange]) -> set[int]:
        return set(self._by_episode(changes))

    def check_changes(self, changes: Iterable[TaskChange]) -> None:
        """Raises if one cannot be applied to its stage's tasks."""
        for by_stage in self._by_episode(changes).values():
            for row, own in by_stage.items():
                if not drops_stage(own):
                    changed(self.workload.of_stage(row), own, Outlook.LIKELY)

    def _is_dropped(self, number: int, changes: _ByStage) -> bool:
        """None of the episode's stages is left."""
        touches_all: bool = len(changes) == self.episodes.stage_counts.item(number)
        return touches_all and all(map(drops_stage, changes.values()))

    def _by_episode(self, changes: Iterable[TaskChange]) -> dict[int, dict[int, list[TaskChange]]]:
        by_episode: dict[int, dict[int, list[TaskChange]]] = {}
        for change in changes:
            row = change.stats.row
            if (number := self.episodes.of_stage.item(row)) != NO_EPISODE:
                by_episode.setdefault(number, {}).setdefault(row, []).append(change)
        return by_episode

    @cached_property
    def _unchanged(self) -> _Sized:
        return self._play_all(self.capacity.peak)

    def _on(self, cores: int | None) -> _Sized:
        slots = self.capacity.peak if cores is None else self.capacity.slots_of(cores)
        if slots == self.capacity.peak:
            return self._unchanged
        sized = self._sizes.get(slots) or self._play_all(slots)
        # Replaced and not changed, since the window asks from another thread.
        self._sizes = dict([*self._sizes.items(), (slots, sized)][-_REMEMBERED_SIZES:])
        return sized

    def _play_all(self, slots: int) -> _Sized:
        episodes, workload, levels = self.episodes, self.workload, self.capacity.resized(slots)
        rows, steady_slots = episodes.first_rows, levels[episodes.steps]
        opening_ms = workload.opening_ms * (episodes.task_counts > 0)
        lengths_ms = opening_ms + workload.longest_ms[rows] + workload.closing_ms[rows]
        if self.capacity.is_dynamic and slots > self.capacity.peak:
            logged_slots = self.capacity.levels[episodes.steps]
            steady_slots = np.minimum(steady_slots, np.maximum(logged_slots, episodes.task_counts))
        held_slot_ms = lengths_ms * steady_slots
        is_one_wave = episodes.is_plain & (episodes.task_counts <= steady_slots)
        if slots != self.capacity.peak:
            is_one_wave[episodes.of_stage[list(self._warm_ups)]] = False
        timeout = self._timeout if slots > self.capacity.peak else None
        if timeout:
            is_one_wave &= lengths_ms <= timeout.ms
        is_simple = episodes.is_plain & ~is_one_wave & (not self._may_grow(slots, {}))
        if slots != self.capacity.peak:
            is_simple[episodes.of_stage[list(self._warm_ups)]] = False
        is_played = is_one_wave.copy()
        for numbers in _alike(np.flatnonzero(is_simple), episodes.task_counts, steady_slots):
            level, own = steady_slots.item(numbers[0]), rows[numbers]
            tasks_ms = makespans_ms(workload.durations_table_ms(own), level)
            lengths_ms[numbers] = workload.closing_ms[own] + (workload.opening_ms + tasks_ms)
            held_slot_ms[numbers], is_played[numbers] = lengths_ms[numbers] * level, True
        for number in np.flatnonzero(~is_played).tolist():
            schedule = self._play(number, slots, levels, {}, Outlook.LIKELY)
            lengths_ms[number], held_slot_ms[number], executors = schedule
            if timeout:  # Those that went during a long tail are not held after it.
                steady_slots[number] = timeout.left_at(executors, schedule.length_ms).slots
        if timeout:  # The executors beyond the log's stay until they time out.
            logged_slots = self.capacity.levels[self.capacity.steps_at(episodes.ends_ms - 1)]
            added_slots = (steady_slots - logged_slots).clip(0)
            held_slot_ms += added_slots * self._pauses_ms.clip(0, timeout.ms)
        return _Sized(slots, levels, lengths_ms, held_slot_ms)

    def _play(
        self, number: int, slots: int, levels: Ints, changes: _ByStage, outlook: Outlook
    ) -> Schedule:
        """As `_schedule`, but much quicker for one stage on a steady cluster."""
        check_cancelled()
        if self._is_dropped(number, changes):
            return Schedule(0.0, 0.0)
        episodes, workload = self.episodes, self.workload
        if not episodes.is_plain[number] or self._may_grow(slots, changes):
            return self._schedule(number, slots, levels, changes, outlook)
        row, level = episodes.first_rows.item(number), levels.item(episodes.steps.item(number))
        length_ms = workload.closing_ms.item(row)
        if tasks_ms := self._tasks_of(row, slots, levels, changes, outlook).durations_ms:
            length_ms += workload.opening_ms + makespan_ms(tasks_ms, level)
        return Schedule(length_ms, length_ms * level)

    def _schedule(
        self,
        number: int,
        slots: int,
        levels: Ints,
        changes: _ByStage,
        outlook: Outlook,
        kept: Executors = NO_EXECUTORS,
    ) -> Schedule:
        capacity, growth = self.capacity, {}
        rows, stages = self.episodes.planned(number)
        tasks = [self._tasks_of(r, slots, levels, changes, outlook) for r in checking_cancel(rows)]
        if self._may_grow(slots, changes):
            # Dynamic allocation asks for no more executors than there are tasks.
            backlog = sum(len(each.durations_ms) for each in tasks)
            levels = np.minimum(levels, capacity.levels.clip(backlog))
            most = (capacity.configured_most or slots) if slots == capacity.peak else slots
            for place, row in enumerate(rows):
                if any(change.may_need_more_slots for change in changes.get(row, ())):
                    wanted = min(most, len(tasks[place].durations_ms))
                    if wanted > kept.slots and (grown := self._growth(row, levels, wanted)):
                        growth[place] = grown
        cluster = Cluster(levels.data, capacity.is_dynamic, growth, self._timeout, kept)
        return Scheduler(stages, tasks, cluster).run()

    def _may_grow(self, slots: int, changes: _ByStage) -> bool:
        needs = (change.may_need_more_slots for own in changes.values() for change in own)
        return self.capacity.is_dynamic and (slots > self.capacity.peak or any(needs))

    def _tasks_of(
        self, row: int, slots: int, levels: Ints, changes: _ByStage, outlook: Outlook
    ) -> StageTasks:
        workload, capacity = self.workload, self.capacity
        waits, own = workload.locality_waits.get(row, ()), changes.get(row, ())
        warm_up = None if slots == capacity.peak else self._warm_ups.get(row)
        if not (own or warm_up):
            return StageTasks(workload.durations_ms(row), waits)
        if drops_stage(own):
            return StageTasks([], is_dropped=True)
        work = workload.of_stage(row)
        if warm_up:
            work = warm_up.on(work, levels.item(capacity.steps_at(workload.first_launch_ms[row])))
        work = changed(work, own, outlook)
        return StageTasks(work.durations_ms, () if work.rows is None else waits)

    def _growth(self, row: int, levels: Ints, wanted: int) -> tuple[float, int] | None:
        """Executors beyond those that the stage had come after them, and take time to start."""
        start_ms, capacity = self.workload.submitted_ms.item(row), self.capacity
        first, last = capacity.steps_at(np.array([start_ms, self.workload.completed_ms[row]]))
        fullest = first + levels[first : last + 1].argmax()
        if wanted <= levels[fullest]:
            return None
        return max(self._executor_start_ms, capacity.times_ms.item(fullest) - start_ms), wanted

    @cached_property
    def _executor_start_ms(self) -> float:
        """How long a stage with more tasks than slots typically waited for another executor."""
        capacity, workload = self.capacity, self.workload
        arrivals_ms = capacity.times_ms[1:][np.diff(capacity.levels) > 0]
        starts_ms = workload.submitted_ms
        next_ms = np.r_[arrivals_ms, np.iinfo(np.int64).max][arrivals_ms.searchsorted(starts_ms)]
        did_wait = (workload.task_counts > capacity.levels[capacity.steps_at(starts_ms)]) & (
            next_ms <= workload.completed_ms
        )
        waits_ms = (next_ms - starts_ms)[did_wait]
        return median_of(waits_ms) if len(waits_ms) else _ASSUMED_EXECUTOR_START_MS

    def _held_slot_ms(self, sized: _Sized) -> float:
        """Over the whole run: as replayed in the episodes, and as logged between them."""
        episodes, levels = self.episodes, sized.levels
        if self.capacity.is_dynamic:  # No backlog calls for more executors while the driver works.
            levels = np.minimum(levels, self.capacity.levels)
        times_ms = np.r_[episodes.starts_ms, episodes.ends_ms, self._end_ms]
        held = self.capacity.held_until(levels, times_ms)
        in_episodes = held[len(episodes) : -1].sum() - held[: len(episodes)].sum()
        return float(held[-1] - in_episodes + sized.held_slot_ms.sum())


def _alike(numbers: Ints, task_counts: Ints, slots: Ints) -> Iterator[Ints]:
    """Many episodes on one number of slots. None has over twice the tasks of another."""
    numbers = numbers[slots[numbers] <= _MOST_SLOTS_PLAYED_TOGETHER]
    numbers = numbers[np.argsort(task_counts[numbers], kind="stable")]
    for level in np.flatnonzero(np.bincount(slots[numbers]) >= _FEWEST_PLAYED_TOGETHER):
        left = numbers[slots[numbers] == level]
        while len(left):
            counts = task_counts[left]
            alike, left = np.split(left, [counts.searchsorted(2 * counts[0], side="right")])
            if len(alike) >= _FEWEST_PLAYED_TOGETHER:
                yield alike
