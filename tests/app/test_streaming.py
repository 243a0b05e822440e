from sparksleuth_app.charts.chart import Chart
from sparksleuth_app.run.selection import Page
from sparksleuth_app.tables.view import Table
from tests.app.screen import HOSTILE, text_of, visible
from tests.support.streams import Query
from tests.support.synthetic import Log


def charts_of(page):
    return {chart.accessibleName(): chart for chart in visible(page, Chart)}


def report_of(view):
    view.selection.turn_to(Page.REPORT)
    return view.page(Page.REPORT)


def test_each_query_is_charted_across_its_restarts(show):
    log = Query(Log(), HOSTILE).batches([1000, 2000], numRowsTotal=5).end()
    restarted = Query(log, HOSTILE, run_id="second")
    restarted.batch_id = 2
    restarted.batches([4000], numRowsTotal=9).end()
    Query(log, "clicks").batches([500] * 600, metrics={"numBytesOutstanding": "2048"}).end("Boom")
    page = report_of(show(log.end()))

    charts = charts_of(page)
    assert [row[3] for row in charts["Batch duration"].data().rows] == ["1.0s", "2.0s", "4.0s"]
    assert charts["Rows a second"].data().rows[1] == ["Batch 1", "1,000", "500"]
    assert charts["State rows"].data().rows[-1] == ["Batch 2", "9"]
    assert not {"Backlog", "State size"} & set(charts)

    (table,) = (t for t in visible(page, Table) if t.accessibleName() == "Streaming queries")
    assert table.model().cell(0, 0).text == HOSTILE
    table.selectRow(1)
    backlog = charts_of(page)["Backlog"]
    assert backlog.data().rows[0] == ["Batches 0 to 4", "2.0 KiB"]
    assert not backlog.grab().isNull()
    assert "Failed: Boom" in text_of(page)


def test_a_batch_job_has_no_streaming_card(show):
    log = Log()
    log.stage([1000])
    assert "Streaming" not in text_of(report_of(show(log.end())))
