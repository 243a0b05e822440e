"""The verdict and findings for a person at a terminal."""

import io
from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from sparksleuth.impact.bands import Band
from sparksleuth.model.units import counted, format_duration, printable
from sparksleuth.report import schema

_BAND_STYLES = {Band.CRITICAL: "bold red", Band.WARNING: "bold yellow", Band.INFO: "bold blue"}
_TAG_WIDTH = 5
_FINDINGS_PER_GROUP = 3
_MAX_WIDTH = 110


def to_text(
    report: schema.Report, note: str | None = None, *, width: int = 100, colour: bool = False
) -> str:
    buffer = io.StringIO()
    console = Console(
        file=buffer, width=min(width, _MAX_WIDTH), force_terminal=colour, legacy_windows=False
    )
    for block in (*_verdict(report), *_other_findings(report), *_checks(report), note or ""):
        console.print(_text(block, "dim") if isinstance(block, str) else block)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines()).rstrip() + "\n"


def _text(text: str, style: str = "") -> Text:
    """Never markup, and never an escape sequence."""
    return Text(" ".join(printable(text).split()), style, overflow="fold")


def _entry(margin: Text, *lines: RenderableType) -> Table:
    """Lines that hang beside a margin."""
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for number, line in enumerate(lines):
        grid.add_row("" if number else margin, line)
    return grid


def _tag(row: schema.FindingRow, number: str = " ") -> Text:
    return Text.assemble(f"{number} ", (row.tag.ljust(_TAG_WIDTH), _BAND_STYLES[row.impact_band]))


def _saving(row: schema.FindingRow | schema.RecommendationRow) -> str | None:
    return row.impact and f"{row.impact} {row.impact_meaning}"


def _dotted(*facts: str | None) -> str:
    return " · ".join(filter(None, facts))


def _place(row: schema.FindingRow) -> str | None:
    if row.stage_id is not None:
        return f"Stage {row.stage_id}, {row.stage_label}"
    query = row.evidence.get("executionId")
    return None if query is None else f"Query {query}"


def _verdict(report: schema.Report) -> Iterator[RenderableType]:
    summary, verdict = report.summary, report.verdict
    app, shape = summary.app, summary.run_shape
    run_time = None
    if shape.wall_clock_ms is not None:
        bound = "" if report.metrics.run_complete else "at least "
        run_time = bound + format_duration(shape.wall_clock_ms)
    facts = _dotted(
        app.spark_version and f"Spark {app.spark_version}",
        run_time,
        counted(summary.stage_count, "stage"),
        counted(report.metrics.shape.task_count, "task"),
    )
    yield _text(app.name or app.id or "Unnamed run", "bold") + Text("  ") + _text(facts, "dim")
    yield from ("", _text(verdict.title, "bold"), _text(" ".join(verdict.summary)))
    reason = summary.outcome.failure_reason
    if reason and not any(reason in step.recommendation for step in verdict.steps):
        yield _text(f"Spark's reason: {reason}")
    rows = {row.id: row for row in report.findings}
    for number, step in enumerate(verdict.steps, 1):
        row = rows[step.lead_finding_id]
        lines = [_text(step.action_label, "bold")]
        if facts := _dotted(_place(row), _saving(row)):
            lines.append(_text(facts, "dim"))
        lines.append(_text(step.recommendation))
        yield from ("", _entry(_tag(row, str(number)), *lines))


def _other_findings(report: schema.Report) -> Iterator[RenderableType]:
    rows = {row.id: row for row in report.findings}
    shown = {step.lead_finding_id for step in report.verdict.steps}
    entries = []
    for group in report.recommendations:
        members = [rows[finding_id] for finding_id in group.finding_ids if finding_id not in shown]
        if members:
            is_whole = len(members) == group.finding_count
            entries.append(_group(members, _saving(group) if is_whole else None))
    if entries:
        yield from ("", _text("Other findings", "bold"))
    for entry in entries:
        yield from ("", entry)


def _group(members: Sequence[schema.FindingRow], saving: str | None) -> Table:
    """Findings of one type. The advice is given once for each different action."""
    worst = min(members, key=lambda row: row.impact_band.rank)
    count = counted(len(members), "finding") if len(members) > 1 else None
    facts = _dotted(worst.impact_band, count, count and saving and f"up to {saving}")
    lines = [_text(worst.name, "bold") + Text("  ") + _text(facts, "dim")]
    advised: set[str] = set()
    for row in members[:_FINDINGS_PER_GROUP]:
        if place := _dotted(_place(row), _saving(row)):
            lines.append(_text(place, "dim"))
        if row.action_label not in advised or not _place(row):
            advised.add(row.action_label)
            lines.append(_text(row.recommendation or row.action_label))
    if len(members) > _FINDINGS_PER_GROUP:
        lines.append(_text(f"and {len(members) - _FINDINGS_PER_GROUP:,} more", "dim"))
    return _entry(_tag(worst), *lines)


def _checks(report: schema.Report) -> Iterator[RenderableType]:
    types_by_reason: dict[str, list[str]] = {}
    for check in report.not_run_checks:
        types_by_reason.setdefault(check.reason or "", []).append(check.type)
    if types_by_reason:
        yield from ("", _text("Not checked on this log", "bold"))
    for reason, types in types_by_reason.items():
        names = ", ".join(types) if len(types) <= 4 else counted(len(types), "check")
        yield _entry(Text("  -"), _text(f"{names}: {reason}"))
    tuned = " Some thresholds were tuned." if report.summary.tuned_thresholds else ""
    yield ""
    yield (
        f"{counted(len(report.clean_checks), 'check')} passed.{tuned} "
        "For every finding with its evidence, use --format md or --format json."
    )
