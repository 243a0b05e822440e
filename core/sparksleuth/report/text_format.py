"""The verdict and findings for a person at a terminal."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from sparksleuth.analysis.described import in_order
from sparksleuth.metrics.bands import Band
from sparksleuth.model.reading import describe_unknown_events
from sparksleuth.report import schema
from sparksleuth.report.cost_rows import CostSection
from sparksleuth.report.repeat_rows import describe_repeat, repeats_by_finding_id
from sparksleuth.report.terminal import PLAIN_WIDTH, code_line, hanging, literal, rendered
from sparksleuth.report.what_if_text import describe_what_if
from sparksleuth.rules.catalogue import CARD_ORDER
from sparksleuth.text.phrases import capitalized
from sparksleuth.text.stage_lists import name_stages
from sparksleuth.text.units import MS_PER_HOUR, counted, format_core_time, format_duration

_BAND_STYLES = {Band.CRITICAL: "bold red", Band.WARNING: "bold yellow", Band.INFO: "bold blue"}
_TAG_WORDS = {kind.type: kind.tag_word for kind in CARD_ORDER}
_BAR_WIDTH = 20
_LABEL_WIDTH = 5
_FINDINGS_PER_GROUP = 3
_STAGES_LISTED = 8
_ERRORS_LISTED = 5
_FRAMES_LISTED = 5


_Repeats = Mapping[str, schema.RepeatRow]


def to_text(
    report: schema.Report,
    note: str | None = None,
    *,
    width: int = PLAIN_WIDTH,
    colour: bool = False,
    listed: Sequence[schema.FindingRow] | None = None,
) -> str:
    """`listed` narrows the findings below the verdict, whose steps need the whole report."""
    advice_once = _AdviceOnce()
    blocks = (
        *_verdict(report, advice_once),
        *_notes(report),
        *_errors(report),
        *_other_findings(report, listed, advice_once),
        *_checks(report),
        *_what_if(report),
        note or "",
    )
    dimmed = (literal(block, "dim") if isinstance(block, str) else block for block in blocks)
    return rendered(dimmed, width, colour=colour)


def _notes(report: schema.Report) -> Iterator[RenderableType]:
    if report.notes:
        yield from ("", literal("Notes", "bold"))
    for row in report.notes or ():
        lines = map(literal, row.text.splitlines())
        yield hanging(Text("-"), literal(row.about, "bold"), *lines, literal(row.facts, "dim"))


def _saving(row: schema.FindingRow) -> str | None:
    return row.likely_saving and f"{row.likely_saving} {row.impact_meaning}"


def _dotted(*facts: str | None) -> str:
    return " · ".join(filter(None, facts))


def _place(row: schema.FindingRow) -> str | None:
    if row.stage_id is not None:
        return f"Stage {row.stage_id}, {row.stage_label}"
    query = row.evidence.get("executionId")
    return None if query is None else f"Query {query}"


class _AdviceOnce:
    """Gives each piece of advice once: findings with one cause end in the same passages."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def add(self, passage: str) -> None:
        self._told.add(passage)

    def drop_repeats(self, row: schema.FindingRow) -> Text:
        passages = row.passages or (row.recommendation or row.action_label,)
        fresh = len(passages)
        while fresh > 1 and passages[fresh - 1] in self._told:
            fresh -= 1
        self._told.update(passages)
        closing = ["The fix is given above."] if fresh < len(passages) else []
        return literal(" ".join([*passages[:fresh], *closing]))


def _verdict(report: schema.Report, advice_once: _AdviceOnce) -> Iterator[RenderableType]:
    summary, verdict = report.summary, report.verdict
    app, shape = summary.app, summary.run_shape
    run_time = None
    if shape.wall_clock_ms is not None:
        bound = "" if report.metrics.run_complete else "at least "
        run_time = bound + format_duration(shape.wall_clock_ms)
    facts = _dotted(
        verdict.status,
        app.spark_version and f"Spark {app.spark_version}",
        run_time,
        format_core_time((report.metrics.allocation.core_hours or 0) * MS_PER_HOUR),
        counted(summary.stage_count, "stage"),
        counted(report.metrics.shape.task_count, "task"),
    )
    yield literal(app.name or app.id or "Unnamed run", "bold") + Text("  ") + literal(facts, "dim")
    yield from ("", literal(verdict.title, "bold"), literal(" ".join(verdict.summary)))
    yield from [literal(report.cost.text)] if report.cost else []
    yield from (literal(notice, "yellow") for notice in summary.notices or ())
    yield from (literal(note, "yellow") for note in summary.source_notes or ())
    yield from (
        (literal(note, "yellow") for note in report.attached.notes) if report.attached else ()
    )
    reason = summary.outcome.failure_reason
    if reason and not any(reason == step.failure_reason for step in verdict.steps):
        yield literal(f"Error: {reason}")
    yield from _bar(verdict.bar)
    rows = {row.id: row for row in report.findings}
    numbers_by_fix: dict[tuple[str, str | None], int | None] = {}
    for number, entry in in_order(verdict.steps, verdict.described):
        yield ""
        if isinstance(entry, schema.StepRow):
            advice_once.add(entry.fix)
            first = numbers_by_fix.setdefault((entry.fix, entry.paste), number)
            if first != number:
                entry = entry.model_copy(update={"fix": f"As in step {first}.", "paste": None})
            yield hanging(Text(str(number)), *_step(entry, rows, report.cost))
            for at, line in enumerate((entry.paste or "").splitlines()):
                yield code_line(f"  {'' if at else 'Paste':<{_LABEL_WIDTH}} ", line)
        else:
            size = literal(_dotted(entry.duration, "no rule explains it"), "dim")
            heading = literal(entry.title, "bold") + Text("  ") + size
            where = entry.where if entry.places else None
            yield hanging(Text("-"), heading, _labelled(("What", entry.why), ("Where", where)))


