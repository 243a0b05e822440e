"""How a run is put into words, alike in the tables, the chart and beneath them.

A run's own wording and cells would load every detector, which stalls the window.
"""

from collections.abc import Callable

from sparksleuth.fleet.causes import Cause
from sparksleuth.fleet.rows import Row, RunOutcome
from sparksleuth.model.units import MS_PER_HOUR, UNKNOWN, format_duration, format_timestamp
from sparksleuth_app.fleet.snapshot import ListedRun
from sparksleuth_app.tables.cells import TextCell
from sparksleuth_app.theme.colors import Role

FAILURES = (RunOutcome.FAILED, RunOutcome.SOME_JOBS_FAILED)


def figure_cell(
    figure: float | None, write: Callable[[float | None], str], role: Role = Role.TEXT
) -> TextCell:
    return TextCell(write(figure), role=role if figure else Role.MUTED)


def format_hours(hours: float | None) -> str:
    if hours is None:
        return UNKNOWN
    return "<0.01" if 0 < hours < 0.005 else f"{hours:,.2f}"


def duration_text(row: Row) -> str:
    is_lower_bound = not row.is_complete and row.duration_ms is not None
    return "≥ " * is_lower_bound + format_duration(row.duration_ms)


def start_text(row: Row) -> str:
    return "Start unknown" if row.start_ms is None else format_timestamp(row.start_ms)


def day_and_time(row: Row) -> tuple[str, str]:
    day, _, time = format_timestamp(row.start_ms).partition(" ")
    return day, time


def core_hours_text(cause: Cause) -> str:
    return format_hours(cause.core_time_ms and cause.core_time_ms / MS_PER_HOUR)


def story_of(run: ListedRun) -> str:
    """What is most worth knowing comes first, as the end may be cut off."""
    row, standing = run.row, run.standing
    sentences = [row.error]
    if standing.regression:
        sentences.append(f"Regressed: {standing.regression.text}")
    if standing.is_still_slow:
        sentences.append("Still as slow as the run before it, after a regression.")
    if standing.copy_of:
        sentences.append("A copy of another log here, which counts in its place.")
    elif standing.log_count > 1:
        sentences.append(f"{standing.log_count:,} logs here have this application and attempt.")
    sentences += [f"{text.rstrip('.')}." for text in (*row.notices, row.verdict) if text]
    return " ".join(filter(None, sentences))
