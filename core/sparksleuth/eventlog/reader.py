"""Reads a whole log."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sparksleuth.eventlog.allocator import keep_freed_buffers
from sparksleuth.eventlog.barren import BarrenStretch
from sparksleuth.eventlog.builder import RunBuilder
from sparksleuth.eventlog.collectors.application import SeveralApplicationsError
from sparksleuth.eventlog.errors import LogError
from sparksleuth.eventlog.layouts import Layout
from sparksleuth.eventlog.lines import LineDecoder
from sparksleuth.eventlog.pipeline import Slice, pump, slices_of
from sparksleuth.eventlog.refusals import not_a_log, would_mislead
from sparksleuth.eventlog.sources import display_name, open_source
from sparksleuth.model.run import Run

# Gigabytes of something else are refused after this many lines, not at their end.
_LINES_BEFORE_REFUSAL = 10_000
# One process finds and trims the lines, and cannot keep more than this many busy.
_MAX_HELPERS = 2


@dataclass(frozen=True)
class Progress:
    """In bytes as they are stored, since the decoded size is unknown until the end."""

    read_bytes: int
    total_bytes: int

    @classmethod
    def after(cls, piece: Slice, total_bytes: int) -> "Progress":
        """A running application's log grows past its total while it is read."""
        return cls(min(piece.stored_bytes_read, total_bytes), total_bytes)


def load(
    path: str | os.PathLike[str],
    *,
    on_progress: Callable[[Progress], None] | None = None,
    cancel: threading.Event | None = None,
    use_spare_cores: bool = False,
) -> Run:
    """Read an event log: a file in any of Spark's codecs, a rolling or Databricks folder, or a zip.

    Raises `LogError` for anything that is no readable log, and `LoadCancelledError` once `cancel`
    is set. With `use_spare_cores`, helper processes share the decoding of a large log; as with any
    use of `multiprocessing`, the calling script then needs an `if __name__ == "__main__"` guard.
    """
    path = Path(path)
    with explained(path), open_source(path) as layout:
        parser = SliceParser(path, layout, use_spare_cores=use_spare_cores)
        total_bytes = sum(part.size_bytes for part in layout.parts)

        def parse(piece: Slice) -> None:
            parser.parse(piece, names_part=len(layout.parts) > 1)
            if on_progress:
                on_progress(Progress.after(piece, total_bytes))

        try:
            pump(slices_of(layout.parts), parse, cancel or threading.Event())
            if not parser.builder.has_events:
                raise parser.refusal()
            return parser.builder.snapshot()
        finally:
            parser.builder.task_queue.stop_helpers()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns what can go wrong while a log is read into `LogError`."""
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise LogError(f"{error.filename or path} does not exist; check the path.") from error
    except OSError as error:
        raise LogError(
            f"{error.filename or path} cannot be read ({error.strerror or error}); "
            "check its permissions, or open a local copy."
        ) from error
    except SeveralApplicationsError as error:
        raise LogError(
            f"{display_name(path)} holds the events of several applications or attempts "
            f"({error}); open each log on its own."
        ) from error


class SliceParser:
    """Feeds a builder, and refuses early what is no log."""

    def __init__(self, path: Path, layout: Layout, *, use_spare_cores: bool) -> None:
        keep_freed_buffers()
        self._name = display_name(path)
        self.builder = RunBuilder(
            is_compacted=layout.is_compacted,
            leaves_out_parts=layout.leaves_out_parts,
            helper_count=min(_MAX_HELPERS, (os.cpu_count() or 1) - 1) if use_spare_cores else 0,
        )
        self._decoder = LineDecoder(self.builder)
        self._barren = BarrenStretch(self._name)
        self._first: Slice | None = None

    def parse(self, piece: Slice, *, names_part: bool) -> None:
        builder, decoder = self.builder, self._decoder
        if self._first is None:
            self._first = piece
            if would_mislead(piece.data):
                raise self.refusal()
        decoder.feed(piece.data)
        if piece.ends_part:
            part_name = piece.part.path.name if names_part else None
            decoder.end_part(part_name, is_damaged=piece.damage is not None)
        if (
            not builder.has_events
            and builder.skipped.count + decoder.ignored > _LINES_BEFORE_REFUSAL
        ):
            raise self.refusal()
        self._barren.note(len(piece.data), decoder.line_count, decoder.event_count)

    def refusal(self) -> LogError:
        assert self._first
        return not_a_log(self._name, self._first.data, self._first.damage)
