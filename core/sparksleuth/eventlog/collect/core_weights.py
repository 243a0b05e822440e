"""Spark 4.3 logs a task's run time multiplied by the task's cores. We need the time itself."""

from dataclasses import replace

import numpy as np

from sparksleuth.eventlog.collect.stage_totals import totals_of
from sparksleuth.model.run import Run
from sparksleuth.model.tasks import Measure

_WEIGHTED_SINCE = (4, 3)


def without_core_weights(run: Run) -> Run:
    is_weighted = run.config.version is not None and not run.config.is_before(_WEIGHTED_SINCE)
    if not is_weighted or set(run.cores_per_task_by_row) <= {1}:
        return run
    tasks, weighted = run.tasks, run.tasks.run_time_ms
    cores = np.take(run.cores_per_task_by_row, tasks.stage_row)
    values = np.rint(np.minimum(weighted.values / cores, 1 << 62)).astype(np.int64)
    values.flags.writeable = False
    tasks = replace(tasks, run_time_ms=Measure(values, weighted.known))
    stages = replace(
        run.stage_columns,
        totals=totals_of(tasks, len(run.stage_columns)),
        weighted_run_time_ms=dict(enumerate(run.stage_columns.total("run_time_ms").tolist())),
    )
    return replace(run, tasks=tasks, stage_columns=stages)
