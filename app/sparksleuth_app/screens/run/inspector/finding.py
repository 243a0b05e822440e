"""A finding in the inspector: its advice, its figures and the stages it bears on."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QLayout, QWidget

from sparksleuth.analysis.findings import Finding
from sparksleuth.profile.code.locations import Locations
from sparksleuth.rules.contract import Scope
from sparksleuth.savings.wording import provenance_of
from sparksleuth.text.units import counted, format_duration
from sparksleuth.views.query_wording import headline_of, name_of
from sparksleuth.views.stage_figures import stage_number
from sparksleuth_app.kit.tables.cells import DottedCell, TitledCell
from sparksleuth_app.kit.theme.colors import Role
from sparksleuth_app.kit.theme.fonts import Type
from sparksleuth_app.kit.widgets.buttons import LinkButton
from sparksleuth_app.kit.widgets.facts import CopyLink, Fact, FactList
from sparksleuth_app.kit.widgets.layout import STRETCH, boxed, column, row
from sparksleuth_app.kit.widgets.surfaces import rule
from sparksleuth_app.kit.widgets.text import (
    ClampedParagraph,
    ElidedLabel,
    Label,
    Paragraph,
    one_line,
    wrappable,
)
from sparksleuth_app.pages.findings.confidence import confidence_words
from sparksleuth_app.parts.copy_boxes import settings_box
from sparksleuth_app.parts.details import Details, Section, folded
from sparksleuth_app.parts.listings.columns import AT_STAKE, SAVING, column_of
from sparksleuth_app.parts.listings.listing import Entry
from sparksleuth_app.parts.notes.inline import Annotated, finding_actions
from sparksleuth_app.parts.reference import anchor_of, finding_tag, reference_link
from sparksleuth_app.screens.run.inspector.links import finding_links
from sparksleuth_app.session.open_run import OpenRun

_STAGES_SHOWN = 8


def finding_details(run: OpenRun, finding: Finding) -> Details:
    """Of one that has no stage of its own."""
    entry = Entry(finding, run.analysis)
    parts = [
        finding_block(run, finding),
        evidence_block(entry),
        stages_block(entry, run.selection.select_stage),
    ]
    return Details(finding.kind.name, parts, [place_line(run.analysis.facts.locations, finding)])


def place_line(locations: Locations, finding: Finding) -> ClampedParagraph:
    place = "The whole application"
    if execution := finding.observation.execution:
        place = ": ".join(filter(None, (name_of(execution), headline_of(locations, execution))))
    elif finding.detector.scope is Scope.CONFIG:
        place = "The application's settings"
    return ClampedParagraph(place, 2, Role.MUTED)


def finding_block(run: OpenRun, finding: Finding) -> QLayout:
    advice = finding.advice
    no_saving = "Saves no run time" if finding.estimate.wall_clock else ""
    saving = finding.saving
    figure = saving.in_short if saving else no_saving
    stake = ElidedLabel(figure, Type.SMALL_STRONG)
    repeat, in_all = run.analysis.repeats.of(finding), None
    if repeat is not None:
        together = f", together {repeat.saving.in_full}" if repeat.saving else ""
        in_all = Paragraph(f"Found {repeat.scope}{together}.", Type.SMALL_STRONG)
    stake.setAccessibleDescription(provenance_of(finding.estimate) or "")
    links = row(
        LinkButton("Show evidence", partial(run.show_evidence, finding)),
        reference_link(finding.kind, anchor_of(finding)),
        STRETCH,
        CopyLink("Copy advice", f"{advice.action}: {advice.recommendation}"),
        spacing=4,
    )
    body = column(
        row(finding_tag(finding), STRETCH, stake),
        in_all,
        Paragraph(advice.action, Type.STRONG),
        Paragraph(advice.measured, role=Role.MUTED),
        Paragraph(wrappable(advice.remedy.text)) if advice.remedy.text else None,
        settings_box(finding),
        _confidence(finding),
        links,
        finding_links(run, finding),
        row(finding_actions(run.notes, finding, advice.action), STRETCH),
        spacing=6,
    )
    return column(rule(), 6, Annotated(run.notes, [finding], advice.action, boxed(body)), spacing=6)


def folded_findings(run: OpenRun, title: str, findings: Sequence[Finding]) -> QLayout:
    def blocks() -> QWidget:
        return boxed(column(*(finding_block(run, finding) for finding in findings), spacing=18))

    return folded(Section(title, blocks), run.state.inspector.unfolded_findings)


def evidence_block(entry: Entry) -> QLayout | None:
    """Its row in the card, with the columns that a narrow card leaves out."""
    listings = entry.finding.kind.card().tables
    if not listings or entry.finding.observation.is_caveat:
        return None
    facts = []
    declared = next(listing for listing in listings if listing.includes(entry)).columns
    for each in map(column_of, declared):
        if each not in (SAVING, AT_STAKE):
            cell = each.cell(entry)
            subject = cell.cell if isinstance(cell, DottedCell) else None
            text = subject.title if isinstance(subject, TitledCell) else cell.text
            facts.append(Fact(each.heading.title, one_line(text)))
    estimate, saving = entry.finding.estimate, entry.finding.saving
    if saving and saving.ends:
        facts.append(Fact("Range of the saving", saving.ends))
    basis = " ".join(filter(None, (provenance_of(estimate), estimate.claim.assumptions)))
    return column(
        rule(),
        4,
        Label("Evidence", Type.STRONG),
        FactList(facts),
        Paragraph(basis, Type.SMALL, Role.MUTED) if saving else None,
    )


def stages_block(entry: Entry, select_stage: Callable[[int], None]) -> QLayout | None:
    """The longest first."""
    primary = entry.facts.primary_by_id
    stages = [primary[stage_id] for stage_id in entry.finding.stage_ids if stage_id in primary]
    if not stages:
        return None
    stages.sort(key=lambda stats: -stats.duration_ms)
    lines = column(rule(), 4, Label("Stages", Type.STRONG), spacing=6)
    for stats in stages[:_STAGES_SHOWN]:
        link = LinkButton(f"Stage {stage_number(stats.stage)}", partial(select_stage, stats.row))
        label = ElidedLabel(entry.facts.label(stats), Type.SMALL, Role.MUTED)
        duration = Label(format_duration(stats.stage.duration_ms), Type.SMALL)
        lines.addLayout(row(link, label, duration, grow=label))
    if len(stages) > _STAGES_SHOWN:
        rest = f"And {counted(len(stages) - _STAGES_SHOWN, 'shorter stage')}."
        lines.addWidget(Label(rest, Type.SMALL, Role.MUTED))
    return lines


def _confidence(finding: Finding) -> Paragraph | None:
    words = confidence_words(finding)
    return Paragraph(words, Type.SMALL, Role.MUTED) if words else None
