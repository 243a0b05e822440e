"""Feeds decoded chunks to a builder, and refuses early what is no log."""

# First, for speed. Many imports deep, NumPy's would run at the end of a block of Python's stack,
# and each of its 3,500 calls there would get a new block from the system and give it back.
import numpy  # noqa: F401

from sparksleuth.eventlog.collect.builder import RunBuilder
from sparksleuth.eventlog.decode.lines import Batch
from sparksleuth.eventlog.errors import LogError, RefusedLogError
from sparksleuth.eventlog.sources.layouts import Layout
from sparksleuth.eventlog.sources.refusals import not_a_log, would_mislead
from sparksleuth.model.run import Run
from sparksleuth.text.units import GIB

# Gigabytes of something else are refused after this many lines, not at their end.
_LINES_BEFORE_REFUSAL = 10_000
# Spark makes each line as one Java string, which can be no longer than this.
_MAX_JUNK_BYTES = 2 * GIB
_MAX_JUNK_LINES = 250_000


class LogParser:
    def __init__(self, log_name: str, layout: Layout) -> None:
        self._name = log_name
        self.builder = RunBuilder(layout)
        self._head: bytes | None = None
        self._first_damage: str | None = None
        self._junk_bytes = self._junk_lines = 0
        """Read since the last chunk that held an event."""

    def add(self, batch: Batch, *, names_part: bool) -> None:
        """With `names_part`, a skipped line is placed by its part's name too."""
        builder, read = self.builder, batch.slice
        if self._head is None:
            self._head, self._first_damage = read.head, read.damage
            if would_mislead(self._head):
                raise self._refusal()
        earlier_lines, earlier_skipped = builder.line_count, builder.skipped.count
        builder.add(batch)
        if read.ends_part:
            builder.skipped.end_part(read.part_name if names_part else None, builder.line_count)
        unused_count = builder.skipped.count + builder.unread.count
        if not builder.has_events and unused_count > _LINES_BEFORE_REFUSAL:
            raise self._refusal()
        lines = builder.line_count - earlier_lines
        if lines > batch.blank_count + builder.skipped.count - earlier_skipped:
            self._junk_bytes = self._junk_lines = 0
        else:
            self._add_junk(read.size_bytes, lines)

    def whole_run(self) -> Run:
        if not self.builder.has_events:
            raise self._refusal()
        return self.builder.snapshot()

    def _add_junk(self, size_bytes: int, lines: int) -> None:
        """Stops a read that goes on without an event, as that of a decompression bomb does."""
        self._junk_bytes += size_bytes
        self._junk_lines += lines
        if self._junk_lines > _MAX_JUNK_LINES:
            cause = f"has over {_MAX_JUNK_LINES:,} blank or unreadable lines in a row"
        elif self._junk_bytes > _MAX_JUNK_BYTES:
            what = "text without an event" if self._junk_lines else "text without a line end"
            cause = f"holds over {_MAX_JUNK_BYTES // GIB} GiB of {what}"
        else:
            return
        raise RefusedLogError(
            self._name, cause, "it is damaged or no event log, so download or copy it again"
        )

    def _refusal(self) -> LogError:
        return not_a_log(self._name, self._head or b"", self._first_damage)
