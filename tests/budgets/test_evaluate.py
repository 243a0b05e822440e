import pytest

import sparksleuth
from sparksleuth.budgets.budgets import Budgets, MetricBudget
from sparksleuth.budgets.evaluate import evaluate
from sparksleuth.comparison.compare import compare
from sparksleuth.model.units import GIB
from tests.support.synthetic import Log, Node, read_bytes

EVERY_SINGLE_RUN_BUDGET = dict(
    max_runtime_ms=1e9,
    max_spill_gb=1e9,
    max_skew_ratio=1e9,
    max_failed_task_rate_pct=100,
    min_efficiency_pct=0,
)


def run_of(*stages_ms, **per_task):
    log = Log()
    for number, durations_ms in enumerate(stages_ms):
        node = Node("Project", f"Project [column_{'abcdefgh'[number]}#1]")
        log.stage(durations_ms, execution=log.query(node), nodes=[node], **per_task)
    return log.end()


def results(candidate, baseline=None, **budgets):
    analysis = candidate.analysis()
    comparison = baseline and compare(baseline.analysis(), analysis)
    return evaluate(Budgets(**budgets), analysis, comparison)


def statuses(candidate, baseline=None, **budgets):
    return [(each.name, each.status) for each in results(candidate, baseline, **budgets)]


@pytest.mark.parametrize(
    ("budget", "name", "exact", "tighter"),
    [
        ("max_runtime_ms", "max-runtime", 50_000, 49_999),
        ("max_spill_gb", "max-spill", 4, 3.999),
        ("max_skew_ratio", "max-skew", 5, 4.999),
        ("max_failed_task_rate_pct", "max-failed-task-rate", 20, 19.999),
        ("min_efficiency_pct", "min-efficiency", 45, 45.001),
    ],
)
def test_equality_passes_and_a_hair_more_violates(budget, name, exact, tighter):
    failed = dict(index=0, duration_ms=10_000, reason="ExceptionFailure", attempt=1)
    log = run_of([10_000] * 3 + [50_000], memory_spill=GIB, disk_spill=GIB, extra=[failed])
    assert statuses(log, **{budget: exact}) == [(name, "pass")]
    assert statuses(log, **{budget: tighter}) == [(name, "violation")]


def test_skew_is_judged_unflagged_and_by_the_effective_task_count():
    run = run_of([1000] * 39 + [2000]).run()

    def status(thresholds):
        analysis = sparksleuth.analyze(run, thresholds=thresholds)
        assert "skew" not in {finding.type for finding in analysis.findings}
        return evaluate(Budgets(max_skew_ratio=1.5), analysis, None)[0].status

    assert [status(None), status({"skew": {"minTasksForP95": 41}})] == ["pass", "violation"]


def test_missing_evidence_never_passes():
    names = ["max-runtime", "max-spill", "max-skew", "max-failed-task-rate", "min-efficiency"]
    expected = [(name, "inconclusive") for name in (*names, "run-complete")]
    assert statuses(Log(), **EVERY_SINGLE_RUN_BUDGET) == expected
    assert statuses(run_of([0, 0, 500]), max_skew_ratio=9) == [("max-skew", "inconclusive")]
    coreless = Log(executors=0)
    coreless.stage([1000])
    assert statuses(coreless.end(), min_efficiency_pct=0) == [("min-efficiency", "inconclusive")]


def test_skipped_lines_of_either_log_are_inconclusive_unasked():
    whole = run_of([1000])
    damaged = sparksleuth.analyze(read_bytes(whole.encode() + b'{"Event": oops\n'))
    for candidate, baseline in ((damaged, whole.analysis()), (whole.analysis(), damaged)):
        (result,) = evaluate(Budgets(), candidate, compare(baseline, candidate))
        assert (result.name, result.status) == ("parse-incomplete", "inconclusive")


