"""A comparison's tables."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple

from sparksleuth.comparison.compare import Comparison
from sparksleuth.comparison.shown_changes import FallBar, fall_bars
from sparksleuth.comparison.shown_plans import ListedQuery, listed_queries
from sparksleuth.comparison.waterfall import WaterfallStep
from sparksleuth.report import comparison_schema as rows
from sparksleuth.report.comparison_build import build_with_rewrite
from sparksleuth.report.tables.declaration import (
    Column,
    Declaration,
    Table,
    Value,
    by_row,
    count,
    flag,
    ids,
    integer,
    number,
    text,
)
from sparksleuth.text.units import round_whole

_STAGE_FIGURES = {
    "task_time_ms": "executor_run_time",
    "cpu_time_ms": "executor_cpu_time",
    "memory_spill_bytes": "memory_bytes_spilled",
    "disk_spill_bytes": "disk_bytes_spilled",
    "input_bytes": "input_bytes",
    "output_bytes": "output_bytes",
    "shuffle_read_bytes": "shuffle_read_bytes",
    "shuffle_write_bytes": "shuffle_write_bytes",
}


class _Source(NamedTuple):
    comparison: Comparison
    report: rows.ComparisonReport
    rewrite: Callable[[str], str]
    """Redacts a text that is not from the report."""


def _table(name: str, meaning: str, items: str, *columns: Column) -> Declaration[_Source]:
    """Of the report's list at `items`, whose rows have a field of each column's name."""
    readers = {column: attrgetter(column.name) for column in columns}
    return by_row(f"comparison_{name}", meaning, attrgetter(f"report.{items}"), readers)


class _Stages(NamedTuple):
    baseline: list[int]
    candidate: list[int]
    match: str
    deltas: rows.StageDeltasRow | None = None


def _stages(source: _Source) -> Iterator[_Stages]:
    report = source.report
    for pair in report.stage_pairs:
        yield _Stages(pair.base_stage_ids, pair.cand_stage_ids, pair.quality, pair.deltas)
    for group in report.replanned:
        yield _Stages(group.base_stage_ids, group.cand_stage_ids, "replanned", group.deltas)
    yield from (_Stages([each], [], "unmatched") for each in report.unmatched.base_stage_ids)
    yield from (_Stages([], [each], "unmatched") for each in report.unmatched.cand_stage_ids)


def _stage_figure(field: str, side: str) -> Callable[[_Stages], Value]:
    read = attrgetter(f"{field}.{side}")
    return lambda row: read(row.deltas) if row.deltas else None


class _Findings(NamedTuple):
    change: str
    type: str
    baseline_band: str | None
    candidate_band: str | None
    findings: int


def _findings(source: _Source) -> Iterator[_Findings]:
    found = source.report.findings
    yield from (
        _Findings("introduced", r.type, None, r.impact_band, r.cand_count) for r in found.introduced
    )
    yield from (
        _Findings("resolved", r.type, r.impact_band, None, r.base_count) for r in found.resolved
    )
    for r in found.changed:
        yield _Findings("changed", r.type, r.base_impact_band, r.cand_impact_band, r.count)


def _steps(source: _Source) -> Iterator[tuple[FallBar, WaterfallStep]]:
    return ((bar, bar.step) for bar in fall_bars(source.comparison, source.rewrite) if bar.step)


def _queries(source: _Source) -> Iterator[tuple[ListedQuery, str]]:
    return ((each, source.rewrite(each.title)) for each in listed_queries(source.comparison))


def _whole(ms: float | None) -> int | None:
    return None if ms is None else round_whole(ms)


DECLARATIONS = (
    by_row(
        "comparison_waterfall",
        "The steps from the baseline's run time to the candidate's.",
        _steps,
        {
            text("part", "An operator, a kind of waiting or a query."): lambda r: r[0].label,
            text("place", "The query that it lies in."): lambda r: r[0].place or None,
            integer("baseline_ms", "Its share of the run time."): lambda r: r[1].baseline_ms,
            integer("candidate_ms", "Its share of the run time."): lambda r: r[1].candidate_ms,
            integer("delta_ms", "The candidate less the baseline."): lambda r: r[1].delta_ms,
            text("change", "What the logs show to have changed."): lambda r: r[0].cause or None,
        },
    ),
    by_row(
        "comparison_queries",
        "Each pair of queries, and the queries without a counterpart.",
        _queries,
        {
            integer("baseline_query_id", "NULL if that run lacks it."): lambda r: r[0].ids[0],
            integer("candidate_query_id", "NULL if that run lacks it."): lambda r: r[0].ids[1],
            text("description", "With what it writes."): lambda r: r[1],
            text("pairing", "How they were paired."): lambda r: r[0].pairing,
            integer("baseline_ms", "Its share of the run time."): lambda r: _whole(r[0].time_of(0)),
            integer("candidate_ms", "The same."): lambda r: _whole(r[0].time_of(1)),
        },
    ),
    _table(
        "metrics",
        "The figures of the two runs.",
        "metrics",
        text("key", "Its name in the JSON report."),
        text("label", "Its name in the window."),
        number("baseline", "Times are in milliseconds, and sizes in bytes."),
        number("candidate", "In the same unit."),
        number("delta", "The candidate less the baseline."),
        text("direction", "Whether that is better or worse."),
        flag("within_noise", "The change is too small to count."),
    ),
    by_row(
        "comparison_stages",
        "Each pair of stages, and the stages without a counterpart.",
        _stages,
        {
            ids("baseline_stage_ids", "Several for a replanned query."): lambda r: tuple(
                r.baseline
            ),
            ids("candidate_stage_ids", "Several for a replanned query."): lambda r: tuple(
                r.candidate
            ),
            text("match", "How they were paired."): lambda r: r.match,
            **{
                number(f"{side}_{name}", "The total of its tasks."): _stage_figure(field, side)
                for name, field in _STAGE_FIGURES.items()
                for side in ("baseline", "candidate")
            },
        },
    ),
    _table(
        "settings",
        "The settings that differ.",
        "comparability.conf.differences",
        text("key", "Such as `spark.executor.memory`."),
        text("baseline", "NULL where it was not set."),
        text("candidate", "NULL where it was not set."),
    ),
    _table(
        "outputs",
        "The rows that each run wrote.",
        "outputs.pairs",
        text("name", "The table or path."),
        count("baseline_rows", "NULL where the log does not say."),
        count("candidate_rows", "NULL where the log does not say."),
        text("status", "Whether the two numbers are the same."),
        text("reason", "Why they were not compared."),
    ),
    by_row(
        "comparison_findings",
        "The findings that came, went or changed band.",
        _findings,
        {
            text("change", "introduced, resolved or changed."): lambda r: r.change,
            text("type", "The rule."): lambda r: r.type,
            text("baseline_band", "NULL for a new finding."): lambda r: r.baseline_band,
            text("candidate_band", "NULL for one that is gone."): lambda r: r.candidate_band,
            count("findings", "How many."): lambda r: r.findings,
        },
    ),
)


def comparison_tables(comparison: Comparison, *, redacted: bool) -> list[Table]:
    """Slow, as it builds the comparison's report."""
    source = _Source(comparison, *build_with_rewrite(comparison, redacted=redacted, lists_all=True))
    return [each.of(source) for each in DECLARATIONS]
