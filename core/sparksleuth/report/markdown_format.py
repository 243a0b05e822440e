"""The report as Markdown. Its headings are a contract."""

import re
from collections.abc import Iterator, Mapping, Sequence

from pydantic import JsonValue

from sparksleuth.analysis.described import in_order
from sparksleuth.analysis.tuning import Moved, describe_moved
from sparksleuth.report import schema
from sparksleuth.report.cost_rows import CostSection
from sparksleuth.report.json_format import compact_json
from sparksleuth.report.repeat_rows import describe_repeat, repeats_by_finding_id, without_repeats
from sparksleuth.report.what_if_text import describe_what_if
from sparksleuth.rules.cards import Note
from sparksleuth.rules.catalogue import CARD_ORDER
from sparksleuth.text.units import (
    UNKNOWN,
    counted,
    format_amount,
    format_bytes,
    format_duration,
    printable,
)

_LISTED_EVIDENCE = {kind.type: kind.listed_evidence for kind in CARD_ORDER}
# "[redacted]" stays readable unless it would begin a link.
_MARKUP = re.compile(r"(\[redacted\](?![(:\[]))|[\\`*\[\]<>|~&]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKER = re.compile(r"^(\d*)([#+=.)-])")


def to_markdown(report: schema.Report, note: str | None = None) -> str:
    sections = (
        (
            "# Spark run evidence report",
            [
                *_overview(report.summary),
                *_cost(report),
                *_attached(report),
                *([f"- {note}"] if note else []),
            ],
        ),
        ("## Verdict", list(_verdict(report))),
        ("## Notes", list(_notes(report))),
        ("## Errors", list(_errors(report))),
        (f"## Fix these first ({len(report.recommendations)})", list(_fixes(report))),
        (f"## Findings ({len(report.findings)})", list(_findings(report)) or ["None."]),
        ("## Evidence availability", list(_availability(report.evidence_availability))),
        (
            f"## Not checked on this log ({len(report.not_run_checks)})",
            _checks(report.not_run_checks),
        ),
        (f"## Clean checks ({len(report.clean_checks)})", _checks(report.clean_checks)),
        ("## Detectors", [_detector(row) for row in report.detectors]),
        ("## What if", [describe_what_if(report.what_if, report)] if report.what_if else []),
    )
    blocks = ("\n".join((heading, "", *lines)).rstrip() for heading, lines in sections if lines)
    return "\n\n".join(blocks) + "\n"


def plain(text: str | None) -> str:
    """On one line, and never markup."""
    if text is None:
        return UNKNOWN
    escaped = _MARKUP.sub(
        lambda match: match[1] or f"\\{match[0]}", " ".join(printable(text).split())
    )
    return _BLOCK_MARKER.sub(r"\1\\\2", escaped) if not re.match(r"\d+\.\d", escaped) else escaped


def _notes(report: schema.Report) -> Iterator[str]:
    for row in report.notes or ():
        yield f"- **{plain(row.about)}** ({row.facts})"
        for line in filter(str.strip, row.text.splitlines()):
            yield from ("", f"  {plain(line)}")


def _tally(counts: schema.BandCounts) -> str:
    return f"critical {counts.critical}, warning {counts.warning}, info {counts.info}"


def _tuned(thresholds: Mapping[str, schema.TunedThreshold] | None, prefix: str = "") -> str:
    moved = {prefix + name: Moved(t.value, t.default) for name, t in (thresholds or {}).items()}
    return describe_moved(moved)


def _tuned_suffix(thresholds: Mapping[str, schema.TunedThreshold] | None) -> str:
    return f" (tuned: {_tuned(thresholds)})" if thresholds else ""


def _overview(summary: schema.Summary) -> Iterator[str]:
    app, outcome, shape = summary.app, summary.outcome, summary.run_shape
    yield f"- Application: {plain(app.name)} ({plain(app.id)})"
    yield f"- Spark version: {plain(app.spark_version)}"
    if summary.tuned_thresholds:
        moved = (_tuned(tuned, f"{name}.") for name, tuned in summary.tuned_thresholds.items())
        yield f"- Tuned thresholds: {', '.join(moved)}"
    yield (
        f"- Stages: {summary.stage_count} · Jobs: {summary.job_count} · "
        f"SQL executions: {summary.sql_execution_count}"
    )
    yield f"- Findings: {summary.finding_count} ({_tally(summary.impact_band_counts)})"
    yield (
        f"- Findings to act on: {summary.actionable_finding_count} "
        f"({_tally(summary.actionable_impact_band_counts)})"
    )
    if outcome.failure_count:
        reason = f": {plain(outcome.failure_reason)}" if outcome.failure_reason else ""
        what = "the run failed" if outcome.ended_by else "the run survived a failure"
        jobs = f"{outcome.failed_jobs} of {outcome.total_jobs} jobs failed"
        yield f"- Outcome: {jobs if outcome.failed_jobs else what}{reason}"
    if outcome.exit_code:
        yield f"- Exit code: {outcome.exit_code}"
    if summary.skipped_lines:
        yield f"- Skipped lines: {summary.skipped_lines}"
    yield from (f"- Note: {plain(notice)}" for notice in summary.notices or ())
    yield from (f"- Note: {plain(note)}" for note in summary.source_notes or ())
    if summary.unknown_events:
        counts = (f"{plain(name)} ({count:,})" for name, count in summary.unknown_events.items())
        yield f"- Unknown events: {', '.join(counts)}"
    if summary.clean:
        yield "- Clean run: yes"
    yield from _run_shape(shape)


def _cost(report: schema.Report) -> Iterator[str]:
    if core_hours := report.metrics.allocation.core_hours:
        yield f"- Core-hours held: {format_amount(core_hours)}"
    if report.cost:
        yield f"- Cost: {plain(report.cost.text)}"


def _run_shape(shape: schema.RunShape) -> Iterator[str]:
    if shape.wall_clock_ms is not None:
        yield f"- Wall-clock: {format_duration(shape.wall_clock_ms)}"
    if shape.efficiency_pct is not None:
        yield f"- Efficiency: {shape.efficiency_pct}% of the run had a stage running"
    if shape.unused_core_time_pct is not None:
        yield f"- Unused core time: {shape.unused_core_time_pct}%"
    if shape.etl_phases_ms:
        phases = (f"{name} {format_duration(ms)}" for name, ms in shape.etl_phases_ms)
        yield f"- ETL phases: {', '.join(phases)}"
    if shape.peak_busy_cores is not None:
        yield f"- Peak busy cores: {shape.peak_busy_cores}"


def _verdict(report: schema.Report) -> Iterator[str]:
    verdict = report.verdict
    yield from (f"**{plain(verdict.title)}**", "", f"Status: {verdict.status}", "")
    yield from (plain(" ".join(verdict.summary)), "")
    if verdict.bar:
        yield from ("| Where the run's time went | Time | Step |", "|---|--:|--:|")
        yield from (f"| {plain(p.label)} | {p.duration} | {p.step or ''} |" for p in verdict.bar)
        yield ""
    for number, entry in in_order(verdict.steps, verdict.described):
        if isinstance(entry, schema.StepRow):
            yield from _step(f"{number}. ", entry, report.cost)
        else:
            yield f"- **{plain(entry.title)}** · {entry.duration} · no rule explains it"
            yield f"  - What: {plain(entry.why)}"
            yield from [f"  - Where: {plain(entry.where)}"] if entry.places else []
        yield ""
    if verdict.details:
        yield plain(" ".join(verdict.details))
    if verdict.remaining_places:
        yield from ("", f"More places to look at: {verdict.remaining_places}")


def _step(marker: str, step: schema.StepRow, cost: CostSection | None) -> Iterator[str]:
    facts = (step.tag_word, step.stake, step.low_confidence and "low confidence")
    yield f"{marker}**{plain(step.title)}** · {' · '.join(each for each in facts if each)}"
    for label, text in (
        ("Why", step.why),
        ("Error", step.failure_reason),
        ("Where", step.where if step.places else None),
        ("Fix", step.fix),
        ("Cost", cost.step_text(step.cost) if cost and step.cost else None),
        ("Also here", ", ".join(step.related_types)),
    ):
        if text:
            yield f"   - {label}: {plain(text)}"
        if label == "Fix" and step.paste:
            yield from (
                "",
                *(f"{' ' * 9}{printable(line)}" for line in step.paste.splitlines()),
                "",
            )


def _attached(report: schema.Report) -> Iterator[str]:
    return (f"- Note: {plain(note)}" for note in (report.attached.notes if report.attached else ()))


def _errors(report: schema.Report) -> Iterator[str]:
    for row in report.errors.groups if report.errors else ():
        yield f"- **{plain(row.title)}** · {plain(row.facts)}"
        yield from (f"  - {plain(line)}" for line in (*row.trace_lines, *row.circumstances))
        yield f"  - Fix: {plain(row.fix)}"
    if report.errors and report.errors.groups_omitted:
        yield f"And {counted(report.errors.groups_omitted, 'other error')}."


def _fixes(report: schema.Report) -> Iterator[str]:
    for number, row in enumerate(report.recommendations, 1):
        marker = f"{number}. "
        yield f"{marker}[{row.tag}] {plain(row.action_label)}"
        facts = [f"{row.likely_saving} {row.impact_meaning}"] if row.impact else []
        facts += [_tally(row.by_impact_band)] if row.by_impact_band else []
        yield f"{' ' * len(marker)}- {' · '.join((*facts, counted(row.finding_count, 'finding')))}"


def _findings(report: schema.Report) -> Iterator[str]:
    repeats = repeats_by_finding_id(report)
    for row in without_repeats(report, report.findings):
        stage = "" if row.stage_id is None else f" (stage {row.stage_id})"
        yield from (f"### {row.name} · {row.impact_band}{stage}", "")
        value = plain(row.value_text) if row.value is None else compact_json(row.value)
        yield f"- action: {plain(row.action_label)}"
        if repeat := repeats.get(row.id):
            of_one = "" if row.rounds else "; the figures below are of one run"
            yield f"- repeats: {describe_repeat(repeat)}{of_one}"
        yield f"- {row.metric}: {value}"
        yield f"- {plain(row.recommendation)}"
        impact = None
        if row.impact and row.impact_estimate:
            method = row.impact_estimate.estimate_method
            impact = f"{row.impact} {row.impact_meaning} (estimateMethod: {method})"
        for label, text in (
            ("operation", row.stage_label),
            ("confidence", row.confidence),
            ("validation", row.validation_required),
            ("tuned thresholds", _tuned(row.tuned_thresholds)),
            ("impact", impact),
            ("estimate", row.estimate_provenance),
        ):
            if text:
                yield f"- {label}: {plain(text)}"
        yield f"- detector version: {row.detector_version}"
        if row.evidence:
            yield "- evidence:"
        for key, evidence in row.evidence.items():
            yield from _evidence(row.type, key, evidence)
        yield ""


def _evidence(finding_type: str, key: str, value: JsonValue) -> Iterator[str]:
    note_of = _LISTED_EVIDENCE.get(finding_type, {}).get(key)
    if note_of and isinstance(value, list):
        yield f"  - {key}:"
        for record in value:
            if isinstance(record, dict):
                yield from _note(note_of(record))
    elif key.lower().endswith("bytes") and isinstance(value, int | float):
        yield f"  - {key}: {format_bytes(value)}"
    else:
        yield f"  - {key}: {plain(value if isinstance(value, str) else compact_json(value))}"


def _note(note: Note) -> Iterator[str]:
    yield f"    - {plain(f'{note.heading}: {note.text}' if note.text else note.heading)}"
    if excerpt := note.stack_excerpt:
        yield ""
        yield from (f"{' ' * 10}{printable(line.strip())}" for line in excerpt.splitlines())
        yield ""


def _availability(ledger: schema.EvidenceAvailability | None) -> Iterator[str]:
    return (f"- {e.key}: {e.state} ({e.summary})" for e in (ledger.entries if ledger else ()))


def _checks(rows: Sequence[schema.CheckRow]) -> list[str]:
    return [
        f"- [{row.tag}] {row.type}: {plain(row.reason or row.threshold_summary)}"
        f"{_tuned_suffix(row.tuned_thresholds)}"
        for row in rows
    ]


def _detector(row: schema.DetectorRow) -> str:
    return (
        f"- {row.type} (v{row.version}, {row.scope}), thresholds: {compact_json(row.thresholds)}"
        f"{_tuned_suffix(row.tuned_thresholds)}"
    )
