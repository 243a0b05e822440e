import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QLabel, QWidget

import sparksleuth
from sparksleuth.rules.application.cache_utilization import CACHE_UTILIZATION
from sparksleuth.rules.application.config_audit import CONFIG_AUDIT
from sparksleuth.rules.application.memory_utilization import MEMORY_UTILIZATION
from sparksleuth.rules.cards import SAVING
from sparksleuth.rules.expressions.python_udf import PYTHON_UDF
from sparksleuth.rules.joins.join_key_cast import JOIN_KEY_CAST
from sparksleuth.rules.joins.missed_broadcast import UNDER_BROADCAST
from sparksleuth.rules.joins.oversized_broadcast import OVER_BROADCAST
from sparksleuth.rules.reliability.failures import FAILURES
from sparksleuth.rules.repeats.caching_opportunity import CACHING_OPPORTUNITY
from sparksleuth.rules.stage.skew import SKEW
from sparksleuth.rules.storage.small_files import SMALL_FILES
from sparksleuth.rules.streaming.state_growth import STATE_GROWTH
from sparksleuth.rules.streaming.stream_failed import STREAM_FAILED
from sparksleuth_app.kit.tables.view import Table
from sparksleuth_app.kit.widgets.layout import boxed, column
from sparksleuth_app.kit.widgets.surfaces import ScrollingPage
from sparksleuth_app.pages.findings.card import (
    FindingCard,
    findings_by_card,
)
from sparksleuth_app.pages.findings.checks import ChecksCard
from sparksleuth_app.screens.run.inspector.panel import Inspector
from sparksleuth_app.session.commands import Attaching
from sparksleuth_app.session.loading.run_log import RunLog
from sparksleuth_app.session.notes.run_notes import RunNotes
from sparksleuth_app.session.open_run import OpenRun
from sparksleuth_app.session.per_task_reader import PerTaskReader
from sparksleuth_app.session.selection import Page, Selection
from tests.app import logs
from tests.app.screen import button, click, column_texts, press, text_of, unfolded, visible
from tests.support.paths import CORPUS, LAB_LOGS, LOGS, needs_corpus, public_logs, swept
from tests.support.streams import Query
from tests.support.synthetic import Log

# A card beside the inspector in a window of 1280 pixels.
NARROW_CARD_PX = 704
# A log that shows a fix has no finding that its counterpart lacks.
CORPUS_LOGS = public_logs() + [
    path
    for path in sorted(CORPUS.glob("lab/*.zstd"))
    if "-fixed" not in path.name and not (LOGS / path.name).exists()
]


def select_every_row(analysis, cards, selection, inspect):
    """Every actionable finding is a row of one table, which fits its card and selects it."""
    seen = []
    for card in cards:
        card.heading.setChecked(True)
        if any(entry.repeat for listing in card.listings for entry in listing.entries):
            for table in visible(card, Table):
                assert table.horizontalHeader().length() <= table.viewport().width()
            button(card, "List every run").click()
        for listing in card.listings:
            for position, entry in enumerate(listing.entries):
                row = listing.pages.turn_to(position)
                listing.table.selectRow(row)
                listing.table.row_picked.emit(row)
                assert selection.current.finding is entry.finding
                assert all(listing.model.index(row, n).data() is not None for n in columns(listing))
                inspect(entry.finding, position)
                seen.append(entry.finding.id)
        QApplication.processEvents()
        assert not card.grab().isNull()
        for table in visible(card, Table):
            assert table.horizontalHeader().length() <= table.viewport().width()
    assert sorted(seen) == sorted(each.id for each in analysis.findings if each.is_actionable)


def columns(listing):
    return range(listing.model.columnCount())


def select_every_row_of(view):
    def inspect(finding, _position):
        assert finding.advice.measured in text_of(view.inspector)
        assert_nothing_sticks_out(view)

    select_every_row(view.analysis, view.findings.cards.values(), view.selection, inspect)


