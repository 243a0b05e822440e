"""Turns a chunk into a batch, knowing nothing of other chunks.

The worker process runs this, so it must stay quick to import.
"""

import re
from collections.abc import Callable

from msgspec import Struct

from sparksleuth.eventlog.chunks import Chunk, Slice
from sparksleuth.eventlog.decode import events
from sparksleuth.eventlog.decode.decoder import BadLineError, EventDecoder, Line
from sparksleuth.eventlog.decode.queries import QueryStart, QueryStarts, leading_execution_id
from sparksleuth.eventlog.decode.stages import (
    PersistedRdds,
    SqlValues,
    StagePacker,
    StageRows,
    StartedJob,
    job_in,
)
from sparksleuth.eventlog.decode.task_rows import TaskRows, decode_task_ends
from sparksleuth.model.reading import SkipReason
from sparksleuth.spark.events import CORE, SQL

_TASK_END, _TASK_START = "SparkListenerTaskEnd", "SparkListenerTaskStart"
_QUERY_START = SQL + "SQLExecutionStart"
_TASK_END_HEAD = b'{"Event":"SparkListenerTaskEnd"'
_HEAD_BYTES = len(_TASK_END_HEAD)
_TASK_START_HEAD = b'{"Event":"SparkListenerTaskStart"'[:_HEAD_BYTES]
_TASK_START_CLOSES = (b'"Accumulables":[]}}\n', b'Accumulables":[]}}\r\n')
_CLOSE_BYTES = len(_TASK_START_CLOSES[0])
_ACCUMULABLES_KEY = b'"Accumulables":'
_KEY_BYTES = len(_ACCUMULABLES_KEY)
_NEXT_KEY = b']},"Task '
# Unless they are polled, a task's executor metrics are twenty zeros, which are cut out as well.
_NO_SAMPLE = re.compile(rb'\]\},"Task Executor Metrics":\{(?:"\w+":0,){0,99}"\w+":0\}')
_USUAL_OPENING = re.compile(rb'\{"Event":"([\w.$]{1,200})"')
# A byte order mark can stand on any line of files that were joined.
_LINE_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*(\{\s*"Event"\s*:\s*"([^"\\]{1,200})")?')
_SPACE = b" \t\r\n\x0b\x0c"
# As numbers, which `find` takes more quickly than bytes.
_BRACKET, _CLOSING_BRACKET, _CLOSING_BRACE, _LINE_FEED = b"[]}\n"
_decode_envelope = EventDecoder(events.Envelope).decode

LineOrEvent = memoryview | StartedJob | PersistedRdds | SqlValues | QueryStart


class Batch(Struct, array_like=True, tag=True):
    """A decoded chunk. Lines are numbered from 1 in it."""

    slice: Slice
    events: list[tuple[str, LineOrEvent, int]] = []
    """The type, content and number of what is in no row. Short and rare events stay lines."""
    stage_rows: StageRows | None = None
    task_starts: list[bytes] = []
    task_rows: TaskRows | None = None
    unreadable: list[tuple[int, SkipReason]] = []
    unreadable_query_ids: list[int] = []
    """Of the queries whose start is among those lines."""
    line_count: int = 0
    blank_count: int = 0


def decode(chunk: Chunk) -> Batch:
    batch = Batch(chunk.slice)
    if chunk.first_line is None:
        batch.line_count += 1
        batch.unreadable.append((batch.line_count, SkipReason.TOO_LONG))
    _LineSorter(batch).sort(chunk)
    if chunk.slice.damage is not None:
        batch.line_count += 1
        batch.unreadable.append((batch.line_count, SkipReason.DAMAGED))
    return batch


