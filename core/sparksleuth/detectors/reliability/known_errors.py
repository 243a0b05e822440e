"""Errors whose cause can be told from their text, and what to do about each."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from sparksleuth.detectors.advice.memory import heap_key
from sparksleuth.detectors.advice.remedy import (
    Remedy,
    change_code,
    decrease,
    increase,
    size_setting,
    switch_on,
)
from sparksleuth.detectors.contract import MemoryAdvice
from sparksleuth.impact.allocation import default_overhead_mib, overhead_key
from sparksleuth.impact.facts import RunFacts
from sparksleuth.impact.stage_statistics import Reads, StageStats
from sparksleuth.model.config import Config
from sparksleuth.model.tasks import TaskFailure
from sparksleuth.model.units import GIB, MIB

_RAPIDS = "spark.rapids."
_SPLIT_SIZE = "spark.sql.files.maxPartitionBytes"


@dataclass(frozen=True)
class KnownError:
    pattern: str
    """Of lower-case text."""
    action: str
    cause: str
    remedy: Callable[[RunFacts, StageStats], Remedy]
    memory_advice: MemoryAdvice | None = None

    @property
    def sentence(self) -> str:
        return f"{self.cause[0].upper()}{self.cause[1:]}."


def _saying(remedy: Remedy) -> Callable[[RunFacts, StageStats], Remedy]:
    return lambda _facts, _stats: remedy


def _more_overhead(facts: RunFacts, _stats: StageStats) -> Remedy:
    config = facts.run.config
    key, heap_mib = overhead_key(config), config.size_mib("spark.executor.memory")
    if key:
        now_mib = config.size_mib(key)
    else:
        now_mib = default_overhead_mib(config, heap_mib) if config.app and heap_mib else None
        key = f"spark.{'yarn.' if config.is_before((2, 3)) else ''}executor.memoryOverhead"
    doubled = size_setting(math.ceil(2 * now_mib) * MIB) if now_mib else None
    purpose = "to make room for Python workers and native buffers"
    return increase(config, key, f"(twice as much) {purpose}" if doubled else purpose, doubled)


def _more_stage_attempts(facts: RunFacts, _stats: StageStats) -> Remedy:
    remedy = Remedy("Find out why executors or their shuffle files keep being lost.")
    if facts.run.config.is_before((2, 2)):
        return remedy
    purpose = "only once that is fixed, to ride out the losses that remain"
    return remedy + increase(facts.run.config, "spark.stage.maxConsecutiveAttempts", purpose)


def _more_gpu_memory(facts: RunFacts, stats: StageStats) -> Remedy:
    config = facts.config_of(stats)
    remedy = Remedy("A larger JVM heap will not help.")
    for name in ("allocFraction", "maxAllocFraction"):
        key = f"{_RAPIDS}memory.gpu.{name}"
        if (config.number(key) or 1) < 1:
            remedy += increase(config, key, "for a larger GPU pool")
    key = _RAPIDS + "sql.concurrentGpuTasks"
    concurrent = config.integer(key)
    if concurrent is None or concurrent > 1:
        halved = concurrent and concurrent // 2
        remedy += decrease(config, key, "so that fewer tasks share the GPU", halved)
    if stats.reads is not Reads.SHUFFLE and (config.size_bytes(_SPLIT_SIZE) or 0) > GIB:
        remedy += decrease(config, _SPLIT_SIZE, "so that each task reads less")
    return remedy


def _more_heap(facts: RunFacts, _stats: StageStats) -> Remedy:
    config = facts.run.config
    return change_code(
        "Give each task less to hold: use more partitions, and look for a hot key or a huge row."
    ) + increase(config, heap_key(config), "if the tasks are already even")


def _raising(key: str, first: str) -> Callable[[RunFacts, StageStats], Remedy]:
    return lambda facts, _stats: (
        change_code(first) + increase(facts.run.config, key, "if that cannot be done")
    )


def _keep_shuffle_files(facts: RunFacts, _stats: StageStats) -> Remedy:
    config = facts.run.config
    if config.is_local_master:
        return Remedy("Check the disk behind spark.local.dir, and that nothing cleans it out.")
    remedy = Remedy(
        "Find out why the executor that held it died or stalled: its own log and the cluster "
        "manager's tell memory kills from preemption."
    )
    return remedy + _shuffle_service(config, facts.run.cluster_manager)


def _shuffle_service(config: Config, cluster_manager: str | None) -> Remedy:
    if cluster_manager not in ("YARN", "standalone"):
        return Remedy()
    purpose = "(once the workers run that service) so that shuffle files outlive an executor"
    return switch_on(config, "spark.shuffle.service.enabled", purpose)


SHUFFLE_LOST = KnownError(
    r"fetchfailed|^resubmitted",
    "Stop the loss of shuffle data",
    "shuffle data was lost or out of reach",
    _keep_shuffle_files,
)

# The first match wins, so a cause stands before its symptoms.
_KNOWN_ERRORS = (
    KnownError(
        r"exceeding (?:physical |virtual )?memory limit|oomkilled|possible container oom"
        r"|beyond (?:the ')?(?:physical|virtual)'? memory limit",
        "Raise the memory overhead",
        "executors were killed for outgrowing their containers",
        _more_overhead,
    ),
    KnownError(
        r"failed the maximum allowable number of times",
        SHUFFLE_LOST.action,
        "the stage lost its shuffle input too many times",
        _more_stage_attempts,
    ),
    KnownError(
        r"gpu(?:splitand)?retryoom|gpu outofmemory|rmm failure|bad_alloc: out_of_memory",
        "Free up GPU memory",
        "tasks ran out of GPU memory",
        _more_gpu_memory,
    ),
    KnownError(
        r"java heap space|gc overhead limit exceeded|sparkoutofmemoryerror"
        r"|exit(?:ed with)? (?:code|status):? 52\b",
        "Fit the tasks into the heap",
        "tasks ran out of heap",
        _more_heap,
        MemoryAdvice.GROW,
    ),
    KnownError(
        r"is bigger than spark\.driver\.maxresultsize",
        "Collect less to the driver",
        "the results were too large for the driver",
        _raising("spark.driver.maxResultSize", "Write the result out, or collect less of it."),
    ),
    KnownError(
        r"kryo serialization failed: buffer overflow",
        "Fit the records into Kryo's buffer",
        "a record was too large to serialize",
        _raising("spark.kryoserializer.buffer.max", "Split up the largest records."),
    ),
    KnownError(
        r"no space left on device",
        "Free up local disk",
        "a disk filled up",
        _saying(Remedy("Give the workers more scratch disk, or shuffle and spill less.")),
    ),
    KnownError(
        r"notserializableexception",
        "Make the task serializable",
        "an object could not be serialized",
        _saying(change_code("Create that object inside the task, as in mapPartitions.")),
    ),
    KnownError(
        r"underlying files have been updated|failed_read_file\.file_not_exist",
        "Keep the input from changing",
        "an input file vanished while the job ran",
        _saying(change_code("Do not overwrite a path that is being read; refresh its table.")),
    ),
    SHUFFLE_LOST,
    KnownError(
        r"executorlostfailure",
        "Find out why executors died",
        "executors were lost while running its tasks",
        _saying(
            Remedy(
                "Read the lost executors' logs and the cluster manager's: the usual causes are a "
                "kill for memory, preemption, and pauses that outlast the heartbeat timeout."
            )
        ),
    ),
)
_PATTERNS = [re.compile(error.pattern) for error in _KNOWN_ERRORS]


@lru_cache(maxsize=256)
def _rank(text: str) -> int:
    lowered = text.lower()
    matches = (rank for rank, pattern in enumerate(_PATTERNS) if pattern.search(lowered))
    return next(matches, len(_PATTERNS))


def known_error(*texts: str | None) -> KnownError | None:
    rank = min((_rank(text) for text in texts if text), default=len(_PATTERNS))
    return _KNOWN_ERRORS[rank] if rank < len(_PATTERNS) else None


def texts_of(failure: TaskFailure) -> tuple[str | None, ...]:
    return (failure.reason, failure.class_name, failure.detail, failure.stack_excerpt)
