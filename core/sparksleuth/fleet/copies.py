"""Logs that share an application and attempt."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sparksleuth.fleet.rows import Row, RunOutcome


@dataclass(frozen=True)
class Copies:
    log_counts: Mapping[str, int]
    """By source, where several logs share its application and attempt: how many do."""
    originals: Mapping[str, str]
    """By the source of a copy, the log that counts in its place."""
    counted: tuple[Row, ...]
    """Each readable run once."""


def copies_among(rows: Iterable[Row]) -> Copies:
    readable = sorted((r for r in rows if r.outcome is not RunOutcome.UNREADABLE), key=_fullest)
    counts: Counter[object] = Counter(
        (row.app_id, row.attempt_id) for row in readable if row.app_id
    )
    counted: dict[object, Row] = {}
    originals = {}
    for row in readable:
        # Two clusters can hand out one id, but not in the same millisecond.
        identity = (row.app_id, row.attempt_id, row.start_ms) if row.app_id else row.source
        if (original := counted.setdefault(identity, row)) is not row:
            originals[row.source] = original.source
    log_counts = {r.source: n for r in readable if (n := counts[r.app_id, r.attempt_id]) > 1}
    return Copies(log_counts, originals, tuple(counted.values()))


def _fullest(row: Row) -> tuple[bool, int, int, int, str]:
    task_count, duration_ms = row.task_count or 0, row.duration_ms or 0
    return not row.is_complete, -task_count, -duration_ms, len(row.notices), row.source
