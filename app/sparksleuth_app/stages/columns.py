"""The columns of the stage table, each with the raw value that it sorts on."""

from collections.abc import Callable
from dataclasses import dataclass

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.impact.stage_profile import gc_share_pct
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth.model.units import format_bytes, format_count, format_duration, format_percent
from sparksleuth_app.run.wording import findings_of, stage_name_cell, stage_number_cell, tag_of
from sparksleuth_app.stages.critical_path import PathCell, is_critical
from sparksleuth_app.tables.cells import TagsCell, TextCell
from sparksleuth_app.tables.model import Column, Heading, name_heading
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.widgets.painting import LEFT

_Value = Callable[[StageStats], float | None]
DURATION_TITLE = "Duration"


@dataclass(frozen=True)
class StageColumn(Column[StageStats]):
    # None for the column that sorts by its text.
    value: _Value | None


def _figure(
    heading: Heading, value: _Value, write: Callable[[float | None], str], role: Role = Role.TEXT
) -> StageColumn:
    def cell(stats: StageStats) -> TextCell:
        # Zeros and unknowns recede, so that the eye lands on the figures.
        figure = value(stats)
        return TextCell(write(figure), role=role if figure else Role.MUTED)

    return StageColumn(heading, cell, value)


def _size(title: str, value: _Value) -> StageColumn:
    return _figure(Heading(title, 8), value, format_bytes)


def _task_time(title: str, explanation: str, ms: Callable[[StageStats], float]) -> StageColumn:
    heading = Heading(title, 7, explanation=explanation)
    return _figure(heading, lambda s: ms(s) if s.task_count else None, format_duration)


def stage_columns(analysis: Analysis) -> list[StageColumn]:
    def tags(stats: StageStats) -> TagsCell:
        return TagsCell(tuple(dict.fromkeys(map(tag_of, findings_of(analysis, stats)))))

    def number(stats: StageStats) -> PathCell:
        return PathCell(stage_number_cell(stats), is_critical(analysis, stats))

    def worst_rank(stats: StageStats) -> float | None:
        return min((f.band.rank for f in findings_of(analysis, stats)), default=None)

    return [
        StageColumn(Heading("Stage", 7, LEFT), number, lambda s: s.row),
        StageColumn(
            name_heading("Operation", 22), lambda s: stage_name_cell(analysis.facts, s), None
        ),
        StageColumn(Heading("Findings", 10, LEFT), tags, worst_rank),
        _figure(Heading(DURATION_TITLE, 7), lambda s: s.stage.duration_ms, format_duration),
        _figure(Heading("Tasks", 6), lambda s: s.stage.declared_tasks, format_count),
        _task_time("Median", "The median task's duration", lambda s: s.p50_ms),
        _task_time("Max", "The longest task's duration", lambda s: s.max_ms),
        _size("Input", lambda s: s.stage.totals.input_bytes),
        _size("Shuffle read", lambda s: s.stage.totals.shuffle_read_bytes),
        _size("Shuffle write", lambda s: s.stage.totals.shuffle_write_bytes),
        _size("Output", lambda s: s.stage.totals.output_bytes),
        _size("Disk spill", lambda s: s.stage.totals.disk_spill_bytes),
        _figure(
            Heading("GC", 4, explanation="Garbage collection's share of the tasks' run time"),
            lambda s: gc_share_pct(s.stage),
            format_percent,
        ),
        _figure(
            Heading("Failed", 4, explanation="Task attempts that failed"),
            lambda s: s.stage.totals.failed_tasks if s.stage.totals.task_ends else None,
            format_count,
            Role.CRITICAL,
        ),
    ]
