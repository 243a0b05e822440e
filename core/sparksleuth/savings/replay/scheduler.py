"""Spark's FIFO scheduler: each free slot takes the next task of the oldest job that has one."""

import math
from collections.abc import Mapping, Sequence
from heapq import heapify, heappop, heappush, heapreplace, nlargest
from typing import NamedTuple

import numpy as np

from sparksleuth.cancellation import check_cancelled, checking_cancel
from sparksleuth.model.tasks import Floats
from sparksleuth.savings.replay.idle_timeout import NO_EXECUTORS, Executors, IdleTimeout
from sparksleuth.savings.replay.waits import Wait
from sparksleuth.savings.replay.workload import LocalityWait

_SUBMIT, _OPEN, _STEP, _GROW = range(4)


class PlannedStage(NamedTuple):
    wait: Wait
    priority: tuple[int, int]
    opening_ms: float
    closing_ms: float
    steps: Sequence[tuple[int, int]]
    """The capacity's steps from its submission to the next stage's: how long after, and which."""
    followers: list[int]
    """Those that wait for its end."""
    companions: list[int]
    """Those that wait for its start."""


class StageTasks(NamedTuple):
    durations_ms: list[float]
    locality_waits: Sequence[LocalityWait] = ()
    is_dropped: bool = False


class Cluster(NamedTuple):
    levels: Sequence[int]
    releases_only_idle: bool
    """Dynamic allocation keeps an executor for as long as there is work for it."""
    growth: Mapping[int, tuple[float, int]]
    """By a stage's place: how long after its submission its backlog has brought how many slots."""
    timeout: IdleTimeout | None = None
    kept: Executors = NO_EXECUTORS
    """Left from the stages before, where the log has fewer."""


class Schedule(NamedTuple):
    length_ms: float
    held_slot_ms: float
    executors: Executors = NO_EXECUTORS
    """At its end, where they can time out."""


def makespan_ms(durations_ms: list[float], slots: int) -> float:
    """Of one stage alone on a steady cluster."""
    free_at = durations_ms[:slots]
    heapify(free_at)
    for duration_ms in durations_ms[slots:]:
        heapreplace(free_at, free_at[0] + duration_ms)
    return max(free_at, default=0.0)


def makespans_ms(durations_ms: Floats, slots: int) -> Floats:
    """As `makespan_ms`, for many stages at once. Each has a row."""
    free_at = durations_ms[:, :slots].copy()
    all_slots, firsts = free_at.reshape(-1), np.arange(len(free_at)) * slots
    for next_ms in checking_cancel(durations_ms.T[slots:]):
        all_slots[firsts + free_at.argmin(axis=1)] += next_ms
    lengths_ms: Floats = free_at.max(axis=1)
    return lengths_ms


