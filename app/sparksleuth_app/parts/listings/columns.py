"""The columns that a card declares, as columns of a table."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sparksleuth.rules import cards
from sparksleuth.savings.claims import RawWaste, WasteUnit
from sparksleuth.text.units import (
    UNKNOWN,
    format_bytes,
    format_count,
    format_duration,
    format_percent,
    format_ratio,
    round_whole,
)
from sparksleuth.views.stage_figures import findings_of
from sparksleuth_app.kit.tables.cells import (
    Cell,
    DottedCell,
    TagsCell,
    TextCell,
    TitledCell,
    ValuedCell,
)
from sparksleuth_app.kit.tables.model import Column, Heading, name_heading
from sparksleuth_app.kit.tables.values import Figure, Unit
from sparksleuth_app.kit.theme.colors import Role
from sparksleuth_app.kit.theme.fonts import Type
from sparksleuth_app.kit.widgets.painting import LEFT, RIGHT
from sparksleuth_app.parts.charts.histogram import DURATIONS_HEADING, histogram_cell
from sparksleuth_app.parts.listings.listing import Entry
from sparksleuth_app.parts.wording import stage_name_cell, tag_of

_FORMATS: dict[cards.Unit, Callable[[float], str]] = {
    cards.Unit.COUNT: format_count,
    cards.Unit.BYTES: format_bytes,
    cards.Unit.MS: format_duration,
    cards.Unit.PERCENT: lambda pct: format_percent(pct, 1),
    cards.Unit.RATIO: format_ratio,
}
_UNITS = {cards.Unit.BYTES: Unit.BYTES, cards.Unit.MS: Unit.MS, cards.Unit.PERCENT: Unit.PERCENT}
_WASTE_UNITS = {
    WasteUnit.MS: Unit.TASK_MS,
    WasteUnit.BYTES: Unit.BYTES,
    WasteUnit.MB_SECONDS: Unit.MIB_SECONDS,
    WasteUnit.CORE_MS: Unit.CORE_MS,
    WasteUnit.CORE_HOURS: Unit.CORE_HOURS,
}


def declared_figure(number: float | None, unit: cards.Unit) -> TextCell:
    text = UNKNOWN if number is None else _FORMATS[unit](number)
    return TextCell(text, figure=Figure(number, _UNITS.get(unit, Unit.NONE)))


def saving_figure(entry: Entry) -> Figure:
    """The one that leads."""
    saving = entry.saving
    if saving and saving.range_ms:
        return Figure(round_whole(saving.range_ms.likely) or saving.range_ms.high, Unit.MS)
    if saving and isinstance(waste := saving.raw, RawWaste):
        return Figure(waste.value, _WASTE_UNITS[waste.unit])
    return Figure(None if entry.finding.estimate.wall_clock is None else 0, Unit.MS)


def column_of(declared: cards.Column | cards.Standard) -> Column[Entry]:
    if isinstance(declared, cards.Standard):
        return _STANDARD[declared]
    heading = replace(
        heading_of(declared), explanation=declared.explanation, advanced=declared.is_advanced
    )
    return Column(heading, partial(_declared_cell, declared))


def heading_of(declared: cards.Column | cards.Heading) -> Heading:
    return Heading(
        declared.title,
        declared.width_digits,
        RIGHT if declared.layout is cards.Layout.FIGURE else LEFT,
        stretches=declared.layout in (cards.Layout.NAME, cards.Layout.SUBJECT),
        optional=declared.is_optional,
    )


def lines_cell(lines: cards.Lines) -> TitledCell:
    return TitledCell(lines.title, lines.detail, type_=Type.TAG if lines.is_code else Type.BODY)


def _declared_cell(declared: cards.Column, entry: Entry) -> Cell:
    cell: Cell
    match shown := declared.field(entry):
        case cards.Lines():
            cell = lines_cell(shown)
        case str() | None:
            cell = TextCell(shown or UNKNOWN)
        case _:
            cell = declared_figure(shown, declared.unit)
    is_subject = declared.layout is cards.Layout.SUBJECT
    return DottedCell(cell, tag_of(entry.finding)) if is_subject else cell


def _saving_cell(entry: Entry) -> Cell:
    return ValuedCell(_saving_words(entry), saving_figure(entry))


def _saving_words(entry: Entry) -> Cell:
    saving = entry.saving
    if saving is None:
        is_priced = entry.finding.estimate.wall_clock is not None
        return TextCell("None" if is_priced else UNKNOWN, role=Role.MUTED)
    if not saving.range_ms:
        return TitledCell(saving.amount, saving.meaning)
    if saving.ends:
        return TitledCell(saving.likely, saving.ends, type_=Type.STRONG)
    return TextCell(saving.likely, Type.STRONG)


def _place_cell(entry: Entry) -> Cell:
    rounds = entry.finding.rounds
    count = rounds.stage_count if rounds else len(entry.members)
    others = f"+{count - 1:,}" if count > 1 else ""
    return DottedCell(TitledCell(entry.stage_numbers or UNKNOWN, others), tag_of(entry.finding))


def _operation_cell(entry: Entry) -> Cell:
    cell = stage_name_cell(entry.facts, entry.stats)
    return replace(cell, detail=entry.repeat.scope) if entry.repeat else cell


def _also_here_cell(entry: Entry) -> Cell:
    others = (f for f in findings_of(entry.analysis, entry.stats) if f.tag != entry.finding.tag)
    return TagsCell(tuple(dict.fromkeys(map(tag_of, others))))


SAVING = Column(
    Heading(
        "Saving",
        15,
        explanation="Run time, or a stream's batch time, that the fix likely saves, unless marked",
    ),
    _saving_cell,
)
AT_STAKE = Column(
    Heading("At stake", 16, explanation="A resource: freeing it need not shorten the run"),
    _saving_cell,
)
_STANDARD: dict[cards.Standard, Column[Entry]] = {
    cards.Standard.STAGE_NUMBER: Column(Heading("Stage", 6, LEFT), _place_cell),
    cards.Standard.OPERATION: Column(name_heading("Operation", 16), _operation_cell),
    cards.Standard.ALSO_HERE: Column(
        Heading("Also here", 14, LEFT, optional=True), _also_here_cell
    ),
    cards.Standard.DURATIONS: Column(DURATIONS_HEADING, lambda entry: histogram_cell(entry.stats)),
    cards.Standard.SAVING: SAVING,
    cards.Standard.AT_STAKE: AT_STAKE,
}
