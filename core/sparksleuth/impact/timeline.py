"""Where each task and stage lies on a timeline. Worked out only when someone looks."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from sparksleuth.impact.allocation import Allocation
from sparksleuth.impact.intervals import peak_overlap
from sparksleuth.impact.lanes import handed_over, lanes_of
from sparksleuth.impact.raster import Bars, Floats, Load
from sparksleuth.model.application import Executor
from sparksleuth.model.run import Run
from sparksleuth.model.stages import StageStatus
from sparksleuth.model.tasks import Flags, Ints, Rows, TaskOutcome

MOST_STAGE_LANES = 4
# How late the driver may have noted the end of a task that reported no times of its own.
_NOTICE_MS = 100
_LOSS = "ExecutorLostFailure"


class Span(NamedTuple):
    """On the run's clock."""

    start_ms: float
    end_ms: float


class Timeline:
    """Times are on the run's clock, which starts at `Run.origin_ms`."""

    def __init__(self, run: Run, allocation: Allocation, critical_rows: Collection[int]) -> None:
        self.run = run
        self.origin_ms = origin_ms = _origin_ms(run)
        last_ms = max(run.end_ms or 0, run.last_timestamp_ms or 0)
        self.length_ms = max(1, last_ms - origin_ms)
        self.tasks = TaskLanes(run, origin_ms, self.length_ms)
        self.stages = StageLanes(run, origin_ms, self.length_ms, critical_rows)
        starts_ms, ends_ms = self.tasks.drawn_spans()
        self._cores_per_task = run.config.cores_per_task
        self._busy = Load(starts_ms, ends_ms)
        self._held = None
        if allocation.cores is not None:
            lives = (allocation.starts_ms - origin_ms, allocation.ends_ms - origin_ms)
            self._held = Load(*lives, allocation.cores)
        self.peak_cores = allocation.peak_cores or max(
            1, peak_overlap(starts_ms, ends_ms) * self._cores_per_task
        )

    def busy_cores(self, edges_ms: Floats) -> Floats:
        return self._busy.means(edges_ms) * self._cores_per_task

    def held_cores(self, edges_ms: Floats) -> Floats | None:
        return self._held.means(edges_ms) if self._held else None

    def life_of(self, executor: Executor) -> Span:
        """An end that the log does not tell is the run's."""
        added_ms, removed_ms = executor.added_ms, executor.removed_ms
        return Span(
            0 if added_ms is None else added_ms - self.origin_ms,
            self.length_ms if removed_ms is None else removed_ms - self.origin_ms,
        )


def _origin_ms(run: Run) -> int:
    """Only a log with neither a start nor a stage's submission has no origin of its own."""
    launches_ms = run.tasks.launch_ms
    return run.origin_ms or (int(launches_ms.min()) if len(launches_ms) else run.end_ms or 0)


