"""The cores and memory that the application held, and for how long."""

import numpy as np
from msgspec import Struct

from sparksleuth.impact.intervals import merged, peak_overlap
from sparksleuth.model.config import Config
from sparksleuth.model.run import Run
from sparksleuth.model.tasks import Ints
from sparksleuth.model.units import KIB, MS_PER_HOUR, round_whole

OVERHEAD_FACTOR = 0.1
MIN_OVERHEAD_MIB = 384
_OVERHEAD_KEYS = ("spark.executor.memoryOverhead", "spark.yarn.executor.memoryOverhead")


class Allocation(Struct, frozen=True, eq=False):
    """A figure is `None` without executor events, or when any executor's part in it is unknown."""

    starts_ms: Ints
    ends_ms: Ints
    cores: Ints | None
    """For each executor, like the two above."""
    executor_ms: int | None = None
    core_ms: int | None = None
    peak_executors: int | None = None
    mean_executors: float | None = None
    peak_cores: int | None = None
    executor_cores: int | None = None
    """When all executors have the same number."""
    container_mib: float | None = None

    @property
    def core_hours(self) -> float | None:
        return None if self.core_ms is None else self.core_ms / MS_PER_HOUR

    @property
    def memory_gib_hours(self) -> float | None:
        if self.container_mib is None or self.executor_ms is None:
            return None
        return self.container_mib / KIB * self.executor_ms / MS_PER_HOUR

    def core_ms_within(self, starts_ms: Ints, ends_ms: Ints) -> int | None:
        """The core time held while any of the intervals was open."""
        if self.cores is None:
            return None
        starts, ends = merged(starts_ms, ends_ms)
        if not len(starts):
            return 0
        lengths = ends - starts
        earlier = lengths.cumsum() - lengths

        def open_until(times_ms: Ints) -> Ints:
            piece = (starts.searchsorted(times_ms, side="right") - 1).clip(0)
            open_ms: Ints = earlier[piece] + (times_ms - starts[piece]).clip(0, lengths[piece])
            return open_ms

        held_ms = open_until(self.ends_ms) - open_until(self.starts_ms)
        return round_whole(float(held_ms.astype(np.float64) @ self.cores))


def allocation_of(run: Run) -> Allocation:
    configured_cores = run.config.integer("spark.executor.cores") or 0
    close_ms = run.end_ms or 0
    lives = [
        (
            executor.added_ms,
            max(executor.added_ms, close_ms)
            if executor.removed_ms is None
            else executor.removed_ms,
            executor.cores or (configured_cores if 0 < configured_cores < 1 << 31 else 0),
        )
        for executor in run.executors
        if executor.added_ms is not None
    ]
    starts, ends, cores = np.array(lives, np.int64).reshape(-1, 3).T
    if not lives:
        return Allocation(starts, ends, None)
    executor_ms = int((ends - starts).sum())
    knows_cores = bool(cores.all())
    return Allocation(
        starts,
        ends,
        cores if knows_cores else None,
        executor_ms=executor_ms,
        core_ms=sum((end - start) * count for start, end, count in lives) if knows_cores else None,
        peak_executors=peak_overlap(starts, ends),
        mean_executors=executor_ms / run.duration_ms if run.duration_ms else None,
        peak_cores=peak_overlap(starts, ends, cores) or None,
        executor_cores=int(cores[0]) if knows_cores and (cores == cores[0]).all() else None,
        container_mib=container_mib(run.config),
    )


def default_overhead_mib(
    config: Config,
    heap_mib: float,
    default_factor: float = OVERHEAD_FACTOR,
    default_minimum_mib: float = MIN_OVERHEAD_MIB,
) -> float:
    """Spark ignores each of the two settings before the release that brought it."""
    factor = config.number("spark.executor.memoryOverheadFactor")
    minimum_mib = config.size_mib("spark.executor.minMemoryOverhead")
    if factor is None or config.is_before((3, 3)):
        factor = default_factor
    if minimum_mib is None or config.is_before((4, 0)):
        minimum_mib = default_minimum_mib
    return max(minimum_mib, round_whole(factor * heap_mib))


def overhead_key(config: Config) -> str | None:
    """The property through which the application set its memory overhead."""
    return next((key for key in _OVERHEAD_KEYS if config.is_set(key)), None)


def heap_key(config: Config) -> str:
    """In local mode tasks run inside the driver, and spark.executor.memory does nothing."""
    return "spark.driver.memory" if config.is_local_master else "spark.executor.memory"


def task_heap_mib(config: Config) -> float | None:
    return None if config.app is None else config.size_mib(heap_key(config)) or None


def container_mib(config: Config) -> float | None:
    heap_mib = task_heap_mib(config)
    if heap_mib is None or config.is_local_master:
        return heap_mib
    key = overhead_key(config)
    overhead_mib = config.size_mib(key) if key else default_overhead_mib(config, heap_mib)
    if overhead_mib is None:
        return None
    off_heap_bytes = config.size_bytes("spark.memory.offHeap.size") or 0
    off_heap_mib = off_heap_bytes / KIB**2 if config.is_on("spark.memory.offHeap.enabled") else 0
    python_mib = config.size_mib("spark.executor.pyspark.memory") or 0
    return heap_mib + overhead_mib + max(0, off_heap_mib) + python_mib
