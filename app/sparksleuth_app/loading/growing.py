"""Opens a log that is still being written with a reader that can go on from there."""

import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from sparksleuth_app.loading.rereader import Follower

# A larger log is opened as any other is: with a progress bar, helper processes and the run store.
MOST_FOLLOWED_AT_ONCE_BYTES = 8 * 1024 * 1024
_MARK = ".inprogress"


class Footprint(NamedTuple):
    size_bytes: int
    written_s: float
    is_marked_in_progress: bool


def footprint_of(path: Path) -> Footprint | None:
    """`None` if a file has just been renamed or removed."""
    try:
        files = list(path.iterdir()) if path.is_dir() else [path]
        statuses = [file.stat() for file in files]
    except OSError:
        return None
    if not files:
        return None
    return Footprint(
        sum(status.st_size for status in statuses),
        max(status.st_mtime for status in statuses),
        any(file.suffix == _MARK for file in files),
    )


def read_growing(path: Path, cancel: threading.Event) -> "tuple[Follower, int] | None":
    """With the log's size. `None` for one that is better opened, or refused, the usual way."""
    from sparksleuth.eventlog.errors import LogError
    from sparksleuth_app.loading.rereader import Follower

    footprint = footprint_of(path)
    if not (footprint and footprint.is_marked_in_progress):
        return None
    if footprint.size_bytes > MOST_FOLLOWED_AT_ONCE_BYTES:
        return None
    with ExitStack() as unless_read, suppress(LogError):
        follower = Follower(path)
        unless_read.callback(follower.close)
        if follower.poll(cancel) and follower.snapshot().app.start_ms is not None:
            unless_read.pop_all()
            return follower, footprint.size_bytes
    return None
