"""Tells a stage or a job that failed from one that was only stopped."""

import re
from enum import Enum, auto
from functools import cached_property

from sparksleuth.model.application import Job, JobStatus, elapsed_ms
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage, StageStatus
from sparksleuth.model.units import first_line

_CANCELLED = re.compile(r"(?:\[\w+\] )?(?:Job|Stage)(?: \d+)? cancelled", re.IGNORECASE)
_SHUT_DOWN = re.compile(r"SparkContext (?:was |has been )?shut ?down")
_NAMED_STAGE = re.compile(r"in stage (\d+)\.\d+|Stage (\d+) \(.*has failed the maximum")
_ABORTED = "Job aborted due to stage failure"
# What happens this shortly before a shutdown is taken to belong to it.
_SHUTDOWN_WINDOW_MS = 10_000


class Ending(Enum):
    FAULT = auto()
    """It failed in its own right."""
    CANCELLED = auto()
    """By the user, by adaptive execution, or because another stage failed its job."""
    SHUT_DOWN = auto()


def ending_of(reason: str | None) -> Ending:
    line = first_line(reason or "")
    if not _CANCELLED.match(line):
        return Ending.FAULT
    return Ending.SHUT_DOWN if _SHUT_DOWN.search(line) else Ending.CANCELLED


def stage_named_in(reason: str | None) -> int | None:
    """The stage that a job's abort text blames."""
    line = first_line(reason or "")
    match = _NAMED_STAGE.search(line) if _ABORTED in line else None
    return int((match[1] or match[2])[:18]) if match else None


def _follows_closely(earlier_ms: int | None, later_ms: int | None) -> bool:
    gap_ms = elapsed_ms(earlier_ms, later_ms)
    return gap_ms is not None and gap_ms <= _SHUTDOWN_WINDOW_MS


class Endings:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.failed_stages = [stage for stage in run.stages if stage.failure_reason]

    @cached_property
    def failed_jobs(self) -> dict[int, Job]:
        return {job.id: job for job in self._run.jobs if job.status is JobStatus.FAILED}

    @cached_property
    def faulty_jobs(self) -> list[Job]:
        return [j for j in self.failed_jobs.values() if ending_of(j.exception) is Ending.FAULT]

    @cached_property
    def _last_faulty_job(self) -> Job | None:
        return max(self.faulty_jobs, key=lambda job: job.completed_ms or 0, default=None)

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
        job = self.failed_job_of(stage)
        return (
            job is not None
            and "FetchFailed" in first_line(stage.failure_reason or "")
            and ending_of(job.exception) is Ending.SHUT_DOWN
            and _follows_closely(stage.completed_ms, job.completed_ms)
        )

    def failure_before(self, stage: Stage) -> Job | None:
        """The failed job that the application most likely exited on, cutting this stage short."""
        job = self._last_faulty_job
        return job if job and _follows_closely(job.completed_ms, stage.completed_ms) else None

    def failed_job_of(self, stage: Stage) -> Job | None:
        return next(
            (self.failed_jobs[id_] for id_ in stage.job_ids if id_ in self.failed_jobs), None
        )

    def recovered(self, stage: Stage) -> bool:
        """Whether a later attempt succeeded."""
        attempts = (self._run.stages[row] for row in self._run.stage_rows_by_id[stage.id])
        return any(a.attempt > stage.attempt and a.status is StageStatus.COMPLETE for a in attempts)
