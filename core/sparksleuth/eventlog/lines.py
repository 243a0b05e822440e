"""Cuts slices into lines and hands each to the builder. It can stop and go on at any byte."""

import re

import msgspec

from sparksleuth.eventlog import events
from sparksleuth.eventlog.builder import RunBuilder
from sparksleuth.eventlog.decoding import BadLineError, EventDecoder
from sparksleuth.model.reading import SkipReason
from sparksleuth.model.units import MIB

MAX_LINE_BYTES = 256 * MIB

_TASK_END = b'{"Event":"SparkListenerTaskEnd"'
_TASK_START = b'{"Event":"SparkListenerTaskStart"'
_TASK_START_CLOSE = (b'"Accumulables":[]}}', b'"Accumulables":[]}}\r')
_ACCUMULABLES = b'"Accumulables":['
# A byte order mark can stand on any line of files that were joined.
_LINE_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*(\{\s*"Event"\s*:\s*"([^"\\]{1,200})")?')
_SPACE = b" \t\r\x0b\x0c"
_CLOSING_BRACE = ord("}")


class LineDecoder:
    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self._line = 0
        self._open_line = bytearray()
        self._open_line_is_too_long = False
        self._task_end = EventDecoder(events.TaskEnd)
        self._envelope = EventDecoder(events.Envelope)
        self.ignored = 0
        """Lines of event types that we do not model."""

    def feed(self, data: bytes) -> None:
        first_end = data.find(b"\n")
        if first_end < 0:
            self._extend_open_line(data)
            return
        self._extend_open_line(data[:first_end])
        self._close_open_line()
        self._extend_open_line(data[self._read_lines(data, first_end + 1) :])

    def end_part(self, name: str | None, *, is_damaged: bool = False) -> None:
        """A file has ended, so its last line is whole even without a line end."""
        if is_damaged:
            self._line += 1
            self._builder.skipped.add(self._line, SkipReason.DAMAGED)
            self._open_line, self._open_line_is_too_long = bytearray(), False
        elif self._open_line or self._open_line_is_too_long:
            self._close_open_line()
        self._builder.skipped.end_part(name, self._line)

    def _extend_open_line(self, data: bytes) -> None:
        if len(self._open_line) + len(data) > MAX_LINE_BYTES:
            self._open_line, self._open_line_is_too_long = bytearray(), True
        elif not self._open_line_is_too_long:
            self._open_line += data

    def _close_open_line(self) -> None:
        line, self._open_line = self._open_line, bytearray()
        self._line += 1
        if self._open_line_is_too_long:
            self._open_line_is_too_long = False
            self._builder.skipped.add(self._line, SkipReason.TOO_LONG)
        else:
            self._read_line(line, 0, len(line), self._line)

    def _read_lines(self, data: bytes, start: int) -> int:
        """Reads every whole line from `start` on, and returns where the unfinished one begins.

        Nine lines in ten are task events as Spark spells them, and take the short ways here.
        Any other line, and any that a short way cannot vouch for, goes to `_read_line`.
        """
        find, starts_with, ends_with = data.find, data.startswith, data.endswith
        decode_task, add_task = self._task_end.decode_strictly, self._builder.tasks.add
        number = self._line
        while (end := find(b"\n", start)) >= 0:
            number += 1
            if starts_with(_TASK_END, start):
                # A task's accumulables are most of its bytes and repeat its metrics: cut them out.
                # With no "[" before the first "]", that "]" is their end and no line is glued on.
                opening = find(b"[", start, end) + 1
                closing = find(b"]", opening, end)
                if (
                    closing > 0
                    and ends_with(_ACCUMULABLES, start, opening)
                    and find(b"[", opening, closing) < 0
                ):
                    try:
                        task = decode_task(data[start:opening] + data[closing:end])
                    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                        self._read_line(data, start, end, number)
                    else:
                        add_task(task, number)
                else:
                    self._read_line(data, start, end, number)
            elif not (starts_with(_TASK_START, start) and ends_with(_TASK_START_CLOSE, start, end)):
                self._read_line(data, start, end, number)
            start = end + 1
        self._line = number
        return start

    def _read_line(self, data: bytes | bytearray, start: int, end: int, number: int) -> None:
        opening = _LINE_OPENING.match(data, start, end)
        assert opening
        start = opening.start(1) if opening[1] else opening.end()
        while end > start and data[end - 1] in _SPACE:
            end -= 1
        if start == end:
            return
        line = memoryview(data)[start:end]
        try:
            if line[-1] != _CLOSING_BRACE:
                raise BadLineError(SkipReason.CUT_SHORT if opening[1] else SkipReason.NOT_JSON)
            name = opening[2].decode("latin-1") if opening[1] else self._envelope.decode(line).event
            if not self._builder.add_line(name, line, number):
                self.ignored += 1
        except BadLineError as error:
            self._builder.skipped.add(number, error.reason)
