"""What each stage asks of the cluster: its tasks in the order launched, and their core time."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from sparksleuth.metrics.ordering import stable_order
from sparksleuth.model.run import Run
from sparksleuth.model.tasks import NO_INDEX, Flags, Floats, Ints, Rows, TaskOutcome, Tasks
from sparksleuth.savings.replay.capacity import Capacity

UNTIMED = -1
# A stage that waits longer for its first task waits for a core, which the replay must work out.
LONGEST_OPENING_MS = 100.0
_TIE_BITS = 10
_LOCALITY_RANKS = {"NODE_LOCAL": 1, "RACK_LOCAL": 2, "ANY": 3}


class LocalityWait(NamedTuple):
    """Spark holds a task back for a while before it runs it further from its data."""

    task: int
    ms: int
    """Since the stage's previous launch."""


class StageWork(Struct, frozen=True, eq=False):
    """A task and the failed attempts before it follow each other, and so count as one."""

    busy_ms: Floats
    lost_ms: Floats
    """Of the failed attempts."""
    rows: Rows | None = None
    """Each task's row in `Run.tasks`, until a change has split or merged them."""

    @property
    def durations_ms(self) -> list[float]:
        durations_ms: list[float] = (self.busy_ms + self.lost_ms).tolist()
        return durations_ms


class Workload:
    """Arrays by stage row, but for the three by task, which are ordered by stage and launch."""

    def __init__(self, run: Run, capacity: Capacity) -> None:
        tasks, stage_count = run.tasks, len(run.stages)
        self.submitted_ms, self.completed_ms, is_whole = _windows(run)
        rows, finish_ms = _timed_tasks(tasks, self.completed_ms, is_whole)
        last_finish_ms = self.submitted_ms.copy()
        np.maximum.at(last_finish_ms, tasks.stage_row[rows], finish_ms[rows])
        self.closing_ms = (self.completed_ms - last_finish_ms).astype(np.float64)
        """From its last task to its end. All of a stage whose tasks the log lacks."""

        firsts, self._rows, self._busy_ms, self._lost_ms = _in_launch_order(
            tasks, rows, _time_on_core(tasks, rows, finish_ms, capacity)
        )
        del rows, finish_ms  # A large log's memory peaks here.
        self._durations_ms = self._busy_ms + self._lost_ms
        stage_rows = tasks.stage_row[firsts]
        self.task_counts = np.bincount(stage_rows, minlength=stage_count)
        self._stops: list[int] = self.task_counts.cumsum().tolist()
        self._starts = [0, *self._stops]

        self.work_ms = np.bincount(stage_rows, self._durations_ms, stage_count)
        self.longest_ms = np.zeros(stage_count)
        np.maximum.at(self.longest_ms, stage_rows, self._durations_ms)
        has_tasks = self.task_counts > 0
        self.last_launch_ms = self.submitted_ms.copy()
        np.maximum.at(self.last_launch_ms, stage_rows, tasks.launch_ms[firsts])

        opens = np.array(self._starts[:-1], np.intp)[has_tasks]
        self.first_launch_ms = self.submitted_ms.copy()
        self.first_launch_ms[has_tasks] = tasks.launch_ms[firsts[opens]]
        pauses_ms = np.diff(tasks.launch_ms[firsts], prepend=0)
        pauses_ms[opens] = (self.first_launch_ms - self.submitted_ms)[has_tasks]
        typical_ms = float(median(pauses_ms[opens].tolist())) if len(opens) else 0.0
        self.opening_ms = min(max(0.0, typical_ms), LONGEST_OPENING_MS)
        """What the driver needs to send out a stage. One figure serves the whole run."""
        self.locality_waits: dict[int, list[LocalityWait]] = {}
        for place, wait_ms in _locality_waits(run, firsts, pauses_ms, opens):
            row = tasks.stage_row.item(firsts[place])
            wait = LocalityWait(place - self._starts[row], wait_ms)
            self.locality_waits.setdefault(row, []).append(wait)

    def durations_ms(self, row: int) -> list[float]:
        durations_ms: list[float] = self._durations_ms[
            self._starts[row] : self._stops[row]
        ].tolist()
        return durations_ms

    def durations_table_ms(self, rows: Ints) -> Floats:
        """A row for each of these stages. Tasks that take no time fill up the shorter ones."""
        counts = self.task_counts[rows, None]
        starts, places = self.task_counts.cumsum()[rows, None] - counts, np.arange(counts.max())
        table_ms: Floats = self._durations_ms.take(starts + places, mode="clip")
        table_ms[places >= counts] = 0
        return table_ms

    def of_stage(self, row: int) -> StageWork:
        part = slice(self._starts[row], self._stops[row])
        return StageWork(self._busy_ms[part], self._lost_ms[part], self._rows[part])


def _windows(run: Run) -> tuple[Ints, Ints, Flags]:
    """A stage without an end lasts to the end of the log. Its running tasks are not logged."""
    columns = run.stage_columns
    starts, ends = columns.submitted_ms, columns.completed_ms
    ends_ms = np.where(ends.known, ends.values, UNTIMED if run.end_ms is None else run.end_ms)
    is_timed = starts.known & (ends_ms >= starts.values)
    submitted_ms, completed_ms = np.where(is_timed, (starts.values, ends_ms), UNTIMED)
    return submitted_ms, completed_ms, is_timed & ~columns.lacks_task_events


