"""The card of one type of finding: its fix once, then every place, a page at a time."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.findings import Finding
from sparksleuth.impact.savings import OF_RUN_TIME
from sparksleuth.model.units import counted
from sparksleuth_app.findings.declarations import Entry, Listing, listings_of
from sparksleuth_app.run.selection import Selected, Selection
from sparksleuth_app.run.wording import band_tag, place_of
from sparksleuth_app.tables.model import RowsModel
from sparksleuth_app.tables.view import CELL_PADDING_PX, Table
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.buttons import LinkButton
from sparksleuth_app.widgets.folding import FoldHeading, Folding
from sparksleuth_app.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.widgets.surfaces import CARD_PADDING_PX, Card
from sparksleuth_app.widgets.text import Label, Paragraph, joined

ROWS_PER_PAGE = 6
CARD_HEADING_PADDING_PX = (CARD_PADDING_PX, 14)
_TEXT_MARGINS = (CELL_PADDING_PX, 0, CELL_PADDING_PX, 0)


class PagedListing(QWidget):
    def __init__(self, listing: Listing, entries: Sequence[Entry], selection: Selection) -> None:
        super().__init__()
        self.entries = entries
        self._selection = selection
        self._first_row = 0
        self.model = RowsModel(listing.columns)
        self.table = Table(self.model, listing.title or entries[0].finding.kind.name)
        self.table.fit_rows(min(ROWS_PER_PAGE, len(entries)))
        self.table.row_picked.connect(self._select_row)
        self._range = Label(type_=Type.SMALL, role=Role.MUTED)
        self._previous = LinkButton("Previous", lambda: self._turn(-ROWS_PER_PAGE))
        self._next = LinkButton("Next", lambda: self._turn(ROWS_PER_PAGE))
        pager = boxed(row(self._range, STRETCH, self._previous, self._next, margins=(10, 4, 7, 2)))
        title = (
            row(Label(listing.title, Type.STRONG), margins=(10, 6, 10, 2))
            if listing.title
            else None
        )
        self.setLayout(column(title, self.table, pager, spacing=0))
        pager.setVisible(len(entries) > ROWS_PER_PAGE)
        self._turn(0)
        selection.observe(self._mark)

    def reveal(self, position: int) -> None:
        self._turn(position - position % ROWS_PER_PAGE - self._first_row)
        self.table.mark_row(position % ROWS_PER_PAGE)
        self.table.setFocus()
        self.table.flash()

    def _turn(self, by_rows: int) -> None:
        self._first_row += by_rows
        end_row = min(self._first_row + ROWS_PER_PAGE, len(self.entries))
        self.model.set_rows(self.entries[self._first_row : end_row])
        self._range.setText(f"{self._first_row + 1:,}–{end_row:,} of {len(self.entries):,}")
        self._previous.setEnabled(self._first_row > 0)
        self._next.setEnabled(end_row < len(self.entries))
        self._mark(self._selection.current)

    def _select_row(self, page_row: int) -> None:
        self._selection.select(place_of(self.model.rows[page_row].finding))
        # The selection cannot tell apart findings that have no stage of their own.
        self.table.mark_row(page_row)

    def _mark(self, selected: Selected) -> None:
        stages = [entry.finding.stats for entry in self.model.rows]
        is_meant = selected.finding_type in (None, self.entries[0].finding.type)
        self.table.mark_row(selected.position_in(stages) if is_meant else None)


class FindingCard(Card):
    def __init__(
        self, analysis: Analysis, findings: Sequence[Finding], selection: Selection
    ) -> None:
        super().__init__()
        self.kind = findings[0].kind
        self.band = min((finding.band for finding in findings), key=lambda band: band.rank)
        best_first = sorted(findings, key=lambda finding: finding.priority)
        self._entries = [Entry(finding, analysis.facts) for finding in best_first]
        self._selection = selection
        self.listings: list[PagedListing] = []
        self.heading = FoldHeading(
            self.kind.name,
            _summary(analysis, findings),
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

    def _build_body(self) -> QWidget:
        declared = listings_of(self.kind)
        for listing in declared:
            if entries := list(filter(listing.includes, self._entries)):
                self.listings.append(PagedListing(listing, entries, self._selection))
        advice = [entry.finding.advice.recommendation for entry in self._entries if not declared]
        texts = (Paragraph(text, role=Role.MUTED) for text in advice or [self.kind.generic_advice])
        inset_px = CARD_PADDING_PX - CELL_PADDING_PX
        margins = (inset_px, 0, inset_px, 10 if declared else 16)
        return boxed(column(column(*texts, margins=_TEXT_MARGINS), *self.listings, margins=margins))


def _summary(analysis: Analysis, findings: Sequence[Finding]) -> str:
    stage_count = len({stage_id for finding in findings for stage_id in finding.stage_ids})
    groups = (group for group in analysis.fix_groups if group.finding_type is findings[0].kind)
    saving = next((group.saving for group in groups), None)
    stake = None
    if saving:
        stake = f"up to {saving}" if saving.meaning == OF_RUN_TIME else str(saving)
    return joined(counted(stage_count, "stage") if stage_count else None, stake)
