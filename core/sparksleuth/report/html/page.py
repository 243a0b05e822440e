"""All that the page shows. Text from the log reaches it only through the redactor."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.analysis.bill import Bill
from sparksleuth.analysis.described import in_order
from sparksleuth.analysis.filters import FindingFilter
from sparksleuth.analysis.places import Place
from sparksleuth.cancellation import checking_cancel
from sparksleuth.cost.money import format_cost
from sparksleuth.cost.prices import Prices
from sparksleuth.metrics.bands import Band
from sparksleuth.metrics.scorecard import Scorecard
from sparksleuth.notes.records import Note
from sparksleuth.report.build import build_report
from sparksleuth.report.html import charts, cluster, queries, stages
from sparksleuth.report.html.cards import Card, cards_of
from sparksleuth.report.html.contents import Contents, distinct
from sparksleuth.report.html.profile import ProfileView, profile_of
from sparksleuth.report.html.queries import QueryPage
from sparksleuth.report.html.room import shown_findings
from sparksleuth.report.html.stages import StagePage, StageRow
from sparksleuth.report.html.tables import Link, Table
from sparksleuth.report.note_rows import with_notes
from sparksleuth.report.redaction import Redactor
from sparksleuth.report.schema import DescribedRow, NoteRow, PlaceRow, Report, StepRow
from sparksleuth.rules.error_groups import ErrorGroup
from sparksleuth.text.units import format_amount
from sparksleuth.views.errors import group_of_finding, places_of
from sparksleuth.views.overview import checks_summary, identity_of, other_findings

_MOST_EXECUTORS_NAMED = 8


class Filters(NamedTuple):
    """As the command's flags narrow the report."""

    findings: FindingFilter = FindingFilter()
    conf_keys: Collection[str] = ()
    secret: re.Pattern[str] | None = None


UNFILTERED = Filters()


class StepView(NamedTuple):
    number: int | None
    """`None` for a described part."""
    row: StepRow | DescribedRow
    band: str | None
    places: list[Link]
    evidence_anchor: str | None


class Smaller(NamedTuple):
    title: str
    saving: str
    fixes: list[tuple[Link, Link, str]]
    """The tag, the action and the saving of each."""


class Listing(NamedTuple):
    table: Table
    whole_count: int


@dataclass(frozen=True)
class Page:
    report: Report
    name: str
    identity: list[str]
    cost: str | None
    filters: Filters
    scorecard: Scorecard
    unused_band: Band | None
    time_bar: list[charts.Block]
    steps: list[StepView]
    smaller: Smaller | None
    checks_summary: str
    cards: list[Card]
    error_links: list[list[Link]]
    note_anchors: list[str | None]
    profile: ProfileView
    clock: charts.Clock | None
    charted_stages: list[StageRow]
    cores: charts.CoreChart | None
    stages: Listing
    stage_pages: list[StagePage]
    queries: Listing
    query_pages: list[QueryPage]
    plan_count: int
    executors: Listing
    settings: Listing

    @property
    def told_anchors(self) -> set[str | None]:
        """What the steps link to. Of the stages' and plans' pages, only these are printed."""
        return {link.anchor for step in self.steps for link in step.places}


