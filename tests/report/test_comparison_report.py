import json

import pytest

from sparksleuth import analyze, compare, load
from sparksleuth.report import long_lists
from sparksleuth.report.build import build_report
from sparksleuth.report.comparison_build import build_comparison
from sparksleuth.report.comparison_text import (
    comparison_markdown,
    comparison_text,
    pull_request_markdown,
)
from sparksleuth.report.html.comparison import comparison_html
from sparksleuth.report.json_format import to_json
from sparksleuth.report.redaction import redact
from sparksleuth.report.tables.of_comparison import comparison_tables
from tests.support.figures import figures_in
from tests.support.paths import LOGS
from tests.support.synthetic import Log


@pytest.fixture(scope="module")
def comparison():
    return compare(load(LOGS / "join-skew.zstd"), load(LOGS / "join-skew-fixed.zstd"))


def keys(mapping):
    return " ".join(mapping)


@pytest.mark.parametrize("redacted", [False, True])
def test_a_long_list_keeps_the_pairs_that_moved_most_and_counts_all(
    comparison, redacted, monkeypatch
):
    def written():
        report = build_comparison(comparison, redacted=redacted)
        tables = {each.name: each for each in comparison_tables(comparison, redacted=redacted)}
        whole = comparison_markdown(report), comparison_html(comparison, redacted=redacted)
        return json.loads(to_json(report)), (*whole, tables["comparison_stages"].read())

    full, counts = written()
    monkeypatch.setattr(long_lists, "MOST_LISTED", 1)
    cut, counts_when_cut = written()
    pairs = full["stagePairs"]
    moved_most = max(pairs, key=lambda pair: abs(pair["deltas"]["executorRunTime"]["delta"]))
    assert moved_most != pairs[0]
    assert (cut["stagePairs"], cut["stagePairsOmitted"]) == ([moved_most], len(pairs) - 1)
    assert counts_when_cut == counts


def test_the_keys_and_their_order(comparison):
    report = json.loads(to_json(build_comparison(comparison)))
    assert keys(report) == (
        "generator baselineApp candidateApp verdict baselineSkippedLines confidence reason "
        "matchedCoverage runtimeCoverage metrics findings comparisonSchemaVersion stagePairs "
        "unmatched replanned bookkeepingStageIds executionAlignment comparability outputs "
        "cause waterfall followedAdvice queryPairs queryPairCount unpairedQueries"
    )
    assert keys(row["key"] for row in report["metrics"]) == (
        "wallClock shuffleSpill taskSkew failedTaskRate diskSpill gcTime inputBytes outputBytes "
        "executorRunTime taskCount executorsAdded executorCpuTime allocatedCoreHours "
        "shuffleReadBytes shuffleWriteBytes"
    )
    assert keys(report["metrics"][0]) == "key label baseline candidate delta direction withinNoise"
    pair, checks = report["stagePairs"][0], report["comparability"]
    assert keys(pair) == "pairId baseStageIds candStageIds quality score deltas stageLabel"
    assert pair["deltas"]["executorRunTime"] == {"baseline": 2073, "candidate": 2387, "delta": 314}
    assert keys(checks) == "noiseBand conf plan volume capacity overlapMs wallClockBridge caveats"
    assert keys(checks["caveats"]) == "executors unmatchedStages taskCount queue codeFiles"
    assert checks["caveats"]["taskCount"] == {"baseline": 56, "candidate": 71, "change": 15 / 56}


def test_a_resolved_row_has_the_key_of_the_baselines_own_report(comparison):
    (row,) = (
        each for each in build_comparison(comparison).findings.resolved if each.rule == "skew"
    )
    own = [each.key for each in build_report(comparison.baseline).findings if each.type == "skew"]
    assert (row.base_count, row.cand_count, row.delta, row.keys) == (1, 0, -1, own)