class TaskLanes:
    """Each executor has a band of lanes. The arrays have an entry for every row of `Run.tasks`."""

    def __init__(self, run: Run, origin_ms: int, length_ms: int) -> None:
        tasks = run.tasks
        self.executors: list[Executor | None] = [*run.executors]
        """By band. `None` stands for the tasks that name no executor."""
        if None in tasks.executor.names:
            self.executors.append(None)
        self.band_of = {each and each.id: band for band, each in enumerate(self.executors)}
        bands = np.array([self.band_of[name] for name in tasks.executor.names], np.int64)
        self.bands: Ints = bands[tasks.executor.codes]
        self.starts_ms: Ints = (tasks.launch_ms - origin_ms).clip(0, length_ms - 1)
        self.ends_ms: Ints = (tasks.finish_ms - origin_ms).clip(self.starts_ms + 1, length_ms)
        self.is_drawn: Flags = (tasks.outcome != TaskOutcome.RESUBMITTED) & (tasks.launch_ms >= 0)
        self.lanes: Ints = np.zeros(len(tasks), np.int64)
        self._by_lane = self._lay_out(run, length_ms)
        self.most_lanes = int(self.lanes.max(initial=0)) + 1
        self.failed_rows: Rows = np.flatnonzero(
            self.is_drawn & (tasks.outcome == TaskOutcome.FAILED)
        )
        losses = [code for code, failure in enumerate(tasks.failures) if failure.reason == _LOSS]
        lost_rows = self.failed_rows[np.isin(tasks.failure[self.failed_rows], losses)]
        self.lost_bands = frozenset(self.bands[lost_rows].tolist())
        """Of the executors that took running tasks with them."""

    def _lay_out(self, run: Run, length_ms: int) -> Rows:
        tasks, rows = run.tasks, np.flatnonzero(self.is_drawn)
        # The executors are put end to end on one axis, so that all are laid out at once.
        offsets = self.bands * (length_ms + 1)
        rows = rows[np.argsort((offsets + self.starts_ms)[rows], kind="stable")]
        offsets = offsets[rows]
        starts, ends = offsets + self.starts_ms[rows], offsets + self.ends_ms[rows]
        worked_ms = (tasks.deserialize_time_ms.values + tasks.run_time_ms.values)[rows]
        worked_ms = np.where(tasks.run_time_ms.known[rows], worked_ms, ends - starts - _NOTICE_MS)
        earliest_ends = starts + worked_ms.clip(1)
        cores = np.array([(each and each.cores) or 0 for each in self.executors], np.int64)
        slots = (cores // run.config.cores_per_task).astype(np.int64)[self.bands[rows]]
        for _ in range(2):  # Where ends were noted out of order, the first round only sorts them.
            ends = handed_over(starts, ends, earliest_ends, slots)
        self.ends_ms[rows], self.lanes[rows] = ends - offsets, lanes_of(starts, ends)
        places = self.bands[rows] * (self.lanes.max(initial=0) + 1) + self.lanes[rows]
        small = np.min_scalar_type(places.max(initial=0))
        return rows[np.argsort(places.astype(small), kind="stable")]

    def drawn_spans(self) -> tuple[Ints, Ints]:
        return self.starts_ms[self.is_drawn], self.ends_ms[self.is_drawn]

    def rows_per_band(self, lanes_per_row: int) -> int:
        return -(-self.most_lanes // lanes_per_row)

    def bars(self, lanes_per_row: int, only: Rows | None = None) -> Bars:
        """The rows of all bands are numbered through, `rows_per_band` to each."""
        tasks = self._by_lane if only is None else only[self.is_drawn[only]]
        rows = self.bands[tasks] * self.rows_per_band(lanes_per_row)
        rows += self.lanes[tasks] // lanes_per_row
        return Bars(tasks, rows, self.starts_ms[tasks], self.ends_ms[tasks])

    def span_of(self, rows: Rows) -> Span | None:
        if not len(rows):
            return None
        return Span(int(self.starts_ms[rows].min()), int(self.ends_ms[rows].max()))


class StageLanes:
    """Stages beyond the last lane share it. One that never ended lasts to the end of the log."""

    def __init__(
        self, run: Run, origin_ms: int, length_ms: int, critical_rows: Collection[int]
    ) -> None:
        last_ms = origin_ms + length_ms
        figures = [
            (row, stage.submitted_ms, stage.completed_ms or last_ms)
            for row, stage in enumerate(run.stages)
            if stage.submitted_ms is not None
        ]
        table = np.array(figures, np.int64).reshape(-1, 3)
        rows, starts, ends = table[np.argsort(table[:, 1], kind="stable")].T
        starts = (starts - origin_ms).clip(0, length_ms - 1)
        ends = (ends - origin_ms).clip(starts + 1, length_ms)
        lanes = lanes_of(starts, ends).clip(0, MOST_STAGE_LANES - 1)
        self.lane_count = int(lanes.max(initial=0)) + 1
        self._places = np.full((len(run.stages), 3), -1, np.int64)
        self._places[rows] = np.c_[lanes, starts, ends]
        self.has_failed: Flags = np.array(
            [stage.status is StageStatus.FAILED for stage in run.stages], np.bool_
        )

        def bars(among: Flags, lanes: Ints) -> Bars:
            return Bars(rows[among], lanes[among], starts[among], ends[among])

        self.bars = Bars(rows, lanes, starts, ends)
        self.failed_bars = bars(self.has_failed[rows], lanes)
        self.critical_bars = bars(np.isin(rows, list(critical_rows)), np.zeros_like(lanes))

    def place_of(self, stage_row: int) -> tuple[int, Span] | None:
        """Its lane and span, if the log says when it was submitted."""
        lane, start_ms, end_ms = self._places[stage_row].tolist()
        return None if lane < 0 else (lane, Span(start_ms, end_ms))
