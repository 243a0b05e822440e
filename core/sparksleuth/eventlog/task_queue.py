"""Decodes task ends in batches: here, or in a helper process whenever one is free.

Whoever decodes a batch, it is stored in the log's order, so the result is always the same.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sparksleuth.eventlog import events
from sparksleuth.eventlog.collectors.skipped import SkippedLines
from sparksleuth.eventlog.decoding import BadLineError, EventDecoder
from sparksleuth.eventlog.task_rows import TaskRows, decode_batch, pack

if TYPE_CHECKING:
    from sparksleuth.eventlog.helper_process import HelperProcess

_BATCH_BYTES = 1 << 20
# Helpers that fall further behind are waited for, so that memory stays bounded.
_MOST_UNSTORED_BATCHES = 25
# Fewer are decoded sooner than a process starts.
_TASKS_BEFORE_HELPERS = 5000
# In a log with fewer tasks to a slice, handing them over costs more than it saves.
_TASKS_PER_SLICE_FOR_HELPERS = 64


@dataclass(eq=False)
class _Batch:
    text: bytearray
    line_numbers: list[int]
    rows: TaskRows | None = None


class TaskQueue:
    def __init__(
        self,
        store: Callable[[TaskRows, list[int]], None],
        skipped: SkippedLines,
        helper_count: int,
    ) -> None:
        self._store = store
        self._skipped = skipped
        self._helpers_to_start = helper_count
        self._decode_line = EventDecoder(events.TaskEnd).decode
        self.text = bytearray()
        """Append a task end here, with its line feed, and its line's number to `line_numbers`."""
        self.line_numbers: list[int] = []
        self._unstored: deque[_Batch] = deque()
        self._requests: dict[HelperProcess, deque[_Batch]] = {}
        self._task_count = 0
        self._slice_count = 0

    @property
    def has_tasks(self) -> bool:
        return bool(self._task_count or self.line_numbers)

    def advance(self) -> None:
        """To be called after each slice."""
        self._slice_count += 1
        if len(self.text) < _BATCH_BYTES:
            return
        batch = self._close_batch()
        enough = max(_TASKS_BEFORE_HELPERS, _TASKS_PER_SLICE_FOR_HELPERS * self._slice_count)
        if self._helpers_to_start and self._task_count >= enough:
            self._start_helpers()
        self._collect(wait=len(self._unstored) > _MOST_UNSTORED_BATCHES)
        if not self._hand_over(batch):
            self._decode_here(batch)
        self._store_decoded()

    def flush(self) -> None:
        if self.line_numbers:
            self._decode_here(self._close_batch())
        self._collect(wait=True)
        self._store_decoded()

    def stop_helpers(self) -> None:
        self._helpers_to_start = 0
        for helper in list(self._requests):
            self._dismiss(helper)

    def _close_batch(self) -> _Batch:
        batch = _Batch(self.text, self.line_numbers)
        self._task_count += len(batch.line_numbers)
        self.text, self.line_numbers = bytearray(), []
        self._unstored.append(batch)
        return batch

    def _start_helpers(self) -> None:
        from sparksleuth.eventlog.helper_process import HelperProcess

        count, self._helpers_to_start = self._helpers_to_start, 0
        try:
            for _ in range(count):
                self._requests[HelperProcess()] = deque()
        except OSError:
            return  # The system has no process or shared memory to spare.

    def _hand_over(self, batch: _Batch) -> bool:
        for helper, batches in sorted(self._requests.items(), key=lambda each: len(each[1])):
            try:
                if helper.can_take(batch.text, len(batches)):
                    helper.request(batch.text)
                    batches.append(batch)
                    return True
            except (OSError, EOFError):
                self._dismiss(helper)
        return False

    def _collect(self, *, wait: bool) -> None:
        for helper, batches in list(self._requests.items()):
            try:
                while batches and (wait or helper.has_answer()):
                    rows, batch = helper.answer(), batches.popleft()
                    batch.rows = rows or self._decode_one_by_one(batch)
            except (OSError, EOFError):
                self._dismiss(helper)

    def _dismiss(self, helper: "HelperProcess") -> None:
        """A helper that died costs time, not tasks."""
        helper.stop()
        for batch in self._requests.pop(helper):
            self._decode_here(batch)

    def _decode_here(self, batch: _Batch) -> None:
        batch.rows = decode_batch(batch.text) or self._decode_one_by_one(batch)

    def _decode_one_by_one(self, batch: _Batch) -> TaskRows:
        ends, sound_numbers = [], []
        for number, line in zip(batch.line_numbers, batch.text.split(b"\n"), strict=False):
            try:
                ends.append(self._decode_line(line))
                sound_numbers.append(number)
            except BadLineError as error:
                self._skipped.add(number, error.reason)
        batch.line_numbers = sound_numbers
        return pack(ends)

    def _store_decoded(self) -> None:
        while self._unstored and (rows := self._unstored[0].rows) is not None:
            self._store(rows, self._unstored.popleft().line_numbers)
