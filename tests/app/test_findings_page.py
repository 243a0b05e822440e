import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from sparksleuth.rules.application.incomplete_run import INCOMPLETE_RUN
from sparksleuth.rules.catalogue import CARD_ORDER
from sparksleuth.rules.stage.gc import GC
from sparksleuth.rules.stage.skew import SKEW
from sparksleuth.rules.stage.spill import SPILL
from sparksleuth_app.kit.tables.view import Table
from sparksleuth_app.kit.theme.colors import Role
from sparksleuth_app.kit.widgets.tag import TagButton
from sparksleuth_app.parts.charts.strip import Span, Strip, lanes_of
from sparksleuth_app.session.selection import Page
from tests.app import logs
from tests.app.screen import button, click, column_texts, press, text_of, unfolded, visible
from tests.support.synthetic import Log


def test_the_verdict_leads_and_nothing_repeats_it_unasked(sample):
    page = sample.findings
    verdict, text = sample.analysis.verdict, text_of(page)
    assert text.startswith(verdict.title)
    assert verdict.steps
    for step in verdict.steps:
        assert all(each in text for each in (step.title, step.why, step.fix, step.likely_saving))
    assert not sample.inspector.isVisible()
    assert not any(card.isVisible() for card in page.cards.values())
    click(page, "Copy for a ticket")
    assert QApplication.clipboard().text() == verdict.copy_text
    click(page, "Show evidence")
    assert page.cards[verdict.steps[0].lead.kind].isVisible()
    assert f"Stage {verdict.steps[0].stats.id}" in text_of(sample.inspector)


@pytest.mark.usefixtures("explored")
def test_every_card_unfolds_to_a_sound_model(show, qtmodeltester):
    view = show(logs.every_card())
    assert {SKEW, SPILL, GC, INCOMPLETE_RUN} < set(view.findings.cards) <= set(CARD_ORDER)
    assert sum(card.heading.isChecked() for card in view.findings.cards.values()) == 1
    for kind in view.findings.cards:
        card = unfolded(view, kind)
        assert text_of(card).count(kind.generic_advice) == 1
        for listing in card.listings:
            qtmodeltester.check(listing.model)
            assert not listing.table.grab().isNull()
    assert column_texts(view.findings.cards[SPILL].listings[0].model, "Disk") == ["2.3 GiB"]
    assert column_texts(view.findings.cards[GC].listings[0].model, "GC share") == ["44.4%"]


@pytest.mark.usefixtures("explored")
def test_low_gc_is_listed_apart_and_claims_no_saving(show):
    log = Log()
    log.stage([9000] * 8, gc_ms=9)
    card = show(log.end()).findings.cards[GC]
    (listing,) = card.listings
    assert "Low GC time" in text_of(card)
    assert column_texts(listing.model, "GC share") == ["0.1%"]
    assert "Saving" not in [heading.title for heading in listing.model.headings]


@pytest.mark.usefixtures("explored")
def test_rows_come_six_a_page_best_first(show):
    card = show(logs.skewed_stages(8)).findings.cards[SKEW]
    model = card.listings[0].model
    assert [entry.stats.id for entry in model.rows] == [7, 6, 5, 4, 3, 2]
    assert not button(card, "Previous").isEnabled()
    click(card, "Next")
    assert [entry.stats.id for entry in model.rows] == [1, 0]
    assert "7–8 of 8" in text_of(card)
    assert not button(card, "Next").isEnabled()


def test_show_evidence_turns_to_the_page_card_and_row(window, show):
    view = show(logs.skewed_stages(8))
    card = view.findings.cards[SKEW]
    card.heading.setChecked(False)
    window.commands.show_page[Page.STAGES].trigger()
    view.selection.select_stage(0)
    click(view.inspector, "Show evidence")

    table = card.listings[0].table
    assert table.hasFocus()
    assert card.listings[0].model.rows[table.currentIndex().row()].stats.id == 0
    QApplication.processEvents()
    viewport = view.findings.viewport()
    assert viewport.rect().contains(table.rect().translated(table.mapTo(viewport, QPoint())))
    press(Qt.Key.Key_Up)
    assert "Stage 1" in text_of(view.inspector)


@pytest.mark.usefixtures("explored")
def test_the_strip_selects_by_mouse_and_keyboard(show):
    view = show(logs.skewed_stages(3))
    click(view.findings, "Details")
    (strip,) = visible(view, Strip)
    places = {span.mark: rect.center().toPoint() for span, rect in strip.places()}
    assert strip.describe(places["3"]).startswith("Stage 0  ·  20.0s")
    assert "Click" in strip.describe(QPoint(0, strip.height() - 1))
    QTest.mouseClick(strip, Qt.MouseButton.LeftButton, pos=places["3"])
    assert view.selection.current.stage_row == 0
    QTest.keyClick(strip, Qt.Key.Key_Right)
    assert view.selection.current.stage_row == 1


def test_overlapping_stages_take_separate_lanes_with_steps_on_top():
    def span(key, start_ms, end_ms, mark=""):
        return Span(key, start_ms, end_ms, Role.NEUTRAL, mark, "")

    lanes = lanes_of([span(0, 0, 10), span(1, 5, 20, "1"), span(2, 20, 30)])
    assert [[each.key for each in lane] for lane in lanes] == [[1, 2], [0]]


@pytest.mark.usefixtures("explored")
def test_a_healthy_run_lists_its_longest_stages(window, show):
    log = Log()
    for duration_ms in (1000, 3000, 2000):
        log.stage([duration_ms] * 4)
    view = show(log.end())
    (table,) = visible(view.findings, Table)
    assert column_texts(table.model(), "Duration") == ["3.0s", "2.0s", "1.0s"]
    assert "Stage 1" in text_of(view.inspector)
    click(view.findings, "Clean checks")
    check = view.analysis.clean_checks[0]
    assert button(view.findings.checks, check.kind.name)
    tags = visible(view.findings.checks, TagButton)
    assert len({tag.mapTo(view, QPoint()).x() for tag in tags}) == 2
    assert check.threshold_summary not in text_of(view.findings)
    assert "Data Locality" in [each.text() for each in visible(view.findings, TagButton)]
    window.commands.advanced.trigger()
    assert check.threshold_summary in text_of(view.findings)


def test_a_run_without_jobs_says_what_is_not_known(window, show):
    view = show(Log().end(5000))
    text = text_of(view)
    assert view.analysis.not_run_checks[0].not_run_reason in text
    assert "Core time used\nUnknown" in text
    assert "%" not in text_of(view).replace(text_of(view.findings), "")
    assert not view.inspector.isVisible()
    window.commands.show_page[Page.STAGES].trigger()
    assert "No stage ran." in text_of(view)


@pytest.mark.parametrize(
    ("dropped_event", "shown", "absent"),
    [
        ("SparkListenerApplicationStart", "Run time\nUnknown", "so far"),
        ("SparkListenerApplicationEnd", "Run time so far\n20.0s", "Run time\n"),
    ],
)
def test_the_scorecard_explains_a_missing_start_or_end(show, dropped_event, shown, absent):
    log = logs.skewed_stages(1)
    log.events = [event for event in log.events if event["Event"] != dropped_event]
    text = text_of(show(log))
    assert shown in text
    assert absent not in text
