"""Divides the time in which no stage ran by what the driver was at."""

from collections.abc import Sequence
from copy import copy
from enum import StrEnum
from functools import cached_property

import numpy as np
from msgspec import Struct

from sparksleuth.metrics.sessions import is_interactive, is_stream
from sparksleuth.metrics.spans import Spans
from sparksleuth.model.plans import Execution
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage
from sparksleuth.model.tasks import Ints, Measure
from sparksleuth.plans.writes import Writes

# Finding a query's write takes a walk of its plan, which a quick commit is not worth.
_NOTABLE_TAIL_MS = 1000


class DriverPhase(StrEnum):
    STARTUP = "startup"
    PLANNING = "planning"
    """All the rest of a query's time: planning, broadcasts, commands and results."""
    COMMIT = "commit"
    BETWEEN = "betweenQueries"
    SESSION = "session"


class QueryWait(Struct, frozen=True):
    query: Execution
    ms: int
    waiting_queries: int
    """How many waited in that phase, this one included."""


def _end_of_jobs_ms(run: Run, stage: Stage) -> int:
    end_ms = run.end_ms or 0
    jobs = (run.jobs_by_id[job_id] for job_id in stage.job_ids)
    return max((job.completed_ms or end_ms for job in jobs), default=end_ms)


class DriverWaits:
    def __init__(self, run: Run, writes: Writes) -> None:
        self._run, self._writes = run, writes
        columns = run.stage_columns
        starts, ends = columns.submitted_ms.values, columns.completed_ms.values.copy()
        for row in np.flatnonzero(ends == 0).tolist():
            ends[row] = _end_of_jobs_ms(run, run.stages[row])
        self.stage_bounds_ms: tuple[Ints, Ints] = starts, ends * (starts > 0)
        """By stage row. A stage that never ended lasts as long as its jobs."""
        self._busy = self.stage_spans()
        self.whole = Spans.of([(run.origin_ms, run.end_ms or 0)] if run.origin_ms else ())
        self.idle = self.whole.without(self._busy)

    def stage_spans(self, but_rows: Sequence[int] = ()) -> Spans:
        """When a stage was running."""
        return Spans.between(*(np.delete(ms, list(but_rows)) for ms in self.stage_bounds_ms))

    def without(self, explained: Spans) -> "DriverWaits":
        """Less the time that another finding counts."""
        rest = copy(self)
        rest.idle = self.idle.without(explained)
        rest.by_phase = {phase: spans.without(explained) for phase, spans in self.by_phase.items()}
        return rest

    @cached_property
    def outside_queries(self) -> Spans:
        return self.whole.without(self._busy).without(self._queries).without(self._commits)

    @cached_property
    def _queries(self) -> Spans:
        return Spans.between(*self.query_bounds_ms)

    @cached_property
    def _commits(self) -> Spans:
        return Spans.between(*self._commit_bounds_ms)

    @cached_property
    def by_phase(self) -> dict[DriverPhase, Spans]:
        run, queries, commits = self._run, self._queries, self._commits
        phases = {
            DriverPhase.COMMIT: self.idle.within(commits),
            DriverPhase.PLANNING: self.idle.within(queries).without(commits),
        }
        outside = self.outside_queries
        if is_interactive(run):
            return {**phases, DriverPhase.SESSION: outside}
        first_work_ms = min((*self._busy.starts_ms[:1], *queries.starts_ms[:1]), default=0)
        startup = Spans.of([(run.origin_ms, first_work_ms)])
        phases[DriverPhase.STARTUP] = outside.within(startup)
        if not is_stream(run):  # It waits for its trigger.
            phases[DriverPhase.BETWEEN] = outside.without(startup)
        return phases

    def longest_wait(self, phase: DriverPhase) -> QueryWait:
        """Of equal ones, that of the innermost query."""
        bounds_ms = self._commit_bounds_ms if phase is DriverPhase.COMMIT else self.query_bounds_ms
        waits_ms = self.by_phase[phase].ms_between(*bounds_ms)
        row = len(waits_ms) - 1 - int(waits_ms[::-1].argmax())
        return QueryWait(self._run.executions[row], int(waits_ms[row]), int((waits_ms > 0).sum()))

    def is_after_its_stages(self, wait: QueryWait) -> bool:
        """Whether most of a query's wait came once its last stage was done."""
        if not (last_ms := self.last_stage_ends_ms.item(wait.query.row)):
            return False
        (after_ms,) = self.idle.ms_in_each([(last_ms, wait.query.end_ms or 0)])
        return bool(2 * after_ms > wait.ms)

    def ran_stages(self, query: Execution) -> bool:
        return bool(self._busy.ms_in_each([self.window_of(query)])[0])

    def window_of(self, query: Execution) -> tuple[int, int]:
        starts_ms, ends_ms = self.query_bounds_ms
        return starts_ms.item(query.row), ends_ms.item(query.row)

    @cached_property
    def last_stage_ends_ms(self) -> Ints:
        """By query row, or 0."""
        return self._peak_by_query(self._run.stage_columns.completed_ms)

    @cached_property
    def query_bounds_ms(self) -> tuple[Ints, Ints]:
        """By query row, and both 0 without a start.

        Spark can lose a query's end, so without one it counts up to its last stage.
        """
        queries = self._run.query_columns
        starts_ms, ends_ms = queries.start_ms.values, queries.end_ms.values
        return starts_ms, np.where(ends_ms, ends_ms, self.last_stage_ends_ms) * (starts_ms > 0)

    @cached_property
    def _commit_bounds_ms(self) -> tuple[Ints, Ints]:
        """By query row: from a write's last stage to the end of its statement. Else empty."""
        run, queries, last_ms = self._run, self._run.query_columns, self.last_stage_ends_ms
        outputs = map(run.stage_columns.total, ("output_bytes", "output_records"))
        has_output = np.any(list(map(self._peak_by_query, outputs)), axis=0)
        own_ends_ms = queries.end_ms.values * (last_ms > 0)
        root_ends_ms = queries.end_ms.values[queries.root_row]
        ends_ms = own_ends_ms * has_output
        for row in np.flatnonzero((ends_ms > 0) & (root_ends_ms > ends_ms)).tolist():
            if self._writes.of(run.executions[queries.root_row[row]]):
                ends_ms[row] = root_ends_ms[row]
        has_tail = own_ends_ms - last_ms >= _NOTABLE_TAIL_MS
        for row in np.flatnonzero(has_tail & ~has_output).tolist():
            writes = self._writes.of(run.executions[row])
            if any(write.command.family and not write.discards_rows for write in writes):
                ends_ms[row] = own_ends_ms[row]
        return last_ms, ends_ms

    def _peak_by_query(self, of_stages: Measure) -> Ints:
        query = self._run.query_row_of_stage
        peaks = np.zeros(len(self._run.query_columns), np.int64)
        np.maximum.at(peaks, query.values[query.known], of_stages.values[query.known])
        return peaks
