import threading
from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.cost.prices import Prices
from sparksleuth.text.units import format_amount, format_duration
from sparksleuth.views.overview import other_findings
from sparksleuth_app.kit.charts.ticks import round_ticks
from sparksleuth_app.kit.job import wait_for_jobs
from sparksleuth_app.kit.widgets.buttons import LinkButton
from sparksleuth_app.kit.widgets.text import Paragraph
from sparksleuth_app.session.loading.reading import analysis_to_show
from sparksleuth_app.session.prices import price_book
from sparksleuth_app.session.scenario import Scenario, priced_fixes
from sparksleuth_app.session.selection import Page
from tests.app import logs
from tests.app.conftest import PATIENCE_MS
from tests.app.screen import HOSTILE, button, click, column_texts, press, text_of, visible
from tests.support.figures import figures_in, has_figures
from tests.support.paths import LOGS
from tests.support.synthetic import Log
from tests.support.work import lines_run


@pytest.fixture
def settle(qtbot, window):
    def settle():
        page = window.run_view.page(Page.WHAT_IF)
        qtbot.waitUntil(lambda: page.replayer.is_idle, timeout=PATIENCE_MS)
        return page

    return settle


@pytest.fixture
def what_if(window, show, open_log, settle):
    def what_if(log):
        (show if isinstance(log, Log) else open_log)(log)
        window.commands.show_page[Page.WHAT_IF].trigger()
        return settle()

    return what_if