def _bar(bar: Sequence[schema.BarRow]) -> Iterator[RenderableType]:
    """A row for each part. Each starts where the one above ends, so they make one bar."""
    whole_ms = sum(part.ms for part in bar)
    if not whole_ms:
        return
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True, overflow="crop")
    grid.add_column(no_wrap=True, overflow="crop", justify="right")
    grid.add_column(overflow="fold")
    start_ms = 0
    for part in bar:
        left = min(_BAR_WIDTH - 1, round(_BAR_WIDTH * start_ms / whole_ms))
        start_ms += part.ms
        width = max(1, round(_BAR_WIDTH * start_ms / whole_ms) - left)
        marks = Text.assemble(
            ("." * left, "dim"), "#" * width, ("." * (_BAR_WIDTH - left - width), "dim")
        )
        step = Text(f"  (step {part.step})" if part.step else "", "dim")
        grid.add_row(marks, Text(part.duration), literal(part.label) + step)
    yield from ("", literal("Where the run's time went", "bold"), hanging(Text(" "), grid))


def _step(
    step: schema.StepRow, rows: Mapping[str, schema.FindingRow], cost: CostSection | None
) -> Iterator[RenderableType]:
    band = rows[step.lead_finding_id].impact_band
    notable = (rows[each] for each in step.finding_ids if rows[each].impact_band is not Band.INFO)
    others = dict.fromkeys(_TAG_WORDS[row.type] for row in notable if row.type != step.type)
    facts = _dotted(step.stake, step.scope, "low confidence" if step.low_confidence else None)
    yield Text("  ").join(
        (
            literal(step.title, "bold"),
            Text(f"[{step.tag_word}]", _BAND_STYLES[band]),
            literal(facts, "dim"),
        )
    )
    yield _labelled(
        ("Why", step.why),
        ("Error", step.failure_reason),
        ("Where", step.where if step.places else None),
        ("Fix", step.fix),
        ("Cost", capitalized(cost.step_text(step.cost)) if cost and step.cost else None),
        ("Also", ", ".join(others)),
    )


def _labelled(*lines: tuple[str, str | None]) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(width=_LABEL_WIDTH, style="dim")
    grid.add_column(overflow="fold")
    for label, text in lines:
        if text:
            grid.add_row(label, literal(text))
    return grid


def _errors(report: schema.Report) -> Iterator[RenderableType]:
    if report.errors is None:
        return
    shown = report.errors.groups[:_ERRORS_LISTED]
    if len(shown) == 1 and shown[0].ended_run and not shown[0].own_frames:
        return  # Its step has said it all.
    yield from ("", literal("Errors", "bold"))
    for row in shown:
        heading = literal(row.title) + Text("  ") + literal(row.facts, "dim")
        frames = (literal(f"at {frame.text}") for frame in row.own_frames[:_FRAMES_LISTED])
        yield hanging(Text("-"), heading, *frames)
    if others := len(report.errors.groups) - len(shown) + report.errors.groups_omitted:
        yield f"And {counted(others, 'other error')}."


def _other_findings(
    report: schema.Report, listed: Sequence[schema.FindingRow] | None, advice_once: _AdviceOnce
) -> Iterator[RenderableType]:
    """A filter asks for its findings, so none is then folded, or left to its step."""
    rows = {row.id: row for row in (report.findings if listed is None else listed)}
    shown = {each for step in report.verdict.steps for each in step.finding_ids if listed is None}
    repeats = repeats_by_finding_id(report)
    by_type: dict[str, list[schema.FindingRow]] = {}
    for group in report.recommendations:
        for finding_id in group.finding_ids:
            if finding_id in rows and finding_id not in shown:
                by_type.setdefault(group.type, []).append(rows[finding_id])
    groups = sorted(
        (sorted(members, key=_band_rank) for members in by_type.values()),
        key=lambda members: _band_rank(members[0]),
    )
    small = [m for m in groups if m[0].impact_band is Band.INFO and listed is None]
    if len(small) < len(groups):
        yield from ("", literal("Other findings" if listed is None else "Findings", "bold"))
    for members in groups[: len(groups) - len(small)]:
        yield from ("", _group(members, repeats, advice_once))
    if small:
        yield from ("", literal("Smaller findings", "bold"))
    for members in small:
        # By action: one type covers opposites, such as much and little garbage collection.
        for action, alike in _by_action(members).items():
            stages = "" if alike[0].stage_id is None else f": {_stages_and_repeats(alike, repeats)}"
            line = literal(f"{action}{stages}{_hidden_note(alike)}")
            yield hanging(Text("-"), line + Text(f"  [{_TAG_WORDS[alike[0].type]}]", "dim"))


