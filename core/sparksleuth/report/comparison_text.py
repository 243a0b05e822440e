"""A comparison for a person: as Markdown, whose headings are a contract, and for a terminal."""

import re
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from sparksleuth.comparison.compare import MatchConfidence
from sparksleuth.comparison.deltas import Delta
from sparksleuth.comparison.metrics import METRICS, Trend, format_change
from sparksleuth.comparison.sentences import format_executors, format_factor
from sparksleuth.comparison.verdict import Tone
from sparksleuth.report import comparison_schema as rows
from sparksleuth.report.markdown_format import plain
from sparksleuth.report.terminal import PLAIN_WIDTH, hanging, literal, rendered
from sparksleuth.rules.catalogue import CARD_ORDER
from sparksleuth.text.units import (
    UNKNOWN,
    counted,
    format_bytes,
    format_count,
    format_duration,
    format_share,
    shorten,
)

_NAMES = {kind.type: kind.tag_word for kind in CARD_ORDER}
_TONE_STYLES = {Tone.BETTER: "bold green", Tone.WORSE: "bold red", Tone.MIXED: "bold yellow"}
_DIRECTION_STYLES = {Trend.IMPROVEMENT: "green", Trend.REGRESSION: "red"}
_SETTINGS_IN_TERMINAL = 10
_VALUE_CHARACTERS = 120
_OUTPUTS_LISTED = 10
_ITEMS_IN_A_LINE = 3
# A code host would notify that user. A zero-width space after the sign prevents it.
_MENTION = re.compile(r"(?<![^\W_])@(?=\w)")
_HEADLINE_METRICS = (
    *("wallClock", "executorRunTime", "allocatedCoreHours"),
    *("shuffleWriteBytes", "diskSpill", "failedTaskRate"),
)


def comparison_markdown(report: rows.ComparisonReport) -> str:
    findings, verdict = report.findings, report.verdict
    opening = [
        _tuning_note(report) and plain(_tuning_note(report)),
        f"**{plain(verdict.title)}** ({verdict.tone})",
        " ".join(map(plain, verdict.sentences)),
        plain(report.cost.text) if report.cost else None,
        "\n".join(f"- {plain(line)}" for line in (*_doubts(report), *_coverage(report))),
    ]
    configuration, *others = _comparability(report.comparability)
    comparability = [
        f"- {configuration}",
        *(f"  - {_markdown_setting(row)}" for row in report.comparability.conf.differences),
        *(f"- {line}" for line in others),
        *(f"- {plain(line)}" for line in _outputs(report.outputs)),
    ]
    sections = (
        ("## Comparison to baseline", ["\n\n".join(filter(None, opening))]),
        ("### Where the time moved", [f"- {plain(line)}" for line in _steps(report)]),
        ("### Comparability", comparability),
        ("### Metric deltas", [f"- {_metric_line(row)}" for row in report.metrics]),
        (f"### Introduced findings ({len(findings.introduced)})", _counts(findings.introduced)),
        (f"### Resolved findings ({len(findings.resolved)})", _counts(findings.resolved)),
        (f"### Changed findings ({len(findings.changed)})", _band_changes(findings.changed)),
    )
    blocks = ("\n".join((heading, "", *(lines or ["None."]))) for heading, lines in sections)
    return "\n\n".join(blocks) + "\n"


def pull_request_markdown(report: rows.ComparisonReport) -> str:
    """Under 20 lines, whatever the runs."""
    metrics = [
        row
        for row in report.metrics
        if row.key in _HEADLINE_METRICS
        and (row.key == "wallClock" or row.baseline or row.candidate)
    ]
    findings, conf = report.findings, report.comparability.conf
    worsened = (g for g in findings.changed if g.cand_impact_band.rank < g.base_impact_band.rank)
    sign = sum(step.delta_ms for step in report.waterfall or ())
    parts = (step for step in report.waterfall or () if step.kind and step.delta_ms * sign > 0)
    largest = next((f"{step.label}, {_step_figures(step)}" for step in parts), None)
    remarks = [
        f"Largest part: {largest}" if largest and report.cause else "",
        _first_few("Advice followed", list(map(_followed, report.followed_advice))),
        report.cost.text if report.cost else "",
        _first_few("Rows written", list(map(_output, report.outputs.pairs)))
        or "Rows written: neither log shows a write",
        _first_few("Settings changed", list(map(_setting, conf.differences))),
        _first_few("Resolved", list(map(_tally, findings.resolved))),
        _first_few(
            "New or worse", [*map(_tally, findings.introduced), *map(_band_change, worsened)]
        ),
        " ".join(filter(None, (*_doubts(report), _tuning_note(report)))),
    ]
    lines = [
        f"**{plain(report.verdict.title)}**",
        "",
        "| | Baseline | Candidate | Change |",
        "|---|--:|--:|--:|",
        *map(_table_line, metrics),
        "",
        *(f"- {plain(remark)}" for remark in remarks if remark),
    ]
    return _MENTION.sub("@&#8203;", "\n".join(lines)) + "\n"