def assert_nothing_sticks_out(view):
    for area in view.findChildren(ScrollingPage):
        assert area.widget().width() <= area.viewport().width()


@pytest.mark.parametrize("path", swept(LAB_LOGS))
def test_every_card_row_step_and_stage_shows_and_fits(window, open_log, path):
    view = open_log(path)
    select_every_row_of(view)
    for number, step in enumerate(view.analysis.verdict.steps):
        click(view.findings.verdict, "Show evidence", number)
        table = QApplication.focusWidget()
        assert table.model().rows[table.currentIndex().row()].finding is step.lead
    window.commands.show_page[Page.STAGES].trigger()
    assert not window.grab().isNull()
    for stage_row, stage in enumerate(view.analysis.run.stages):
        view.selection.select_stage(stage_row)
        assert text_of(view.inspector).startswith(f"Stage {stage.id}")
        assert_nothing_sticks_out(view)
    assert window.size().toTuple() == (1280, 720)


@needs_corpus
@pytest.mark.parametrize("path", swept(CORPUS_LOGS))
def test_every_card_and_row_of_the_corpus(qtbot, path):
    """Without the window around them, which would triple the time."""
    analysis, selection = sparksleuth.analyze(sparksleuth.load(path)), Selection()
    by_card = findings_by_card(analysis.findings)
    log = RunLog(path, analysis.run, {})
    run = OpenRun(
        analysis,
        log,
        selection,
        QAction(checkable=True, checked=True),
        print,
        print,
        PerTaskReader(None, analysis.facts, log),
        Attaching(*(QAction() for _ in Attaching._fields)),
        RunNotes(None, analysis),
    )
    cards = [FindingCard(run, found, analysis.fix_groups) for found in by_card.values()]
    for card in cards:
        selection.observe(card.mark)
    page = boxed(column(*cards))
    inspector = Inspector(run, print)
    for widget in (page, inspector):
        qtbot.addWidget(widget)
    page.setFixedWidth(NARROW_CARD_PX)
    page.show()

    def inspect(finding, position):
        if position == 0 and not finding.stats:
            inspector.inspect(selection.current)
            assert finding.advice.measured in [
                each.text() for each in inspector.findChildren(QLabel)
            ]

    select_every_row(analysis, cards, selection, inspect)


def test_rare_plan_findings(show):
    view = show(logs.rare_plans())
    types = {kind.type for kind in view.findings.cards}
    assert {"mergeRewrite", "overBroadcast", "joinKeyCast", "unprunedScan"} <= types
    select_every_row_of(view)
    assert column_texts(view.findings.cards[JOIN_KEY_CAST].listings[0].model, "Shuffled again") == [
        "—"
    ]


def test_a_stream_that_hoards_state_and_dies_has_both_cards(show):
    query = Query(Log())
    for total in range(1000, 13_000, 1000):
        query.batch(1000, numRowsTotal=total)
    view = show(query.end("java.io.IOException: no checkpoint").end())
    select_every_row_of(view)
    state, failed = view.findings.cards[STATE_GROWTH], view.findings.cards[STREAM_FAILED]
    assert column_texts(state.listings[0].model, "State rows") == ["12,000"]
    assert "State rows" in [chart.accessibleName() for chart in state.findChildren(QWidget)]
    assert "no checkpoint" in column_texts(failed.listings[0].model, "Error")[0]


@pytest.mark.usefixtures("explored")
def test_a_plan_finding_leads_to_its_stage(show):
    view = show(logs.rare_plans())
    unfolded(view, OVER_BROADCAST).listings[0].table.selectRow(0)
    text = text_of(view.inspector)
    assert text.startswith(f"{OVER_BROADCAST.name}\nQuery 1: save at job.py:1")
    assert "Size\n2.0 GiB" in text
    click(view.inspector, "Stage 1")
    assert text_of(view.inspector).startswith("Stage 1")


