"""A stage's tasks, grouped by the host or the executor that ran them."""

import math
from enum import StrEnum

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from sparksleuth.metrics.stage_statistics import StageStats, median_of
from sparksleuth.model.run import Run
from sparksleuth.model.tasks import Floats, Ints, Labels

_NOTABLE_READ_RATIO = 1.5


class Dimension(StrEnum):
    TASK_TIME = "taskTime"
    INPUT_BYTES = "inputBytes"
    SHUFFLE_BYTES = "shuffleBytes"
    STORAGE_MEMORY = "storageMemory"


class Placement:
    """Each array of results has an item for each of `names`. Tasks without a name are left out."""

    def __init__(self, stats: StageStats, labels: Labels) -> None:
        self.rows = stats.rows
        if None in labels.names:
            self.rows = self.rows[labels.codes[self.rows] != labels.names.index(None)]
        task_codes = labels.codes[self.rows]
        counts = np.bincount(task_codes)
        codes = np.flatnonzero(counts)
        self.place_of_task = ((counts > 0).cumsum() - 1).take(task_codes)
        self.task_counts = counts[codes]
        self.names = [str(labels.names[code]) for code in codes.tolist()]

    def __len__(self) -> int:
        return len(self.names)

    def means(self, task_values: Ints | Floats) -> Floats:
        return np.bincount(self.place_of_task, task_values) / self.task_counts

    def outliers(self, task_values: Ints, alpha: float) -> NDArray[np.bool_]:
        """Places whose tasks are higher than chance would make the highest of so many places."""
        logs = np.log1p(task_values.clip(0))
        if logs.min() == logs.max() or alpha <= 0:
            return np.zeros(len(self), np.bool_)
        means = self.means(logs)
        scores = (means - median_of(means)) * np.sqrt(self.task_counts) / logs.std(ddof=1)
        limit = math.sqrt(2 * math.log(max(1, len(self) / (2 * alpha))))
        stands_out: NDArray[np.bool_] = scores >= limit
        return stands_out


class Suspect(Struct, frozen=True):
    """A host or an executor, beside the typical one."""

    name: str
    task_count: int
    value: float
    typical: float
    read_ratio: float | None = None
    """What its tasks read on average, as a multiple of the others'."""

    @property
    def ratio(self) -> float:
        return self.value / self.typical

    @property
    def excess(self) -> float:
        return self.task_count * (self.value - self.typical)

    @property
    def read_more(self) -> bool:
        """By enough to account for half of its extra time."""
        return (self.read_ratio or 0) >= max(_NOTABLE_READ_RATIO, (1 + self.ratio) / 2)


def suspect_at(
    stats: StageStats, placement: Placement, place: int, value: float, typical: float
) -> Suspect:
    tasks, rows, is_own = stats.tasks, placement.rows, placement.place_of_task == place
    read = tasks.input_bytes.values[rows] + tasks.shuffle_read_bytes.values[rows]
    others = read[~is_own]
    read_ratio = float(read[is_own].mean() / others.mean()) if others.any() else None
    return Suspect(placement.names[place], int(is_own.sum()), value, typical, read_ratio)


def capacity_share(run: Run, stats: StageStats, host: str) -> float | None:
    """The host's part of the core time that executors offered while the stage ran."""
    start_ms, end_ms = stats.stage.submitted_ms, stats.stage.completed_ms
    if start_ms is None or end_ms is None:
        return None
    own_ms = all_ms = 0
    for executor in run.executors:
        if executor.added_ms is not None:
            alive_ms = min(executor.removed_ms or end_ms, end_ms) - max(executor.added_ms, start_ms)
            offered_ms = max(0, alive_ms) * (executor.cores or 1)
            all_ms += offered_ms
            own_ms += offered_ms if executor.host == host else 0
    return own_ms / all_ms if own_ms else None