@pytest.mark.parametrize(
    ("metric", "max_pct", "status"),
    [
        ("wallClock", 10, "pass"),
        ("wallClock", 9.99, "violation"),
        ("allocatedCoreHours", 10, "pass"),  # Ten per cent, but for rounding.
        ("diskSpill", 1e9, "violation"),
        ("gcTime", 0, "pass"),
        ("taskCount", 0, "pass"),
        ("inputBytes", 1e9, "inconclusive"),
    ],
)
def test_regressions(metric, max_pct, status):
    baseline = run_of([30_000] * 4, gc_ms=9, input=200)
    candidate = run_of([33_000] * 4, gc_ms=5, input=100, disk_spill=1)
    (result,) = results(candidate, baseline, max_regression_pct=max_pct, regression_metric=metric)
    assert (result.name, result.metric, result.status) == ("max-regression", metric, status)


def test_a_metric_that_a_log_lacks_is_inconclusive():
    assert statuses(
        run_of([1000]),
        run_of([1000], metrics=None),
        regression_budgets=[MetricBudget("executorCpuTime", 5)],
        stage_regression_budgets=[MetricBudget("executorCpuTime", 5)],
    ) == [("max-regression", "inconclusive"), ("max-stage-regression", "inconclusive")]


def test_stage_regressions_name_the_worst_three_pairs():
    baseline, candidate = run_of(*[[1000]] * 5), run_of([1200], [1500], [500], [1300], [1400])

    def result(max_pct, *qualities):
        budget = [MetricBudget("executorRunTime", max_pct)]
        return results(
            candidate, baseline, stage_regression_budgets=budget, stage_qualities=qualities
        )[0]

    assert "b1-c1 (+50%), b4-c4 (+40%), b3-c3 (+30%) and 1 more" in result(10).detail
    found = [result(49.9).status, result(50).status, result(10, "aligned").status]
    assert found == ["violation", "pass", "inconclusive"]


def test_introduced_findings_count_in_exactly_their_band():
    even, skewed = (
        run_of([10_000] * 3 + [ms], shuffle_read=[GIB] * 3 + [ms // 10_000 * GIB], gc_ms=700)
        for ms in (10_000, 90_000)
    )
    new = {f.band for f in skewed.analysis().findings if f.type == "skew"}
    assert new == {"critical"}
    for band in ("critical", "all"):
        (result,) = results(skewed, even, fail_on_introduced=band)
        assert (result.status, "skew" in result.detail) == ("violation", True)
        assert results(skewed, skewed, fail_on_introduced=band)[0].status == "pass"
    assert "skew" not in results(skewed, even, fail_on_introduced="info")[0].detail


def test_a_finding_counts_when_it_worsens_into_the_band_but_not_when_it_eases():
    def skewed_before(other_ms):
        log = Log()
        log.stage([10_000] * 3 + [90_000], shuffle_read=[GIB] * 3 + [9 * GIB])
        log.stage([other_ms] * 4, name="count at job.py:2")
        return log.end()

    mild, severe = skewed_before(6_000_000), skewed_before(10_000)
    bands = [log.findings("skew")[0].band for log in (mild, severe)]
    assert bands == ["warning", "critical"]
    assert "skew" in results(severe, mild, fail_on_introduced="critical")[0].detail
    assert "skew" not in results(severe, mild, fail_on_introduced="all")[0].detail
    assert "skew" not in results(mild, severe, fail_on_introduced="warning")[0].detail


def test_without_a_baseline_its_budgets_are_inconclusive_and_all_keep_their_order():
    assert statuses(
        run_of([1000]),
        fail_on_introduced="all",
        stage_regression_budgets=[MetricBudget("executorRunTime", 5)],
        max_regression_pct=5,
        max_runtime_ms=1000,
    ) == [
        ("max-runtime", "pass"),
        ("max-regression", "inconclusive"),
        ("max-stage-regression", "inconclusive"),
        ("fail-on-introduced", "inconclusive"),
    ]
