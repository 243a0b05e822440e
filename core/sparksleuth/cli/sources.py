"""The logs that the flags name, at a path, an address or a History Server, and their loading."""

import glob
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from sparksleuth.cli.exits import CommandError, say
from sparksleuth.cli.flags import Flags
from sparksleuth.cli.progress import ProgressBars, progress_bars
from sparksleuth.eventlog.errors import LogError
from sparksleuth.model.address import LogPlace, place_of

if TYPE_CHECKING:
    from sparksleuth.eventlog.reader import Progress
    from sparksleuth.history.server import Server
    from sparksleuth.model.run import Run
    from sparksleuth.store.logs import OpenedLog
    from sparksleuth.store.protocol import RunStore

_EXPANDS_STARS = sys.platform == "win32"
Role = Literal["baseline", "candidate"]


class NamedLog(Struct, frozen=True):
    name: str
    """The path or the address as it was typed."""
    place: LogPlace

    @classmethod
    def of(cls, name: str) -> "NamedLog":
        """Raises `ValueError`."""
        return cls(name, place_of(name))

    def open(self, stores: Sequence["RunStore"]) -> "OpenedLog":
        from sparksleuth.store.logs import open_log

        with progress_bars() as bars:
            on_progress = partial(_on_read, bars)
            return open_log(self.place, stores, on_progress=on_progress, use_spare_cores=True)


class ServerLog(Struct, frozen=True):
    server: "Server"
    app_id: str
    attempt_id: str | None

    @property
    def name(self) -> str:
        return self.app_id if self.attempt_id is None else f"{self.app_id}:{self.attempt_id}"

    def open(self, stores: Sequence["RunStore"], *, holds_log: bool) -> "OpenedLog":
        from sparksleuth.history.errors import HistoryError
        from sparksleuth.history.logs import open_application

        try:
            with progress_bars() as bars:
                return open_application(
                    self.server,
                    self.app_id,
                    self.attempt_id,
                    stores,
                    on_download=bars.downloaded,
                    on_progress=partial(_on_read, bars),
                    use_spare_cores=True,
                    holds_log=holds_log,
                )
        except HistoryError as error:
            raise LogError(f"{error.code}: {error}") from error


Source = NamedLog | ServerLog


def candidates_of(flags: Flags) -> Sequence[Source]:
    """Raises `ValueError`."""
    if flags.logs:
        if flags.app_id or flags.shs_base_url is not None or flags.attempt_id is not None:
            raise ValueError("give LOG or the History Server flags, not both")
        return [NamedLog.of(name) for typed in flags.logs for name in _matches(typed)]
    if not flags.app_id:
        raise ValueError("name an event log, or an application with --shs-base-url and --app-id")
    return _server_logs(
        "--", flags.shs_base_url, flags.app_id, flags.attempt_id, home=flags.shs_base_url
    )


def _matches(typed: str) -> list[str]:
    """Windows' shells leave a `*` to the program, and no file there has one in its name."""
    if not (_EXPANDS_STARS and "*" in typed):
        return [typed]
    return sorted(glob.glob(typed.replace("[", "[[]"))) or [typed]  # noqa: PTH207


def baseline_of(flags: Flags, candidate: Source) -> Source | None:
    """Raises `ValueError`."""
    base_url, attempt_id = flags.baseline_shs_base_url, flags.baseline_attempt_id
    if (base_url, flags.baseline_app_id, attempt_id) == (None, None, None):
        return NamedLog.of(flags.baseline) if flags.baseline else None
    if flags.baseline:
        raise ValueError("give --baseline or the baseline's History Server flags, not both")
    if flags.baseline_app_id is None:
        raise ValueError("a baseline on a History Server needs --baseline-app-id")
    # The environment's credentials go to one server, which is the candidate's if it has one.
    home = candidate.server.base_url if isinstance(candidate, ServerLog) else base_url
    return _server_logs("--baseline-", base_url, [flags.baseline_app_id], attempt_id, home=home)[0]


