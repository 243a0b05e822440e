"""The figures of all jobs as columns, for a pass over tens of thousands."""

from collections.abc import Sequence

import numpy as np

from sparksleuth.model.application import Job
from sparksleuth.model.tasks import Ints, Measure


class JobColumns:
    """`Job` explains the fields."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.id: Ints = np.array([job.id for job in jobs], np.int64)
        self.submitted_ms = Measure.of([job.submitted_ms for job in jobs])
        self.completed_ms = Measure.of([job.completed_ms for job in jobs])
        self.execution_id = Measure.of([job.execution_id for job in jobs])