def _stages_and_repeats(rows: Sequence[schema.FindingRow], repeats: _Repeats) -> str:
    """A repeat is told by its first stage."""
    firsts = {id(repeats[row.id]): row for row in reversed(rows) if row.id in repeats}
    leads = [row for row in rows if row.id in repeats and firsts[id(repeats[row.id])] is row]
    leads = leads[:_FINDINGS_PER_GROUP]
    told = [f"{_stages([row])} ({describe_repeat(repeats[row.id])})" for row in leads]
    others = _untold(rows, leads, repeats)
    return "; ".join([*told, _stages(others)] if others else told)


def _untold(
    rows: Sequence[schema.FindingRow], told: Sequence[schema.FindingRow], repeats: _Repeats
) -> list[schema.FindingRow]:
    """A row that is told stands for its repeats."""
    ids = {row.id for row in told}
    ids.update(each for row in told if row.id in repeats for each in repeats[row.id].finding_ids)
    return [row for row in rows if row.id not in ids]


def _hidden_note(rows: Sequence[schema.FindingRow]) -> str:
    estimates = [row.impact_estimate for row in rows]
    if all(each and each.hidden_behind_stage_id is not None for each in estimates):
        return " (saves no run time: a longer stage runs beside it)"
    return ""


def _by_action(rows: Sequence[schema.FindingRow]) -> dict[str, list[schema.FindingRow]]:
    by_action: dict[str, list[schema.FindingRow]] = {}
    for row in rows:
        by_action.setdefault(row.action_label, []).append(row)
    return by_action


def _band_rank(row: schema.FindingRow) -> int:
    return row.impact_band.rank


def _group(
    members: Sequence[schema.FindingRow], repeats: _Repeats, advice_once: _AdviceOnce
) -> Table:
    """Findings of one type, worst first. One stands for all with the same action."""
    worst = members[0]
    count = counted(len(members), "finding") if len(members) > 1 else None
    lines = [
        literal(_TAG_WORDS[worst.type], _BAND_STYLES[worst.impact_band])
        + Text("  ")
        + literal(_dotted(worst.impact_band, count), "dim")
    ]
    listed = [rows[0] for rows in _by_action(members).values()][:_FINDINGS_PER_GROUP]
    for row in listed:
        stake = describe_repeat(repeats[row.id]) if row.id in repeats else _saving(row)
        if place := _dotted(_place(row), stake):
            lines.append(literal(place, "dim"))
        lines.append(advice_once.drop_repeats(row))
    if others := _untold(members, listed, repeats):
        more = f"{len(others):,} more" if worst.stage_id is None else f"Also in {_stages(others)}"
        lines.append(literal(more, "dim"))
    return hanging(Text("-"), *lines)


def _stages(rows: Sequence[schema.FindingRow]) -> str:
    stage_ids = dict.fromkeys(row.stage_id for row in rows if row.stage_id is not None)
    return name_stages(list(stage_ids), _STAGES_LISTED)


def _what_if(report: schema.Report) -> Iterator[RenderableType]:
    if report.what_if:
        yield from (
            "",
            literal("What if", "bold"),
            literal(describe_what_if(report.what_if, report)),
        )


def _checks(report: schema.Report) -> Iterator[RenderableType]:
    types_by_reason: dict[str, list[str]] = {}
    for check in report.not_run_checks:
        types_by_reason.setdefault(check.reason or "", []).append(check.type)
    if types_by_reason:
        yield from ("", literal("Not checked on this log", "bold"))
    for reason, types in types_by_reason.items():
        names = ", ".join(types) if len(types) <= 4 else counted(len(types), "check")
        yield hanging(Text("-"), literal(f"{names}: {reason}"))
    if unknown := report.summary.unknown_events:
        yield from ("", literal(describe_unknown_events(unknown), "dim"))
    tuned = " Some thresholds were tuned." if report.summary.tuned_thresholds else ""
    yield ""
    yield (
        f"{counted(len(report.clean_checks), 'check')} passed.{tuned} "
        "For every finding with its evidence and other fixes, use --format md or --format json."
    )
