"""Structured Streaming's queries and their progress."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from sparksleuth.eventlog.collect.stage_events import StageEvents
from sparksleuth.eventlog.decode import stream_events as events
from sparksleuth.eventlog.decode.values import whole_number
from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.streams import BacklogUnit, Batch, Phase, Stream
from sparksleuth.spark.kafka import topics_in

_Number = TypeVar("_Number", int, float)

# Spark has renamed the source's steps twice.
_PHASE_KEYS = {
    Phase.SOURCE: ("latestOffset", "getOffset", "setOffsetRange", "getEndOffset", "getBatch"),
    Phase.PLANNING: ("queryPlanning",),
    Phase.PROCESSING: ("addBatch",),
    Phase.CHECKPOINT: ("walCommit", "commitOffsets"),
}
_BACKLOG_KEYS = {
    BacklogUnit.OFFSETS: "maxOffsetsBehindLatest",  # Kafka
    BacklogUnit.BYTES: "numBytesOutstanding",  # Delta and Auto Loader
}
_SOURCE_KIND = re.compile(r"(?:\w+\.)*(\w{1,60})")


class StreamCollector:
    def __init__(self, masker: SecretMasker) -> None:
        self._end_lines: dict[str, int] = {}
        self._mask = masker.optional_text
        self._streams: dict[str, Stream] = {}
        self._batches: dict[str, dict[int, Batch]] = {}

    def start(self, event: events.QueryStarted) -> None:
        if event.run_id not in self._streams:
            self._streams[event.run_id] = Stream(id=event.id, run_id=event.run_id)
            self._batches[event.run_id] = {}
        stream = self._streams[event.run_id]
        if event.name and not stream.name:
            self._streams[event.run_id] = replace(stream, name=self._mask(event.name))

    def end(self, event: events.QueryTerminated, line: int, latest_query_ms: int) -> None:
        """The event has no time, so it takes the latest of any query or stage before it."""
        self.start(event)
        self._end_lines[event.run_id] = line
        self._streams[event.run_id] = replace(
            self._streams[event.run_id],
            has_ended=True,
            ended_after_ms=latest_query_ms or None,
            started_by_its_end=len(self._streams),
            exception=self._mask(event.exception),
        )

    def add_progress(self, event: events.QueryProgress) -> None:
        progress = event.progress
        self.start(progress)
        batches = self._batches[progress.run_id]
        # An idle trigger reports under the id of the batch that is still to come.
        has_run = "addBatch" in progress.duration_ms or any(
            source.num_input_rows for source in progress.sources
        )
        if not has_run or progress.batch_id in batches:
            return
        stream = self._streams[progress.run_id]
        if not batches or stream.backlog_unit is None:
            stream = self._streams[progress.run_id] = _described(stream, progress)
        if batch := _batch_of(progress, stream.backlog_unit, batches.get(progress.batch_id - 1)):
            batches[batch.id] = batch

    def snapshot(self, stages: StageEvents) -> tuple[Stream, ...]:
        end_lines = np.array([self._end_lines.get(run_id, 0) for run_id in self._streams], np.int64)
        latest_stage_ms = stages.latest_ms_before(end_lines).tolist()
        return tuple(
            replace(
                stream,
                batches=tuple(batch for _, batch in sorted(self._batches[stream.run_id].items())),
                ended_after_ms=max(stream.ended_after_ms or 0, stage_ms) or None,
            )
            for stream, stage_ms in zip(self._streams.values(), latest_stage_ms, strict=True)
        )


def _described(stream: Stream, progress: events.Progress) -> Stream:
    kinds = (_SOURCE_KIND.match(source.description or "") for source in progress.sources)
    topics = (topics_in(source.description or "") for source in progress.sources)
    operators = (operator.operator_name for operator in progress.state_operators)
    units = (unit for unit in BacklogUnit if _backlog(progress.sources, unit) is not None)
    return replace(
        stream,
        source_kinds=tuple(dict.fromkeys(kind[1] for kind in kinds if kind)),
        topics=tuple(dict.fromkeys(filter(None, topics))),
        state_operators=tuple(dict.fromkeys(filter(None, operators))),
        backlog_unit=next(units, None),
    )


def _batch_of(
    progress: events.Progress, backlog_unit: BacklogUnit | None, previous: Batch | None
) -> Batch | None:
    durations_ms, sources, state = progress.duration_ms, progress.sources, progress.state_operators
    duration_ms = progress.batch_duration or durations_ms.get("triggerExecution")
    if duration_ms is None or duration_ms < 0:
        return None
    watermark = progress.event_time.watermark if progress.event_time else None
    start_ms, rows = _epoch_ms(progress.timestamp), _total(each.num_input_rows for each in sources)
    # Spark gives a run's first batch a rate of 0, whatever it held.
    input_rate = _total(source.input_rows_per_second for source in sources) or None
    since_ms = start_ms - previous.start_ms if previous and start_ms > previous.start_ms else None
    if since_ms and rows is not None:
        input_rate = 1000 * rows / since_ms
    return Batch(
        id=progress.batch_id,
        start_ms=start_ms,
        duration_ms=duration_ms,
        phases_ms=tuple(
            _total(durations_ms.get(key) for key in _PHASE_KEYS[phase]) or 0 for phase in Phase
        ),
        since_previous_ms=since_ms,
        input_rows=rows,
        input_rows_per_second=input_rate,
        processed_rows_per_second=_total(source.processed_rows_per_second for source in sources),
        backlog=_backlog(sources, backlog_unit) if backlog_unit else None,
        state_rows=_total(operator.num_rows_total for operator in state),
        state_bytes=_total(operator.memory_used_bytes for operator in state),
        state_rows_removed=_total(operator.num_rows_removed for operator in state),
        watermark_ms=_epoch_ms(watermark) if watermark else None,
    )


def _backlog(sources: Sequence[events.Source], unit: BacklogUnit) -> int | None:
    key = _BACKLOG_KEYS[unit]
    return _total(whole_number(source.metrics.get(key)) for source in sources if source.metrics)


def _total(values: Iterable[_Number | None]) -> _Number | None:
    """Spark writes NaN for a first batch's rate, and -1 for what it does not track."""
    known = [value for value in values if value is not None and 0 <= value < math.inf]
    return sum(known) if known else None


def _epoch_ms(moment: datetime) -> int:
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