class Gate:
    """Holds up replays until it is opened, and notes those that were asked for."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()
        self.cores, self.threads = [], set()


@pytest.fixture
def close_gate(monkeypatch):
    gate, replay = Gate(), Analysis.what_if

    def held(analysis, fixes, *, cores):
        gate.cores.append(cores)
        gate.threads.add(threading.get_ident())
        gate.reached.set()
        assert gate.opened.wait(PATIENCE_MS / 1000)
        return replay(analysis, fixes, cores=cores)

    def close_gate():
        monkeypatch.setattr(Analysis, "what_if", held)
        return gate

    yield close_gate
    gate.opened.set()


def click_row(table, row):
    center = table.visualRect(table.model().index(row, 1)).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=center)


def shown(tile):
    """Its figures, and the first two words of how they changed."""
    assert tile.figure.isVisible()
    return figures_in(tile.figure.text()), *tile.change.text().split()[:2]


def first_fix(model):
    """Its type, and the stage that its cell gives below the action."""
    finding, (action, place) = model.rows[0].finding, column_texts(model, "Fix")[0].split("\n")
    assert action == finding.action
    return finding.type, figures_in(place)[0]


def is_as_run(tile, figure):
    return (tile.figure.text(), tile.change.text()) == (figure, "As run")


def test_it_opens_on_the_run_as_it_was(what_if):
    page = what_if(logs.waves())
    assert text_of(page.outcome.run_time).split("\n")[:3] == ["Run time", "40.0s", "As run"]
    assert "0.089" in text_of(page.outcome.core_hours)
    assert "Model error\n<0.1%" in text_of(page.outcome)
    assert (page.fixes.model.rows, page.fixes.table.isVisible()) == ([], False)
    (explanation,) = visible(page.fixes, Paragraph)
    assert "saving" in explanation.text()
    assert not button(page, "Copy settings").isEnabled()
    assert not button(page, "As run: 8").isEnabled()


def test_the_slider_the_field_and_the_reset_move_together(what_if, settle):
    page = what_if(logs.waves())
    page.cores.slider.setValue(16)
    assert page.cores.field.value() == 16
    assert shown(settle().outcome.run_time) == (["40.0s", "20.0s"], "50%", "less")
    page.cores.field.selectAll()
    QTest.keyClicks(page.cores.field, "4")
    assert page.cores.slider.value() == 4
    assert shown(settle().outcome.run_time) == (["40.0s", "1m 20s"], "100%", "more")
    page.cores.field.setValue(500)
    assert (page.cores.slider.value(), settle().answer.prediction.cores) == (40, 500)
    click(page, "As run: 8")
    assert "→" not in text_of(settle().outcome)


@pytest.mark.usefixtures("explored")
def test_fixes_are_ticked_by_mouse_and_keyboard(window, what_if, settle):
    page = what_if(logs.skewed_stages(3))
    table, model = page.fixes.table, page.fixes.model
    assert first_fix(model) == ("skew", "2")
    click_row(table, 0)
    (fix,) = model.ticked
    before_ms = window.run_view.analysis.run.duration_ms
    after = format_duration(before_ms - fix.estimate.replayed_ms)
    assert f"{format_duration(before_ms)} → {after}" in text_of(settle().outcome)
    assert model.index(0, 0).data(Qt.ItemDataRole.AccessibleTextRole).startswith("Ticked: Skew")
    press(Qt.Key.Key_Space)
    press(Qt.Key.Key_Down)
    press(Qt.Key.Key_Space)
    assert model.ticked == (model.rows[1].finding,)
    click(page, "All")
    assert f"Fixes: {model.rowCount()} of {model.rowCount()}" in text_of(page)
    click(page, "None")
    assert "→" not in text_of(settle().outcome)


def test_the_models_keep_qts_rules(what_if, settle, qtmodeltester):
    page = what_if(logs.skewed_stages(2))
    click(page, "All")
    assert settle().settings.by_hand.rows or page.answer.settings.flags
    qtmodeltester.check(page.fixes.model)
    qtmodeltester.check(page.settings.by_hand)


def test_the_verdict_leads_here_with_its_steps_ticked(sample, settle):
    verdict = sample.analysis.verdict
    click(sample.findings, "What if?")
    page = settle()
    steps = {fix for step in verdict.steps for fix in step.fixes if fix.estimate.wall_clock}
    assert page.isVisible()
    assert set(page.fixes.model.ticked) == steps
    saved_ms = page.answer.prediction.observed_ms - page.answer.prediction.predicted_ms
    assert saved_ms == pytest.approx(verdict.joint_saving_ms.likely, abs=2)
    click(page, "None")
    click(page, "Verdict’s steps")
    assert set(page.fixes.model.ticked) == steps


def test_right_sizing_is_one_click_away(window, what_if, settle):
    page = what_if(logs.oversized())
    click(page, "Enough: 4")
    assert shown(settle().outcome.core_hours) == (["0.044", "0.011"], "75%", "less")
    assert is_as_run(page.outcome.run_time, "10.0s")
    click(page, "As run: 16")
    window.commands.show_page[Page.FINDINGS].trigger()
    click(window.run_view.findings, "What if?")
    assert settle().answer.prediction.cores == 4


def test_a_range_is_shown_where_the_log_does_not_settle_a_rate(what_if):
    page = what_if(logs.waves())
    assert not page.outcome.run_time.note.text()
    unsure = replace(page.answer.prediction, shortest_ms=25_000, longest_ms=35_000)
    page.outcome.show_prediction(replace(unsure, predicted_ms=30_000))
    assert shown(page.outcome.run_time) == (["40.0s", "30.0s"], "25%", "less")
    assert figures_in(text_of(page.outcome.run_time))[-2:] == ["25.0s", "35.0s"]


def test_hidden_skew_saves_nothing_and_says_why(what_if, settle):
    page = what_if(logs.hidden_skew())
    model = page.fixes.model
    row = [entry.finding.type for entry in model.rows].index("skew")
    fix, saving = (column_texts(model, title)[row] for title in ("Fix", "Saving"))
    assert model.rows[row].finding.estimate.hidden_behind.id == 0
    assert (figures_in(fix), saving) == (["1", "0"], "None")
    click(page, "All")
    assert is_as_run(settle().outcome.run_time, "1m 0s")
    assert "ran side by side" in text_of(page.outcome)


def test_prices_give_the_cost(what_if, settle):
    page = what_if(logs.oversized())
    assert page.outcome.cost.figure.text() == "—"
    assert "prices" in page.outcome.cost.change.text()
    page.cores.set_cores(4)
    cost = settle().outcome.cost
    price_book().save(Prices(currency="EUR", per_core_hour=22.5, per_gib_hour=0, per_driver_hour=0))
    assert (cost.figure.text(), cost.change.text()) == ("€1.00 → €0.25", "Saves €0.75 a run")


def test_copy_settings_gives_the_flags_that_are_shown(what_if, settle):
    page = what_if(LOGS / "join-skew.zstd")
    click_row(page.fixes.table, 0)
    page.cores.set_cores(16)
    click(settle(), "Copy settings")
    flags = ["--conf spark.sql.adaptive.skewJoin.enabled=true", "--conf 'spark.master=local[16]'"]
    assert QApplication.clipboard().text() == " ".join(flags)
    assert "\n".join(flags) in text_of(page.settings).replace("\u200b", "")
    assert "by hand" not in text_of(page.settings)


def test_what_no_flag_can_do_is_listed(what_if, settle):
    log = Log(executors=1, cores=4)
    log.add_executor("2", cores=3)
    log.stage([1000] * 6 + [60_000], shuffle_read=[8 * logs.MIB] * 6 + [480 * logs.MIB])
    page = what_if(log.end())
    click_row(page.fixes.table, 0)
    page.cores.set_cores(14)
    settings = settle().answer.settings
    assert first_fix(page.settings.by_hand) == ("partitionSizing", "0")
    assert settings.cores_note in text_of(page.settings)
    # One fix is counted, and no size is offered as the nearest.
    assert figures_in(text_of(page.settings)) == ["1"]
    assert not button(page, "Copy settings").isEnabled()


def test_the_curve_tells_its_values_and_sets_the_cores(what_if, settle):
    page = what_if(logs.skewed_stages(1))
    chart = page.cores.chart
    assert figures_in(chart.accessibleDescription().partition("as run")[0])[-1] == "8"
    assert has_figures(chart.accessibleDescription(), "8", "20.0s", "0.044")
    assert "Ticked fixes" not in chart.accessibleDescription()
    click(page, "All")
    settle()
    far_right = QPoint(chart.width() - 5, chart.height() // 2)
    size, unfixed, fixed = chart.describe(far_right).split("\n")
    assert (figures_in(size), figures_in(unfixed)) == (["40"], ["20.0s", "0.22"])
    QTest.mouseClick(chart, Qt.MouseButton.LeftButton, pos=far_right)
    predicted = format_duration(settle().answer.prediction.predicted_ms)
    assert page.cores.field.value() == 40
    assert fixed.startswith(f"Ticked fixes: {predicted}")
    of_run_time = chart.grab().toImage()
    click(page, "Core-hours")
    assert chart.grab().toImage() != of_run_time


def test_a_poor_fit_is_stressed(what_if):
    log = Log(executors=2, cores=4)
    # Cores stand idle between its tasks for no reason that the log gives.
    late = [{"index": n, "launch_ms": 20_000 * n, "duration_ms": 1000} for n in range(1, 5)]
    log.stage([1000], extra=late)
    text = text_of(what_if(log.end()).outcome)
    assert "A poor fit" in text
    assert "rough guide" in text


def test_a_log_without_an_end_or_a_start_says_so(what_if):
    assert "incomplete" in text_of(what_if(LOGS / "driver-killed.zstd.inprogress").outcome)
    log = logs.waves()
    log.events = [e for e in log.events if e["Event"] != "SparkListenerApplicationStart"]
    assert "own time is unknown" in text_of(what_if(log).outcome)


def test_unknown_core_hours_are_not_zero(what_if):
    log = Log(executors=0)
    log.stage([1000] * 4)
    page = what_if(log.end())
    price_book().save(Prices(per_core_hour=2))
    assert page.outcome.core_hours.figure.text() == "—"
    assert "cores" in page.outcome.core_hours.change.text()
    assert page.outcome.cost.figure.text() == "—"
    click(page, "Core-hours")
    assert not page.cores.chart.describe(page.cores.chart.rect().center())


def test_without_tasks_there_is_nothing_to_replay(window, show):
    empty = Log()
    empty.stage([])
    for log, reason in ((Log(), "No stage ran"), (empty, "no timed tasks")):
        view = show(log.end(5000))
        assert "What if?" not in [link.text() for link in visible(view, LinkButton)]
        window.commands.show_page[Page.WHAT_IF].trigger()
        assert reason in text_of(view.page(Page.WHAT_IF))


def test_text_from_the_log_stays_text(what_if):
    model = what_if(logs.hostile()).fixes.model
    assert HOSTILE in model.index(0, 1).data()
    assert "&lt;img" in model.index(0, 1).data(Qt.ItemDataRole.ToolTipRole)


@pytest.mark.usefixtures("explored")
def test_the_inspector_steps_aside_and_comes_back(window, what_if, settle):
    page = what_if(logs.skewed_stages(2))
    inspector = window.run_view.inspector
    click_row(page.fixes.table, 1)
    assert not inspector.isVisible()
    window.commands.show_inspector.trigger()
    assert text_of(inspector).startswith(f"Stage {page.fixes.model.rows[1].finding.stage_id}")
    window.resize(1000, 600)
    assert "→" in text_of(settle().outcome)
    assert not page.outcome.run_time.figure.toolTip(), "the figure is cut"
    assert page.widget().width() <= page.viewport().width()
    assert page.cores.y() > page.fixes.y()
    window.commands.show_inspector.trigger()
    window.commands.show_page[Page.FINDINGS].trigger()
    assert inspector.isVisible()


def test_tab_reaches_every_control_by_name(what_if):
    what_if(logs.skewed_stages(1)).outcome.prices.setFocus()
    names = []
    for _ in range(8):
        focused = QAccessible.queryAccessibleInterface(QApplication.focusWidget())
        names.append(focused.text(QAccessible.Text.Name))
        press(Qt.Key.Key_Tab)
    assert names[:5] == ["Edit prices…", "Verdict’s steps", "All", "None", "Fixes to try"]
    assert {"Cores", "Number of cores"} <= set(names)


def test_the_latest_request_wins_off_the_gui_thread(qtbot, what_if, settle, close_gate):
    page = what_if(logs.waves())
    gate = close_gate()
    page.cores.set_cores(10)
    assert gate.reached.wait(PATIENCE_MS / 1000)
    for cores in (11, 12, 16):
        page.cores.set_cores(cores)
    qtbot.waitUntil(lambda: "Replaying…" in text_of(page.outcome))
    gate.opened.set()
    assert "40.0s → 20.0s" in text_of(settle().outcome)
    assert "Replaying…" not in text_of(page.outcome)
    assert gate.cores == [10, 16]
    assert threading.get_ident() not in gate.threads


def test_the_figures_come_before_the_curve(what_if, settle):
    page, order = what_if(logs.skewed_stages(1)), []
    page.replayer.answered.connect(lambda: order.append("figures"))
    page.replayer.charted.connect(lambda: order.append("curve"))
    click(page, "All")
    settle()
    assert order == ["figures", "curve"]


@pytest.mark.parametrize("closes_window", [False, True])
def test_closing_during_a_replay_ends_it(qtbot, window, what_if, close_gate, closes_window):
    page = what_if(logs.skewed_stages(1))
    gate = close_gate()
    click(page, "All")
    assert gate.reached.wait(PATIENCE_MS / 1000)
    page.cores.set_cores(16)
    if closes_window:
        threading.Timer(0.05, gate.opened.set).start()
        window.close()
    else:
        with qtbot.waitSignal(page.destroyed):
            window.close_run()
        gate.opened.set()
    qtbot.waitUntil(lambda: wait_for_jobs(0))
    assert gate.cores == [None]


def test_a_fault_in_a_replay_is_told_and_the_page_goes_on(what_if, settle, monkeypatch):
    page = what_if(logs.waves())
    with monkeypatch.context() as patch:
        patch.setattr(Analysis, "what_if", lambda *_, **__: 1 / 0)
        page.cores.set_cores(4)
        assert "ZeroDivisionError" in text_of(settle().outcome)
    assert "40.0s" not in text_of(page.outcome)
    page.cores.set_cores(16)
    assert "40.0s → 20.0s" in text_of(settle().outcome)
    assert "ZeroDivisionError" not in text_of(page.outcome)


def test_amounts_and_ticks_are_round():
    amounts = [None, 0, 0.00412, 0.5, 77.785, 12345.6]
    assert list(map(format_amount, amounts)) == ["—", "0.00", "0.0041", "0.50", "77.78", "12,346"]
    assert list(map(format_amount, (0.00999, 0.0999))) == ["0.010", "0.10"]
    assert round_ticks(0, 640, 4) == [0, 200, 400, 600]
    assert round_ticks(0, 2, 8, least_step=1) == [0, 1, 2]


@pytest.mark.parametrize("by_link", [True, False])
def test_many_fixes_that_save_nothing_alone_are_folded(what_if, settle, monkeypatch, by_link):
    monkeypatch.setattr("sparksleuth_app.pages.what_if.fixes._MOST_WITHOUT_SAVING", 0)
    page = what_if(logs.hidden_skew())
    model, count = page.fixes.model, page.fixes.model.folded_count
    assert "None" not in column_texts(model, "Saving")
    if by_link:
        click(page, f"Show {count} that save nothing alone")
    else:
        fixes = tuple(priced_fixes(page.window().run_view.analysis))
        page.set_scenario(Scenario(fixes))
        assert settle().answer.scenario.fixes == fixes
    assert column_texts(model, "Saving").count("None") == count > 0
    assert page.fixes.table.isVisible()


def test_loading_leaves_the_pages_no_saving_to_work_out():
    log = Log()
    for line in range(6):
        sizes = [60 << 24] + [1 << 24] * 5
        log.stage([60_000] + [1000] * 5, name=f"save at job.py:{line}", shuffle_read=sizes)
    analysis = analysis_to_show(log.end().run(), threading.Event())

    def show():
        assert other_findings(analysis).largest_saving
        assert sum(bool(finding.saving) for finding in analysis.findings) >= 6

    assert {code.co_name for code in lines_run(show)}.isdisjoint({"roll_up", "saving_of"})


def test_a_fix_shows_the_likeliest_saving_as_the_verdict_does(what_if):
    log = Log()
    log.stage([60_000] * 4, gc_ms=40_000)
    model = what_if(log.end()).fixes.model
    (step,) = model.rows[0].analysis.verdict.steps
    low, likely, high = map(format_duration, step.saving_range_ms)
    assert likely != high
    assert column_texts(model, "Saving")[0] == f"about {likely}\n{low} to {high}"
