"""Packs task ends into growing columns."""

import struct
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from sparksleuth.eventlog import events
from sparksleuth.eventlog.collectors.failures import FailureTable
from sparksleuth.model.secrets import SecretMasker
from sparksleuth.model.tasks import NO_FAILURE, Labels, Measure, TaskOutcome, Tasks, read_only

StageKey = tuple[int, int]
"""Stage id and attempt."""

_Key = TypeVar("_Key")
_Scalar = TypeVar("_Scalar", bound=np.generic)

# In the order in which `add` packs them.
_FACTS: dict[str, type[np.generic]] = {
    "task_id": np.int64,
    "stage": np.int32,
    "index": np.int32,
    "attempt": np.int32,
    "line": np.int64,
    "launch_ms": np.int64,
    "finish_ms": np.int64,
    "placement": np.int32,
    "speculative": np.bool_,
    "outcome": np.int8,
    "failure": np.int32,
}
_MEASURES = (
    "deserialize_time_ms",
    "run_time_ms",
    "cpu_time_ns",
    "gc_time_ms",
    "result_serialize_time_ms",
    "result_bytes",
    "peak_execution_memory_bytes",
    "memory_spill_bytes",
    "disk_spill_bytes",
    "input_bytes",
    "input_records",
    "output_bytes",
    "output_records",
    "shuffle_read_bytes",
    "shuffle_remote_read_bytes",
    "shuffle_read_records",
    "fetch_wait_ms",
    "shuffle_write_bytes",
    "shuffle_write_records",
    "shuffle_write_time_ns",
)
_KNOWN = "known_"
_ROW_WIDTH = len(_FACTS) + len(_MEASURES)
_pack_row = struct.Struct(f"{_ROW_WIDTH}q").pack
# Small enough for a batch to stay in the processor's cache while it is turned into columns.
_BATCH_ROWS = 1024
_NO_METRICS = events.TaskMetrics(
    shuffle_read_metrics=events.ShuffleReadMetrics(),
    shuffle_write_metrics=events.ShuffleWriteMetrics(),
    input_metrics=events.InputMetrics(),
    output_metrics=events.OutputMetrics(),
)
_OUTCOMES = {
    "TaskKilled": TaskOutcome.KILLED,
    "TaskCommitDenied": TaskOutcome.KILLED,
    "Resubmitted": TaskOutcome.RESUBMITTED,
}
_SUCCEEDED = int(TaskOutcome.SUCCEEDED)


class _Codes(dict[_Key, int], Generic[_Key]):
    """Numbers its keys in the order in which they are first looked up."""

    def __missing__(self, key: _Key) -> int:
        code = self[key] = len(self)
        return code


