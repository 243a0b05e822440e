"""The three figures that stay in sight beside every page."""

from collections.abc import Sequence

from PySide6.QtWidgets import QLayout, QWidget

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.impact.bands import Band
from sparksleuth.impact.scorecard import Scorecard, Unavailable, WallClockSplit
from sparksleuth.model.units import format_duration, format_percent
from sparksleuth_app.charts.bars import Meter, Share
from sparksleuth_app.run.wording import BAND_ROLES, band_tag
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.widgets.tag import TagLabel
from sparksleuth_app.widgets.text import Label, Paragraph


def scorecard_tiles(analysis: Analysis) -> QWidget:
    card = analysis.scorecard
    if card.split is None:
        tiles = [_missing("Run time", "Unknown", Unavailable.APPLICATION_TIMING.explanation)]
    else:
        tiles = [
            _wall_clock(card.split, analysis.run.is_complete),
            _efficiency(card),
            _unused(card),
        ]
    return boxed(column(*tiles, spacing=18, margins=(10, 0, 10, 0)))


def _wall_clock(split: WallClockSplit, is_complete: bool) -> QLayout:
    parts = (
        ("Before the first stage", split.startup_ms, Role.NEUTRAL),
        ("Stages running", split.stages_active_ms, Role.SERIES),
        ("Between stages", split.gaps_ms, Role.NEUTRAL),
        ("After the last stage", split.idle_ms, Role.NEUTRAL),
    )
    shares = [
        Share(name, ms / split.total_ms, role, f"{name}: {format_duration(ms)}")
        for name, ms, role in parts
    ]
    caption = "Start to end" if is_complete else "The log has no end: these cover what it captured"
    return _tile("Wall-clock", format_duration(split.total_ms), shares, caption)


def _efficiency(card: Scorecard) -> QLayout:
    if card.efficiency_pct is None:
        return _missing("Efficiency", "Not measured", "No stage ended.")
    caption = "Time with a stage running; higher is better"
    return _percent_tile("Efficiency", card.efficiency_pct, card.efficiency_band, caption)


def _unused(card: Scorecard) -> QLayout:
    name = "Unused core time"
    if card.unused_core_time_pct is None:
        reason = card.unused_unavailable.explanation if card.unused_unavailable else ""
        return _missing(name, "Unavailable", reason)
    caption = "Cores held but running no task; lower is better"
    return _percent_tile(name, card.unused_core_time_pct, card.unused_band, caption)


def _percent_tile(name: str, pct: int, band: Band | None, caption: str) -> QLayout:
    figure = format_percent(pct)
    share = Share(name, pct / 100, BAND_ROLES[band] if band else Role.GOOD, f"{name}: {figure}")
    return _tile(name, figure, [share], caption, band)


def _tile(
    name: str, figure: str, shares: Sequence[Share], caption: str, band: Band | None = None
) -> QLayout:
    dot = TagLabel(band_tag("", band)) if band else None
    return column(
        Label(name, Type.SMALL, Role.MUTED),
        row(Label(figure, Type.TITLE), dot, STRETCH),
        Meter(name, shares),
        2,
        Paragraph(caption, Type.CAPTION, Role.MUTED),
        spacing=3,
    )


def _missing(name: str, state: str, reason: str) -> QLayout:
    return column(
        Label(name, Type.SMALL, Role.MUTED),
        Label(state, Type.LEAD, Role.MUTED),
        Paragraph(reason, Type.CAPTION, Role.MUTED),
        spacing=3,
    )
