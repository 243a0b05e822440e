import csv
import io

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from sparksleuth.analysis.filters import FindingFilter
from sparksleuth.rules.stage.gc import GC
from sparksleuth.rules.stage.skew import SKEW
from sparksleuth.rules.stage.spill import SPILL
from sparksleuth.views.overview import other_findings
from sparksleuth_app.kit.tables.picker import Picker
from sparksleuth_app.kit.widgets.text import Paragraph
from sparksleuth_app.pages.findings.fixes import FixRow
from sparksleuth_app.pages.findings.page import Notice
from sparksleuth_app.pages.findings.section import BandSection
from sparksleuth_app.session.selection import Page, TimeRange
from tests.app import logs
from tests.app.screen import button, click, column_texts, press, text_of, unfolded, visible
from tests.support.figures import has_figures


def pick(page, name):
    """Clicks a line of the list that has popped up."""
    (picker,) = visible(page, Picker)
    model = picker.model
    row = next(n for n in range(model.rowCount()) if name in model.cell(n, 0).text)
    at = picker.table.visualRect(model.index(row, 0)).center()
    QTest.mouseClick(picker.table.viewport(), Qt.MouseButton.LeftButton, pos=at)
    return picker


def notice_of(page):
    (notice,) = visible(page, Notice)
    return text_of(notice)


def listed_stages(view):
    return [entry.stats.id for entry in unfolded(view, SKEW).listings[0].entries]


@pytest.mark.usefixtures("explored")
def test_filters_narrow_the_cards(show, qtmodeltester):
    view = show(logs.every_card().end())
    page = view.findings
    click(page, "Type")
    pick(page, "SPILL")
    picker = pick(page, "GC")
    qtmodeltester.check(picker.model)
    assert picker.model.rowCount() == len(
        {f.kind for f in view.analysis.findings if f.is_actionable}
    )
    assert column_texts(picker.model, "").count("chosen") == 2
    picker.close()
    assert set(page.cards) == {SPILL, GC}

    click(page, "Stage")
    pick(page, "Stage 0").close()
    assert not page.cards
    (no_match,) = (each for each in visible(page, Paragraph) if "filters" in each.text())
    click(page, "Clear filters")
    assert not no_match.isVisible()
    assert {SKEW, SPILL, GC} <= set(page.cards)


def test_a_range_narrows_and_show_evidence_clears_what_hides_its_row(show):
    view = show(logs.skewed_stages(4))
    page, stages = view.findings, view.analysis.run.stages
    early = TimeRange(stages[0].submitted_ms + 1, stages[1].completed_ms - 1)
    view.selection.turn_to(Page.STAGES)
    view.selection.narrow(early)
    view.selection.turn_to(Page.FINDINGS)
    assert listed_stages(view) == [1, 0]
    assert has_figures(text_of(page.filters), "1ms", "41.0s")
    click(page, "Show the whole run")
    assert listed_stages(view) == [3, 2, 1, 0]

    view.selection.narrow(early)
    page.filters.set_filter(FindingFilter(stage_ids=frozenset({0, 3})))
    assert listed_stages(view) == [0]
    click(page.verdict, "Show evidence")
    assert (view.selection.time_range, page.filters.filter.is_active) == (None, True)
    assert ("range" in notice_of(page), "filters" in notice_of(page)) == (True, False)
    assert listed_stages(view) == [3, 0]
    click(page.verdict, "Show evidence", 1)
    assert not page.filters.filter.is_active
    assert ("range" in notice_of(page), "filters" in notice_of(page)) == (False, True)
    table = QApplication.focusWidget()
    assert table.model().rows[table.currentIndex().row()].stats.id == 2


@pytest.mark.usefixtures("explored")
def test_a_group_expands_ten_a_page_and_a_row_shows_its_evidence(show):
    view = show(logs.skewed_stages(12))
    page, group = view.findings, view.analysis.fix_groups[0]
    visible(page, BandSection)[0].fixes_link.click()
    summary = visible(page, FixRow)[0]
    assert f"×12  ·  {group.saving.in_full}" in summary.accessibleName()
    summary.click()
    fixes = summary.parentWidget()
    assert sum("stage" in row.accessibleName() for row in visible(fixes, FixRow)) == 10
    click(fixes, "Next")
    visible(fixes, FixRow)[2].click()
    assert view.selection.current.finding is group.members[11]
    assert page.cards[SKEW].listings[0].table.hasFocus()
    fixes.copy_as_csv()
    assert QApplication.clipboard().text().count("\nSKEW,") == 12


@pytest.mark.usefixtures("explored")
def test_rows_that_would_repeat_the_verdict_start_folded(show):
    view = show(logs.skewed_stages(1))
    critical = visible(view.findings, BandSection)[0]
    assert not visible(critical, FixRow)
    click(critical, "1 recommendation")
    assert visible(critical, FixRow)[0].text() == view.analysis.fix_groups[0].action


def test_single_keys_walk_the_steps_then_the_rows(window, show):
    view = show(logs.skewed_stages(2))
    page = view.findings
    press(Qt.Key.Key_J)
    assert not page.verdict.step_links[0].hasFocus()
    window.commands.advanced.trigger()
    for link in page.verdict.step_links:
        press(Qt.Key.Key_J)
        assert link.hasFocus()
    press(Qt.Key.Key_J)
    assert visible(page.others, FixRow)[0].hasFocus()
    press(Qt.Key.Key_Return)
    press(Qt.Key.Key_J)
    press(Qt.Key.Key_Return)
    assert view.selection.current.finding in other_findings(view.analysis).groups[0].members
    press(Qt.Key.Key_K)
    assert visible(page.others, FixRow)[0].hasFocus()
    press(Qt.Key.Key_F)
    assert button(page, "Band").hasFocus()
    press(Qt.Key.Key_Return)
    (picker,) = visible(page, Picker)
    QTest.keyClick(picker.table, Qt.Key.Key_Space)
    assert page.filters.filter == FindingFilter(bands=frozenset({"critical"}))
    QTest.keyClick(picker.table, Qt.Key.Key_Escape)
    assert not visible(page, Picker)


@pytest.mark.usefixtures("explored")
def test_a_long_card_jumps_sorts_and_copies_every_page(window, show):
    view = show(logs.skewed_stages(12))
    card = view.findings.cards[SKEW]
    card.listings[0].table.copy_as_csv()
    _, *rows = csv.reader(io.StringIO(QApplication.clipboard().text()))
    assert sorted(int(row[0].split()[0]) for row in rows) == list(range(12))

    click(card, "Jump to stage…")
    (picker,) = visible(card, Picker)
    QTest.keyClicks(picker.search, "stage 3")
    QTest.keyClick(picker.search, Qt.Key.Key_Return)
    assert view.selection.current.stage_row == 3
    assert "7–12 of 12" in text_of(card)

    window.commands.advanced.trigger()
    click(card, "In stage order")
    assert listed_stages(view) == list(range(12))
    window.commands.advanced.trigger()
    assert listed_stages(view) == list(range(11, -1, -1))
