"""Decides which attempt stands for each task, and which were wasted."""

import numpy as np
from msgspec import Struct

from sparksleuth.model.run import Run
from sparksleuth.model.tasks import NO_INDEX, Flags, Rows, TaskOutcome, Tasks

_NEVER = np.iinfo(np.int64).max


class AttemptRoles(Struct, frozen=True, eq=False):
    """Task rows, each list ordered by stage and then as logged."""

    kept: Rows
    lost_to_retry: Rows
    lost_to_speculation: Rows


def assign_roles(run: Run) -> AttemptRoles:
    """A task's first attempt stays, unless it failed and a later one succeeded."""
    tasks = run.tasks
    is_late = _ended_after_its_stage(run)
    is_kept = tasks.duration_ms.known & ~is_late
    retried: list[int] = []
    speculated: list[int] = np.flatnonzero(is_late & tasks.speculative).tolist()

    holders: dict[tuple[int, int], int] = {}
    contested = _rows_sharing_a_task(tasks)
    succeeded = (tasks.outcome == TaskOutcome.SUCCEEDED).item
    speculative, late = tasks.speculative.item, is_late.item
    keys = zip(tasks.stage_row[contested].tolist(), tasks.index[contested].tolist(), strict=True)
    for row, key in zip(contested.tolist(), keys, strict=True):
        holder = holders.get(key)
        if late(row):
            if holder is not None and speculative(holder) and not speculative(row):
                speculated.append(row)
        elif holder is None:
            holders[key] = row
        else:
            loser = row
            if succeeded(row) and not succeeded(holder):
                holders[key], loser = row, holder
            is_kept[loser] = False
            (speculated if speculative(row) or speculative(holder) else retried).append(loser)

    def by_stage(rows: Rows) -> Rows:
        return rows[np.argsort(tasks.stage_row[rows], kind="stable")]

    return AttemptRoles(
        kept=by_stage(np.flatnonzero(is_kept)),
        lost_to_retry=by_stage(np.array(sorted(retried), np.intp)),
        lost_to_speculation=by_stage(np.array(sorted(speculated), np.intp)),
    )


def _ended_after_its_stage(run: Run) -> Flags:
    tasks = run.tasks
    completed = run.stage_columns.completed_line
    lines = np.where(completed.known, completed.values, _NEVER)
    times = run.stage_columns.completed_ms.values
    is_late: Flags = (tasks.line > lines[tasks.stage_row]) & tasks.duration_ms.known
    return is_late & (tasks.finish_ms >= times[tasks.stage_row])


def _rows_sharing_a_task(tasks: Tasks) -> Rows:
    """Few in a healthy run, so only these are judged one by one."""
    rows = np.flatnonzero(tasks.duration_ms.known & (tasks.index != NO_INDEX))
    keys = (tasks.stage_row[rows].astype(np.int64) << 32) | tasks.index[rows]
    ordered = np.sort(keys)
    return rows[np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]])]