def _server_logs(
    flag_prefix: str,
    base_url: str | None,
    ids: Sequence[str],
    attempt_id: str | None,
    *,
    home: str | None,
) -> list[ServerLog]:
    from sparksleuth.history.addresses import checked_app_id, checked_attempt_id
    from sparksleuth.history.server import Server

    if attempt_id is not None and (len(ids) > 1 or ":" in ids[0]):
        raise ValueError(f"{flag_prefix}attempt-id goes with one plain id; else write ID:ATTEMPT")
    try:
        server = Server.from_environment(base_url, home=home)
    except ValueError as error:
        raise ValueError(f"{flag_prefix}shs-base-url: {error}") from None
    logs = []
    for text in ids:
        app_id, colon, own_attempt_id = text.partition(":")
        attempt = own_attempt_id if colon else attempt_id
        try:
            attempt = None if attempt is None else checked_attempt_id(attempt)
            logs.append(ServerLog(server, checked_app_id(app_id), attempt))
        except ValueError as error:
            raise ValueError(f"{flag_prefix}app-id: {error}") from None
    return logs


def load_run(source: Source, role: Role, flags: Flags, warn: Callable[[str], None]) -> "Run":
    """Raises `CommandError` for a log that cannot be read or fetched."""
    with _naming_faults(role, flags):
        stores = _stores(no_cache=flags.no_cache)
        if isinstance(source, ServerLog):
            # Attached logs are masked with the secrets in the log, which a stored run lacks.
            needs_log = role == "candidate" and bool(flags.attach)
            opened = source.open([] if needs_log else stores, holds_log=needs_log)
        else:
            opened = source.open(stores)
    # Before the report, whose reader may take its time while other openers wait for the claim.
    opened.keep()
    return _with_warnings(opened.run, role, flags, warn)


@contextmanager
def loading_baseline(source: Source, flags: Flags) -> Iterator[Callable[[], "Run"]]:
    """A large log is read while the block runs, and any other first. Raises `CommandError`."""
    load_here = partial(load_run, source, "baseline", flags, say)
    with ExitStack() as running:
        apart = None
        if isinstance(source, NamedLog) and isinstance(source.place, Path):
            from sparksleuth.store.apart import opened_apart

            with _naming_faults("baseline", flags):
                stores = partial(_stores, no_cache=flags.no_cache)
                apart = running.enter_context(opened_apart(source.place, stores))
        if apart is None:
            run = load_here()
            yield lambda: run
            return

        def wait() -> "Run":
            with _naming_faults("baseline", flags), progress_bars() as bars:
                run = apart.run(bars.read)
            return _with_warnings(run, "baseline", flags, say) if run else load_here()

        yield wait


def _on_read(bars: ProgressBars, progress: "Progress") -> None:
    """Also imports what follows the read, so that the worker process has work meanwhile.

    The worker can get only a tenth of a second ahead, so each quarter of the read takes a part.
    """
    bars.read(progress)
    match 4 * progress.read_bytes // max(1, progress.total_bytes):
        case 1:
            import sparksleuth.facts
        case 2:
            import sparksleuth.analysis.analysis
        case 3:
            import sparksleuth.report.build  # noqa: F401


def _stores(*, no_cache: bool) -> list["RunStore"]:
    if no_cache:
        return []
    from sparksleuth.store.disk import DiskStore

    return [DiskStore.from_environment()]


def _whose(role: Role) -> str:
    return "baseline: " if role == "baseline" else ""


@contextmanager
def _naming_faults(role: Role, flags: Flags) -> Iterator[None]:
    try:
        yield
    except LogError as error:
        # Its message names the file or the server, and so usually the application.
        redacted = f"the {role} log cannot be read; run without --redact to see why."
        raise CommandError(redacted if flags.redact else f"{_whose(role)}{error}") from error


def _with_warnings(run: "Run", role: Role, flags: Flags, warn: Callable[[str], None]) -> "Run":
    for notice in run.reading.notices:
        # The name of a rolling log's part holds the application's id.
        details = () if flags.redact else notice.details[:3]
        warn(" ".join((f"warning: {_whose(role)}{notice.text}", *details)))
    return run