def _table_line(row: rows.MetricRow) -> str:
    before, after = map(METRICS[row.key].format, (row.baseline, row.candidate))
    change = "same" if row.delta == 0 else format_change(Delta(row.baseline, row.candidate))
    if row.unavailable_reason:
        change = "not comparable"
    return f"| {row.label} | {before} | {after} | {change} |"


def _first_few(opening: str, items: Sequence[str]) -> str:
    more = [f"and {len(items) - _ITEMS_IN_A_LINE:,} more"] if items[_ITEMS_IN_A_LINE:] else []
    return f"{opening}: {'; '.join((*items[:_ITEMS_IN_A_LINE], *more))}" if items else ""


def comparison_text(
    report: rows.ComparisonReport, *, width: int = PLAIN_WIDTH, colour: bool = False
) -> str:
    return rendered(_terminal_blocks(report), width, colour=colour)


def _terminal_blocks(report: rows.ComparisonReport) -> Iterator[RenderableType]:
    verdict, findings, conf = report.verdict, report.findings, report.comparability.conf
    baseline = literal(report.baseline_app.id or "", "dim")
    yield from (literal("Comparison to baseline", "bold") + Text("  ") + baseline, "")
    yield literal(verdict.title, _TONE_STYLES.get(verdict.tone, "bold"))
    yield from map(literal, verdict.sentences)
    yield from [literal(report.cost.text)] if report.cost else []
    yield from (
        literal(line, "yellow") for line in (*_doubts(report), _tuning_note(report)) if line
    )
    yield from ("", _metric_table(report.metrics))
    yield from (literal(row.caveat, "dim") for row in report.metrics if row.caveat)

    settings = [_setting(row) for row in conf.differences[:_SETTINGS_IN_TERMINAL]]
    if more := len(conf.differences) - len(settings):
        settings.append(f"{more:,} more: use --format md or --format json")
    for heading, lines in (
        ("Where the time moved", list(_steps(report))),
        ("Introduced findings", list(map(_tally, findings.introduced))),
        ("Resolved findings", list(map(_tally, findings.resolved))),
        ("Changed findings", list(map(_band_change, findings.changed))),
        ("Rows written", _outputs(report.outputs)),
        ("Settings that differ", settings),
        ("Comparability", [*_comparability(report.comparability), *_coverage(report)]),
    ):
        if lines:
            yield from ("", literal(heading, "bold"))
        yield from (hanging(Text("  -"), literal(line)) for line in lines)


