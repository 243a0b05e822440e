"""The verdict, then cards by band, then the checks that found nothing."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QCoreApplication, QEvent, QPoint
from PySide6.QtWidgets import QLayout, QWidget

from sparksleuth.analysis.findings import Finding
from sparksleuth.detectors.contract import FindingType
from sparksleuth.impact.bands import Band
from sparksleuth_app.findings.card import FindingCard
from sparksleuth_app.findings.checks import ChecksCard
from sparksleuth_app.findings.declarations import findings_by_card
from sparksleuth_app.findings.longest import LONGEST_TITLE, longest_stages_card
from sparksleuth_app.findings.verdict import verdict_card
from sparksleuth_app.loading.loader import Steps
from sparksleuth_app.run.open_run import OpenRun
from sparksleuth_app.run.wording import worst_findings
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.what_if.scenario import Scenario
from sparksleuth_app.widgets.layout import STRETCH, boxed, centered, column
from sparksleuth_app.widgets.surfaces import Card, ScrollingPage
from sparksleuth_app.widgets.text import Label

_WIDEST_PX = 1200
_MARGIN_PX = 20


class FindingsPage(ScrollingPage):
    def __init__(
        self,
        run: OpenRun,
        try_out: Callable[[Scenario], None],
    ) -> None:
        super().__init__(Role.CANVAS)
        analysis, selection, show_evidence = run.analysis, run.selection, run.show_evidence
        self._analysis = analysis
        self._selection = selection
        self.verdict = verdict_card(
            analysis, selection, show_evidence, self._show_remaining, try_out
        )
        self.cards: dict[FindingType, FindingCard] = {}
        groups = {
            "Not checked on this log": analysis.not_run_checks,
            "Clean checks": analysis.clean_checks,
        }
        self._checks = [ChecksCard(title, checks) for title, checks in groups.items() if checks]

    def build(self) -> Steps:
        analysis = self._analysis
        for kind, found in findings_by_card(analysis.findings).items():
            self.cards[kind] = FindingCard(analysis, found, self._selection)
        yield
        sections = [
            _section(band.capitalize(), [card for card in self.cards.values() if card.band is band])
            for band in Band
        ]
        is_urgent = any(step.lead.band is not Band.INFO for step in analysis.verdict.steps)
        longest = None if is_urgent else longest_stages_card(analysis, self._selection)
        sections.append(_section(LONGEST_TITLE, [longest] if longest else []))
        content = column(
            self.verdict, *sections, _section("Checks", self._checks), STRETCH, spacing=18
        )
        page = centered(boxed(content), _WIDEST_PX)
        page.setContentsMargins(_MARGIN_PX, _MARGIN_PX, _MARGIN_PX, _MARGIN_PX)
        self.set_content(page)
        yield
        self._unfold_leading_card()

    def reveal(self, finding: Finding) -> None:
        card = self.cards[finding.kind]
        card.reveal(finding)
        self._settle_layout(card.focusWidget())
        self.ensureWidgetVisible(card, 0, _MARGIN_PX)
        self.ensureWidgetVisible(card.focusWidget(), 0, _MARGIN_PX)

    def show_worst(self) -> None:
        """What the header's chip counts or says."""
        if kinds := {finding.kind for finding in worst_findings(self._analysis)}:
            self._go_to_first_of(kinds)
        elif self._checks and not self._analysis.outcome.failed_jobs:
            self._go_to(self._checks[0])
        else:
            self.verticalScrollBar().setValue(0)

    def _unfold_leading_card(self) -> None:
        steps = self._analysis.verdict.steps
        for card in [self.cards[steps[0].lead.kind]] if steps else self._cards_by_band()[:1]:
            card.heading.setChecked(True)
        # With no stages, what was checked is all there is to read.
        for checks in () if self._analysis.run.stages else self._checks[:1]:
            checks.heading.setChecked(True)

    def _cards_by_band(self) -> list[FindingCard]:
        return sorted(self.cards.values(), key=lambda card: card.band.rank)

    def _show_remaining(self) -> None:
        steps = self._analysis.verdict.steps
        told = {finding for step in steps for finding in (*step.findings, *step.repeats)}
        kinds = {f.kind for f in self._analysis.findings if f.is_actionable and f not in told}
        self._go_to_first_of(kinds)

    def _go_to_first_of(self, kinds: set[FindingType]) -> None:
        self._go_to(min(self._cards_by_band(), key=lambda card: card.kind not in kinds))

    def _go_to(self, card: FindingCard | ChecksCard) -> None:
        """Unfolds it and brings it to the top, under its section's title."""
        card.heading.setChecked(True)
        card.heading.setFocus()
        self._settle_layout(card.heading)
        top_px = card.mapTo(self.viewport(), QPoint()).y() - 2 * _MARGIN_PX
        self.verticalScrollBar().setValue(self.verticalScrollBar().value() + top_px)

    def _settle_layout(self, innermost: QWidget | None) -> None:
        # A card that has just unfolded has no size yet. Each pass settles one level of nesting.
        while innermost is not None:
            QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            innermost = innermost.parentWidget()


def _section(title: str, cards: Sequence[Card]) -> QLayout | None:
    return column(Label(title, Type.STRONG), *cards, spacing=10) if cards else None