def _timed_tasks(tasks: Tasks, completed_ms: Ints, is_whole: Flags) -> tuple[Rows, Ints]:
    """The rows to replay, and every task's end. Nothing waits for one that outlives its stage."""
    ends_ms = completed_ms[tasks.stage_row]
    is_timed = tasks.duration_ms.known & is_whole[tasks.stage_row] & (tasks.launch_ms <= ends_ms)
    return np.flatnonzero(is_timed), np.minimum(tasks.finish_ms, ends_ms)


def _in_launch_order(
    tasks: Tasks, rows: Rows, busy_ms: Floats
) -> tuple[Rows, Rows, Floats, Floats]:
    """For each task: the rows of its first and last attempts, and its busy and lost time."""
    lost_ms = np.zeros(len(tasks))
    stands_for = _fold_attempts(tasks, rows, busy_ms, lost_ms)
    firsts = rows[stands_for[rows] >= 0]
    firsts = firsts[_launch_order(tasks, firsts)]
    lasts = stands_for[firsts]
    return firsts, lasts, busy_ms[lasts], lost_ms[lasts]


def _locality_waits(
    run: Run, rows: Rows, pauses_ms: Ints, opens: Rows
) -> Iterator[tuple[int, int]]:
    """Wherever a task ran less locally than the one before, after at least the configured wait."""
    wait_ms, locality = run.config.duration_ms("spark.locality.wait", "ms"), run.tasks.locality
    if not wait_ms:
        return
    known_ranks = np.array([_LOCALITY_RANKS.get(name or "", 0) for name in locality.names], np.int8)
    ranks = known_ranks[locality.codes[rows]]
    earlier_ranks = np.roll(ranks, 1)
    earlier_ranks[opens] = 0
    places = np.flatnonzero(ranks > earlier_ranks)
    # A task may also have waited at levels at which none ran.
    waits = np.minimum(pauses_ms[places] // wait_ms, ranks[places])
    for place, count in zip(places[waits > 0].tolist(), waits[waits > 0].tolist(), strict=True):
        yield place, wait_ms * count


def _launch_order(tasks: Tasks, rows: Rows) -> Rows:
    """By stage, and then by launch."""
    if not len(rows):
        return rows
    stage_rows, turns = tasks.stage_row[rows], tasks.launch_ms[rows]
    turns -= turns.min()
    # A wave starts within a millisecond. The log has it by end, but Spark launched it by index.
    turns <<= _TIE_BITS
    turns |= tasks.index[rows] & (1 << _TIE_BITS) - 1
    turn_bits = int(turns.max()).bit_length()
    if turn_bits + int(stage_rows.max()).bit_length() + len(rows).bit_length() < 64:
        turns |= np.left_shift(stage_rows, turn_bits, dtype=np.int64)
        return stable_order(turns)
    by_turn = stable_order(turns)
    return by_turn[stable_order(stage_rows[by_turn])]


def _time_on_core(tasks: Tasks, rows: Rows, finish_ms: Ints, capacity: Capacity) -> Floats:
    """Spark stamps a task's finish after it has launched the next one on that core."""
    executors = tasks.executor.codes[rows]
    slots_by_executor = np.ones(len(tasks.executor.names) + 1, np.int64)
    for life in capacity.lives:
        slots_by_executor[life.code] = life.slots
    by_executor = rows[stable_order(executors)]
    freed_ms = finish_ms.astype(np.float64)
    stops = np.bincount(executors).cumsum().tolist()
    for code, (start, stop) in enumerate(pairwise([0, *stops])):
        # On an executor of c cores, launch number k + c took the core that finish number k freed.
        own = by_executor[start:stop]
        taken_ms = np.sort(tasks.launch_ms[own])[slots_by_executor[code] :]
        givers = own[np.argsort(finish_ms[own], kind="stable")[: len(taken_ms)]]
        freed_ms[givers] = np.minimum(finish_ms[givers], taken_ms)
    freed_ms -= tasks.launch_ms
    return freed_ms.clip(0, out=freed_ms)


def _fold_attempts(tasks: Tasks, rows: Rows, busy_ms: Floats, lost_ms: Floats) -> Rows:
    """At each task's first attempt, the row of its last. Elsewhere -1.

    A speculative copy takes only a core that nothing else wants, so it is left out, and its
    original ends when the copy won.
    """
    stands_for = np.arange(len(tasks))
    if not tasks.attempt.any():
        return stands_for
    indexed = rows[tasks.index[rows] != NO_INDEX]
    keys = tasks.stage_row[indexed].astype(np.int64) << 32 | tasks.index[indexed]
    repeated = indexed[np.isin(keys, keys[tasks.attempt[indexed] > 0])]
    repeated = repeated[np.argsort(tasks.launch_ms[repeated], kind="stable")]
    chains: dict[tuple[int, int], tuple[int, int]] = {}
    for row in repeated.tolist():
        key = (tasks.stage_row.item(row), tasks.index.item(row))
        first, last = chains.get(key, (row, row))
        has_won = tasks.outcome.item(row) == TaskOutcome.SUCCEEDED
        if row == first:
            chains[key] = (row, row)
        elif tasks.speculative.item(row):
            stands_for[row] = -1
            if has_won:
                busy_ms[last] = max(0, tasks.finish_ms.item(row) - tasks.launch_ms.item(last))
        elif tasks.outcome.item(last) == TaskOutcome.SUCCEEDED:
            chains[key] = (row, row)  # Its output was lost later, so it is a task of its own.
        else:
            lost_ms[row] = lost_ms[last] + busy_ms[last]
            stands_for[row], stands_for[first] = -1, row
            chains[key] = (first, row)
    return stands_for
