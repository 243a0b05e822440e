"""A progress bar on standard error, for a read that takes long enough to need one."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sparksleuth.eventlog.reader import Progress

_QUIET_S = 0.7


@contextmanager
def reading_progress() -> Iterator[Callable[["Progress"], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    shows_at = time.monotonic() + _QUIET_S
    advance: Callable[[int], None] | None = None

    def report(progress: "Progress") -> None:
        nonlocal advance
        if advance is None and time.monotonic() >= shows_at:
            advance = _start_bar(cleanup, progress.total_bytes)
        if advance:
            advance(progress.read_bytes)

    with ExitStack() as cleanup:
        yield report


def _start_bar(cleanup: ExitStack, total_bytes: int) -> Callable[[int], None]:
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = cleanup.enter_context(bar).add_task("Reading", total=total_bytes)
    return lambda read_bytes: bar.update(task, completed=read_bytes)
