"""The verdict, then cards by band, then the checks that found nothing."""

from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QLayout, QWidget

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.findings import Finding
from sparksleuth.detectors.catalogue import CARD_ORDER
from sparksleuth.detectors.contract import FindingType
from sparksleuth.impact.bands import Band
from sparksleuth_app.findings.card import FindingCard
from sparksleuth_app.findings.checks import checks_card
from sparksleuth_app.findings.longest import LONGEST_TITLE, longest_stages_card
from sparksleuth_app.findings.verdict import verdict_card
from sparksleuth_app.run.selection import Selection
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.layout import STRETCH, boxed, centered, column
from sparksleuth_app.widgets.surfaces import Card, ScrollingPage
from sparksleuth_app.widgets.text import Label

_WIDEST_PX = 1200
_MARGIN_PX = 20


class FindingsPage(ScrollingPage):
    def __init__(
        self, analysis: Analysis, selection: Selection, show_evidence: Callable[[Finding], None]
    ) -> None:
        super().__init__(Role.CANVAS)
        by_kind: dict[FindingType, list[Finding]] = {kind: [] for kind in CARD_ORDER}
        for finding in analysis.findings:
            by_kind[finding.kind].append(finding)
        self.cards = {
            kind: FindingCard(analysis, found, selection)
            for kind, found in by_kind.items()
            if found
        }
        sections = [
            _section(band.capitalize(), [card for card in self.cards.values() if card.band is band])
            for band in Band
        ]
        verdict = verdict_card(analysis, selection, show_evidence)
        is_urgent = any(step.lead.band is not Band.INFO for step in analysis.verdict.steps)
        longest = None if is_urgent else longest_stages_card(analysis, selection)
        sections.append(_section(LONGEST_TITLE, [longest] if longest else []))
        content = column(
            verdict, *sections, _section("Checks", _checks(analysis)), STRETCH, spacing=18
        )
        page = centered(boxed(content), _WIDEST_PX)
        page.setContentsMargins(_MARGIN_PX, _MARGIN_PX, _MARGIN_PX, _MARGIN_PX)
        self.set_content(page)
        self._steps = analysis.verdict.steps

    def unfold_leading_card(self) -> None:
        steps = self._steps
        leading = self.cards[steps[0].lead.kind] if steps else next(iter(self.cards.values()), None)
        if leading is not None:
            leading.heading.setChecked(True)

    def reveal(self, finding: Finding) -> None:
        card = self.cards[finding.kind]
        card.reveal(finding)
        # A card that has just unfolded has no size yet. Each pass settles one level of nesting.
        ancestor: QWidget | None = card.focusWidget()
        while ancestor is not None:
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            ancestor = ancestor.parentWidget()
        self.ensureWidgetVisible(card, 0, _MARGIN_PX)
        self.ensureWidgetVisible(card.focusWidget(), 0, _MARGIN_PX)


def _checks(analysis: Analysis) -> list[Card]:
    # With no stages, what was checked is all there is to read.
    unfolded = not analysis.run.stages
    groups = {
        "Not checked on this log": analysis.not_run_checks,
        "Clean checks": analysis.clean_checks,
    }
    return [
        checks_card(title, checks, unfolded=unfolded) for title, checks in groups.items() if checks
    ]


def _section(title: str, cards: list[Card]) -> QLayout | None:
    return column(Label(title, Type.STRONG), *cards, spacing=10) if cards else None
