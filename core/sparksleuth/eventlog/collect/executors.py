"""When executors came and went, and how full their heaps were."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from sparksleuth.eventlog.decode import events
from sparksleuth.eventlog.decode.values import known_time, whole_number
from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.application import Executor
from sparksleuth.model.tasks import Tasks


class ExecutorCollector:
    def __init__(self, masker: SecretMasker) -> None:
        self._masker = masker
        self._executors: dict[str, Executor] = {}
        self._storage_capacity_bytes: dict[str, int | None] = {}
        self._heap_peak_bytes: dict[str, int] = {}
        self._python_peak_bytes: dict[str | None, int] = {}
        self.hosts: set[str | None] = set()
        self.metric_rows = 0

    def add(self, event: events.ExecutorAdded) -> None:
        info = event.executor_info
        self.hosts.add(info.host)
        known = self._executors.get(event.executor_id)
        if known is None or known.added_ms is None:
            # In parts that were joined out of order, its removal can stand first.
            if known is None or (known.removed_ms or 0) < event.timestamp:
                known = Executor(id=event.executor_id)
            self._executors[event.executor_id] = replace(
                known,
                host=info.host,
                cores=info.total_cores or None,
                added_ms=known_time(event.timestamp),
                resource_profile_id=info.resource_profile_id,
                log_urls=tuple(
                    (name, self._masker.text(url))
                    for name, url in (info.log_urls or {}).items()
                    if url
                ),
            )

    def remove(self, event: events.ExecutorRemoved) -> None:
        """Spark can report one removal several times. The first after the addition counts."""
        executor = self._executors.get(event.executor_id) or Executor(id=event.executor_id)
        if executor.removed_ms is None and event.timestamp >= (executor.added_ms or 0):
            self._executors[executor.id] = replace(
                executor,
                removed_ms=event.timestamp,
                removal_reason=self._masker.optional_text(event.removed_reason),
            )

    def add_block_manager(self, event: events.BlockManagerAdded) -> None:
        self.hosts.add(event.block_manager_id.host)
        capacity_bytes = whole_number(event.maximum_memory)
        self._storage_capacity_bytes[event.block_manager_id.executor_id] = capacity_bytes

    def note_heap(self, event: events.StageExecutorMetrics) -> None:
        self.metric_rows += 1
        peak = self._heap_peak_bytes.get(event.executor_id, 0)
        self._heap_peak_bytes[event.executor_id] = max(peak, event.executor_metrics.heap_bytes)
        self.note_python([(event.executor_id, event.executor_metrics.python_bytes)])

    def note_python(self, samples: Iterable[tuple[str | None, int]]) -> None:
        for executor_id, size_bytes in samples:
            if size_bytes > self._python_peak_bytes.get(executor_id, 0):
                self._python_peak_bytes[executor_id] = size_bytes

    def snapshot(self, tasks: Tasks) -> tuple[Executor, ...]:
        sampled = np.flatnonzero(tasks.heap_bytes)
        peaks = np.zeros(len(tasks.executor.names), np.int64)
        np.maximum.at(peaks, tasks.executor.codes[sampled], tasks.heap_bytes[sampled])
        task_heap_peak_bytes = dict(zip(tasks.executor.names, peaks.tolist(), strict=True))
        executors = dict(self._executors)
        for code, executor_id in enumerate(tasks.executor.names):
            if executor_id is not None and executor_id not in executors:
                host = tasks.host.at(int(np.argmax(tasks.executor.codes == code)))
                executors[executor_id] = Executor(id=executor_id, host=host)
        return tuple(
            replace(
                executor,
                storage_capacity_bytes=self._storage_capacity_bytes.get(executor.id),
                heap_peak_bytes=max(
                    self._heap_peak_bytes.get(executor.id, 0),
                    task_heap_peak_bytes.get(executor.id, 0),
                )
                or None,
                python_peak_bytes=self._python_peak_bytes.get(executor.id),
            )
            # By length first, so that 2 comes before 10.
            for executor in sorted(executors.values(), key=lambda e: (len(e.id), e.id))
        )
