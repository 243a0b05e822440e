"""Finds what a log leaves out or gets wrong, from the events that it does hold."""

from collections import Counter
from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from sparksleuth.eventlog.collect.stage_events import StageEvents
from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.application import JobStatus
from sparksleuth.model.reading import Reading
from sparksleuth.model.run import Run
from sparksleuth.model.stages import Stage
from sparksleuth.model.tasks import TaskOutcome
from sparksleuth.spark.events import EXCLUDED_EVENTS, TELLS, is_routine
from sparksleuth.text.units import shorten

_MOST_UNKNOWN_TYPES = 100
_TYPE_CHARACTERS = 200
_OTHER_TYPES = "(others)"
# A shorter step, or one that is a smaller share of the run, changes no figure that we show.
_LEAST_STEP_MS = 2000
_LEAST_STEP_SHARE = 0.01
# Spark logs its end first, and a stage can still finish while it stops.
_STOPPING_MS = 10_000


class UnreadEvents:
    """Counts the lines of event types that we do not model."""

    def __init__(self, masker: SecretMasker) -> None:
        self._masker = masker
        self._unknown = Counter[str]()
        self.count = 0

    def add(self, event_type: str) -> None:
        self.count += 1
        if not is_routine(event_type):
            has_room = event_type in self._unknown or len(self._unknown) < _MOST_UNKNOWN_TYPES
            self._unknown[event_type if has_room else _OTHER_TYPES] += 1

    def unknown(self) -> dict[str, int]:
        named = Counter[str]()
        for event_type, count in sorted(self._unknown.items()):
            named[shorten(self._masker.text(event_type), _TYPE_CHARACTERS)] += count
        return dict(named)


def with_gaps(run: Run, stage_events: StageEvents) -> Reading:
    """The run's reading, with the gaps that only the whole run shows."""
    has_ended, running = run.app.end_ms is not None, JobStatus.RUNNING
    stages = run.stage_columns
    open_rows = np.flatnonzero(~stages.has_ended).tolist()
    return replace(
        run.reading,
        lacks_start=run.app.start_ms is None,
        excluded_events=_excluded_events(run),
        stages_lacking_tasks=int(stages.lacks_task_events.sum()),
        stages_lacking_end=sum(_lacks_end(run, run.stages[row]) for row in open_rows),
        jobs_lacking_stages=_jobs_lacking_last_stage(run, stage_events)
        + _vanished_jobs(run, stage_events),
        stages_lacking_job=0 if run.jobs else len(stages),
        executors_lacking_start=_executors_lacking_start(run),
        jobs_lacking_end=has_ended * sum(job.status is running for job in run.jobs),
        queries_lacking_end=has_ended * int(run.query_columns.is_open.sum()),
        clock_step_back_ms=_step_back_ms(run, stage_events.step_back_ms()),
    )


def _excluded_events(run: Run) -> tuple[str, ...]:
    listed = run.spark_properties.values.get(EXCLUDED_EVENTS, "") if run.spark_properties else ""
    if run.config.is_before((4, 1)):
        return ()
    return tuple(sorted(TELLS.keys() & {name.strip() for name in listed.split(",")}))


def _lacks_end(run: Run, stage: Stage) -> bool:
    """Spark abandons a stage that no job needs any more, but ends any whose tasks all succeed."""
    jobs = [run.jobs_by_id[job_id] for job_id in stage.job_ids]
    if any(job.status is JobStatus.SUCCEEDED and job.stage_ids[-1] == stage.id for job in jobs):
        return True
    is_done = stage.totals.complete_tasks >= (stage.declared_tasks or 0)
    return is_done and run.app.end_ms is not None


def _executors_lacking_start(run: Run) -> int:
    """Early versions log no executor at all, and then the cluster is unknown in any case."""
    unseen = {each.id for each in run.executors if each.added_ms is None}
    if len(unseen) == len(run.executors):
        return 0
    return len(unseen.intersection(run.tasks.executor.names))


def _jobs_lacking_last_stage(run: Run, stage_events: StageEvents) -> int:
    """Spark logs the end of a job's last stage even when nothing is left to compute."""
    logged_ids = set(stage_events["stage_id"].tolist())
    lacking = [job for job in run.jobs if job.stage_ids and job.stage_ids[-1] not in logged_ids]
    return sum(job.status is JobStatus.SUCCEEDED for job in lacking)


def _vanished_jobs(run: Run, stage_events: StageEvents) -> int:
    """A job that is empty or refused can use up an id unlogged, but no ids of tasks."""
    if run.reading.is_compacted or not (count := _skipped_ids(run.jobs_by_id)):
        return 0
    stage_ids = set(stage_events["stage_id"].tolist()).union(*(job.stage_ids for job in run.jobs))
    task_ids = set(run.tasks.task_id.tolist())
    return count if _skipped_ids(stage_ids) and _skipped_ids(task_ids) else 0


def _skipped_ids(ids: Collection[int]) -> int:
    return max(ids) - min(ids) + 1 - len(ids) if ids else 0


def _step_back_ms(run: Run, between_stages_ms: int) -> int:
    # The driver's clock gives a task's launch and finish, and the executor's timer its run time.
    tasks = run.tasks
    timed = (tasks.outcome == TaskOutcome.SUCCEEDED) & tasks.run_time_ms.known
    timed &= (tasks.launch_ms > 0) & (tasks.finish_ms > 0)
    shortfalls_ms = tasks.run_time_ms.values - tasks.finish_ms
    shortfalls_ms += tasks.launch_ms
    stages = run.stage_columns
    starts_ms, ends_ms = stages.windows(
        (stages.submitted_ms.values > 0) & (stages.completed_ms.values > 0)
    )
    steps_ms = [
        between_stages_ms,
        int(shortfalls_ms.max(initial=0, where=timed)),
        int((starts_ms - ends_ms).max(initial=0)),
    ]
    if run.app.end_ms and len(starts_ms):
        last_ms = int(stages.completed_ms.values.max(initial=0, where=stages.is_complete))
        steps_ms.append(max(last_ms - _STOPPING_MS, int(starts_ms[-1])) - run.app.end_ms)
    step_ms = max(steps_ms)
    least_ms = max(_LEAST_STEP_MS, _LEAST_STEP_SHARE * (run.duration_ms or 0))
    return step_ms if step_ms >= least_ms else 0
