"""Task ends as rows of numbers. The worker process runs this, so it must stay quick to import."""

import io
import struct
from collections.abc import Iterable
from contextlib import suppress
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from sparksleuth.eventlog.decode import events
from sparksleuth.eventlog.decode.decoder import BadLineError, EventDecoder
from sparksleuth.model.reading import SkipReason

StageKey = tuple[int, int]
"""Stage id and attempt."""
Placement = tuple[str | None, str | None, str | None]
"""Executor, host and locality."""

_Key = TypeVar("_Key")

# A row's numbers, in the order in which `_pack` writes them.
FACTS = (
    *("line", "task_id", "stage", "index", "attempt", "launch_ms", "finish_ms"),
    *("placement", "speculative", "heap_bytes"),
)
MEASURES = (
    *("deserialize_time_ms", "run_time_ms", "cpu_time_ns", "gc_time_ms"),
    *("result_serialize_time_ms", "result_bytes", "peak_execution_memory_bytes"),
    *("memory_spill_bytes", "disk_spill_bytes"),
    *("input_bytes", "input_records", "output_bytes", "output_records"),
    *("shuffle_read_bytes", "shuffle_remote_read_bytes", "shuffle_read_records", "fetch_wait_ms"),
    *("shuffle_write_bytes", "shuffle_write_records", "shuffle_write_time_ns"),
)

_pack_row = struct.Struct(f"{len(FACTS) + len(MEASURES)}q").pack
_decode_lines = msgspec.json.Decoder(events.TaskEnd, strict=False).decode_lines
_decode_with_repairs = EventDecoder(events.TaskEnd).decode
_NO_METRICS = events.TaskMetrics(
    shuffle_read_metrics=events.ShuffleReadMetrics(),
    shuffle_write_metrics=events.ShuffleWriteMetrics(),
    input_metrics=events.InputMetrics(),
    output_metrics=events.OutputMetrics(),
)


class Numbering(dict[_Key, int], Generic[_Key]):
    """Numbers its keys in the order in which they are first looked up."""

    def __missing__(self, key: _Key) -> int:
        number = self[key] = len(self)
        return number


class TaskRows(Struct, array_like=True):
    numbers: bytes
    """`FACTS` and `MEASURES` of each task, in 64 bits. `stage` and `placement` index the lists."""
    stages: list[StageKey]
    placements: list[Placement]
    unsuccessful: list[tuple[int, events.TaskEndReason]]
    """With their rows."""
    python_peaks: list[tuple[str | None, int]]
    """Bytes by executor. No column, since hardly any log has them."""
    unreadable: list[tuple[int, SkipReason]]
    """The lines that gave no row."""


def decode_task_ends(text: bytes | bytearray, line_numbers: list[int]) -> TaskRows:
    """`text` has a task end for each number, with its line feed."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        ends = _decode_lines(text)
        if len(ends) == len(line_numbers):  # Else two stand on one line.
            return _pack(ends, line_numbers, [])
    ends, sound_numbers, unreadable = [], [], []
    for number, line in zip(line_numbers, io.BytesIO(text), strict=True):
        try:
            ends.append(_decode_with_repairs(line[:-1]))
            sound_numbers.append(number)
        except BadLineError as error:
            unreadable.append((number, error.reason))
    return _pack(ends, sound_numbers, unreadable)


def _pack(
    ends: Iterable[events.TaskEnd],
    line_numbers: list[int],
    unreadable: list[tuple[int, SkipReason]],
) -> TaskRows:
    stages, placements = Numbering[StageKey](), Numbering[Placement]()
    rows: list[bytes] = []
    unsuccessful = []
    python_peaks: dict[str | None, int] = {}
    for line_number, end in zip(line_numbers, ends, strict=True):
        if end.task_end_reason.reason != "Success":
            unsuccessful.append((len(rows), end.task_end_reason))
        info, sample = end.task_info, end.task_executor_metrics
        if sample is not None and sample.python_bytes:
            peak = python_peaks.get(info.executor_id, 0)
            python_peaks[info.executor_id] = max(peak, sample.python_bytes)
        metrics = end.task_metrics or _NO_METRICS
        read, written = metrics.shuffle_read_metrics, metrics.shuffle_write_metrics
        remote_bytes, local_bytes = read.remote_bytes_read, read.local_bytes_read
        rows.append(
            _pack_row(
                line_number,
                info.task_id,
                stages[end.stage_id, end.stage_attempt_id],
                info.index,
                info.attempt,
                info.launch_time,
                info.finish_time,
                placements[info.executor_id, info.host, info.locality],
                info.speculative,
                0 if sample is None else sample.heap_bytes,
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
    return TaskRows(
        b"".join(rows),
        list(stages),
        list(placements),
        unsuccessful,
        [*python_peaks.items()],
        unreadable,
    )