def test_the_markdown(comparison):
    report = build_comparison(comparison)
    lines = comparison_markdown(report).splitlines()
    assert [line for line in lines if line.startswith("#")] == [
        "## Comparison to baseline",
        "### Where the time moved",
        "### Comparability",
        "### Metric deltas",
        f"### Introduced findings ({len(report.findings.introduced)})",
        f"### Resolved findings ({len(report.findings.resolved)})",
        f"### Changed findings ({len(report.findings.changed)})",
    ]
    assert "- Wall-clock duration: 25.8s -> 11.3s (-56.2%, improvement)" in lines
    assert "- [critical] skew: 1 -> 0" in lines
    assert "  - spark.sql.adaptive.skewJoin.enabled: false -> true" in lines


def test_the_terminal_text(comparison):
    text = comparison_text(build_comparison(comparison), width=70)
    assert max(map(len, text.splitlines())) <= 70
    assert comparison.verdict.title in " ".join(text.split())
    assert figures_in(comparison.verdict.title) == ["14.5s", "56.2%"]
    assert "faster" in comparison.verdict.title
    moved = text.partition("Where the time moved")[2]
    assert comparison.waterfall.steps[0].label in moved.splitlines()[1]


def test_the_waterfall_adds_up_and_the_pull_request_has_its_largest_part(comparison):
    report = build_comparison(comparison)
    written = json.loads(to_json(report))
    steps, wall = written["waterfall"], written["metrics"][0]
    assert [sum(step[key] for step in steps) for key in ("baselineMs", "candidateMs")] == [
        wall["baseline"],
        wall["candidate"],
    ]
    assert steps[0]["change"]["settings"][0]["key"] == "spark.sql.adaptive.skewJoin.enabled"
    assert keys(written["cause"]) == "kind sentence deltaMs dataShare"
    summary = pull_request_markdown(report)
    assert f"- Largest part: {steps[0]['label']}" in summary.replace("\\", "")
    assert "- Advice followed: " in summary


def test_tuning_is_noted():
    tuned = analyze(load(LOGS / "spill.zstd"), thresholds={"skew": {"ratioWarn": 5}})
    assert "skew.ratioWarn" in comparison_markdown(build_comparison(compare(tuned, tuned)))


def test_a_logs_text_stays_text():
    hostile = "\x1b[2J<img src=x>[a](b)\n# c"
    logs = Log().end(1000), Log(conf={f"spark.yarn.dist.{hostile}": hostile}).end(1000)
    report = build_comparison(compare(*(log.run() for log in logs)))
    markdown = comparison_markdown(report)
    assert "\x1b" not in markdown + comparison_text(report)
    assert "\\<img" in markdown
    assert not any(each in markdown.replace("\\<", "") for each in ("<img", "[a](b)", "\n# c"))


def test_redaction_covers_both_runs_and_agrees_with_the_candidates_report():
    def run(number, team):
        app_id = f"application_1700000000000_000{number}"
        conf = {
            "spark.app.name": f"{team}-payroll",
            "spark.yarn.principal": f"{team}-admin",
            "spark.sql.warehouse.dir": f"hdfs://{team}.corp.example:8020/{app_id}",
            "spark.yarn.tags": f"on {team}-box7",
        }
        log = Log(conf=conf, name=f"{team}-payroll")
        log.events[2]["App ID"] = app_id
        log.stage([number * 1000] * 4, name=f"read at {team}-box7", host=f"{team}-box7")
        log.stage([1000], name="read at 10.1.2.3")
        return log.end().run()

    comparison = compare(run(1, "alpha"), run(2, "omega"))
    report = build_comparison(comparison, redacted=True)
    written = to_json(report) + comparison_markdown(report) + comparison_text(report)
    for name in ("alpha", "omega", "payroll", "1700000000000", "10.1.2.3"):
        assert name not in written
    own = redact(build_report(comparison.candidate), comparison.candidate)
    assert report.candidate_app.id == own.app.id != report.baseline_app.id
    rows = {row.key: row for row in report.comparability.conf.differences}
    assert "spark.app.name" in report.comparability.conf.ignored_keys
    for key in ("spark.sql.warehouse.dir", "spark.yarn.tags"):
        assert rows[key].baseline != rows[key].candidate == own.effective_conf.values[key]