def page_of(
    analysis: Analysis,
    fullness: float,
    *,
    redacted: bool,
    notes: Sequence[Note],
    filters: Filters,
    prices: Prices,
) -> Page:
    run, report = analysis.run, build_report(analysis, prices=prices)
    redactor = Redactor(analysis) if redacted else None
    report = redactor.report(report) if redactor else with_notes(report, analysis, notes)
    findings = shown_findings(analysis, filters.findings)
    settings = cluster.listed_settings(run, findings, filters.conf_keys, filters.secret)
    kept_settings = settings[: ceil(fullness * cluster.MOST_SETTINGS)]
    contents = Contents(
        analysis, findings, kept_settings, redactor, filters.findings, fullness=fullness
    )
    name = report.summary.app.name or report.summary.app.id or "Unnamed application"
    stats = analysis.facts.stage_stats
    stage_rows = [stages.stage_row(contents, stats[row]) for row in contents.stage_rows]
    paged = (row for row in stage_rows if row.stats.row in contents.paged_stage_rows)
    query_rows = queries.query_rows(contents)
    return Page(
        report=report,
        name=name,
        identity=[
            each if each == run.config.platform.name else contents.text(each)
            for each in identity_of(analysis, in_full=True)
        ],
        cost=_cost(report),
        filters=filters,
        scorecard=analysis.scorecard,
        unused_band=analysis.unused_band,
        time_bar=charts.time_bar_of(report.verdict, analysis.verdict),
        steps=list(_steps(contents, report)),
        smaller=_smaller(contents),
        checks_summary=checks_summary(analysis),
        cards=cards_of(contents, report),
        error_links=[_error_links(contents, group) for group in contents.errors],
        note_anchors=[_note_anchor(contents, row) for row in report.notes or ()],
        profile=profile_of(contents, name, Bill(analysis.facts, prices)),
        clock=charts.clock_of(run),
        charted_stages=stages.charted_rows(contents, stage_rows),
        cores=charts.core_chart_of(analysis),
        stages=Listing(stages.stage_table(contents, stage_rows), len(run.stages)),
        stage_pages=[stages.stage_page(contents, row) for row in checking_cancel(paged)],
        queries=Listing(queries.query_table(query_rows), len(analysis.repeats.shapes.queries.all)),
        query_pages=[
            queries.query_page(contents, row, row.plan)
            for row in checking_cancel(query_rows)
            if row.plan
        ],
        plan_count=sum(each.plan is not None for each in run.executions),
        executors=Listing(cluster.executor_table(contents), len(analysis.facts.executor_usages)),
        settings=Listing(cluster.setting_table(contents), len(settings)),
    )


def _cost(report: Report) -> str | None:
    """Core-hours, until the user gives prices."""
    if report.cost and report.cost.amount is not None:
        return format_cost(report.cost.as_cost())
    core_hours = report.metrics.allocation.core_hours
    return f"{format_amount(core_hours)} core-hours" if core_hours else None


def _steps(contents: Contents, report: Report) -> Iterator[StepView]:
    verdict = contents.analysis.verdict
    described = iter(verdict.described)

    def links(places: Sequence[Place], rows: list[PlaceRow]) -> list[Link]:
        return [contents.place(place, row.text) for place, row in zip(places, rows, strict=True)]

    for number, row in in_order(report.verdict.steps, report.verdict.described):
        if number is None:
            where = next(described).where
            queries = (contents.query(place.query) for place in where)
            yield StepView(None, row, None, distinct(links(where, row.places), queries), None)
            continue
        step = verdict.steps[number - 1]
        more = (*(contents.query(place.query) for place in step.where), *contents.around(step.lead))
        has_operator = any(place.node for place in step.where)
        around = (each for each in more if each and not (has_operator and each.is_operator))
        places = distinct(links(step.where, row.places), around)
        yield StepView(number, row, step.lead.band, places, contents.finding_anchor(step.lead))


def _smaller(contents: Contents) -> Smaller | None:
    others = other_findings(contents.analysis)
    if others is None or contents.wanted.is_active:
        return None
    fixes = []
    for group in others.groups:
        anchor = next(filter(None, map(contents.finding_anchor, group.members)), "evidence")
        tag = Link(group.finding_type.tag_word, None, f"tag {group.members[0].band}")
        stake = group.saving.in_short if group.saving else ""
        fixes.append((tag, Link(contents.text(group.action), anchor), stake))
    saving = others.largest_saving
    return Smaller(others.title, saving.likely if saving else "", fixes)


def _error_links(contents: Contents, group: ErrorGroup) -> list[Link]:
    places = [contents.place(each, contents.text(each.text)) for each in places_of(group)]
    named = group.executors[:_MOST_EXECUTORS_NAMED]
    executors = (contents.executor(each.id, "Executor") for each in named)
    own = (f for f in contents.findings if group_of_finding(contents.errors, f) is group)
    return distinct(places, (contents.query(group.query), *executors, *contents.tags(own)))


def _note_anchor(contents: Contents, row: NoteRow) -> str | None:
    analysis = contents.analysis
    if row.finding_id:
        return contents.finding_anchor(analysis.findings_by_id[row.finding_id])
    rows = () if row.stage_id is None else analysis.run.stage_rows_by_id.get(row.stage_id, ())
    return contents.stage(rows[-1]).anchor if rows else None
