"""What a server says of its applications."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import msgspec

from sparksleuth.history.errors import Code, HistoryError


@dataclass(frozen=True)
class Attempt:
    id: str | None
    """Only cluster mode on YARN numbers attempts."""
    start_ms: int | None
    duration_ms: int | None
    """Unknown until the attempt has ended."""
    is_complete: bool
    user: str | None
    spark_version: str | None


@dataclass(frozen=True)
class ListedApplication:
    id: str
    name: str
    attempts: tuple[Attempt, ...]
    """In the server's order, which is newest first. Never empty."""


class _AttemptRow(msgspec.Struct, rename="camel"):
    attempt_id: str | None = None
    start_time: str | None = None
    start_time_epoch: int | None = None
    duration: int | None = None
    completed: bool = True
    spark_user: str | None = None
    app_spark_version: str | None = None


class _ApplicationRow(msgspec.Struct):
    id: str
    name: str | None = None
    attempts: list[_AttemptRow] = []


_YEAR_9999_MS = 253_370_764_800_000


def decode_application(body: bytes) -> ListedApplication:
    try:
        return _application(msgspec.json.decode(body, type=_ApplicationRow))
    except (ValueError, RecursionError):
        raise _not_the_api() from None


def decode_applications(body: bytes) -> list[ListedApplication]:
    try:
        return list(map(_application, msgspec.json.decode(body, type=list[_ApplicationRow])))
    except (ValueError, RecursionError):
        raise _not_the_api() from None


def _application(row: _ApplicationRow) -> ListedApplication:
    attempts = tuple(map(_attempt, row.attempts or [_AttemptRow()]))
    return ListedApplication(row.id, row.name or "", attempts)


def _attempt(row: _AttemptRow) -> Attempt:
    start_ms = row.start_time_epoch
    if start_ms is None and row.start_time:
        with suppress(ValueError):
            start = datetime.fromisoformat(row.start_time.replace("GMT", "Z"))
            start_ms = round(start.timestamp() * 1000)
    # Spark writes -1 for a time that it does not know, and 0 for a running attempt's duration.
    has_duration = row.completed and row.duration is not None and row.duration >= 0
    return Attempt(
        id=row.attempt_id or None,
        start_ms=start_ms if start_ms and 0 < start_ms < _YEAR_9999_MS else None,
        duration_ms=row.duration if has_duration else None,
        is_complete=row.completed,
        user=row.spark_user or None,
        spark_version=row.app_spark_version or None,
    )


def _not_the_api() -> HistoryError:
    return HistoryError(
        Code.ACCESS_OR_UPSTREAM,
        "The answer is not a History Server's list of applications.",
        "Check the base URL and its path prefix; a sign-in page may be in the way.",
    )
