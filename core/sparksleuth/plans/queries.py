"""A run's work as its user started it: SQL queries, and the jobs that belong to none."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sparksleuth.model.application import Job, JobStatus
from sparksleuth.model.id_lists import IdLists
from sparksleuth.model.plans import Execution
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage
from sparksleuth.model.tasks import Floats, Measure, Rows

Query = Execution | Job
NO_QUERY = -1


class Queries:
    def __init__(self, run: Run) -> None:
        self._run = run
        executions, jobs = run.query_columns, run.job_columns
        self._query_row_of_job = executions.rows_of(jobs.execution_id)
        self.loose_job_rows: Rows = np.flatnonzero(~self._query_row_of_job.known)
        self.loose_jobs = list(map(run.jobs.__getitem__, self.loose_job_rows.tolist()))
        self.all: list[Query] = [*run.executions, *self.loose_jobs]
        self.starts_ms = self._times_ms(executions.start_ms, jobs.submitted_ms)
        self.ends_ms = self._times_ms(executions.end_ms, jobs.completed_ms)
        elapsed_ms = self.ends_ms - self.starts_ms
        self.durations_ms = np.where(elapsed_ms >= 0, elapsed_ms, np.nan)

    def _times_ms(self, *of_executions_and_jobs: Measure) -> Floats:
        """NaN where the log does not say."""
        own, of_jobs = (np.where(ms.known, ms.values, np.nan) for ms in of_executions_and_jobs)
        return np.concatenate((own, of_jobs[self.loose_job_rows]))

    @cached_property
    def place_of_stage(self) -> Rows:
        """For each stage row, a place in `all`, or `NO_QUERY`."""
        own, job = self._run.query_row_of_stage, self._job_row_of_stage
        place_of_job = np.append(self._query_row_of_job.values, NO_QUERY)
        place_of_job[self.loose_job_rows] = np.arange(len(self._run.query_columns), len(self.all))
        return np.where(own.known, own.values, place_of_job[np.where(job.known, job.values, -1)])

    def overlapping(self, start_ms: int, end_ms: int) -> NDArray[np.bool_]:
        """One that never ended lasts to the end of the log."""
        return (self.starts_ms <= end_ms) & ~(self.ends_ms < start_ms)

    def jobs_of(self, query: Query) -> list[Job]:
        if isinstance(query, Job):
            return [query]
        return [self._run.jobs_by_id[job_id] for job_id in query.job_ids]

    def stage_rows_of(self, job: Job) -> list[int]:
        """Of the attempts that ran for this job, not those of an earlier one that it reused."""
        return list(self._stage_rows_by_job_id[job.id])

    def jobless_stage_rows_of(self, query: Query) -> list[int]:
        """The log can lack a job's start, and still tie its stages to the query."""
        run, stage_ids = self._run, query.stage_ids if isinstance(query, Execution) else ()
        rows = (row for each in stage_ids for row in run.stage_rows_by_id[each])
        return [row for row in rows if not run.stages[row].job_ids]

    def of_stage(self, stage: Stage) -> Query | None:
        place = self.place_of_stage.item(stage.row)
        return None if place == NO_QUERY else self.all[place]

    def failure_of(self, query: Query) -> str | None:
        """Empty for a failure without a reason."""
        if isinstance(query, Execution) and query.error_message:
            return query.error_message
        if isinstance(query, Job):
            return query.exception or "" if query.status is JobStatus.FAILED else None
        return self._job_failures.get(query.id)

    @cached_property
    def _job_failures(self) -> dict[int | None, str]:
        """The first in each execution."""
        failed = (job for job in reversed(self._run.jobs) if job.status is JobStatus.FAILED)
        return {job.execution_id: job.exception or "" for job in failed}

    @cached_property
    def _job_row_of_stage(self) -> Measure:
        """The first job that needed it and was still running when it was submitted."""
        stages, jobs = self._run.stage_columns, self._run.job_columns
        listed = stages.job_ids
        rows = jobs.id.searchsorted(listed.ids)
        is_running = jobs.completed_ms.values[rows] >= stages.submitted_ms.values[listed.rows]
        running = listed.first(rows, is_running | ~jobs.completed_ms.known[rows])
        return running.otherwise(listed.first(rows, np.ones(len(rows), np.bool_)))

    @cached_property
    def _stage_rows_by_job_id(self) -> dict[int, tuple[int, ...]]:
        job_ids, job = self._run.job_columns.id, self._job_row_of_stage
        rows = np.flatnonzero(job.known)
        by_job = IdLists.grouped(rows, job.values[rows], np.arange(len(job_ids)))
        return dict(zip(job_ids.tolist(), by_job.tolist(), strict=True))


def description_of(query: Query) -> str:
    call_site = query.call_site if isinstance(query, Job) else None
    return query.description or call_site or ""
