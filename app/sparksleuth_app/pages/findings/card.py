"""The card of one type of finding: its fix once, then every place, a page at a time."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from PySide6.QtWidgets import QLayout, QWidget

from sparksleuth.analysis.findings import Finding
from sparksleuth.analysis.ledger import EvidenceState
from sparksleuth.analysis.rollup import FixGroup
from sparksleuth.rules.catalogue import CARD_ORDER
from sparksleuth.rules.contract import FindingType, Scope
from sparksleuth.text.units import counted
from sparksleuth.views.stage_figures import stage_number
from sparksleuth_app.kit.tables.paging import ROWS_PER_PAGE
from sparksleuth_app.kit.tables.picker import Picker
from sparksleuth_app.kit.tables.view import CELL_PADDING_PX
from sparksleuth_app.kit.theme.colors import Role
from sparksleuth_app.kit.theme.fonts import Type
from sparksleuth_app.kit.widgets.bindings import bind_switch
from sparksleuth_app.kit.widgets.buttons import LinkButton
from sparksleuth_app.kit.widgets.focus import name_focus_scope, tab_in_order
from sparksleuth_app.kit.widgets.folding import FoldHeading, Folding
from sparksleuth_app.kit.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.kit.widgets.slot import Slot
from sparksleuth_app.kit.widgets.surfaces import CARD_PADDING_PX, Card
from sparksleuth_app.kit.widgets.text import Paragraph, joined, tooltip
from sparksleuth_app.pages.findings.overviews import overview_of
from sparksleuth_app.pages.findings.paged_listing import NOTE_MARGINS, PagedListing
from sparksleuth_app.parts.copy_boxes import settings_box
from sparksleuth_app.parts.listings.listing import Entry, folded_entries
from sparksleuth_app.parts.listings.unfolds import UNFOLDS
from sparksleuth_app.parts.reference import anchor_of, reference_link
from sparksleuth_app.parts.wording import band_tag
from sparksleuth_app.session.open_run import OpenRun
from sparksleuth_app.session.selection import Selected
from sparksleuth_app.session.state import CardState, ListingState

CARD_HEADING_PADDING_PX = (CARD_PADDING_PX, 14)
TABLE_INSET_PX = CARD_PADDING_PX - CELL_PADDING_PX
TEXT_MARGINS = (CELL_PADDING_PX, 0, CELL_PADDING_PX, 0)
_LEDGER_KEYS = {Scope.SQL: "sqlPlan", Scope.CONFIG: "sparkConfiguration"}
_LEDGER_NOUNS = {
    "executorMetrics": "executor metrics",
    "rddStorageSnapshots": "RDD storage",
    "sqlPlan": "SQL plans",
    "sparkConfiguration": "Spark properties",
    "taskCoreTime": "task records",
}


def findings_by_card(findings: Iterable[Finding]) -> dict[FindingType, list[Finding]]:
    """In card order, for the types that have a card in this run."""
    by_kind: dict[FindingType, list[Finding]] = {kind: [] for kind in CARD_ORDER}
    for finding in findings:
        by_kind[finding.kind].append(finding)
    return {
        kind: found
        for kind, found in by_kind.items()
        if any(not each.observation.is_caveat or kind.card().shows_lone_caveat for each in found)
    }


class FindingCard(Card):
    def __init__(
        self, run: OpenRun, findings: Sequence[Finding], groups: Sequence[FixGroup]
    ) -> None:
        """`groups` roll up the findings that are shown, of any type."""
        super().__init__()
        self.kind = findings[0].kind
        self.band = min((finding.band for finding in findings), key=lambda band: band.rank)
        self._run = run
        self._state = run.state.findings.cards.setdefault(self.kind.type, CardState())
        self._declaration = self.kind.card()
        self._caveats = [finding for finding in findings if finding.observation.is_caveat]
        self._found = [finding for finding in findings if not finding.observation.is_caveat]
        self._by_stage: LinkButton | None = None
        self._every_run: LinkButton | None = None
        self.listings: list[PagedListing] = []
        self.heading = FoldHeading(
            self.kind.name,
            self._summary(groups),
            band_tag("", self.band),
            type_=Type.LEAD,
            padding_px=CARD_HEADING_PADDING_PX,
        )
        self.setLayout(column(Folding(self.heading, self._build_body)))
        self.name = f"card/{self.kind.type}"
        name_focus_scope(self, self.name)
        bind_switch(self.heading, run.state.findings.unfolded, self.name)

    def reveal(self, finding: Finding) -> None:
        self.heading.setChecked(True)
        self.heading.setFocus()
        is_folded_away = all(entry.finding is not finding for entry in self._entries)
        if self._every_run and not self._state.lists_every_run and is_folded_away:
            self._every_run.click()
        for listing in self.listings:
            for position, entry in enumerate(listing.entries):
                if entry.finding is finding:
                    listing.reveal(position)

    def mark(self, selected: Selected) -> None:
        for listing in self.listings:
            listing.mark(selected)

    @cached_property
    def _entries(self) -> list[Entry]:
        return sorted(folded_entries(self._run.analysis, self._found), key=self._order)

    @cached_property
    def _unfolded_entries(self) -> list[Entry]:
        entries = (Entry(finding, self._run.analysis) for finding in self._found)
        return sorted(entries, key=self._order)

    def _order(self, entry: Entry) -> tuple[float, ...]:
        """Best first."""
        tiebreak = self._declaration.tiebreak
        return (entry.priority[0], *tiebreak(entry)) if tiebreak else entry.priority

    def _summary(self, groups: Sequence[FixGroup]) -> str:
        declared = self._declaration
        if not self._found:
            return "not in the log"
        if declared.lead:
            extent = declared.lead(self._entries[0])
        elif declared.counts:
            extent = counted(len(self._found), *declared.counts)
        elif stage_ids := {stage_id for finding in self._found for stage_id in finding.stage_ids}:
            extent = counted(len(stage_ids), "stage")
        else:
            extent = counted(len(self._found), "finding")
        saving = next((group.saving for group in groups if group.finding_type is self.kind), None)
        if saving and (saving.is_elapsed_time or not declared.lead):
            return joined(extent, saving.in_short)
        return extent

    def _build_body(self) -> QWidget:
        declared, first = self._declaration, (self._found or self._caveats)[0]
        self._tables = Slot()
        self._state.is_in_stage_order &= self._run.advanced.isChecked()
        self._build_listings()
        if self.listings:
            opening: QLayout = column(Paragraph(self.kind.generic_advice, role=Role.MUTED))
            notes = self._caveats
        else:
            opening, notes = _note(first), [*self._found, *self._caveats][1:]
        link = column(reference_link(self.kind, anchor_of(first)), STRETCH)
        overview = None
        if declared.overview and self._found:
            analysis = self._run.analysis
            rows = [Entry(finding, analysis) for finding in self._found]
            overview = overview_of(declared.overview(analysis.facts, rows), self._run, self.name)
        body = boxed(
            column(
                row(opening, link, spacing=16, margins=TEXT_MARGINS, grow=opening),
                overview,
                self._tools(first),
                self._tables,
                *(column(_note(finding), margins=NOTE_MARGINS) for finding in notes),
                margins=(TABLE_INSET_PX, 0, TABLE_INSET_PX, 10 if self.listings else 16),
            )
        )

        self._show_listings()
        return body

    def _listed_order(self, entry: Entry) -> tuple[float, ...]:
        return stage_order(entry) if self._state.is_in_stage_order else self._order(entry)

    def _build_listings(self) -> None:
        entries = self._unfolded_entries if self._state.lists_every_run else self._entries
        entries, states = sorted(entries, key=self._listed_order), self._state.listings
        unfolds = [UNFOLDS[each] for each in self._declaration.unfolds]
        self.listings = [
            PagedListing(
                self._run,
                listing,
                included,
                unfolds,
                states.setdefault(listing.title, ListingState()),
            )
            for listing in self._declaration.tables
            if (included := list(filter(listing.includes, entries)))
        ]

    def _show_listings(self) -> None:
        self._tables.put(boxed(column(*self.listings)) if self.listings else None)

    def _list_runs(self) -> None:
        self._state.lists_every_run ^= True
        self._build_listings()
        self._show_listings()
        self._sort()
        tab_in_order(self)

    def _tools(self, first: Finding) -> QWidget:
        run, jump = self._run, None
        if len(self._found) > ROWS_PER_PAGE and all(each.stats for each in self._found):
            jump = jump_link(self._unfolded_entries, run.show_evidence)
        if self.listings and any(len(entry.members) > 1 for entry in self._entries):
            self._every_run = LinkButton("List every run", self._list_runs)
            self._every_run.setCheckable(True)
            self._every_run.setChecked(self._state.lists_every_run)
        if len({finding.stage_ids for finding in self._found}) > 1:
            self._by_stage = run.advanced_only(LinkButton("In stage order", self._switch_order))
            self._by_stage.setCheckable(True)
            self._by_stage.setChecked(self._state.is_in_stage_order)
            run.advanced.toggled.connect(self._restore_order)
        ledger = run.advanced_only(ledger_link(run, first, self._declaration.ledger_key))
        inset_px = CELL_PADDING_PX - LinkButton.PADDING_PX
        tools = boxed(
            row(
                ledger,
                STRETCH,
                self._every_run,
                self._by_stage,
                jump,
                margins=(inset_px, 0, inset_px, 0),
            )
        )
        return tools if jump or self._every_run else run.advanced_only(tools)

    def _switch_order(self) -> None:
        self._state.is_in_stage_order ^= True
        self._sort()

    def _sort(self) -> None:
        for listing in self.listings:
            listing.sort(self._listed_order)

    def _restore_order(self) -> None:
        """The switch is only in Advanced view, and its effect must not outlast it."""
        if self._by_stage and self._state.is_in_stage_order:
            self._by_stage.click()


def _note(finding: Finding) -> QLayout:
    return column(Paragraph(finding.advice.recommendation, role=Role.MUTED), settings_box(finding))


def ledger_link(run: OpenRun, finding: Finding, key: str | None) -> LinkButton:
    """Without `key`, the finding's scope tells what it rests on."""
    key = key or _LEDGER_KEYS.get(finding.detector.scope, "taskCoreTime")
    entry = next(entry for entry in run.analysis.ledger if entry.key == key)
    lack = "" if entry.state is EvidenceState.PRESENT else " (not in the log)"
    text = f"Evidence: {_LEDGER_NOUNS[key]}{lack}"

    link = LinkButton(text, run.show_ledger)
    link.setToolTip(tooltip(f"{entry.summary} The Environment page lists all evidence."))
    return link


def jump_link(entries: Sequence[Entry], go_to: Callable[[Finding], None]) -> LinkButton:
    def label(entry: Entry) -> str:
        return joined(f"Stage {stage_number(entry.stats.stage)}", entry.facts.label(entry.stats))

    def offer() -> None:
        Picker(link, sorted(entries, key=stage_order), label, lambda entry: go_to(entry.finding))

    link = LinkButton("Jump to stage…", offer)
    return link


def stage_order(entry: Entry) -> tuple[float, ...]:
    return entry.finding.stage_ids
