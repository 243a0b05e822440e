"""Whether the run's jobs succeeded, and if not, Spark's reason."""

from collections.abc import Sequence
from dataclasses import dataclass

from sparksleuth.model.application import JobStatus
from sparksleuth.model.error_text import headline
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage
from sparksleuth.model.units import first_line, shorten

_REASON_CHARACTERS = 240
_SHUT_DOWN = "cancelled because SparkContext was shut down"


@dataclass(frozen=True)
class Outcome:
    """Counts the jobs that ended."""

    failed_jobs: int
    total_jobs: int
    is_complete: bool
    failed_job_stage_ids: frozenset[int] = frozenset()
    failure_reason: str | None = None
    failure_stage_id: int | None = None

    @property
    def label(self) -> str:
        if self.failed_jobs:
            return "failed" if self.failed_jobs == self.total_jobs else "some jobs failed"
        if not self.is_complete:
            return "incomplete"
        return "succeeded" if self.total_jobs else "no job finished"


def outcome_of(run: Run) -> Outcome:
    ended = [job for job in run.jobs if job.status is not JobStatus.RUNNING]
    failed = [job for job in ended if job.status is JobStatus.FAILED]
    if not failed:
        return Outcome(0, len(ended), run.is_complete)
    stage_ids = frozenset(stage_id for job in failed for stage_id in job.stage_ids)
    stage = _first_failed([s for s in run.stages if s.id in stage_ids]) or _first_failed(run.stages)
    reason = stage.failure_reason if stage else failed[0].exception
    first_to_fail = min(failed, key=lambda job: job.completed_ms or 0)
    if _SHUT_DOWN in first_line(first_to_fail.exception or ""):
        # What its stages reported while the executors went away is fallout.
        stage, reason = None, first_to_fail.exception
    return Outcome(
        failed_jobs=len(failed),
        total_jobs=len(ended),
        is_complete=run.is_complete,
        failed_job_stage_ids=stage_ids,
        failure_reason=shorten(headline(reason), _REASON_CHARACTERS) if reason else None,
        failure_stage_id=stage.id if stage else None,
    )


def _first_failed(stages: Sequence[Stage]) -> Stage | None:
    """The stage that failed first for good. Those that fail later are often only cancelled."""
    latest_attempts = {stage.id: stage for stage in stages}.values()
    failed = [stage for stage in latest_attempts if stage.failure_reason]
    return min(failed, key=lambda stage: stage.completed_line or 0, default=None)
