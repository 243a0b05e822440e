"""What each stage's tasks add up to, and whether the log holds them all."""

from dataclasses import replace

import numpy as np

from sparksleuth.model.stages import StageColumns, StageTotals
from sparksleuth.model.tasks import Ints, Measure, TaskOutcome, Tasks, read_only

_COUNT_FIELDS = 3


def totals_of(tasks: Tasks, stage_count: int) -> tuple[Measure, ...]:
    """One for each field of `StageTotals`."""
    rows = tasks.stage_row.astype(np.intp)  # Else NumPy converts them for each measure.
    outcome_count = len(TaskOutcome)
    counts = np.bincount(
        rows * outcome_count + tasks.outcome, minlength=stage_count * outcome_count
    )
    succeeded, failed, killed, resubmitted = counts.reshape(-1, outcome_count).T
    summed: list[Measure] = [
        getattr(tasks, name) for name in StageTotals.__struct_fields__[_COUNT_FIELDS:-1]
    ]
    always = np.ones(stage_count, np.bool_)
    return (
        *(Measure.where(always, count) for count in (succeeded, failed + resubmitted, killed)),
        *(measure.reduce_by(np.add, rows, stage_count) for measure in summed),
        tasks.peak_execution_memory_bytes.reduce_by(np.maximum, rows, stage_count),
    )


def with_lacking_tasks(stages: StageColumns, declared_run_ms: Ints, tasks: Tasks) -> StageColumns:
    """It goes by the sums of all a stage's attempts: a late task of an earlier attempt can finish
    a partition for this one, and brings its own attempt's accumulators along.
    """
    first_attempts = stages.id.searchsorted(stages.id)

    def of_all_attempts(field: str) -> Ints:
        sums = stages.total(field).reduce_by(np.add, first_attempts, len(stages))
        return sums.values[first_attempts]

    unsuccessful = stages.total("failed_tasks").values + stages.total("killed_tasks").values
    lacks_successes = of_all_attempts("complete_tasks") < stages.declared_tasks.values
    lacks_failures = _retries(tasks, len(stages)) > unsuccessful
    lacks = declared_run_ms > of_all_attempts("run_time_ms")
    lacks |= stages.is_complete & (lacks_successes | lacks_failures)
    return replace(stages, lacks_task_events=read_only(lacks))


def _retries(tasks: Tasks, stage_count: int) -> Ints:
    """By stage, the tasks that succeeded only after an earlier attempt."""
    rows = np.flatnonzero(tasks.attempt)
    rows = rows[(tasks.outcome[rows] == TaskOutcome.SUCCEEDED) & ~tasks.speculative[rows]]
    return np.bincount(tasks.stage_row[rows], minlength=stage_count)
