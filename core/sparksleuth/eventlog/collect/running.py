"""Keeps task starts undecoded until their ends come, so that only the few left over cost time."""

from collections.abc import Sequence

import numpy as np

from sparksleuth.eventlog.decode import events
from sparksleuth.eventlog.decode.decoder import BadLineError, EventDecoder
from sparksleuth.eventlog.decode.task_ids import NO_ID, peek_task_ids
from sparksleuth.eventlog.decode.values import known_time
from sparksleuth.model.application import Executor
from sparksleuth.model.running import RunningTask
from sparksleuth.model.stages import StageColumns
from sparksleuth.model.tasks import Ints, Tasks

_decode = EventDecoder(events.TaskStart).decode


class RunningCollector:
    def __init__(self) -> None:
        self.lines: list[bytes] = []
        """Append a task start here."""
        self._ids: Ints = np.zeros(0, np.int64)  # Of the lines that have been through a sweep.

    def snapshot(
        self, tasks: Tasks, stages: StageColumns, executors: Sequence[Executor]
    ) -> tuple[RunningTask, ...]:
        """By id. All ends are looked at, since one can stand before its start."""
        self.sweep(tasks.task_id)
        gone = {executor.id for executor in executors if executor.removed_ms is not None}
        # Their tasks did end, and the log lost the events.
        lacks = stages.lacks_task_events
        gapped = set(zip(stages.id[lacks].tolist(), stages.attempt[lacks].tolist(), strict=True))
        started = {task.id: task for task in map(_task_of, self.lines) if task}
        return tuple(
            task
            for _, task in sorted(started.items())
            if task.executor_id not in gone and (task.stage_id, task.stage_attempt) not in gapped
        )

    def sweep(self, ended_ids: Ints) -> None:
        lines = self.lines
        ids = np.concatenate((self._ids, _ids_of(lines[len(self._ids) :])))
        kept = np.flatnonzero(np.isin(ids, ended_ids, invert=True) & (ids != NO_ID))
        lines[:] = [lines[place] for place in kept.tolist()]
        self._ids = ids[kept]


def _ids_of(lines: list[bytes]) -> Ints:
    ids = peek_task_ids(lines)
    for odd in np.flatnonzero(ids == NO_ID).tolist():
        if task := _task_of(lines[odd]):
            ids[odd] = task.id
    return ids


def _task_of(line: bytes) -> RunningTask | None:
    """A broken start is not counted as skipped: most starts are never looked at."""
    try:
        event = _decode(line)
    except BadLineError:
        return None
    info = event.task_info
    return RunningTask(
        id=info.task_id,
        stage_id=event.stage_id,
        stage_attempt=event.stage_attempt_id,
        index=None if info.index == events.ABSENT else info.index,
        attempt=info.attempt,
        executor_id=info.executor_id,
        host=info.host,
        launch_ms=known_time(info.launch_time),
        speculative=info.speculative,
    )