class Scheduler:
    """Runs stages that overlapped. Its clock starts when the first is submitted."""

    def __init__(
        self, stages: Sequence[PlannedStage], tasks: Sequence[StageTasks], cluster: Cluster
    ) -> None:
        self._stages, self._cluster = stages, cluster
        self._durations_ms = [each.durations_ms for each in tasks]
        self._closings_ms = [
            0.0 if each.is_dropped else stage.closing_ms
            for stage, each in zip(stages, tasks, strict=True)
        ]
        self._waits_ahead = [list(reversed(each.locality_waits)) for each in tasks]
        self._now_ms = self._held_slot_ms = self._held_until_ms = 0.0
        self._free_at: list[float] = []
        self._step, self._slots, self._grown_slots = -1, 0, cluster.kept.slots
        self._last_arrival_ms = 0.0
        self._task_count = sum(map(len, self._durations_ms))
        self._events: list[tuple[float, int, int]] = [(0.0, _SUBMIT, 0)]
        self._backlog: list[tuple[tuple[int, int], int]] = []
        self._launched = [0] * len(stages)
        self._ends_ms = [0.0] * len(stages)
        self._awaited = [len(stage.wait.after_ends) for stage in stages]
        self._unfinished = len(stages)

    def run(self) -> Schedule:
        events = self._events
        while self._unfinished:
            if self._backlog and not (self._free_at or events):
                self._revive()
            horizon_ms = events[0][0] if events else math.inf
            if self._backlog and self._free_at and max(self._now_ms, self._free_at[0]) < horizon_ms:
                self._launch(self._backlog[0][1], horizon_ms)
            else:
                self._handle(*heappop(events))
        length_ms = max(self._ends_ms)
        while events and events[0][0] < length_ms:
            self._handle(*heappop(events))
        self._hold_until(length_ms)
        return Schedule(length_ms, self._held_slot_ms, self._executors())

    def _launch(self, place: int, horizon_ms: float) -> None:
        """Hands out the stage's tasks until something else happens. The replay's time goes here."""
        free_at, now_ms, durations_ms = self._free_at, self._now_ms, self._durations_ms[place]
        start_ms, end_ms, waits = now_ms, self._ends_ms[place], self._waits_ahead[place]
        stop = waits[-1].task if waits else len(durations_ms)
        for index in range(self._launched[place], stop):
            start_ms = free_at[0]
            if start_ms < now_ms:
                start_ms = now_ms
            elif start_ms >= horizon_ms:
                self._launched[place], self._ends_ms[place] = index, end_ms
                return
            finish_ms = start_ms + durations_ms[index]
            heapreplace(free_at, finish_ms)
            if finish_ms > end_ms:
                end_ms = finish_ms
        heappop(self._backlog)
        if waits:
            self._launched[place], self._ends_ms[place] = stop, end_ms
            heappush(self._events, (start_ms + waits.pop().ms, _OPEN, place))
        else:
            self._finish(place, end_ms)

    def _finish(self, place: int, last_task_ms: float) -> None:
        check_cancelled()
        stages, ends_ms = self._stages, self._ends_ms
        ends_ms[place] = last_task_ms + self._closings_ms[place]
        self._unfinished -= 1
        for follower in stages[place].followers:
            self._awaited[follower] -= 1
            if not self._awaited[follower]:
                wait = stages[follower].wait
                free_ms = max([ends_ms[other] for other in wait.after_ends])
                heappush(self._events, (free_ms + wait.driver_ms, _SUBMIT, follower))

    def _handle(self, at_ms: float, event: int, subject: int) -> None:
        self._now_ms = at_ms
        if event == _OPEN and self._cluster.timeout:  # Its tasks will hide how long slots idled.
            self._hold_until(at_ms)
        if event == _SUBMIT:
            self._submit(subject)
        elif event == _OPEN:
            heappush(self._backlog, (self._stages[subject].priority, subject))
        elif event == _GROW:
            self._grown_slots = subject
            self._resize(max(subject, self._slots))
        elif subject > self._step:  # A stage that came sooner has overtaken the others.
            self._step = subject
            self._resize(max(self._grown_slots, self._cluster.levels[subject]))

    def _submit(self, place: int) -> None:
        stage, now_ms, events = self._stages[place], self._now_ms, self._events
        for after_ms, step in stage.steps:
            if step > self._step:
                heappush(events, (now_ms + after_ms, _STEP, step))
        if growth := self._cluster.growth.get(place):
            heappush(events, (now_ms + growth[0], _GROW, growth[1]))
        for companion in stage.companions:
            heappush(events, (now_ms + self._stages[companion].wait.driver_ms, _SUBMIT, companion))
        if self._durations_ms[place]:
            heappush(events, (now_ms + stage.opening_ms, _OPEN, place))
        else:
            self._finish(place, now_ms)

    def _resize(self, slots: int) -> None:
        free_at, now_ms = self._free_at, self._now_ms
        self._hold_until(now_ms)
        if slots > self._slots:
            self._last_arrival_ms = now_ms
        usable = min(slots, self._task_count)
        for _ in range(usable - len(free_at)):
            heappush(free_at, now_ms)
        while len(free_at) > usable:
            if self._cluster.releases_only_idle and (self._backlog or free_at[0] > now_ms):
                break
            heappop(free_at)
        self._slots = max(slots, len(free_at))

    def _revive(self) -> None:
        """Tasks wait and no executor is to come, as when the log lacks one's arrival."""
        self._resize(next(filter(None, self._cluster.levels[self._step + 1 :]), 1))

    def _hold_until(self, at_ms: float) -> None:
        timeout, kept_ms = self._cluster.timeout, self._cluster.kept.idle_since_ms
        if timeout and at_ms - min(kept_ms, default=0) > timeout.ms:
            held_ms = timeout.held_slot_ms(self._executors(), self._held_until_ms, at_ms)
        else:
            held_ms = self._slots * (at_ms - self._held_until_ms)
        self._held_slot_ms += held_ms
        self._held_until_ms = at_ms

    def _executors(self) -> Executors:
        timeout = self._cluster.timeout
        if not (timeout and self._slots):
            return NO_EXECUTORS
        count = math.ceil(self._slots / timeout.executor_slots)
        since_ms = nlargest(count, [*self._free_at, *self._cluster.kept.idle_since_ms])
        since_ms += [self._last_arrival_ms] * (count - len(since_ms))
        return Executors(tuple(sorted(since_ms, reverse=True)), self._slots / count)
