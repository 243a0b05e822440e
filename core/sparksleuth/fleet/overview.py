"""What the rows say together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sparksleuth.fleet.causes import Cause, rank_causes
from sparksleuth.fleet.copies import copies_among
from sparksleuth.fleet.jobs import Job, jobs_of
from sparksleuth.fleet.rows import Row
from sparksleuth.fleet.trends import Regression


@dataclass(frozen=True)
class Standing:
    """A row's place among the others."""

    job: Job | None = None
    """`None` for an unreadable log."""
    before: Row | None = None
    """The run to compare it with."""
    regression: Regression | None = None
    is_still_slow: bool = False
    log_count: int = 1
    """How many logs have its application and attempt."""
    copy_of: str | None = None
    """The source that counts in its place in trends and causes."""


@dataclass(frozen=True)
class Overview:
    jobs: tuple[Job, ...]
    """Also those with one run. Most core-hours first."""
    causes: tuple[Cause, ...]
    standings: Mapping[str, Standing]
    """By source, for every row."""

    @property
    def run_count(self) -> int:
        return sum(len(job.runs) for job in self.jobs)

    @property
    def core_hours(self) -> float | None:
        known = [hours for job in self.jobs if (hours := job.core_hours) is not None]
        return sum(known) if known else None


def overview_of(rows: Sequence[Row]) -> Overview:
    """The same in whatever order the rows come."""
    copies = copies_among(rows)
    jobs = jobs_of(copies.counted)
    standings = dict.fromkeys((row.source for row in rows), Standing())
    for job in jobs:
        for run in job.runs:
            log_count = copies.log_counts.get(run.row.source, 1)
            standings[run.row.source] = Standing(
                job, run.before, run.regression, run.is_still_slow, log_count
            )
    for source, original in copies.originals.items():
        its = standings[original]
        standings[source] = Standing(its.job, its.before, log_count=its.log_count, copy_of=original)
    return Overview(jobs, rank_causes(jobs), standings)