class TaskCollector:
    """Columns only grow at their end, so a snapshot shares their memory and stays unchanged."""

    def __init__(self, masker: SecretMasker) -> None:
        self._failures = FailureTable(masker)
        self._stages = _Codes[StageKey]()
        self._placements = _Codes[tuple[str | None, str | None, str | None]]()
        self._batch: list[bytes] = []
        self._stored = 0
        types = {
            **_FACTS,
            **dict.fromkeys(_MEASURES, np.int64),
            **{_KNOWN + name: np.bool_ for name in _MEASURES},
        }
        self._columns: dict[str, NDArray[np.generic]] = {
            name: np.zeros(0, dtype) for name, dtype in types.items()
        }
        self.heap_peak_bytes: dict[str | None, int] = {}
        self.heap_samples = 0

    def __len__(self) -> int:
        return self._stored + len(self._batch)

    def stage_keys(self) -> list[StageKey]:
        return list(self._stages)

    def add(self, event: events.TaskEnd, line: int) -> None:
        if event.stage_attempt_id < 0:
            return  # Spark 1 had already forgotten the stage, and its own UI ignores the task.
        info = event.task_info
        metrics = event.task_metrics or _NO_METRICS
        read, written = metrics.shuffle_read_metrics, metrics.shuffle_write_metrics
        reason = event.task_end_reason.reason
        if reason == "Success":
            outcome, failure = _SUCCEEDED, NO_FAILURE
        else:
            outcome = _OUTCOMES.get(reason, TaskOutcome.FAILED)
            failure = self._failures.code_of(event.task_end_reason)
        if (sample := event.task_executor_metrics) is not None and sample.heap_bytes > 0:
            self.heap_samples += 1
            if sample.heap_bytes > self.heap_peak_bytes.get(info.executor_id, 0):
                self.heap_peak_bytes[info.executor_id] = sample.heap_bytes
        remote_bytes, local_bytes = read.remote_bytes_read, read.local_bytes_read
        self._batch.append(
            _pack_row(
                info.task_id,
                self._stages[event.stage_id, event.stage_attempt_id],
                info.index,
                info.attempt,
                line,
                info.launch_time,
                info.finish_time,
                self._placements[info.executor_id, info.host, info.locality],
                info.speculative,
                outcome,
                failure,
                metrics.executor_deserialize_time,
                metrics.executor_run_time,
                metrics.executor_cpu_time,
                metrics.jvm_gc_time,
                metrics.result_serialization_time,
                metrics.result_size,
                metrics.peak_execution_memory,
                metrics.memory_bytes_spilled,
                metrics.disk_bytes_spilled,
                metrics.input_metrics.bytes_read,
                metrics.input_metrics.records_read,
                metrics.output_metrics.bytes_written,
                metrics.output_metrics.records_written,
                # Early Spark 1 logs no local bytes.
                remote_bytes + local_bytes if local_bytes > 0 <= remote_bytes else remote_bytes,
                remote_bytes,
                read.total_records_read,
                read.fetch_wait_time,
                written.shuffle_bytes_written,
                written.shuffle_records_written,
                written.shuffle_write_time,
            )
        )
        if len(self._batch) == _BATCH_ROWS:
            self._store_batch()

    def snapshot(self, stage_keys: Sequence[StageKey]) -> Tasks:
        """`stage_keys` lists the run's stage attempts in their final order."""
        self._store_batch()
        self._drop_repeats()
        row_of_stage = {key: row for row, key in enumerate(stage_keys)}
        stage_rows = np.array([row_of_stage[key] for key in self._stages], np.int32)
        return Tasks(
            task_id=self._view("task_id", np.int64),
            stage_row=read_only(stage_rows[self._view("stage", np.int32)]),
            index=self._view("index", np.int32),
            attempt=self._view("attempt", np.int32),
            line=self._view("line", np.int64),
            launch_ms=self._view("launch_ms", np.int64),
            finish_ms=self._view("finish_ms", np.int64),
            executor=self._placement_labels(0),
            host=self._placement_labels(1),
            locality=self._placement_labels(2),
            speculative=self._view("speculative", np.bool_),
            outcome=self._view("outcome", np.int8),
            failure=self._view("failure", np.int32),
            failures=tuple(self._failures.failures),
            **{
                name: Measure(self._view(name, np.int64), self._view(_KNOWN + name, np.bool_))
                for name in _MEASURES
            },
        )

    def _view(self, name: str, dtype: type[_Scalar]) -> NDArray[_Scalar]:
        return read_only(self._columns[name][: self._stored].view(dtype))

    def _placement_labels(self, position: int) -> Labels:
        names = _Codes[str | None]()
        codes = np.array([names[placement[position]] for placement in self._placements], np.int32)
        return Labels(read_only(codes[self._view("placement", np.int32)]), tuple(names))

    def _store_batch(self) -> None:
        batch = np.frombuffer(b"".join(self._batch), np.int64).reshape(-1, _ROW_WIDTH).T
        self._batch.clear()
        start, stop = self._stored, self._stored + batch.shape[1]
        if stop > len(self._columns["task_id"]):
            self._grow(2 * stop)
        for name, values in zip(_FACTS, batch, strict=False):
            self._columns[name][start:stop] = values
        measures = np.ascontiguousarray(batch[len(_FACTS) :])
        are_known = measures >= 0
        for name, values, known in zip(_MEASURES, measures * are_known, are_known, strict=True):
            self._columns[name][start:stop] = values
            self._columns[_KNOWN + name][start:stop] = known
        self._stored = stop

    def _grow(self, capacity: int) -> None:
        """One column at a time, and the spare half is never touched, so memory does not double."""
        for name, column in self._columns.items():
            self._columns[name] = np.zeros(capacity, column.dtype)
            self._columns[name][: self._stored] = column[: self._stored]

    def _drop_repeats(self) -> None:
        """A repeated task end counts once. `Resubmitted` reuses a task's id but is no repeat."""
        task_id = self._view("task_id", np.int64)
        if np.diff(np.sort(task_id)).all():
            return
        is_notice = self._view("outcome", np.int8) == TaskOutcome.RESUBMITTED
        keys = (is_notice, self._view("attempt", np.int32), self._view("stage", np.int32), task_id)
        order = np.lexsort(keys)
        repeats = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in keys])
        if repeats.any():
            for name, column in self._columns.items():
                self._columns[name] = np.delete(column[: self._stored], order[1:][repeats])
            self._stored -= int(repeats.sum())
