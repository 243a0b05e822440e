"""What each type's card lists. A type that is not in `_LISTINGS` gets a general one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from sparksleuth.analysis.findings import Finding
from sparksleuth.detectors.application.incomplete_run import INCOMPLETE_RUN
from sparksleuth.detectors.contract import Evidence, FindingType
from sparksleuth.detectors.stage.gc import GC, GcEvidence
from sparksleuth.detectors.stage.skew import SKEW
from sparksleuth.detectors.stage.spill import SPILL
from sparksleuth.detectors.stage.straggler import STRAGGLER, StragglerEvidence
from sparksleuth.impact.facts import RunFacts
from sparksleuth.impact.savings import OF_RUN_TIME
from sparksleuth.impact.stage_statistics import STRAGGLER_FACTOR, StageStats
from sparksleuth.impact.tail import TailCause
from sparksleuth.model.units import (
    UNKNOWN,
    format_bytes,
    format_count,
    format_duration,
    format_percent,
    format_ratio,
)
from sparksleuth_app.charts.histogram import DURATIONS_HEADING, histogram_cell
from sparksleuth_app.run.wording import SPILL_CLASS_WORDS, stage_name_cell, stage_number, tag_of
from sparksleuth_app.tables.cells import Cell, NumberCell, TextCell, TitledCell
from sparksleuth_app.tables.model import Column, Heading, name_heading
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.painting import LEFT

_Evidence = TypeVar("_Evidence", bound=Evidence)


class Entry(NamedTuple):
    """One row of a card."""

    finding: Finding
    facts: RunFacts

    @property
    def stats(self) -> StageStats:
        assert self.finding.stats, "only for the columns of a type that is found in stages"
        return self.finding.stats

    def evidence(self, kind: type[_Evidence]) -> _Evidence:
        assert isinstance(self.finding.evidence, kind)
        return self.finding.evidence


@dataclass(frozen=True)
class Listing:
    """One table of a card."""

    columns: tuple[Column[Entry], ...]
    title: str = ""
    includes: Callable[[Entry], bool] = lambda _entry: True


def _text(heading: Heading, text: Callable[[Entry], str]) -> Column[Entry]:
    return Column(heading, lambda entry: TextCell(text(entry)))


def _optional(column: Column[Entry]) -> Column[Entry]:
    return replace(column, heading=replace(column.heading, optional=True))


def _saving_cell(entry: Entry) -> Cell:
    saving = entry.finding.saving
    if saving is None:
        is_priced = entry.finding.estimate.wall_clock is not None
        return TextCell("None" if is_priced else UNKNOWN, role=Role.MUTED)
    if saving.meaning == OF_RUN_TIME:
        low, is_range, high = saving.figure.partition("–")
        return (
            TitledCell(high, f"at least {low}", type_=Type.STRONG)
            if is_range
            else TextCell(low, Type.STRONG)
        )
    return TitledCell(saving.figure, saving.meaning)


def _place(entry: Entry) -> str:
    if entry.finding.stats:
        return stage_number(entry.stats.stage)
    return ", ".join(map(str, entry.finding.stage_ids)) or UNKNOWN


def _is_low_gc(entry: Entry) -> bool:
    return entry.evidence(GcEvidence).direction == "low"


_CAUSE_WORDS = {
    TailCause.DATA: "More data",
    TailCause.GC: "GC",
    TailCause.FETCH_WAIT: "Slow fetches",
    TailCause.HOST: "One host",
    TailCause.UNEXPLAINED: "Not the data",
    TailCause.UNATTRIBUTED: "Unclear",
}

PLACE = Column[Entry](Heading("Stage", 6, LEFT), lambda e: NumberCell(_place(e), tag_of(e.finding)))
STAGE = (
    PLACE,
    Column[Entry](name_heading("Operation", 18), lambda e: stage_name_cell(e.facts, e.stats)),
)
MEDIAN = _text(Heading("Median", 6), lambda e: format_duration(e.stats.p50_ms))
P95 = _text(Heading("P95", 6, optional=True), lambda e: format_duration(e.stats.p95_ms))
LONGEST = _text(Heading("Max", 7), lambda e: format_duration(e.stats.max_ms))
DURATIONS = Column[Entry](DURATIONS_HEADING, lambda e: histogram_cell(e.stats))
SAVING = Column(
    Heading(
        "Saving", 11, explanation="Run time that the fix could return, unless marked otherwise"
    ),
    _saving_cell,
)
_SKEW_RATIO = _text(
    Heading("Skew", 5, explanation="The slow tasks' time over the median", optional=True),
    lambda e: format_ratio(e.finding.observation.value),
)
_STRAGGLERS = (
    _text(Heading("Cause", 10, LEFT), lambda e: _CAUSE_WORDS[e.evidence(StragglerEvidence).cause]),
    Column[Entry](
        Heading("Slow", 6, explanation=f"Tasks that took over {STRAGGLER_FACTOR}× the median"),
        lambda e: TitledCell(
            format_count(e.stats.straggler_count), f"of {format_count(e.stats.task_count)}"
        ),
    ),
)
_SPILL = (
    _text(
        Heading("Spilling", 10, LEFT, optional=True),
        lambda e: SPILL_CLASS_WORDS[e.stats.spill_class],
    ),
    _text(Heading("Memory"), lambda e: format_bytes(e.stats.stage.totals.memory_spill_bytes)),
    _text(Heading("Disk"), lambda e: format_bytes(e.stats.stage.totals.disk_spill_bytes)),
)
_GC = (
    _text(Heading("GC share", 6), lambda e: format_percent(e.stats.gc_pct, 1)),
    _text(Heading("GC time", optional=True), lambda e: format_duration(e.stats.gc_time_ms)),
    _text(Heading("Task time"), lambda e: format_duration(e.stats.run_time_ms)),
)
_GENERAL = Listing(
    (PLACE, _text(name_heading("What was measured"), lambda e: e.finding.advice.measured), SAVING)
)

# A type without listings states its findings' advice instead.
_LISTINGS: dict[FindingType, tuple[Listing, ...]] = {
    SKEW: (Listing((*STAGE, _SKEW_RATIO, MEDIAN, P95, LONGEST, DURATIONS, SAVING)),),
    STRAGGLER: (Listing((*STAGE, *_STRAGGLERS, _optional(LONGEST), DURATIONS, SAVING)),),
    SPILL: (Listing((*STAGE, *_SPILL, SAVING)),),
    GC: (
        Listing((*STAGE, *_GC, SAVING), "High GC time", lambda e: not _is_low_gc(e)),
        Listing((*STAGE, *_GC), "Low GC time", _is_low_gc),
    ),
    INCOMPLETE_RUN: (),
}


def listings_of(kind: FindingType) -> tuple[Listing, ...]:
    return _LISTINGS.get(kind, (_GENERAL,))
