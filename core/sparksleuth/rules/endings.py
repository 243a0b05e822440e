"""Which stages and jobs failed in their own right, and which fell with another."""

import re
from functools import cached_property

from sparksleuth.facts import RunFacts, derived
from sparksleuth.failures.cancellations import Ending, ending_of
from sparksleuth.failures.stop import Stop, Stopper, stopper_of
from sparksleuth.model.application import Job, JobStatus
from sparksleuth.model.stages import Stage, StageStatus
from sparksleuth.rules.known_errors.table import known_errors_of
from sparksleuth.text.units import first_line

_NAMED_STAGE = re.compile(r"in stage (\d+)\.\d+|Stage (\d+) \(.*has failed the maximum")
_ABORTED = "Job aborted due to stage failure"
# What happens this shortly before a shutdown is taken to belong to it.
_SHUTDOWN_WINDOW_MS = 10_000


def stage_named_in(reason: str | None) -> int | None:
    """The stage that a job's abort text blames."""
    line = first_line(reason or "")
    match = _NAMED_STAGE.search(line) if _ABORTED in line else None
    return int((match[1] or match[2])[:18]) if match else None


def _end_ms(job: Job) -> int:
    return job.completed_ms or 0


class Endings:
    def __init__(self, facts: RunFacts) -> None:
        self._run, self._error_of = facts.run, facts.error_of
        self._known = known_errors_of(facts)
        self.failures = facts.failures
        self._stopped_ids = self.failures.unneeded_job_ids
        rows = facts.run.stage_columns.failure_reasons
        self.failed_rows = [row for row in rows if self.has_failed(facts.run.stages[row])]
        self.failed_stages = [facts.run.stages[row] for row in self.failed_rows]

    def _is_symptom(self, reason: str | None) -> bool:
        known = self._known.of(self._error_of(reason or ""))
        return known is not None and known.is_symptom

    def has_failed(self, stage: Stage) -> bool:
        return bool(stage.failure_reason) and self._stopped_ids.isdisjoint(stage.job_ids)

    @cached_property
    def ended_jobs(self) -> list[Job]:
        """Those that succeeded or failed."""
        running, stopped_ids = JobStatus.RUNNING, self._stopped_ids
        return [
            job for job in self._run.jobs if job.status is not running and job.id not in stopped_ids
        ]

    @cached_property
    def failed_jobs(self) -> dict[int, Job]:
        failed = JobStatus.FAILED
        return {job.id: job for job in self.ended_jobs if job.status is failed}

    def _jobs_that(self, ending: Ending) -> list[Job]:
        jobs = (job for job in self.failed_jobs.values() if ending_of(job.exception) is ending)
        return sorted(jobs, key=_end_ms)

    @cached_property
    def faulty_jobs(self) -> list[Job]:
        """Those that failed in their own right, the first one first."""
        return [job for job in self._jobs_that(Ending.FAULT) if job.id not in self.cut_job_ids]

    @cached_property
    def cut_job_ids(self) -> set[int]:
        """Of those that the application's stop cut short."""
        return {job.id for job in self.stop.jobs} if self.stop else set()

    @cached_property
    def faulty_job_ids(self) -> set[int]:
        return {job.id for job in self.faulty_jobs}

    @cached_property
    def stop(self) -> Stop | None:
        stopped = self._jobs_that(Ending.SHUT_DOWN)
        if not stopped:
            return None
        stoppers = (each for each in map(stopper_of, stopped) if each is not Stopper.UNKNOWN)
        stopper, at_ms = next(stoppers, Stopper.UNKNOWN), stopped[0].completed_ms
        if at_ms is None:
            return Stop(stopper, tuple(stopped), None, None, None)
        # Nothing was ending yet while a whole job could still run.
        succeeded = (job for job in self._run.jobs if job.status is JobStatus.SUCCEEDED)
        began_ms = max([at_ms - _SHUTDOWN_WINDOW_MS, *(job.submitted_ms or 0 for job in succeeded)])
        recent = [job for job in self._jobs_that(Ending.FAULT) if _end_ms(job) >= began_ms]
        is_imposed = stopper.is_resource_manager
        stopped += [
            job
            for job in recent
            if _end_ms(job) > at_ms or (is_imposed and self._is_symptom(job.exception))
        ]
        earlier = (job for job in recent if _end_ms(job) <= at_ms)
        failed = None if is_imposed else next(earlier, None)
        if failed:
            began_ms = _end_ms(failed) + 1
        return Stop(stopper, tuple(stopped), at_ms, began_ms, failed)

    def first_fault(self, job: Job) -> Stage | None:
        """The stage attempt that failed it."""
        stages = (self._run.stages[row] for id_ in job.stage_ids for row in self._last_rows(id_))
        failed = (s for s in stages if s.failure_reason and self.of_stage(s) is Ending.FAULT)
        return min(failed, key=lambda stage: stage.completed_line or 0, default=None)

    def _last_rows(self, stage_id: int) -> list[int]:
        return self._run.stage_rows_by_id.get(stage_id, [])[-1:]

    @cached_property
    def texts_by_named_stage(self) -> dict[int, set[str]]:
        texts: dict[int, set[str]] = {}
        reasons = {stage.failure_reason for stage in self.failed_stages}
        for text in reasons | {job.exception for job in self.failed_jobs.values()}:
            if text and (stage_id := stage_named_in(text)) is not None:
                texts.setdefault(stage_id, set()).add(text)
        return texts

    @cached_property
    def _stages_with_failed_tasks(self) -> dict[tuple[int, str | None], int]:
        return {
            (job_id, stage.failure_reason): stage.id
            for stage in self.failed_stages
            if stage.totals.failed_tasks
            for job_id in stage.job_ids
        }

    def culprit_of(self, stage: Stage) -> int | None:
        """The other stage whose failure ended this one. Spark gives both the same reason."""
        culprit = stage_named_in(stage.failure_reason)
        if culprit is None and not stage.totals.failed_tasks:
            keys = ((job_id, stage.failure_reason) for job_id in stage.job_ids)
            found = self._stages_with_failed_tasks
            culprit = next((found[key] for key in keys if key in found), None)
        return None if culprit == stage.id else culprit

    def of_stage(self, stage: Stage) -> Ending:
        if self.culprit_of(stage) is not None:
            return Ending.CANCELLED
        return (
            Ending.SHUT_DOWN
            if self._fell_with_application(stage)
            else ending_of(stage.failure_reason)
        )

    def _fell_with_application(self, stage: Stage) -> bool:
        """Executors go first when an application is killed, and fetches from them fail."""
        stop, job = self.stop, self.failed_job_of(stage)
        if stop is None or job is None or job.id not in self.cut_job_ids:
            return False
        is_own_error = ending_of(job.exception) is Ending.FAULT
        return is_own_error or (
            stop.covers(stage.completed_ms) and self._is_symptom(stage.failure_reason)
        )

    def failed_job_of(self, stage: Stage) -> Job | None:
        return next(
            (self.failed_jobs[id_] for id_ in stage.job_ids if id_ in self.failed_jobs), None
        )

    def recovered(self, stage: Stage) -> bool:
        """Whether a later attempt succeeded."""
        attempts = (self._run.stages[row] for row in self._run.stage_rows_by_id[stage.id])
        return any(a.attempt > stage.attempt and a.status is StageStatus.COMPLETE for a in attempts)


@derived
def endings_of(facts: RunFacts) -> Endings:
    return Endings(facts)
