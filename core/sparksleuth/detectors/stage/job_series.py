"""Finds small jobs that a loop ran one after another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sparksleuth.detectors.stage.actions import action_of
from sparksleuth.detectors.stage.narrow_stages import NarrowThresholds, narrow_stages
from sparksleuth.detectors.stage.task_slots import TaskSlots
from sparksleuth.impact.facts import RunFacts
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth.model.application import Job, JobStatus
from sparksleuth.model.units import first_line


class JobSeriesThresholds(NarrowThresholds, frozen=True):
    min_actions: float = 15
    """Queries, or jobs outside SQL. One query can be many jobs."""
    min_rounds: float = 5
    """Jobs of one call site."""
    small_core_share: float = 0.25
    max_gap_ms: float = 5000
    min_series_ms: float = 5000
    min_run_share: float = 0.1


class SmallJob(NamedTuple):
    job: Job
    start_ms: int
    end_ms: int
    stages: Sequence[StageStats]

    @property
    def call_site(self) -> str | None:
        return self.stages[-1].stage.name

    @property
    def width(self) -> int:
        return max(stats.task_count for stats in self.stages)


class JobSeries(NamedTuple):
    jobs: Sequence[SmallJob]
    slots: int

    @property
    def job_time_ms(self) -> int:
        return sum(each.end_ms - each.start_ms for each in self.jobs)

    @property
    def span_ms(self) -> int:
        return self.jobs[-1].end_ms - self.jobs[0].start_ms

    @property
    def stages(self) -> list[StageStats]:
        return [stats for each in self.jobs for stats in each.stages]

    @property
    def width(self) -> int:
        """The most tasks in any of its stages."""
        return max(each.width for each in self.jobs)


def job_series(facts: RunFacts, limits: JobSeriesThresholds) -> Iterator[JobSeries]:
    slots = TaskSlots(facts)
    least_ms = max(limits.min_series_ms, limits.min_run_share * (facts.run.duration_ms or 0))
    for chain in _chains(facts, limits.max_gap_ms):
        if len(chain) < limits.min_actions or chain[-1].end_ms - chain[0].start_ms < least_ms:
            continue
        room = slots.within_reach(chain[len(chain) // 2].stages[0])
        # A stage with enough work to divide has a better fix, and a finding of its own.
        narrow = narrow_stages(facts, limits)
        small = [
            each
            for each in chain
            if each.width <= limits.small_core_share * room
            and not any(stats.id in narrow or _opens_files(stats) for stats in each.stages)
        ]
        rounds = Counter(each.call_site for each in small)
        series = JobSeries([j for j in small if rounds[j.call_site] >= limits.min_rounds], room)
        actions = {action_of(facts.run, each.job) for each in series.jobs}
        # Where other work fills most of the span, the small jobs are only its by-products.
        if len(actions) >= max(1, limits.min_actions) and series.job_time_ms >= max(
            least_ms, series.span_ms / 2
        ):
            yield series


def _chains(facts: RunFacts, max_gap_ms: float) -> Iterator[list[SmallJob]]:
    """Of the jobs that each began after all earlier ones had ended."""
    stages_by_job: dict[int, list[StageStats]] = {}
    for stats in facts.judged_stages:
        if stats.stage.job_ids:
            stages_by_job.setdefault(stats.stage.job_ids[0], []).append(stats)
    chain: list[SmallJob] = []
    busy_until_ms = 0
    for job in facts.run.jobs:
        if job.submitted_ms is None or job.completed_ms is None:
            continue
        gap_ms = job.submitted_ms - busy_until_ms
        busy_until_ms = max(busy_until_ms, job.completed_ms)
        if gap_ms > max_gap_ms and chain:
            yield chain
            chain = []
        if gap_ms < 0:
            if chain and chain[-1].end_ms > job.submitted_ms:
                chain.pop()
        elif (
            job.status is JobStatus.SUCCEEDED
            and job.id in stages_by_job
            and action_of(facts.run, job)
        ):
            chain.append(SmallJob(job, job.submitted_ms, job.completed_ms, stages_by_job[job.id]))
    if chain:
        yield chain


def _opens_files(stats: StageStats) -> bool:
    return "DataFrameReader." in first_line(stats.stage.call_stack or "")