class _LineSorter:
    """Puts lines into a batch, but gathers the task ends, which decode sooner all at once."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._task_text = bytearray()
        self._task_numbers: list[int] = []
        self._stages = StagePacker()
        query_starts = QueryStarts()
        self._long_events: dict[str, Callable[[Line, int], LineOrEvent | None]] = {
            CORE + "JobStart": lambda line, _number: job_in(line),
            CORE + "StageSubmitted": self._stages.submit,
            CORE + "StageCompleted": self._stages.complete,
            _QUERY_START: lambda line, _number: query_starts.decode(line),
        }

    def sort(self, chunk: Chunk) -> None:
        """Nine lines in ten are task events as Spark spells them, and take the short ways here.

        Any other line, and any that a short way cannot vouch for, goes to `_sort_line`. Slices
        stand in for `startswith`, which is slower to call.
        """
        task_text = self._task_text
        add_task_number, add_task_start = self._task_numbers.append, self._batch.task_starts.append
        no_sample = b']},"Task Executor Metrics":{}'  # As this chunk last spelled it.
        number = self._batch.line_count
        for line in chunk.lines():
            if line[-1] != _LINE_FEED:
                if chunk.slice.ends_last_line:  # The short ways would not tell if it is cut short.
                    number += 1
                    self._sort_line(line, number)
                break
            number += 1
            head = line[:_HEAD_BYTES]
            if head == _TASK_END_HEAD:
                # A task's accumulables are most of its bytes and repeat its metrics: cut them out.
                # The keys on either side prove the cut, and a second "[" betrays a glued line.
                closing = line.find(_CLOSING_BRACKET)
                before = line[: line.rfind(_BRACKET, 0, closing)]
                if before[-_KEY_BYTES:] == _ACCUMULABLES_KEY and _BRACKET not in before:
                    rest = closing + len(no_sample)
                    if line[closing:rest] == no_sample:
                        task_text += before
                        task_text += b"0}"
                        task_text += line[rest:]
                        add_task_number(number)
                        continue
                    if line.startswith(_NEXT_KEY, closing):
                        if zeros := _NO_SAMPLE.match(line, closing):
                            no_sample = zeros[0]
                        task_text += before
                        task_text += b"0"
                        task_text += line[closing + 1 :]
                        add_task_number(number)
                        continue
            elif head == _TASK_START_HEAD and line[-_CLOSE_BYTES:] in _TASK_START_CLOSES:
                add_task_start(line)
                continue
            elif line[-2:] == b"}\n" and (opening := _USUAL_OPENING.match(line)):
                self._add_event(opening[1].decode(), memoryview(line)[:-1], number)
                continue
            self._sort_line(line, number)
        self._batch.line_count = number
        self._add_rows()

    def _add_rows(self) -> None:
        if (stage_rows := self._stages.rows()).numbers:
            self._batch.stage_rows = stage_rows
        if self._task_text:
            self._batch.task_rows = decode_task_ends(self._task_text, self._task_numbers)

    def _sort_line(self, data: bytes, number: int) -> None:
        opening = _LINE_OPENING.match(data)
        assert opening
        start, end = opening.start(1) if opening[1] else opening.end(), len(data)
        if data[-3:].isspace():  # More than a line end, which is not worth a copy.
            end = len(data.rstrip())
        while end > start and data[end - 1] in _SPACE:
            end -= 1
        if start >= end:
            self._batch.blank_count += 1
            return
        line = memoryview(data)[start:end]
        try:
            if line[-1] != _CLOSING_BRACE:
                raise BadLineError(SkipReason.CUT_SHORT if opening[1] else SkipReason.NOT_JSON)
            name = opening[2].decode("latin-1") if opening[1] else _decode_envelope(line).event
        except BadLineError as error:
            self._batch.unreadable.append((number, error.reason))
        else:
            self._add_event(name, line, number)

    def _add_event(self, name: str, line: memoryview, number: int) -> None:
        if decode_long := self._long_events.get(name):
            try:
                if event := decode_long(line, number):
                    self._batch.events.append((name, event, number))
            except BadLineError as error:
                self._batch.unreadable.append((number, error.reason))
                if name == _QUERY_START and (query_id := leading_execution_id(line)) is not None:
                    self._batch.unreadable_query_ids.append(query_id)
        elif name == _TASK_END:
            self._task_text += line
            self._task_text += b"\n"
            self._task_numbers.append(number)
        elif name == _TASK_START:
            self._batch.task_starts.append(bytes(line))
        else:
            self._batch.events.append((name, line, number))
