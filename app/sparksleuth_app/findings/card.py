"""The card of one type of finding: its fix once, then every place, a page at a time."""

from collections.abc import Sequence
from functools import cached_property

from PySide6.QtWidgets import QVBoxLayout, QWidget

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.findings import Finding
from sparksleuth.impact.savings import OF_RUN_TIME
from sparksleuth.model.units import counted
from sparksleuth_app.findings.declarations import declaration_of
from sparksleuth_app.findings.listing import Entry, Listing
from sparksleuth_app.findings.paging import PagedTable
from sparksleuth_app.reference import anchor_of, reference_link
from sparksleuth_app.run.selection import Selected, Selection
from sparksleuth_app.run.wording import band_tag, place_of, settings_box
from sparksleuth_app.tables.view import CELL_PADDING_PX
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.focus import tab_in_order
from sparksleuth_app.widgets.folding import FoldHeading, Folding
from sparksleuth_app.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.widgets.surfaces import CARD_PADDING_PX, Card
from sparksleuth_app.widgets.text import Label, Paragraph, joined

CARD_HEADING_PADDING_PX = (CARD_PADDING_PX, 14)
_TEXT_MARGINS = (CELL_PADDING_PX, 0, CELL_PADDING_PX, 0)
_NOTE_MARGINS = (CELL_PADDING_PX, 8, CELL_PADDING_PX, 6)


class PagedListing(QWidget):
    def __init__(self, listing: Listing, entries: Sequence[Entry], selection: Selection) -> None:
        super().__init__()
        self.entries = entries
        self._build_detail = listing.detail
        self._detail: tuple[Entry, QWidget] | None = None
        self._selection = selection
        name = listing.title or entries[0].finding.kind.name
        self.pages = PagedTable(listing.columns, entries, name)
        self.model, self.table = self.pages.model, self.pages.table
        self.table.row_picked.connect(self._select_row)
        self.pages.turned.connect(lambda: self._mark(selection.current))
        title = (
            row(Label(listing.title, Type.STRONG), margins=(10, 6, 10, 2))
            if listing.title
            else None
        )
        self._column = column(title, self.pages, spacing=0)
        self.setLayout(self._column)
        selection.observe(self._mark)

    def reveal(self, position: int) -> None:
        self.table.mark_row(self.pages.turn_to(position))
        self.table.setFocus()
        self.table.flash()

    def _select_row(self, page_row: int) -> None:
        self._selection.select(place_of(self.model.rows[page_row].finding))

    def _mark(self, selected: Selected) -> None:
        rows = self.model.rows
        if selected.finding:
            found = (n for n, entry in enumerate(rows) if entry.finding is selected.finding)
            page_row = next(found, None)
        else:
            page_row = selected.position_in(entry.finding.stats for entry in rows)
        self.table.mark_row(page_row)
        if page_row is not None or not (self._detail and self._detail[0] in rows):
            self._show_detail(rows[page_row or 0])

    def _show_detail(self, entry: Entry) -> None:
        if self._build_detail is None or (self._detail and self._detail[0] is entry):
            return
        if self._detail:
            self._detail[1].hide()
            self._detail[1].deleteLater()
        detail = boxed(column(self._build_detail(entry), margins=_NOTE_MARGINS))
        self._detail = (entry, detail)
        self._column.addWidget(detail)
        tab_in_order(self)


class FindingCard(Card):
    def __init__(
        self, analysis: Analysis, findings: Sequence[Finding], selection: Selection
    ) -> None:
        super().__init__()
        self.kind = findings[0].kind
        self.band = min((finding.band for finding in findings), key=lambda band: band.rank)
        self._analysis = analysis
        self._declaration = declaration_of(self.kind)
        self._caveats = [finding for finding in findings if finding.observation.is_caveat]
        self._found = [finding for finding in findings if not finding.observation.is_caveat]
        self._selection = selection
        self.listings: list[PagedListing] = []
        self.heading = FoldHeading(
            self.kind.name,
            self._summary(),
            band_tag(self.kind.tag, self.band),
            type_=Type.LEAD,
            padding_px=CARD_HEADING_PADDING_PX,
        )
        self.setLayout(column(Folding(self.heading, self._build_body)))

    def reveal(self, finding: Finding) -> None:
        self.heading.setChecked(True)
        self.heading.setFocus()
        for listing in self.listings:
            for position, entry in enumerate(listing.entries):
                if entry.finding is finding:
                    listing.reveal(position)

    @cached_property
    def _entries(self) -> list[Entry]:
        entries = (Entry(finding, self._analysis) for finding in self._found)
        return sorted(entries, key=self._declaration.order)

    def _summary(self) -> str:
        declared = self._declaration
        if not self._found:
            return "not in the log"
        if declared.lead:
            extent = declared.lead(self._entries[0])
        elif declared.counts:
            extent = counted(len(self._found), *declared.counts)
        else:
            stage_ids = {stage_id for finding in self._found for stage_id in finding.stage_ids}
            extent = counted(len(stage_ids), "stage") if stage_ids else ""
        groups = (group for group in self._analysis.fix_groups if group.finding_type is self.kind)
        saving = next((group.saving for group in groups), None)
        if saving and saving.meaning == OF_RUN_TIME:
            return joined(extent, f"up to {saving}")
        return joined(extent, str(saving) if saving and not declared.lead else None)

    def _build_body(self) -> QWidget:
        declared = self._declaration
        for listing in declared.listings:
            if entries := list(filter(listing.includes, self._entries)):
                self.listings.append(PagedListing(listing, entries, self._selection))
        notes = list(self._caveats)
        if self.listings:
            opening = column(Paragraph(self.kind.generic_advice, role=Role.MUTED))
        else:
            first, *notes = [*self._found, *notes]
            opening = _note(first)
        link = column(
            reference_link(self.kind, anchor_of((self._found or self._caveats)[0])), STRETCH
        )
        overview = None
        if declared.overview and self._found:
            overview = declared.overview(self._analysis.facts, self._found)
        inset_px = CARD_PADDING_PX - CELL_PADDING_PX
        return boxed(
            column(
                row(opening, link, spacing=16, margins=_TEXT_MARGINS, grow=opening),
                overview,
                *self.listings,
                *(column(_note(finding), margins=_NOTE_MARGINS) for finding in notes),
                margins=(inset_px, 0, inset_px, 10 if self.listings else 16),
            )
        )


def _note(finding: Finding) -> QVBoxLayout:
    return column(Paragraph(finding.advice.recommendation, role=Role.MUTED), settings_box(finding))