@pytest.mark.usefixtures("explored")
def test_findings_without_a_stage_are_told_apart(show):
    view = show(logs.idle_cluster())
    (listing,) = unfolded(view, CONFIG_AUDIT).listings
    listing.table.setFocus()
    listing.table.selectRow(0)
    for entry in listing.entries:
        assert entry.finding.advice.measured in text_of(view.inspector)
        assert entry.finding.advice.recommendation in text_of(listing)
        press(Qt.Key.Key_Down)
    assert len(listing.entries) > 1
    click(view.inspector, "Copy")
    assert QApplication.clipboard().text() == "spark.executor.memoryOverhead=819m"


def test_a_finding_says_how_sure_it_is(show):
    view = show(logs.idle_cluster())
    finding = next(each for each in view.analysis.findings if each.confidence and not each.stats)
    view.show_evidence(finding)
    assert f"confidence. {finding.confidence.what_to_verify}" in text_of(view.inspector)


@pytest.mark.usefixtures("explored")
def test_failures_are_grouped_with_their_excerpts(open_log):
    card = unfolded(open_log(LOGS / "job-failure.zstd"), FAILURES)
    (group,) = card.listings[0].entries[0].finding.evidence.failure_groups
    assert f"1 attempt: {group.class_name}\n{group.message}" in text_of(card)
    click(card, "Stack excerpt")
    click(card, "Copy")
    assert QApplication.clipboard().text() == group.stack_excerpt


@pytest.mark.usefixtures("explored")
def test_the_memory_caveat_alone_opens_no_card(open_log):
    view = open_log(LOGS / "job-failure.zstd")
    (caveat,) = (f for f in view.analysis.findings if f.kind is MEMORY_UTILIZATION)
    assert MEMORY_UTILIZATION not in view.findings.cards
    not_run, _passed = visible(view.findings, ChecksCard)
    click(not_run, not_run.heading.text())
    assert caveat.advice.recommendation in text_of(view.findings)


@pytest.mark.usefixtures("explored")
def test_the_cache_caveat_alone_opens_a_card_without_a_table(show):
    card = unfolded(show(logs.cached(blocks=0)), CACHE_UTILIZATION)
    assert not visible(card, Table)
    click(card, "Copy")
    assert QApplication.clipboard().text() == "spark.eventLog.logBlockUpdates.enabled=true"


@pytest.mark.usefixtures("explored")
def test_the_cache_card_lists_every_persisted_rdd(show):
    rdds, _advice = visible(unfolded(show(logs.cached(blocks=1)), CACHE_UTILIZATION), Table)
    assert column_texts(rdds.model(), "Flagged") == ["Cache storage (warning)", ""]
    assert column_texts(rdds.model(), "Cached")[0] == "1\nof 4"


def test_a_card_leads_with_the_saving_that_the_verdict_leads_with(show):
    log = Log()
    log.stage([60_000] * 4, gc_ms=40_000)
    view = show(log.end())
    (step,) = view.analysis.verdict.steps
    click(view.findings, "Evidence by tag")
    card = unfolded(view, step.lead.kind)
    assert step.likely_saving == "about 39.0s"
    assert column_texts(card.listings[0].model, "Saving") == ["about 39.0s\n27.3s to 50.7s"]
    assert "about 39.0s of run time" in card.heading.accessibleName()


def test_hidden_skew_says_that_its_fix_saves_nothing(show):
    view = show(logs.hidden_skew())
    view.show_evidence(next(f for f in view.analysis.findings if f.kind is SKEW))
    assert column_texts(unfolded(view, SKEW).listings[0].model, "Saving") == ["None"]
    assert "Saves no run time" in text_of(view.inspector)
    assert "stage 0 runs beside it" in text_of(view.inspector)


@pytest.mark.parametrize(
    "kind",
    [CACHING_OPPORTUNITY, PYTHON_UDF, SMALL_FILES, UNDER_BROADCAST],
    ids=lambda kind: kind.type,
)
def test_the_cards_of_replayed_plan_fixes_have_a_saving(kind):
    assert SAVING in kind.card().tables[0].columns
