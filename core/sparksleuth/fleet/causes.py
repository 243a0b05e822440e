"""Ranks what to fix: one type of finding in one job, summed over the job's runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sparksleuth.fleet.jobs import Job
from sparksleuth.fleet.rows import Row, RunCause


@dataclass(frozen=True, eq=False)
class Cause:
    job: Job
    type: str
    name: str
    tag: str
    action: str
    run_count: int
    """Of the job's runs, those that have it."""
    core_time_ms: int | None
    run_time_ms: int | None
    worst: Row
    """The run in which it cost most."""


def rank_causes(jobs: Iterable[Job]) -> tuple[Cause, ...]:
    """Most core time first, then most run time."""
    causes = []
    for job in jobs:
        by_type: dict[str, list[tuple[RunCause, Row]]] = {}
        for run in job.runs:
            for cause in run.row.causes:
                by_type.setdefault(cause.type, []).append((cause, run.row))
        causes += [_summed(job, found) for found in by_type.values()]
    return tuple(sorted(causes, key=_cost, reverse=True))


def _cost(cause: Cause | RunCause) -> tuple[int, int]:
    return cause.core_time_ms or 0, cause.run_time_ms or 0


def _summed(job: Job, found: Sequence[tuple[RunCause, Row]]) -> Cause:
    worst, worst_row = max(found, key=lambda each: _cost(each[0]))
    return Cause(
        job=job,
        type=worst.type,
        name=worst.name,
        tag=worst.tag,
        action=worst.action,
        run_count=len(found),
        core_time_ms=sum(cause.core_time_ms or 0 for cause, _ in found) or None,
        run_time_ms=sum(cause.run_time_ms or 0 for cause, _ in found) or None,
        worst=worst_row,
    )