def _metric_table(metrics: Sequence[rows.MetricRow]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(overflow="fold")
    for heading in ("Baseline", "Candidate", "Change"):
        table.add_column(heading, justify="right", overflow="fold")
    for row in metrics:
        figures = map(METRICS[row.key].format, (row.baseline, row.candidate))
        style = "dim" if row.within_noise else _DIRECTION_STYLES.get(row.direction, "")
        change = "same" if row.delta == 0 else format_change(Delta(row.baseline, row.candidate))
        table.add_row(*map(literal, (row.label, *figures)), literal(change, style))
    return table


def _metric_line(row: rows.MetricRow) -> str:
    before, after = map(METRICS[row.key].format, (row.baseline, row.candidate))
    direction = "within noise" if row.within_noise and row.delta else row.direction
    change = format_change(Delta(row.baseline, row.candidate))
    return f"{row.label}: {before} -> {after} ({change}, {direction})" + (
        f". {row.caveat}" if row.caveat else ""
    )


def _tuning_note(report: rows.ComparisonReport) -> str:
    tuned = report.tuned_thresholds
    return f"Both runs were analyzed with tuned thresholds: {tuned}." if tuned else ""


def _doubts(report: rows.ComparisonReport) -> Iterator[str]:
    if report.confidence is not MatchConfidence.OK:
        yield f"Confidence: {report.confidence}. {report.reason}"
    if report.baseline_skipped_lines:
        yield f"Baseline skipped lines: {report.baseline_skipped_lines:,}"


def _coverage(report: rows.ComparisonReport) -> Iterator[str]:
    yield f"Matched coverage: {format_share(report.matched_coverage)} of stages by fingerprint"
    yield f"Runtime coverage: {format_share(report.runtime_coverage)} of executor run time"
    tally = ", ".join(f"{quality} {count:,}" for quality, count in report.pair_counts)
    yield f"Stage pairs: {sum(count for _, count in report.pair_counts):,} ({tally})"


def _comparability(checks: rows.ComparabilitySection) -> Iterator[str]:
    conf, plan, volume, bridge = checks.conf, checks.plan, checks.volume, checks.wall_clock_bridge
    if conf.equal is None:
        yield "Configuration: not compared, since a log has no properties"
    else:
        state = "equal" if conf.equal else counted(len(conf.differences), "difference")
        yield (
            f"Configuration: {state} ({len(conf.ignored_keys):,} ignored, "
            f"{len(conf.withheld_keys):,} withheld as secret)"
        )
    yield "Plan: " + (
        "every stage has a counterpart"
        if plan.equal
        else f"{counted(plan.replanned, 'query', 'queries')} replanned; unmatched stages: "
        f"{plan.unmatched.baseline:,} in the baseline, "
        f"{plan.unmatched.candidate:,} in the candidate"
    )
    amounts = (
        f"{name} {format_figure(row.baseline)} -> {format_figure(row.candidate)}"
        for name, row, format_figure in (
            ("input", volume.input_bytes, format_bytes),
            ("output", volume.output_bytes, format_bytes),
            ("output rows", volume.output_rows, format_count),
        )
    )
    state = {None: "output not compared", True: "equal", False: "differs"}[volume.equal]
    yield f"Volume: {state} ({', '.join(amounts)})"
    before, after = checks.capacity.baseline, checks.capacity.candidate
    yield (
        f"Executors: mean {format_executors(before.mean_executors)} -> "
        f"{format_executors(after.mean_executors)}, peak {format_count(before.peak_executors)} -> "
        f"{format_count(after.peak_executors)}"
    )
    factors = (
        f"{name} {UNKNOWN if row.ratio is None else format_factor(row.ratio)}"
        for name, row in (
            ("wall clock", bridge.wall_clock),
            ("task time", bridge.task_time),
            ("mean executors", bridge.mean_executors),
            ("busy share of cores", bridge.task_share_of_allocation),
        )
    )
    yield f"Candidate over baseline: {', '.join(factors)}"
    if checks.overlap_ms:
        yield f"Both runs were live for {format_duration(checks.overlap_ms)}"
    yield f"Noise band: {format_share(checks.noise_band)}"


def _output(row: rows.OutputRow) -> str:
    before, after = map(format_count, (row.baseline_rows, row.candidate_rows))
    return f"{row.name}: {before} -> {after} rows ({row.status})"


def _outputs(outputs: rows.OutputsSection) -> list[str]:
    lines = [
        f"Output {_output(row)}" + (f". {row.reason}" if row.reason else "")
        for row in outputs.pairs[:_OUTPUTS_LISTED]
    ]
    if more := len(outputs.pairs) - len(lines):
        lines.append(f"{counted(more, 'more output')}: use --format json")
    return lines


def _values(row: rows.ConfDifferenceRow) -> list[str]:
    """A long value is shown from just before the place where the two part."""
    before, after = row.baseline or "", row.candidate or ""
    start = 0
    if max(len(before), len(after)) > _VALUE_CHARACTERS:
        unequal = (n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b)
        start = max(0, next(unequal, min(len(before), len(after))) - _VALUE_CHARACTERS // 3)
    return [
        "(not set)"
        if value is None
        else ("..." if start else "") + shorten(value[start:], _VALUE_CHARACTERS) or "(empty)"
        for value in (row.baseline, row.candidate)
    ]


def _setting(row: rows.ConfDifferenceRow) -> str:
    return f"{row.key}: {' -> '.join(_values(row))}"


def _markdown_setting(row: rows.ConfDifferenceRow) -> str:
    # Escaped after a letter, so that a value such as -1 is not taken for the start of a list.
    return f"{plain(row.key)}: {' -> '.join(plain(f'x {value}')[2:] for value in _values(row))}"


def _counts(groups: Sequence[rows.FindingCountRow]) -> list[str]:
    return [f"- [{g.impact_band}] {g.rule}: {g.base_count} -> {g.cand_count}" for g in groups]


def _band_changes(groups: Sequence[rows.FindingChangeRow]) -> list[str]:
    return [f"- {g.rule}: {g.base_impact_band} -> {g.cand_impact_band}" for g in groups]


def _tally(row: rows.FindingCountRow) -> str:
    return f"{_NAMES[row.type]}: {abs(row.delta):,} {row.impact_band}"


def _band_change(row: rows.FindingChangeRow) -> str:
    return f"{_NAMES[row.type]}: {row.count:,} {row.base_impact_band} -> {row.cand_impact_band}"


def _time_ms(ms: int) -> str:
    return format_duration(ms) if ms else "none"


def _step_figures(step: rows.WaterfallStepRow) -> str:
    delta = f"{'-' if step.delta_ms < 0 else '+'}{format_duration(abs(step.delta_ms))}"
    figures = f"{_time_ms(step.baseline_ms)} -> {_time_ms(step.candidate_ms)}"
    return f"{figures} ({delta if step.delta_ms else 'same'})"


def _steps(report: rows.ComparisonReport) -> Iterator[str]:
    """A change is told at the first step that shows it."""
    told = set()
    for step in report.waterfall or ():
        line = f"{step.label}{f' ({step.query})' if step.query else ''}: {_step_figures(step)}"
        if step.change and step.change.text not in told:
            told.add(step.change.text)
            line += f"; {step.change.text}"
        yield line


def _followed(row: rows.FollowedAdviceRow) -> str:
    real = f"{'saved' if row.real_ms >= 0 else 'added'} {format_duration(abs(row.real_ms))}"
    predicted = format_duration(row.predicted_ms)
    return f"{row.title}: predicted to save {predicted}, {real} in the work that it touched"
