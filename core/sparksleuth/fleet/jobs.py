"""Groups runs into the jobs that they are runs of."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from sparksleuth.fleet.names import is_general, job_name
from sparksleuth.fleet.rows import Row, RunOutcome
from sparksleuth.fleet.trends import JobRun, judge
from sparksleuth.model.units import round_whole

_SHARED_WORK = 0.6
_UNNAMED = "Unnamed"


@dataclass(frozen=True, eq=False)
class Job:
    name: str
    """No other job has it."""
    runs: tuple[JobRun, ...]
    """Oldest first, and without copies."""

    @property
    def is_recurring(self) -> bool:
        return len(self.runs) > 1

    @property
    def regressed_runs(self) -> list[JobRun]:
        return [run for run in self.runs if run.regression]

    @property
    def core_hours(self) -> float | None:
        known = [run.row.core_hours for run in self.runs if run.row.core_hours is not None]
        return sum(known) if known else None

    @property
    def usual_duration_ms(self) -> int | None:
        """The median of the runs that succeeded."""
        succeeded = (run.row for run in self.runs if run.row.outcome is RunOutcome.SUCCEEDED)
        durations_ms = [row.duration_ms for row in succeeded if row.duration_ms]
        return round_whole(median(durations_ms)) if durations_ms else None


def jobs_of(rows: Iterable[Row]) -> tuple[Job, ...]:
    """Most core-hours first. `rows` are readable, and hold each run once."""
    by_name: dict[tuple[str, str | None], list[Row]] = {}
    for row in sorted(rows, key=lambda row: (row.start_ms is None, row.start_ms, row.source)):
        name = job_name(row.name).casefold()
        by_name.setdefault((name, row.user if is_general(name) else None), []).append(row)
    groups = [
        group
        for (name, _), named in by_name.items()
        for group in (_by_work(named) if is_general(name) else [named])
    ]
    labels = [_label(group) for group in groups]
    label_counts, numbers = Counter(labels), Counter[str]()
    jobs = []
    for label, group in zip(labels, groups, strict=True):
        name = label
        while label_counts[label] > 1 and name in label_counts:
            numbers[label] += 1
            name = f"{label} ({numbers[label]})"
        jobs.append(Job(name, tuple(judge(group))))
    return tuple(sorted(jobs, key=lambda job: (-(job.core_hours or 0), job.name)))


def _label(rows: Sequence[Row]) -> str:
    is_shared = all(row.name == rows[0].name for row in rows)
    return (rows[0].name if is_shared else job_name(rows[0].name)) or _UNNAMED


def _by_work(rows: Iterable[Row]) -> list[list[Row]]:
    """A run joins the group whose first run shares most of its stages, if that is enough."""
    groups: list[list[Row]] = []
    groups_by_digest: dict[str, list[int]] = {}
    for row in rows:
        shared = Counter(n for digest in row.work for n in groups_by_digest.get(digest, ()))
        likeness = {
            n: count / max(len(row.work), len(groups[n][0].work)) for n, count in shared.items()
        }
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best is not None and likeness[best] > _SHARED_WORK:
            groups[best].append(row)
            continue
        for digest in row.work:
            groups_by_digest.setdefault(digest, []).append(len(groups))
        groups.append([row])
    return groups
