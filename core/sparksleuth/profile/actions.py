"""What the user's code asked Spark for: each outermost query, and each job outside any query."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sparksleuth.metrics.spans import Spans
from sparksleuth.model.plans import Execution
from sparksleuth.model.run import Run
from sparksleuth.model.tasks import Floats, Ints, Rows
from sparksleuth.plans.queries import Query
from sparksleuth.plans.shapes import Shapes
from sparksleuth.profile.driver_waits import DriverWaits

NO_ACTION = -1


class Actions:
    def __init__(self, run: Run, shapes: Shapes, waits: DriverWaits) -> None:
        self._run, queries, jobs = run, shapes.queries, run.job_columns
        root_row = run.query_columns.root_row
        roots, loose = np.flatnonzero(root_row == np.arange(len(root_row))), queries.loose_job_rows
        self._root_count = len(roots)
        self.all: Sequence[Query] = [
            *map(run.executions.__getitem__, roots.tolist()),
            *queries.loose_jobs,
        ]
        self._place_by_query_row = roots.searchsorted(root_row)
        self._loose_job_ids = jobs.id[loose]
        places = np.r_[self._place_by_query_row, np.arange(len(roots), len(self.all)), NO_ACTION]
        self.of_stage: Rows = places[queries.place_of_stage]
        """For each stage row, a place in `all`, or `NO_ACTION`."""

        job_starts_ms = jobs.submitted_ms.values[loose]
        job_ends_ms = jobs.completed_ms.values[loose]
        job_ends_ms = np.where(job_ends_ms, job_ends_ms, run.end_ms or 0) * (job_starts_ms > 0)
        query_starts_ms, query_ends_ms = waits.query_bounds_ms
        self.starts_ms: Ints = np.r_[query_starts_ms[roots], job_starts_ms]
        self.ends_ms: Ints = np.maximum(self.starts_ms, np.r_[query_ends_ms[roots], job_ends_ms])
        self.job_spans = Spans.between(job_starts_ms, job_ends_ms)

    def place_of(self, query: Query) -> int:
        """In `all`. A nested query, or a job within a query, has that of its root."""
        execution = query if isinstance(query, Execution) else self._run.execution_of(query)
        if execution:
            return int(self._place_by_query_row[execution.row])
        return self._root_count + int(self._loose_job_ids.searchsorted(query.id))

    def queries_of(self, place: int) -> list[Execution]:
        """The query and those nested in it. A job has none."""
        root = self.all[place]
        return [root, *self._nested.get(place, ())] if isinstance(root, Execution) else []

    @cached_property
    def _nested(self) -> dict[int, list[Execution]]:
        """By the place of their root."""
        nested: dict[int, list[Execution]] = {}
        for query, place in zip(
            self._run.executions, self._place_by_query_row.tolist(), strict=True
        ):
            if query is not self.all[place]:
                nested.setdefault(place, []).append(query)
        return nested

    def totals(self, by_stage: Floats) -> Floats:
        """For each action, the sum over its stages."""
        sums = np.bincount(self.of_stage + 1, by_stage, len(self.all) + 1)[1:]
        return sums.astype(np.float64)
